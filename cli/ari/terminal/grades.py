"""A reproducibility grade in a terminal."""

import typer

from ari.terminal import display
from ari_shared.base.errors import AriError
from ari_shared.base.text import one_line
from ari_shared.contracts import ors
from ari_shared.store import layout
from ari_shared.store.ledger import ledger_of
from ari_shared.store.workspace import Run

MAX_FAILED_SHOWN = 10


def print_grade(run: Run, *, as_json: bool) -> None:
    graded = run.read(layout.ORS_GRADE, ors.Grade)
    was_run = not (graded.code_only or graded.paper_audit)
    report = run.read_optional(layout.REPRODUCIBILITY, ors.ReproducibilityReport) if was_run else None
    if as_json:
        extra = {"checkpoint": str(run.checkpoint), "report": report and report.model_dump(mode="json")}
        display.print_json(graded.model_dump(mode="json") | extra)
    else:
        phase1 = run.read_optional(layout.ORS_PHASE1, ors.Phase1) or ors.Phase1()
        lines = [*_report_lines(report), *_grade_lines(graded), *(f"Note: {one}" for one in phase1.warnings)]
        spent = ledger_of(run).summary()
        price = f", ${spent.total_cost_usd:.2f}" if spent.total_cost_usd else ""  # nought may mean unknown
        lines.append(f"Spent: {spent.call_count:,} calls, {spent.total_tokens:,} tokens{price}")
        typer.echo(display.printable("\n".join(lines)))
    if graded.void_reason:
        raise AriError(f"the score is void: {graded.void_reason}")


def _report_lines(report: ors.ReproducibilityReport | None) -> list[str]:
    if report is None:
        return []
    lines = ["", report.what_was_tested]
    if report.numbers or report.verdict != "inconclusive" or report.job_id is None:
        lines.append(f"Verdict: {report.verdict.replace('_', ' ')}: {report.reason}")
    for row in report.numbers:
        found = (
            row.note if row.reproduced is None else f"{row.reproduced:.6g} (expected {row.low:.6g} to {row.high:.6g})"
        )
        lines.append(f"  {row.status.replace('_', ' '):<13}{row.printed:<16}{row.label or row.metric}: {found}")
    return lines


def _grade_lines(graded: ors.Grade) -> list[str]:
    if graded.skipped_reason:
        return [f"Not graded: {graded.skipped_reason}"]
    if graded.ors_score is None:
        return []
    passed = sum(leaf.mean_score >= 0.5 for leaf in graded.leaf_grades)
    title = "Paper audit" if graded.paper_audit else "Code-only" if graded.code_only else "ORS"
    runs = f"spread {graded.spread:.2f} over {graded.n_runs} runs" if graded.n_runs > 1 else "one run"
    lines = [
        f"{title} score: {graded.ors_score:.2f}  ({passed} of {len(graded.leaf_grades)} leaves pass; "
        f"{runs} of {graded.judge_model})",
        *(f"  {category:<18}{value:.2f}" for category, value in graded.by_category.items() if not graded.paper_audit),
    ]
    if controls := graded.negative_control:
        lines.append(f"Controls passed: empty {controls.empty:.2f}, boilerplate {controls.boilerplate:.2f}")
    lines += [f"Scored 0 by rule: {reason}" for reason in graded.reasons]
    failed = [leaf for leaf in graded.leaf_grades if leaf.mean_score < 0.5 and leaf.decided_by == "judge"]
    for leaf in failed[:MAX_FAILED_SHOWN]:
        lines += [f"Failed: {one_line(leaf.requirements, 110)}", f"        {one_line(leaf.explanation, 110)}"]
    if len(failed) > MAX_FAILED_SHOWN:
        lines.append(f"{len(failed) - MAX_FAILED_SHOWN} more failed leaves are in {layout.ORS_GRADE}")
    if graded.invalid_replies:
        lines.append(f"Note: {graded.invalid_replies} replies of the judge were not usable")
    return lines + [f"Note: {warning}" for warning in graded.warnings[:10]]
