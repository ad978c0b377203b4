"""Whether to believe a run: the gate, the reviews and the reproduction."""

from ari_orchestrator.reading.stored import if_readable
from ari_shared.clearance import clearance
from ari_shared.contracts import ors, review
from ari_shared.contracts.gate import GateReport, report_file
from ari_shared.contracts.inputs import Inputs
from ari_shared.contracts.reading import Assessment, GradedTask, Verdicts
from ari_shared.workspace import Run


def assessment_of(run: Run) -> Assessment:
    semantic = (if_readable(run, name, review.SemanticReview) for name in reversed(review.SEMANTIC_FILES.values()))
    return Assessment(
        gate=_gate(run),
        review=if_readable(run, review.REPORT_FILE, review.ReviewReport),
        semantic=next((one for one in semantic if one and one.status != "skipped"), None),
        figures=if_readable(run, review.FIGURES_FILE, review.FigureReviews),
        reproduction=if_readable(run, ors.REPORT_FILE, ors.ReproducibilityReport),
        grade=if_readable(run, ors.GRADE_FILE, ors.Grade),
        rubric=if_readable(run, ors.GRADED_TREE_FILE, GradedTask),
    )


def _gate(run: Run) -> GateReport | None:
    return if_readable(run, report_file("final"), GateReport) or if_readable(run, report_file("draft"), GateReport)


def verdicts_of(run: Run) -> Verdicts:
    inputs = if_readable(run, "inputs.json", Inputs)
    verdicts = Verdicts(has_scorer=bool(inputs and inputs.scorer))
    if gate := if_readable(run, report_file("final"), GateReport):
        verdicts.gate_status, verdicts.gate_is_current = gate.status, clearance(run).report is not None
        verdicts.verified_numbers = len(gate.verified)
        verdicts.gate_errors, verdicts.gate_warnings = len(gate.errors), len(gate.warnings)
    if report := if_readable(run, ors.REPORT_FILE, ors.ReproducibilityReport):
        verdicts.reproduction, verdicts.reproduction_reason = report.verdict, report.reason
        verdicts.ors_score = report.ors_score
    if (reviewed := if_readable(run, review.REPORT_FILE, review.ReviewReport)) and reviewed.decision:
        verdicts.review_decision, verdicts.review_score = reviewed.decision, reviewed.overall_score
        verdicts.review_venue = reviewed.venue
    return verdicts
