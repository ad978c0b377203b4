"""The survey before the search, and the references gathered after it."""

import asyncio
import logging
import re
from collections import Counter
from functools import partial
from itertools import islice

from pydantic import Field

from ari_agent.literature.full_texts import save_full_texts
from ari_agent.literature.references import Shelf
from ari_agent.literature.search import Found, search_all
from ari_agent.ranking import words
from ari_agent.strategy import strategy
from ari_shared.base import files
from ari_shared.base.errors import BadInput, BadReply, BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.config.literature import Source
from ari_shared.contracts.literature import (
    COLLECT_REFERENCES,
    OFFLINE,
    SURVEY,
    Collected,
    CollectRequest,
    Reference,
    References,
    SurveyRequest,
)
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study

log = logging.getLogger(__name__)
render = templates(__file__)
QUERIES_PER_ROUND = 3
MAX_KEYWORDS = 6
CANDIDATES_PER_ROUND = 25
_KEYWORD = re.compile(r"\d{1,3}|(?![\d-]+$)(?:[^\W_]|['’+-]){1,30}")
_BOILERPLATE = frozenset({"research", "goal", "experiment", "make", "find", "possible", "given", "provided", "files"})


class LiteratureQueries(Data):
    queries: list[str] = Field(min_length=1)


class RelevantPapers(Data):
    keys: list[str]


def keywords(goal: str) -> list[str]:
    """Queries made without a model: the goal's opening words, and its most frequent ones."""
    prose = re.sub(r"(?s)<!--.*?-->|```.*?```|`[^`\n]*`|https?://\S+", " ", goal)
    telling = [word for word in words(prose) if word not in _BOILERPLATE and len(word) > 1 and not word[0].isdigit()]
    opening, frequent = list(dict.fromkeys(telling))[:5], [word for word, _ in Counter(telling).most_common(4)]
    return [" ".join(query) for query in ([opening] if set(frequent) <= set(opening) else [opening, frequent]) if query]


def only_keywords(query: str) -> str:
    """A query leaves the machine. So it is a few plain words, and no value, file name, path or address."""
    plain = filter(_KEYWORD.fullmatch, re.split(r'[\s,;"]+', query))
    return " ".join(islice(plain, MAX_KEYWORDS))


@handles(SURVEY)
async def survey(task: Task, request: SurveyRequest) -> References:
    topic = request.topic or Study(task.run).inputs.goal.text
    result = References() if request.topic else await _own(task)
    shelf, sources = Shelf(result.papers), _sources(task, result)
    kept = list(shelf.papers)
    if sources:
        result.queries = await _queries(task, "queries", topic, result)
        found = await task.once("search", Found, lambda: search_all(task, sources, result.queries))
        new = [key for key in shelf.rank(found.result_lists, topic) if key not in kept]
        kept += new[: request.max_papers or task.config.retrieval.survey_papers]
        result.notices += _outage(found, sources)
    result.papers = [shelf.papers[key] for key in kept]
    if not request.topic:
        files.write_json(task.run.file(layout.SURVEY), result)
    return result


@handles(COLLECT_REFERENCES)
async def collect(task: Task, request: CollectRequest) -> Collected:
    """Start from the survey, then search for what the finished study still needs to cite."""
    earlier = await task.once("earlier", References, lambda: _known(task))
    result = References()
    shelf, sources = Shelf(earlier.papers), _sources(task, result)
    topic = await asyncio.to_thread(_what_was_studied, Study(task.run)) if sources else ""
    kept, rounds, are_up = list(shelf.papers), 0, sources
    result.papers = list(shelf.papers.values())
    while sources and rounds < request.max_rounds and (not rounds or len(kept) < request.min_papers):
        queries = await _queries(task, f"queries{rounds}", topic, result)
        if not queries:
            break
        rounds, seen = rounds + 1, set(shelf.papers)
        found = await task.once(f"search{rounds}", Found, partial(search_all, task, sources, queries))
        candidates = [shelf.papers[key] for key in shelf.rank(found.result_lists, topic) if key not in seen]
        kept += await _relevant(task, f"select{rounds}", topic, candidates[:CANDIDATES_PER_ROUND])
        result.papers = [shelf.papers[key] for key in kept]
        result.queries += queries
        result.notices += _outage(found, sources)
        are_up = [source for source in sources if source not in found.down]
        sources = are_up if candidates else []
    await save_full_texts(task, result.papers, are_up)
    files.write_json(task.run.file(layout.RELATED_REFS), result)
    return Collected(papers=len(kept), rounds=rounds, notices=[one for one in result.notices if one != OFFLINE])


async def _known(task: Task) -> References:
    """An earlier collection stays, since a manuscript may cite it and the sources may be down now."""
    surveyed = task.run.read_optional(layout.SURVEY, References) or await _own(task)
    try:
        collected = task.run.read_optional(layout.RELATED_REFS, References) or References()
    except BadInput as error:
        log.warning("gathering the references afresh: %s", error)
        return surveyed
    return References(papers=[*collected.papers, *surveyed.papers])


async def _own(task: Task) -> References:
    study = Study(task.run)
    provided = study.inputs.provided
    if not provided.snapshot and not provided.datasets:
        return References()
    from ari_agent.literature.own_files import own_references

    return await asyncio.to_thread(own_references, study)


def _sources(task: Task, result: References) -> list[Source]:
    if task.settings.offline:
        result.notices.append(OFFLINE)
        return []
    return task.config.retrieval.chosen


def _outage(found: Found, sources: list[Source]) -> list[str]:
    if len(found.down) == len(sources) and not found.result_lists:
        return [f"Every literature source is down, so the run goes on without: {'; '.join(found.down.values())}"]
    return list(found.down.values())


def _what_was_studied(study: Study) -> str:
    """Ideas and directions may quote the user's data, which must not reach a query."""
    best = study.best if study.has_nodes else None
    steps = [node.original_direction for node in study.nodes.lineage(best) if node.original_direction] if best else []
    text = render("study.md", goal=study.inputs.goal.text, idea=study.idea, steps=steps)
    return Withheld(study.run).quotes.without(text)


async def _queries(task: Task, step: str, topic: str, so_far: References) -> list[str]:
    """Those not yet tried."""
    queries = keywords(topic)
    if task.config.llm.model and strategy(task).guides_survey:
        model = task.model("idea")
        prompt = render("queries.md", topic=topic, room=model.room // 2, count=QUERIES_PER_ROUND, so_far=so_far)
        try:
            reply = await model.ask(step, prompt, LiteratureQueries, max_tokens=1024)
            queries = [kept for query in reply.queries if (kept := only_keywords(query))] or queries
        except (BadReply, BudgetSpent) as error:
            log.warning("searching with the goal's own words: %s", error)
    return [query for query in dict.fromkeys(queries) if query not in so_far.queries][:QUERIES_PER_ROUND]


async def _relevant(task: Task, step: str, topic: str, candidates: list[Reference]) -> list[str]:
    """The model can only pick among works that a source returned. Without it, the best ranked are kept."""
    if candidates and task.config.llm.model and strategy(task).guides_survey:
        model = task.model("idea")
        prompt = render("select.md", topic=topic, papers=candidates, room=model.room // 3)
        try:
            chosen = (await model.ask(step, prompt, RelevantPapers, temperature=0, max_tokens=2048)).keys
            return [paper.key for paper in candidates if paper.key in chosen]
        except (BadReply, BudgetSpent) as error:
            log.warning("keeping the best-ranked papers: %s", error)
    return [paper.key for paper in candidates[:5]]
