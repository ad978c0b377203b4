"""The gate's findings and the reviews, as one list for the refiner. No model is asked."""

from ari_shared.base import files
from ari_shared.base.operations import Nothing
from ari_shared.contracts.gate import GateReport, report_file
from ari_shared.contracts.review import (
    MERGE_REVIEWS,
    SEMANTIC_FILES,
    FigureReviews,
    MergedReviews,
    ReviewReport,
    Revision,
    SemanticReview,
)
from ari_shared.contracts.rounds import SortedReview
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

_WARNINGS_TO_MEND = ("numeric_mismatch", "operand_unresolved", "uncovered_numeric")


@handles(MERGE_REVIEWS)
async def merge_reviews(task: Task, _: Nothing) -> MergedReviews:
    run = task.run
    gate = run.read_optional(report_file("draft"), GateReport)
    semantic = run.read_optional(SEMANTIC_FILES["draft"], SemanticReview)
    report = run.read_optional(layout.REVIEW, ReviewReport)
    figures = run.read_optional(layout.FIGURE_REVIEW, FigureReviews)
    reviews = {"semantic_review": semantic, "paper_review": report, "figure_review": figures}
    sources = {name: (one.skipped_reason or "merged") if one else "missing" for name, one in reviews.items()}
    sources = {"claim_gate": "merged" if gate else "missing"} | sources
    audited = semantic.revisions if semantic else []
    found = [*_from_gate(gate), *audited, *_from_report(report), *_from_points(run, report)]
    distinct = {(one.section, one.instruction, one.line): one for one in found}
    merged = MergedReviews(suggested_revisions=list(distinct.values()), sources=sources)
    if report:
        attached = {"vlm_figure_review": figures, "_review_composition": sources}
        files.write_json(run.file(layout.REVIEW), report.model_dump() | attached)
    files.write_json(run.file(layout.MERGED_REVIEWS), merged)
    return merged


def _from_gate(gate: GateReport | None) -> list[Revision]:
    findings = [*gate.errors, *(one for one in gate.warnings if one.type in _WARNINGS_TO_MEND)] if gate else []
    return [
        Revision(
            section=one.section or "",
            instruction=one.message + (f' It is in: "{one.sentence}"' if one.sentence else ""),
            source="claim_gate",
            line=one.line,
        )
        for one in findings
    ]


def _from_report(report: ReviewReport | None) -> list[Revision]:
    if report is None:
        return []
    asked = [Revision(instruction=text, source="paper_review") for text in report.recommendations]
    return asked + [Revision(instruction=text, source="figure_review") for text in report.figure_caption_issues]


def _from_points(run: Run, report: ReviewReport | None) -> list[Revision]:
    """Those that no experiment has answered."""
    latest = (run.read_optional(layout.REVIEW_POINTS, SortedReview) or SortedReview()).round
    if not (latest and report and latest.text_version == report.text_version):
        return []
    answered = {one.design.name for one in Study(run).results}
    unmet = "Nothing was measured on this, so name it as a limitation."
    return [
        Revision(instruction=f"{one.text} {one.answer if one.kind == 'writing' else unmet}", source="paper_review")
        for one in latest.points
        if one.experiment not in answered
    ]
