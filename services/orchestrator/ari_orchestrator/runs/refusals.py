"""Why an order could not take effect. Each is judged as if those before it had been obeyed."""

from ari_orchestrator.runs.orders import FOR_LIVE_RUNS, state_as_ordered
from ari_orchestrator.runs.study_brief import is_question
from ari_shared.base.errors import BadInput, Conflict, NotFound
from ari_shared.base.text import suggestion
from ari_shared.contracts.events import Steering
from ari_shared.science import plans
from ari_shared.science.state import RunState
from ari_shared.science.tree import baseline_of
from ari_shared.store.ledger import ledger_of
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, Workspace

MAX_ADVICE = 20_000
"""In characters, in all, since every prompt carries the whole of it."""
_ON_NODES = ("prune", "unprune", "favour", "merge")


def refusals(run: Run, state: RunState, *, live: bool) -> dict[str, str]:
    """By action, whatever it names. That of `extend` is about nodes: a budget can always be raised."""
    study, config = Study(run), read_run_config(run)
    found = {} if live else dict.fromkeys(FOR_LIVE_RUNS, f"{run.id} is not running; resume it to carry on")
    if study.meta.replay_of:
        found.setdefault("pause", "a replay cannot be paused; stop it, and resume it later")
    if why := _why_no_search(study, state):
        found |= dict.fromkeys((*_ON_NODES, "extend"), f"{run.id} has no search to steer: {why}")
        if study.meta.replay_of or study.meta.supplied or plans.NAME in state.standing:
            found["advise"] = f"{run.id} has no experiment left to write, so nothing would read the advice"
    if not (config and config.approve_idea) or study.meta.replay_of:
        found["approve"] = f"{run.id} does not wait for approval"
    elif state.approval or state.is_done("metric_contract"):
        found["approve"] = f"{run.id} has been approved already"
    return found


def _why_no_search(study: Study, state: RunState) -> str:
    if study.meta.replay_of:
        return f"it is a replay of {study.meta.replay_of}"
    if study.meta.supplied:
        return "its results were imported"
    if is_question(study, state):
        return "it answers a question, by a design that is fixed before the trials"
    return ""


def require_possible(run: Run, order: Steering, *, live: bool) -> None:
    state = state_as_ordered(run)
    if order.action == "extend" and not order.nodes:
        if order.budget_usd is None and order.budget_tokens is None:
            raise BadInput("say what to extend: the nodes, the budget, or both")
    elif why := refusals(run, state, live=live).get(order.action):
        raise Conflict(why)
    if order.action in _ON_NODES:
        _require_nodes(run, state, order)
    if order.action == "advise" and not order.text.strip():
        raise BadInput("the advice is empty")
    if order.action == "advise" and (room := MAX_ADVICE - sum(map(len, state.advice))) < len(order.text):
        raise BadInput(f"a run takes {MAX_ADVICE:,} characters of advice in all, and {max(room, 0):,} are left")
    if order.idea_index and order.idea_index >= (count := len(Study(run).ideas.ideas)):
        raise BadInput(f"there are {count} ideas, counted from 0")


def _require_nodes(run: Run, state: RunState, order: Steering) -> None:
    names = [order.node_id or "", *([order.other_node_id or ""] if order.action == "merge" else [])]
    for name in names:
        if name not in state.nodes:
            raise NotFound(f"{run.id} has no node {name}{suggestion(name, state.nodes)}")
        cut = state.pruned_at.get(name)
        if cut and order.action != "prune" and (order.action, cut) != ("unprune", name):
            raise Conflict(f"{name} is in a pruned branch; unprune {cut} first")
    one, other = state.nodes[names[0]], state.nodes[names[-1]]
    if order.action == "unprune" and one.id not in state.pruned:
        raise Conflict(f"{one.id} is not pruned")
    if order.action == "prune":
        baseline = baseline_of(state.nodes.values(), Study(run).contract)
        if not one.parents or (baseline and one in state.nodes.lineage(baseline)):
            raise Conflict(f"{one.id} cannot be pruned: the baseline, which all is compared with, would go with it")
    for node, beside in ((one, other), (other, one)) if order.action == "merge" else ():
        if not node.has_real_data:
            raise BadInput(f"{node.id} cannot be merged: it has no valid measurement")
        if node in state.nodes.line(beside):
            raise BadInput(f"{beside.id} already has all of {node.id}")


def require_own_budget(run: Run) -> None:
    config = read_run_config(run)
    root = config.budget.charged_to if config else None
    if root and (payer := Workspace.around(run.checkpoint).relative(root)):
        raise BadInput(f"{run.id} draws on another run's budget; raise that with `ari extend {payer.id} --budget USD`")


def require_budget(run: Run, usd: float | None, tokens: int | None) -> None:
    """The amounts are new totals."""
    if usd is None and tokens is None:
        return
    require_own_budget(run)
    spent = ledger_of(run).summary()
    if usd is not None and usd < spent.total_cost_usd:
        raise BadInput(f"the budget is the run's total, and ${spent.total_cost_usd:,.4g} is spent already; give more")
    if tokens is not None and tokens < spent.total_tokens:
        raise BadInput(f"the budget is the run's total, and {spent.total_tokens:,} tokens are spent already; give more")


def caveat(run: Run, order: Steering) -> str:
    """What an order that was taken still waits for, besides a resume."""
    if order.action not in ("advise", "favour", "extend", "merge", "approve"):
        return ""
    state, config = state_as_ordered(run), read_run_config(run)
    left = config.bfts.max_total_nodes + state.extra_nodes - state.experiments if config else 0
    if order.action in ("advise", "favour") and (left <= 0 or state.terminated) and not state.is_question:
        return "The search has no node left to start, so this takes effect only if you extend it."
    return "The run is paused, so this takes effect when you resume it." if state.paused else ""
