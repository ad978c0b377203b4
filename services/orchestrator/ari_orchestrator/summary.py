"""A run at a glance."""

from ari_orchestrator.journal import read_state
from ari_orchestrator.lease import last_owner
from ari_orchestrator.state import RunState
from ari_shared.config.run import read_run_config
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.runs import Figure, RunSummary
from ari_shared.model.budget import ledger_of
from ari_shared.study import Study, baseline_of, ranked
from ari_shared.workspace import Run


def summarise(run: Run, state: RunState | None = None) -> RunSummary:
    state, study, config = state or read_state(run), Study(run), read_run_config(run)
    owner, status = last_owner(run), state.status
    if status in ("running", "paused", "waiting") and not (owner and owner.alive):
        status = "interrupted"
    nodes = list(state.nodes.values())
    summary = RunSummary(
        run_id=run.id,
        title=study.inputs.goal.title if run.file("inputs.json").exists() else run.id,
        status=status,
        message=state.message,
        created_at=study.meta.created_at,
        updated_at=state.updated_at,
        parent_run_id=study.meta.parent_run_id,
        model=config.llm.model if config else None,
        nodes_finished=len(state.finished),
        nodes_valid=sum(node.has_real_data for node in nodes),
        nodes_planned=config.bfts.max_total_nodes + state.extra_nodes if config else len(nodes),
        cost=ledger_of(run).summary(),
        budget_usd=config.budget.usd if config else None,
        stages=list(state.stages.values()),
        notices=state.notices,
        has_pdf=run.file("full_paper.pdf").exists(),
    )
    if run.file("metric_contract.json").exists():
        _add_results(summary, study, nodes)
    return summary


def _add_results(summary: RunSummary, study: Study, nodes: list[Node]) -> None:
    contract, confirmation = study.contract, study.confirmation
    summary.metric, summary.unit, summary.higher_is_better = contract.key, contract.unit, contract.higher_is_better

    def figure(node: Node | None) -> Figure | None:
        if node is None or (value := node.value(contract.key)) is None:
            return None
        arm = confirmation.arm(node.id) if confirmation else None
        estimate = arm.estimates.get(contract.key) if arm else None
        return Figure(node_id=node.id, value=estimate.mean if estimate else value, confirmed=estimate)

    best = [node for node in nodes if node.id == confirmation.best_node_id] if confirmation else ranked(nodes, contract)
    summary.baseline, summary.best = figure(baseline_of(nodes, contract)), figure(next(iter(best), None))
    summary.gain = confirmation.gain if confirmation else None
