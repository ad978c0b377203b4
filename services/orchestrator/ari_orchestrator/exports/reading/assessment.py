"""Whether to believe a run: the gate, the reviews and the reproduction."""

from ari_orchestrator.exports.reading.response import response_of
from ari_shared.contracts import ors, review
from ari_shared.contracts.gate import GateReport, report_file
from ari_shared.contracts.reading import Assessment, GradedTask, ReviewBrief
from ari_shared.store import layout
from ari_shared.store.versions import is_earlier
from ari_shared.store.workspace import Run


def assessment_of(run: Run) -> Assessment:
    semantic = (run.read_if_sound(name, review.SemanticReview) for name in reversed(review.SEMANTIC_FILES.values()))
    found = Assessment(
        gate=run.read_if_sound(report_file("final"), GateReport) or run.read_if_sound(report_file("draft"), GateReport),
        review=run.read_if_sound(layout.REVIEW, review.ReviewReport),
        semantic=next((one for one in semantic if one and one.status != "skipped"), None),
        figures=run.read_if_sound(layout.FIGURE_REVIEW, review.FigureReviews),
        reproduction=run.read_if_sound(layout.REPRODUCIBILITY, ors.ReproducibilityReport),
        grade=run.read_if_sound(layout.ORS_GRADE, ors.Grade),
        rubric=run.read_if_sound(layout.ORS_GRADED_TREE, GradedTask),
        response=response_of(run),
    )
    judged = {"review": found.review, "semantic": found.semantic, "reproduction": found.reproduction}
    found.earlier = [name for name, one in judged.items() if one and is_earlier(run, one.text_version)]
    found.earlier += ["grade", "rubric"] if found.grade and "reproduction" in found.earlier else []
    return found


def review_brief(run: Run) -> ReviewBrief | None:
    report = run.read_if_sound(layout.REVIEW, review.ReviewReport)
    if report is None or not report.decision:
        return None
    earlier = is_earlier(run, report.text_version)
    return ReviewBrief(decision=report.decision, score=report.overall_score, venue=report.venue, earlier=earlier)
