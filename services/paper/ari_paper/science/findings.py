"""What a paper must report, whatever its writer would rather say."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ari_paper.science.queries import Query
from ari_paper.science.results import Results
from ari_shared.base.errors import BadInput
from ari_shared.contracts.designs import Hypothesis, Levels
from ari_shared.science import findings
from ari_shared.science.analysis import Analysis
from ari_shared.science.follow_ups import held_in
from ari_shared.science.trials import cells_of

MAX_METRICS = 4


def metrics_of(analysis: Analysis) -> list[str]:
    return analysis.table.metrics[: max(MAX_METRICS, len(analysis.design.metrics))]


def hypotheses(results: Results) -> list[tuple[Analysis, Hypothesis]]:
    """Those that were stated in words. A contest names its own after its levels."""
    studies = (one for one in results.analyses if one.design.purpose == "study")
    return [(one, stated) for one in studies for stated in one.design.hypotheses if not one.arm(stated.id)]


def against_control(analysis: Analysis, metric: str = "", where: Levels | None = None) -> list[Query]:
    treatment = analysis.design.treatment
    (control, *levels), held = treatment.names, held_in(analysis.design) | (where or {})
    return [Query(analysis, metric or analysis.metric, treatment.name, one, control, held) for one in levels]


def answerable(results: Results, queries: list[Query]) -> Iterator[Query]:
    """Those that had trials enough. The others are reported as failures."""
    for query in queries:
        try:
            results.comparison(query) if query.against else results.estimate(query)
        except BadInput:
            continue
        yield query


def disagreements(results: Results) -> Iterator[Query]:
    """Of a follow-up only the first, since its metrics are mostly variants of one."""
    for analysis in results.analyses:
        design = analysis.design
        queries = [one for metric in design.focus or design.metrics for one in against_control(analysis, metric)]
        mixed = (replace(one, form="count") for one in answerable(results, queries) if results.is_mixed(one))
        yield from islice(mixed, 1 if design.purpose == "review" else None)


def trade_offs(results: Results) -> Iterator[tuple[Query, Query]]:
    """A gain and a loss of one level. Of a contest only the winner's, and on the test data if it shows there."""
    known = {metric: way > 0 for metric, way in results.context.better.items()}
    seen = set[str]()
    for analysis in (one for one in results.analyses if one.design.purpose in ("confirmation", "study")):
        design = analysis.design.model_copy(update={"higher_is_better": known})
        first = {one.level: one for one in reversed(findings.trade_offs(replace(analysis, design=design)))}
        for one in first.values():
            if analysis.conclusion.chosen in (None, one.level) and one.level not in seen:
                seen.add(one.level)
                query = Query(analysis, one.gains[0], design.treatment.name, one.level, design.control.name, one.where)
                yield query, replace(query, metric=one.losses[0])


def failed_cells(results: Results) -> Iterator[tuple[Query, str]]:
    """Each with the first reason."""
    for analysis in results.analyses:
        design = analysis.design
        for cell in cells_of(design.factors):
            if problems := [trial.problem for trial in analysis.table.trials(cell) if trial.problem]:
                level = cell.pop(design.treatment.name)
                yield Query(analysis, analysis.metric, design.treatment.name, level, where=cell), problems[0]
