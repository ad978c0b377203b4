"""The gate's two operations."""

import asyncio

from ari_shared.base import files
from ari_shared.base.errors import BadInput, Blocked
from ari_shared.base.text import read_text
from ari_shared.config.gate import GatePolicy
from ari_shared.contracts.gate import (
    CLAIM_GATE,
    LINK_PAPER_CLAIMS,
    GateReport,
    GateRequest,
    Linked,
    LinkRequest,
    report_file,
)
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.clearance import gate_policy, refusal
from ari_shared.store.workspace import Run

MAX_REPLY_BYTES = 800_000


@handles(CLAIM_GATE)
async def claim_gate(task: Task, request: GateRequest) -> GateReport:
    if request.results is not None:
        return _fitted(await asyncio.to_thread(_check_inline, request))
    if request.contract or request.assertions or request.references is not None:
        raise BadInput("contract, assertions and references go with results; a run has its own")
    return _fitted(await asyncio.to_thread(_check_run, task.run, request))


@handles(LINK_PAPER_CLAIMS)
async def link_paper_claims(task: Task, request: LinkRequest) -> Linked:
    name = layout.DRAFT_CLAIM_LINKS if request.phase == "draft" else layout.FINAL_CLAIM_LINKS
    return await asyncio.to_thread(_link, task.run, name)


def _check_inline(request: GateRequest) -> GateReport:
    from ari_evaluator.gate.check import check_paper
    from ari_evaluator.gate.evidence import Evidence

    if request.paper is None:
        raise BadInput("results need a paper to check: give its LaTeX as `paper`")
    return check_paper(
        request.paper, Evidence.inline(request), GatePolicy(mode=request.mode or "strict"), request.phase
    )


def _check_run(run: Run, request: GateRequest) -> GateReport:
    from ari_evaluator.gate.check import check_paper
    from ari_evaluator.gate.evidence import Evidence
    from ari_shared.latex.sources import run_reader

    policy = gate_policy(run)
    policy = policy.model_copy(update={"mode": request.mode or policy.mode})
    if request.paper is not None:
        return check_paper(request.paper, Evidence.of_run(run), policy, request.phase, run_reader(run))
    # The last verdict goes first: should this check crash, nothing says that the paper has passed.
    run.file(report_file(request.phase)).unlink(missing_ok=True)
    report = None
    try:
        text = read_text(run.file(layout.PAPER_TEX))
        report = check_paper(text, Evidence.of_run(run), policy, request.phase, run_reader(run))
    finally:
        # A text that cannot be read has a slip in its LaTeX, which says nothing against the last PDF.
        decides = (request.phase, policy.mode) == ("final", "strict")
        if (report.should_block and report.read_to_end) if report else decides:
            for name in (layout.PAPER_PDF, layout.EDITABLE_PDF):
                run.file(name).unlink(missing_ok=True)
    files.write_json(run.file(report_file(request.phase)), report.model_dump(mode="json", exclude_none=True))
    if report.should_block:
        raise Blocked(f"{refusal(report)} (see {report_file(request.phase)})")
    return report


def _link(run: Run, name: str) -> Linked:
    from ari_evaluator.gate.citations import manifest_figures
    from ari_evaluator.gate.evidence import Evidence
    from ari_evaluator.gate.links import claim_links
    from ari_evaluator.gate.verify import verify
    from ari_shared.latex.plain import read_document
    from ari_shared.latex.sources import run_reader

    document = read_document(read_text(run.file(layout.PAPER_TEX)), run_reader(run))
    result = verify(document, Evidence.of_run(run), gate_policy(run).numeric_match.default_tolerance)
    links = claim_links(result, manifest_figures(run) or set())
    files.write_json(run.file(name), links)
    return Linked(file=name, counts=links["counts"])


def _fitted(report: GateReport) -> GateReport:
    """A reply has to fit in a message. Its lists are cut until it does; `metrics` and the file keep the full count."""
    while len(report.model_dump_json().encode()) > MAX_REPLY_BYTES:
        name = max(("verified", "warnings", "errors"), key=lambda name: len(getattr(report, name)))
        kept = getattr(report, name)
        if not kept:
            break
        report = report.model_copy(update={name: kept[: len(kept) // 2], "truncated": True})
    return report
