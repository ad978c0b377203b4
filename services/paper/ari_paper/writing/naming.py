"""What a paper calls its methods, conditions and metrics. The text, the tables and the figures share these names."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from itertools import count
from string import ascii_uppercase
from typing import Literal

from ari_paper.science.context import TABLE_ROWS, Context
from ari_paper.science.data import context_of
from ari_paper.writing.phrases import phrase
from ari_shared.base import files
from ari_shared.base.errors import BadReply, BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.config.paper import Language
from ari_shared.model.strategy import strategy
from ari_shared.prose.numbers import scan_text
from ari_shared.prose.units import unit_in_name, unit_named
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.workspace import digest

log = logging.getLogger(__name__)
render = templates(__file__)
MAX_METRICS = 24
_WORDS = re.compile(r"(?=.*[^\W\d_]{2})[^\[\]$`*#\\{}¶•\n]{2,60}")


class Name(Data):
    key: str
    name: str
    better: Literal["higher", "lower", "neither"] = "neither"
    """Of a metric."""
    link: Literal["with", "on", "for", "at", "in"] = "with"
    """Of a factor: the word before one of its levels, as in "on wine"."""


class ReadableNames(Data):
    names: list[Name]


class _Saved(ReadableNames):
    """`paper_names.json`."""

    asked: str
    """The digest of the prompt, so that new results get new names."""


async def named_context(task: Task) -> Context:
    language, context = task.config.paper.language, context_of(task.run)
    return with_names(context, language, await names_for(task, context, language))


async def names_for(task: Task, context: Context, language: Language) -> list[Name]:
    """Asked once for the figures and the writer. Without an answer, the run's own words serve."""
    if not strategy(task.config.llm).reads_instructions:
        return []
    shown, metrics = context.mentioned(TABLE_ROWS) * (context.outcome != "study"), context.metrics[:MAX_METRICS]
    ask = partial(render, "names.md", c=context, shown=shown, metrics=metrics, language=phrase(language, "language"))
    saved = task.run.read_optional(layout.PAPER_NAMES, _Saved)
    if saved is None or saved.asked != digest(ask(earlier=[])):
        prompt, tries = ask(earlier=saved.names if saved else []), count()

        def check(given: ReadableNames) -> None:
            if next(tries) == 0 and (refused := _refused(context, language, given.names)):
                raise ValueError(f"these repeat another name, or hold markup or a result: {refused}")

        try:
            given = await task.model("paper").ask("names", prompt, ReadableNames, check=check)
        except (BadReply, BudgetSpent) as error:
            log.warning("the paper keeps the run's own names: %s", error)
            return []
        saved = _Saved(names=given.names, asked=digest(ask(earlier=[])))
        files.write_json(task.run.file(layout.PAPER_NAMES), saved)
    return saved.names


def _refused(context: Context, language: Language, given: Sequence[Name]) -> list[str]:
    names = _accepted(context, language, given)
    return [one.name for one in given if one.key in names and names[one.key] != _tidy(one.name)]


def _tidy(name: str) -> str:
    return " ".join(name.replace("–", "-").split())


def _accepted(context: Context, language: Language, given: Sequence[Name]) -> dict[str, str]:
    names = _plain_names(context, language)
    for one in given:
        name = _tidy(one.name)
        taken = {other.lower() for key, other in names.items() if key != one.key}
        if one.key in names and name.lower() not in taken and _states_nothing(context, one.key, name):
            names[one.key] = name
    return names


def with_names(context: Context, language: Language, given: Sequence[Name] = ()) -> Context:
    names = _accepted(context, language, given)
    # Whatever such a level is called, it does not merely lack a change.
    restoring = {context.key_of(f"without_{one.node_id}") for one in context.configurations if one.replaces}
    names |= {key: phrase(language, "called_restoring", program=names[key]) for key in restoring & names.keys()}
    better = {one.key: 1 if one.better == "higher" else -1 for one in given if one.better != "neither"}
    better |= context.better | {context.metric.key: int(context.metric.merit(1))}
    links = {one.key: one.link for one in given}
    return context.model_copy(update={"names": names, "better": better, "links": links})


def _states_nothing(context: Context, key: str, name: str) -> bool:
    """A name has words, and no number but those of the thing itself: "4 threads", never "the 10× kernel"."""
    one = context.by_id.get(key)
    own = scan_text(f"{one.params} {one.name} {one.what_was_done}" if one else key.replace("_", " "))
    known = {abs(mention.value) for mention in own if not one or abs(mention.value) in context.constants}
    return bool(_WORDS.fullmatch(name)) and all(
        mention.unit.symbol != "×"
        and mention.form != "words"
        and (abs(mention.value) in known or (not one and mention.value / 100 in known))
        for mention in scan_text(name)
    )


def _plain_names(context: Context, language: Language) -> dict[str, str]:
    names = {key: key.replace("_", " ") for key in [*context.metrics, *context.factors]}
    for key in context.metrics:  # its unit is printed with its value: "a time of 2 s"
        if (unit := unit_in_name(key)).dimension == "time":
            noun = "" if re.search("time|latency|duration|delay", key) else "time"
            parts = (noun if unit_named(word.lower()) == unit else word for word in names[key].split(" "))
            name = " ".join(filter(None, parts))
            names[key] = names[key] if name in names.values() else name
    others = [one.id for one in context.configurations if one.id not in (context.baseline, context.best)]
    for at, id in enumerate(others):
        names[id] = phrase(language, "called_other", letter=ascii_uppercase[at % 26] * (at // 26 + 1))
    names |= {context.best: phrase(language, "called_best"), context.baseline: phrase(language, "called_baseline")}
    for factor, levels in context.factors.items():
        for level in levels:
            words = level.replace("_", " ")
            if change := context.handles.get(level.removeprefix("without_")):
                words = phrase(language, "called_without", change=names[change], is_last=change == context.best)
            is_alone = _WORDS.fullmatch(words) and words not in names.values()
            names[f"{factor}={level}"] = words if is_alone else f"{names[factor]} {words}"
    return {key: name for key, name in names.items() if key}
