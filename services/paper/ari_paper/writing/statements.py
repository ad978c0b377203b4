"""What the system itself says about a run. The phrases of each language draw on these."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, takewhile
from operator import itemgetter

from ari_paper.science import findings
from ari_paper.science.context import TABLE_ROWS, Configuration
from ari_paper.science.numbers import NUMBER, Settings
from ari_paper.science.queries import Query, spelled
from ari_paper.science.results import Results
from ari_paper.science.sentences import sentences
from ari_paper.writing.escape import is_printable
from ari_paper.writing.phrases import joined, phrase
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.config.paper import Language
from ari_shared.contracts.designs import Factor, Hypothesis
from ari_shared.contracts.jobs import Hardware
from ari_shared.contracts.literature import Reference
from ari_shared.science.analysis import Analysis
from ari_shared.science.findings import behind, could_have_missed
from ari_shared.science.follow_ups import held_in, topic_of
from ari_shared.science.goal import prose_of
from ari_shared.science.statistics import direction, leaning
from ari_shared.store.study import Study

LISTED = 6
LISTING_LINES = 400
_VERSION = re.compile(r"\d+(?:\.\d+){2,}")
_NOT_CODE = (".md", ".txt", ".json", ".csv")


def _entity(character: re.Match[str]) -> str:
    """Not a backslash escape, since `\\[` opens a formula."""
    return f"&#{ord(character[0])};"


def literal(text: str) -> str:
    """Markup that prints as `text`, but for its code spans."""
    parts = re.split(r"(`[^`]+`)", re.sub("[¶•]", " ", text))
    return "".join(part if at % 2 else re.sub(r"[\\`*_\[\]$#<|]", _entity, part) for at, part in enumerate(parts))


class Statements:
    def __init__(
        self, results: Results, language: Language, settings: Settings, papers: Sequence[Reference], study: Study
    ) -> None:
        self.results, self.language, self._settings, self._papers = results, language, settings, papers
        self.context = context = results.context
        self.metric = self.name(context.metric.key)
        self.confirmation = results.confirmation
        self.designs = [one.design for one in results.analyses]
        self.has_search = context.outcome != "study" and bool(context.configurations)
        self.quotes = Withheld(study.run).quotes
        self.repository = study.inputs.goal.repository
        self.set_aside = study.inputs.test.set_aside if study.inputs.test else None
        self.kept = study.kept if self.has_search else []
        self.looks = study.looks
        """How many designs have been run on the test data."""

    def say(self, name: str, /, **values: object) -> str:
        return phrase(self.language, name, c=self.context, s=self, **values)

    def name(self, word: str, factor: str = "") -> str:
        name = self.context.called(word, factor)
        return f"[[setting: {name}]]" if re.fullmatch(r"[^\[\]]*\d[^\[\]]*", name) else literal(name)

    def names(self, words: Iterable[str], factor: str = "") -> str:
        return self.joined(self.name(word, factor) for word in words)

    def joined(self, names: Iterable[str]) -> str:
        return joined(self.language, names)

    def fact(self, query: Query) -> str:
        return spelled(self.context, query)

    def own_words(self, text: str) -> str:
        """Words of a user, a model or a program: up to the first clause with a number that is no setting."""
        text = re.sub(r"(?:node_\w+|\bcfg\d+)\b", lambda node: self.context.called(node[0]), " ".join(text.split()))
        text = re.sub(r" \([^()]*\)", lambda aside: "" if self._settings.reported(aside[0]) else aside[0], text)
        clauses = re.split(r"(?=[,;:] (?![^()]*\)))", text.rstrip("."))
        kept = "".join(takewhile(lambda clause: not self._settings.reported(clause), clauses))
        if not is_printable(kept, self.language) or self._settings.reported(kept):
            return ""
        return self.as_it_stands(kept)

    def as_it_stands(self, text: str) -> str:
        """Plain text whose numbers are settings, as markup."""
        parts = re.split(r"(\[\[setting: [^\[\]]*\]\])", self._settings.declared(text.replace("[[", "[ ["), every=True))
        return "".join(part if at % 2 else literal(part) for at, part in enumerate(parts))

    def message(self, text: str) -> str:
        """An error or a flag. Nothing verifies its numbers, so it is given without them."""
        text = self.quotes.without(" ".join(text.split()))[:300]
        for fault in reversed(self._settings.faults(text, describes=False)):
            text = text[: fault.start] + "…" + re.sub(r"^[\w.]*\w", "", text[fault.end :])
        text = NUMBER.sub("…", text)  # settings too, which plain text cannot declare to the gate
        return literal(text) if is_printable(text, self.language) else ""

    def from_goal(self, text: str) -> str:
        """In quotation marks, where the gate finds its numbers in the goal."""
        words = " ".join(text.replace("**", "").split())
        is_verbatim = words in " ".join(self.context.goal.replace("**", "").split()) and not re.search("[“”]", words)
        quoted = literal(words) if is_verbatim and is_printable(words, self.language) else self.own_words(words)
        return quoted and self.say("quoted", text=quoted)

    def describe(self, one: Configuration) -> str:
        """What it changed in its parent."""
        if one.holds and one.is_joined:
            had, parent = set[str](), one.parent
            while parent:
                had |= {parent, *self.context.by_id[parent].holds}
                parent = self.context.by_id[parent].parent
            return self.say("combination", changes=self.names([id for id in one.holds if id not in had] or one.holds))
        account = "" if one.is_user_baseline else "".join(sentences(one.what_was_done)[:1])
        return next(filter(None, map(self.own_words, (account, one.name))), "") or self.say(
            "label_user" if one.is_user_baseline else f"label_{one.label}"
        )

    @property
    def descriptions(self) -> dict[str, str]:
        return {one.id: self.describe(one) for one in self.context.shown(TABLE_ROWS)}

    @property
    def goal(self) -> str:
        """The opening sentences of the goal's own prose."""
        text = re.sub(r"(?s)```.*?```", "\n", prose_of(self.context.goal))
        paragraph = " ".join(next((part for part in re.split(r"\n\s*\n", text) if part.strip()), "").split())
        return paragraph[: sum(len(sentence) + 1 for sentence in sentences(paragraph)[:4])].strip()

    @property
    def references(self) -> str:
        keys = "; ".join(f"@{paper.key}" for paper in self._papers[:LISTED])
        return f"[{keys}]" if keys else ""

    def value(self, id: str) -> str:
        """As well as it is known."""
        return f"[[{id}, ci]]" if self.context.by_id[id].estimates else f"[[{id}, search]]"

    @property
    def gain(self) -> str:
        context, key = self.context, self.context.metric.key
        before, after = (context.by_id[id].estimates[key].mean for id in (context.baseline, context.best))
        low, high = sorted((before, after))
        form = "" if low <= 0 else ", factor" if high >= 2 * low else ", percent"
        return f"[[{context.best} vs {context.baseline}{form}]]"

    @property
    def headlines(self) -> list[str]:
        """Of a study. Where conditions disagree, that is the finding, and not their average."""
        queries = findings.answerable(self.results, findings.against_control(self.results.analyses[0]))
        return [self.fact(replace(one, form="count") if self.results.is_mixed(one) else one) for one in queries][:3]

    @cached_property
    def hypotheses(self) -> list[tuple[Analysis, Hypothesis]]:
        return findings.hypotheses(self.results)

    def verdict(self, analysis: Analysis, hypothesis: Hypothesis) -> str:
        answer = next(one for one in analysis.conclusion.answers if one.hypothesis == hypothesis.id)
        unsettled = could_have_missed(analysis, hypothesis.id) if answer.verdict == "inconclusive" else []
        missed = "".join(self.fact(replace(Query.of(analysis, one), form="missed")) for one, _ in unsettled[:1])
        in_part = any(direction(analysis.design, one) for one in behind(analysis, hypothesis.id))
        against = (
            self.fact(Query.of(analysis, one))
            for predicted, one in zip(hypothesis.predictions, behind(analysis, hypothesis.id), strict=True)
            if leaning(one) == {"lower": 1, "higher": -1}.get(predicted.expects)
        )
        contrary = next(against, "") if answer.verdict == "inconclusive" else ""
        said = {"missed": "" if contrary else missed, "contrary": contrary, "in_part": in_part}
        return self.say("verdict", h=hypothesis, answer=answer, design=analysis.design, **said)

    @cached_property
    def must_report(self) -> list[tuple[str, tuple[Query, ...]]]:
        """Each is a kind of finding, and its comparisons."""
        found: list[tuple[str, tuple[Query, ...]]] = [("mixed", (one,)) for one in findings.disagreements(self.results)]
        found += [("trade_off", pair) for pair in findings.trade_offs(self.results)]
        if self.confirmation:
            losers = {arm.name for arm in self.confirmation.candidates if not arm.wins}
            queries = findings.answerable(self.results, findings.against_control(self.confirmation))
            found += [("loser", (one,)) for one in queries if one.level in losers]
        return found[: 2 * LISTED]

    def untold(self, told: Sequence[Query]) -> str:
        """What must be reported, and the writer did not."""

        def is_told(query: Query, kind: str) -> bool:
            """Any experiment that agrees may show a trade-off. The winner's gain is in the abstract."""
            if kind == "trade_off" and query.analysis and query.analysis.gain and query.metric == query.analysis.metric:
                return True
            for one in told:
                here = replace(one, analysis=query.analysis) if kind == "trade_off" and one.analysis else one
                if replace(here, form=query.form and one.form) in (query, query.control) and (
                    one.analysis is query.analysis or (one.against and self.results.way(one) == self.results.way(here))
                ):
                    return True
            return False

        left = [(kind, found) for kind, found in self.must_report if not all(is_told(one, kind) for one in found)]
        groups = (
            (kind, [[*map(self.fact, queries)] for _, queries in group]) for kind, group in groupby(left, itemgetter(0))
        )
        return "\n\n".join(self.say(kind, findings=facts) for kind, facts in groups)

    @cached_property
    def failed_cells(self) -> list[tuple[str, str]]:
        found = findings.failed_cells(self.results)
        return [(self.fact(replace(query, form="failed")), self.message(reason)) for query, reason in found]

    @property
    def protocols(self) -> list[str]:
        """The test comes after the choice. What reviewers asked for is the writer's and its tables' to describe."""
        order = ["confirmation", "ablation", "study", "review"]
        analyses = sorted(self.results.analyses, key=lambda one: (one.design.split, order.index(one.design.purpose)))
        early = [self.protocol(one) for one in analyses if one.design.purpose != "review"]
        early = ["¶" + text if text.startswith("**") else text for text in early]
        return early + ["¶" + self.say("protocol_reviews")] * (len(early) < len(analyses))

    def protocol(self, analysis: Analysis) -> str:
        design = analysis.design
        names: dict[str, object] = {"topic": topic_of(design), "held": held_in(design)}
        names |= {"candidates": [arm.name for arm in analysis.candidates]}
        names["others"] = [arm.name for arm in analysis.arms[1:] if arm.role != "candidate"]
        kind = "test" if (design.purpose, design.split) == ("confirmation", "test") else design.purpose
        control = self.name(design.control.name, design.treatment.name)
        means = [self.context.metric.merit(arm.estimate.mean) for arm in analysis.arms if arm.estimate]
        chosen = analysis.chosen.estimate if kind == "confirmation" else None
        is_top = bool(chosen and self.context.metric.merit(chosen.mean) == max(means))
        is_partial = any(one.left_out not in design.treatment.names for one in self.kept)
        return self.say(f"protocol_{kind}", d=design, control=control, is_partial=is_partial, is_top=is_top, **names)

    def factor(self, factor: Factor) -> str:
        if len(factor.levels) > 2 * LISTED:
            return self.name(factor.name)
        levels = self.names(factor.names, factor.name)
        return levels if factor.name == "node" else self.say("factor", name=self.name(factor.name), levels=levels)

    @cached_property
    def listings(self) -> dict[str, str]:
        """Whole files, as long as they fit."""
        listed, room = {}, LISTING_LINES
        for name, text in self.code.items():
            if (lines := text.count("\n") + len(text) // 200 + 3) <= room:
                listed[name], room = text, room - lines
        return listed

    @property
    def code(self) -> dict[str, str]:
        sources = self.context.sources.items()
        return {name: text for name, text in sources if text.strip() and not name.endswith(_NOT_CODE)}

    @property
    def command(self) -> str:
        """Whole or not at all: the gate knows a whole measuring command, and part of one would not run."""
        own = [one.recipe.command for one in self.designs if one.recipe and not self.has_search]
        command = "" if self.context.supplied else next(iter(own), self.context.command).strip()
        return command if len(command) <= 200 and "\n" not in command else ""

    @property
    def grouping(self) -> str:
        """The columns that no row of the test data shares with the search's."""
        group = self.set_aside and self.set_aside.plan.group
        return self.joined(f"`{name}`" for name in ([group] if isinstance(group, str) else group or []))

    @property
    def cut_short(self) -> str:
        """The follow-ups that lost seeds to the time allowed."""
        short = (one for one in self.designs if one.purpose == "review" and len(one.seeds) < one.seeds_wanted)
        return self.joined(topic_of(one) or self.names(one.treatment.names[1:], one.treatment.name) for one in short)

    @property
    def spoiled(self) -> str:
        return self.names(one.id for one in self.context.configurations if one.is_spoiled)

    @property
    def unvarying(self) -> str:
        return self.names(one.id for one in self.context.confirmed if one.is_exact)

    @property
    def crosses_zero(self) -> str:
        key, confirmed = self.context.metric.key, self.context.confirmed
        return self.names(one.id for one in confirmed if one.estimates[key].low < 0 < min(one.reruns, default=0))

    @property
    def failures(self) -> list[tuple[str, str]]:
        return [
            (self.own_words(one.name) or self.say(f"label_{one.label}"), self.message(one.reason) or one.status)
            for one in self.context.failures[:LISTED]
        ]

    @property
    def flags(self) -> list[tuple[str, str]]:
        """Of the configurations that the conclusions rest on, the winner and the baseline first."""
        context = self.context
        compared = {arm.node_id for one in self.results.analyses for arm in one.arms}
        used = (
            one
            for one in context.configurations
            if not compared or one.node_id in compared or one.id in context.lineage
        )
        ordered = sorted(used, key=lambda one: one.id not in (context.best, context.baseline))
        flagged = [(one.id, flag) for one in ordered for flag in one.flags][: 2 * LISTED]
        return [
            (self.name(id) if self.has_search else self.say("the_program"), self.message(flag)) for id, flag in flagged
        ]

    @property
    def machines(self) -> str:
        return "; ".join(self._machine(hardware) for hardware in self.context.hardware)

    def _machine(self, hardware: Hardware) -> str:
        cpu = re.sub(r"\((?:R|TM)\)", "", hardware.cpu_model) or hardware.arch
        gpus = self.joined(literal(gpu) for gpu in dict.fromkeys(hardware.gpus))
        used = " ".join([self.context.command, *self.code.values()])
        tools = (
            f"{name} {version[0]}"
            for name, text in hardware.compilers.items()
            if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w+])", used) and (version := _VERSION.search(text))
        )
        packages = (one for one in self.context.packages if _VERSION.fullmatch(one.partition(" ")[2]))
        system = literal(", ".join(filter(None, [hardware.os, *tools, *packages])))
        size = {"threads": hardware.threads, "quota": hardware.cpu_quota}
        return self.say("machine", cpu=literal(cpu), **size, gpus=gpus, system=system)
