"""A run at a glance."""

from typing import Any

from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.runs.orders import left_orders
from ari_orchestrator.runs.study_brief import brief_of, is_question
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.config.gate import Mode
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.gate import report_file
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.runs import Figure, GateVerdict, KeptBrief, OrsVerdict, RunSummary
from ari_shared.science.kept import head_of
from ari_shared.science.state import RunState
from ari_shared.store import layout
from ari_shared.store.clearance import clearance_in
from ari_shared.store.journal import current_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.study import Study
from ari_shared.store.versions import is_earlier, latex_error, pdf_is_old
from ari_shared.store.waits import why_waiting
from ari_shared.store.workspace import Run


class _Launch(Data):
    config: dict[str, Any] | None = None


class _Checked(Data):
    policy: Mode = "warn"


def _glance(run: Run) -> dict[str, Any]:
    """The saved configuration as plain data. Loading its types would take a quarter of the time of `ari status`."""
    return (run.read_optional(layout.LAUNCH_CONFIG, _Launch) or _Launch()).config or {}


def summarise(run: Run, state: RunState | None = None) -> RunSummary:
    run.require_current()
    state, study, config = state or current_state(run), Study(run), _glance(run)
    live, status = is_held(run), state.status
    if status in ("running", "paused", "waiting") and not live:
        status = "interrupted"
    nodes = list(state.nodes.values())
    searches = not (study.meta.supplied or study.meta.replay_of or is_question(study, state))
    trouble = (state.message or why_waiting(run)) if status == "running" else ""
    summary = RunSummary(
        run_id=run.id,
        title=study.inputs.goal.title if run.file(layout.INPUTS).exists() else run.id,
        status=status,
        message=trouble or state.message,
        created_at=study.meta.created_at,
        updated_at=state.updated_at,
        parent_run_id=study.meta.parent_run_id,
        model=config.get("llm", {}).get("model"),
        nodes_finished=state.finished_experiments,
        merges=state.merges,
        nodes_valid=sum(node.has_real_data and not node.merge for node in nodes),
        nodes_planned=config["bfts"]["max_total_nodes"] + state.extra_nodes if config and searches else len(nodes),
        cost=ledger_of(run).summary(),
        budget_usd=config.get("budget", {}).get("usd"),
        stages=list(state.stages.values()),
        notices=state.notices,
        trouble=trouble,
        pending_orders=[] if live else list(left_orders(run).values()),
        has_pdf=run.file(layout.PAPER_PDF).exists(),
        pdf_is_old=pdf_is_old(run),
        latex_error=latex_error(run),
        gate=_gate_verdict(run),
        ors=run.read_optional(layout.REPRODUCIBILITY, OrsVerdict),
        origin="replay" if study.meta.replay_of else "supplied" if study.meta.supplied else "measured",
        replay_of=study.meta.replay_of,
        study=brief_of(study, state),
    )
    if summary.ors:
        summary.ors.earlier = is_earlier(run, summary.ors.text_version)
    if run.snapshots.base and study.inputs.repository:
        summary.repository = study.inputs.repository.statement
    if run.file(layout.METRIC_CONTRACT).exists():
        _add_results(summary, study, study.contract, state)
    return summary


def _gate_verdict(run: Run) -> GateVerdict | None:
    try:
        checked = run.read_optional(report_file("final"), _Checked)
    except BadInput:
        checked = _Checked()  # a spoiled report clears nothing, and is shown as outdated
    if checked is None:
        return None
    found = clearance_in(checked.policy, run)
    if found.report is None:
        return GateVerdict(mode=found.mode, status="outdated")
    return GateVerdict(
        mode=found.mode,
        status=found.report.status,
        verified=len(found.report.verified),
        unverified=len(found.unverified),
        other_errors=len(found.other_errors),
    )


def _add_results(summary: RunSummary, study: Study, contract: MetricContract, state: RunState) -> None:
    confirmation = study.confirmation
    summary.metric, summary.unit, summary.higher_is_better = contract.key, contract.unit, contract.higher_is_better
    summary.held_out, summary.test_looks = any(one.design.split == "test" for one in study.results), study.looks
    if summary.study and not summary.study.follows_search:
        return

    def figure(node: Node | None) -> Figure | None:
        if node is None or (value := node.value(contract.key)) is None:
            return None
        estimate = study.estimates(node.id).get(contract.key)
        found = Figure(node_id=node.id, value=estimate.mean if estimate else value, confirmed=estimate)
        if study.held_out and estimate:
            arm = study.selection.arm(node.id) if study.selection else None
            found.search_value = arm.estimate.mean if arm and arm.estimate else value
        return found

    summary.baseline, summary.best = figure(study.baseline), figure(study.best)
    for one in study.kept if head_of(state) else ():  # supplied results are no line of changes
        values = {"before": one.value_before, "after": one.value_after}
        summary.kept.append(KeptBrief(node_id=one.node.id, description=one.title, **values))
    if confirmation:
        summary.gain, summary.unsettled = confirmation.gain, confirmation.unsettled
        summary.on_own_data = not summary.held_out and study.has_data
    if study.held_out:
        winner = study.held_out.arms[-1]
        summary.tested = figure(study.nodes[winner.node_id]) if winner.estimate else None
    elif study.inputs.test:
        summary.gain, summary.on_own_data = None, False  # the verdict is the test's, which is still to come
