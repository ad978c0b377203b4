"""What a run measured, as the auditor of its paper is shown it: every design that it reports, and the search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from ari_evaluator.review.panel import render
from ari_shared.agentkit import grounds
from ari_shared.base.text import one_line
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.designs import Comparison, Levels, Summary
from ari_shared.contracts.gate import Briefing
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.paper import Figure, FiguresManifest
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

    @cached_property
    def briefing(self) -> Briefing:
        return self.study.run.read_optional(layout.MANUSCRIPT, Briefing) or Briefing()

    @property
    def figures(self) -> list[Figure]:
        """Only of ARI's own paper is it known what they hold."""
        manifest = self.study.run.read_optional(layout.FIGURES, FiguresManifest) if self.briefing.assertions else None
        return [one for one in manifest.figures if one.drawn] if manifest else []

    def text(self, room: int) -> str:
        search = self._search(room * 4 // 10) if grounds.has_search(self.study) else []
        results = self._results(room * 4 // 10)
        return render("record.md", record=self, study=self.study, search=search, results=results, room=room)

    def _search(self, room: int) -> list[str]:
        """A line for each node, best first. The winner's line, the baseline and the finalists are never left out."""
        study = self.study
        valid = ranked(study.nodes.values(), study.contract)
        nodes = [*valid, *(node for node in study.nodes.values() if node.value(study.contract.key) is None)]
        line = study.nodes.lineage(study.best) if study.best else []
        named = {node.id for node in [study.baseline, *line, *grounds.finalists(study)] if node}
        lines, share = dict[str, str](), max(room // 2 // max(len(named), 1), 80)
        for node in sorted(nodes, key=lambda node: node.id not in named):
            text = self._line(node, min(share, 900 if node.id in named else 400), min(share, 1200))
            room -= len(text)
            if node.id in named or (room >= 0 and len(lines) < MAX_NODES_SHOWN):
                lines[node.id] = text
        rest = [f"[{len(nodes) - len(lines)} more are not listed.]"] if len(lines) < len(nodes) else []
        return [*(lines[node.id] for node in nodes if node.id in lines), *rest]

    def _line(self, node: Node, for_summary: int, for_values: int) -> str:
        study = self.study
        roles = {
            "a merge": len(node.parents) > 1,
            "the reported one": node is study.best,
            "baseline": node is study.baseline,
        }
        summary = one_line(self._withheld.quotes.without(node.summary or node.name), for_summary)
        what = ", ".join(filter(None, [study.configuration_names.get(node.id), summary]))
        marks = "".join(f" [{role}]" for role, holds in roles.items() if holds)
        values = one_line(self._measured(node), for_values) if node.has_real_data else "no valid measurement"
        return f"- {what}{marks}: {values}"

    @cached_property
    def _withheld(self) -> Withheld:
        return Withheld(self.study.run)

    def name(self, level: str) -> str:
        """A level that is a node, or that lacks a node's change, goes by the name that the paper has for it."""
        names, node = self.study.configuration_names, level.removeprefix("without_")
        if node not in names or node == level:
            return names.get(level, level)
        restores = any(one.replaces for one in self.study.kept if one.left_out == level)
        return f"without {names[node]}'s change" + " (the code that it replaced is restored)" * restores

    def _measured(self, node: Node) -> str:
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
        return {(operand.design, one.metric) for one in self.briefing.assertions for operand in one.operands.values()}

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
