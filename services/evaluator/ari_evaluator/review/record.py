"""What a run measured, as the auditor of its paper is shown it: every design that it reports, the search, the code."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from ari_evaluator.review.panel import render
from ari_shared.agentkit import arms, showing
from ari_shared.contracts.designs import Comparison, Levels, Summary
from ari_shared.contracts.gate import Printed
from ari_shared.contracts.nodes import Node
from ari_shared.science import findings
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import direction, leaning
from ari_shared.science.tree import ranked
from ari_shared.store import layout
from ari_shared.store.study import Study

MAX_NODES_SHOWN = 40
_READINGS = {1: "clearly higher", -1: "clearly lower", 0: "not clear"}


@dataclass
class Record:
    study: Study

    def text(self, room: int) -> str:
        study = self.study
        valid = ranked(study.nodes.values(), study.contract)
        nodes = [*valid, *(node for node in study.nodes.values() if node.value(study.contract.key) is None)]
        has_search = not study.answer or bool(study.plan and study.plan.follows_search)
        shown = nodes[:MAX_NODES_SHOWN] if has_search else []
        parts = {"code": self._code(has_search, room * 4 // 10), "results": self._results(room * 4 // 10)}
        return render("record.md", record=self, study=study, nodes=shown, valid=len(valid), room=room, **parts)

    def name(self, level: str) -> str:
        """A level that is a node, or that lacks a node's change, goes by the name that the paper has for it."""
        names, node = self.study.configuration_names, level.removeprefix("without_")
        return level if node not in names else names[node] if node == level else f"without {names[node]}'s change"

    def measured(self, node: Node) -> str:
        values = node.measurement.measurements if node.measurement else {}
        ordered = sorted(values.items(), key=lambda one: self._is_unquoted(one[0]))  # the line may be cut
        return ", ".join(f"{name}={value:.6g}" for name, value in ordered if not isinstance(value, list))

    def tests_of(self, analysis: Analysis, hypothesis: str) -> list[str]:
        return [self._compared(analysis, one) for one in findings.behind(analysis, hypothesis)]

    def _results(self, room: int) -> dict[Analysis, list[str]]:
        """Where room is short, what the paper does not quote gives way, and single conditions before pooled results."""
        blocks = []
        for analysis in self.study.results:
            design, summaries = analysis.design, analysis.conclusion.summaries
            own = {analysis.metric, *design.focus, *(name for id, name in self._quoted if id == design.id)}
            for is_single in (False, True):
                part = [one for one in summaries if bool(one.where) == is_single]
                for metric in dict.fromkeys([*design.metrics, *(name for one in part for name in one.estimates)]):
                    rank = is_single + (0 if metric in own else 1 + self._is_unquoted(metric))
                    blocks += [(rank, analysis, "\n".join(self._block(analysis, part, metric)))] if part else []
        shown, cut = {one: list[str]() for one in self.study.results}, set[Analysis]()
        for _, analysis, block in sorted(blocks, key=itemgetter(0)):
            if len(block) > room:
                cut.add(analysis)
            else:
                room -= len(block)
                shown[analysis].append(block)
        return {
            one: lines + ["[More was measured than is listed here.]"] * (one in cut) for one, lines in shown.items()
        }

    @cached_property
    def _quoted(self) -> set[tuple[str | None, str]]:
        """The design and the metric of each number in the paper."""
        printed = self.study.run.read_optional(layout.MANUSCRIPT, Printed) or Printed()
        return {(operand.design, one.metric) for one in printed.assertions for operand in one.operands.values()}

    def _is_unquoted(self, metric: str) -> bool:
        return all(metric != name for _, name in self._quoted)

    def _block(self, analysis: Analysis, summaries: list[Summary], metric: str) -> Iterator[str]:
        yield f"{metric}{', by condition' if summaries[0].where else ''}:"
        for one in summaries:
            estimate, found = one.estimates.get(metric), analysis.comparison(one.level, metric, one.where)
            mean = f"{estimate.mean:.6g}" if estimate else "too few valid trials"
            against = f"; {_effect(analysis, found)}" if found else ""
            yield f"- {', '.join([self.name(one.level), *one.where.values()])}: {mean}{against}"

    def _compared(self, analysis: Analysis, one: Comparison) -> str:
        less = "" if one.minus_where is None else f", less the same{_where(one.minus_where)}"
        subject = f"{one.metric} of {self.name(one.level)} against {self.name(one.against)}"
        return f"{subject}{_where(one.where)}{less}: {_effect(analysis, one)}"

    def _code(self, has_search: bool, room: int) -> str:
        study = self.study
        if study.meta.supplied:
            return showing.listing(study.run.snapshots, study.sources(study.best), room) if study.best else ""
        ends = [node for node in (study.baseline, study.best) if node and has_search]
        usual = {name for node in ends for name in node.values}  # a node with other metrics ran controls
        ends += [node for node in study.nodes.values() if ends and node.values.keys() - usual]
        found = [(self.name(node.id), node.measurement.recipe) for node in ends if node.measurement]
        for design in (one.design for one in study.results):  # two follow-ups may have a level of the same name
            seen = [(recipe.snapshot, recipe.command) for _, recipe in found]
            own = ((name, one) for name, one in arms.arms_of(design) if (one.snapshot, one.command) not in seen)
            found += [(f"{self.name(name)} in {design.name}", recipe) for name, recipe in own]
        return arms.code_of_arms(study, found, room)


def _where(levels: Levels) -> str:
    return f" at {', '.join(levels.values())}" if levels else ""


def _effect(analysis: Analysis, one: Comparison) -> str:
    if one.effect is None or one.low is None or one.high is None:
        return "too few valid trials to compare"
    if one.exact and not one.effect:
        return "no difference on any seed"
    reading = _READINGS[direction(analysis.design, one) if one.declared else leaning(one)]
    if one.on_logs and one.ratio:
        return f"ratio {one.ratio.mean:.3g} [{one.ratio.low:.3g}, {one.ratio.high:.3g}], {reading}"
    return f"{one.effect:+.3g} [{one.low:.3g}, {one.high:.3g}], {reading}"
