"""An order takes effect, or says why not."""

import asyncio

import pytest

from ari.terminal.summaries import summary_text
from ari_orchestrator import driver
from ari_orchestrator.desk.lab import LabDesk
from ari_orchestrator.exports.reading.overview import overview_of
from ari_orchestrator.runs.journal import start_journal
from ari_orchestrator.runs.lease import Lease
from ari_orchestrator.runs.orders import left_orders, lift_pause
from ari_orchestrator.runs.steering import give_order
from ari_orchestrator.runs.summary import summarise
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput
from ari_shared.contracts import events
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import Steering
from ari_shared.store import layout
from ari_shared.store.journal import read_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study
from tests.orchestrator.test_steps import SET_UP, node, order
from tests.scripted import Raw, call
from tests.scripted.research import attempt_of, measuring
from tests.support.nodes import GOAL, NO_RERUNS, printing
from tests.support.processes import eventually
from tests.support.runs import drive, launched_run

BARE = {"pipeline": "pipeline: []", **NO_RERUNS}
QUESTION = f"{GOAL}\n\n## Design\nCommand: `python3 run.py {{method}}`\n- method: plain, wheel\n"
TREE = [*SET_UP, *node("a", 4), *node("b", 3, "a"), *node("c", 2, "b"), *node("d", 1, "a")]
ORDERS = {
    "pause": {},
    "continue": {},
    "stop": {},
    "advise": {"text": "Hurry."},
    "prune": {"node_id": "b"},
    "unprune": {"node_id": "b"},
    "favour": {"node_id": "c"},
    "merge": {"node_id": "d", "other_node_id": "c"},
    "approve": {},
    "extend": {"nodes": 1},
}
ENDED = dict.fromkeys(("pause", "continue", "stop"), "not running")
USUAL = {"approve": "does not wait for approval", "unprune": "is not pruned"}
NO_NODES = dict.fromkeys(("prune", "unprune", "favour", "merge"), "has no node")
NO_SEARCH = USUAL | dict.fromkeys(("prune", "unprune", "favour", "merge", "extend"), "no search")
IN_PRUNED = {"approve": "does not wait", "favour": "unprune b first", "merge": "unprune b first"}
STATES = {
    # Its journal, how it was started, and why each order is refused. All others are taken.
    "waiting": (SET_UP[:3], {"approve_idea": True}, NO_NODES),
    "approved": ([*SET_UP[:3], order("approve")], {"approve_idea": True}, NO_NODES | {"approve": "already"}),
    "searching": (TREE, {}, USUAL),
    "paused": ([*TREE, order("pause")], {}, USUAL),
    "pruned": ([*TREE, order("prune", node_id="b")], {}, IN_PRUNED),
    "ended": (TREE, {"live": False}, USUAL | ENDED),
    "a study": ([], {"goal": QUESTION}, NO_SEARCH),
    "an ended study": ([], {"goal": QUESTION, "live": False}, NO_SEARCH | ENDED),
    "imported": (TREE, {"meta": {"supplied": True}}, NO_SEARCH | {"advise": "nothing would read"}),
    "a replay": (TREE, {"meta": {"replay_of": "x"}}, NO_SEARCH | {"advise": "nothing would read", "pause": "replay"}),
}


def run_in(runtime, history, goal=GOAL, meta=None, **blocks):
    run = launched_run(runtime, goal, **BARE, **blocks)
    files.write_json(run.file(layout.METRIC_CONTRACT), MetricContract(key="time", higher_is_better=False))
    files.write_json(run.file(layout.META), Study(run).meta.model_copy(update=meta))
    start_journal(run, history)
    return run


def test_a_question_that_failed_before_its_plan_counts_no_nodes(runtime):
    failed = [events.StatusChanged(status="failed", message="the command does not start")]
    question, search = (summarise(run_in(runtime, failed, goal)) for goal in (QUESTION, GOAL))
    assert question.nodes_planned == 0 and "Nodes" not in summary_text(question, {}).plain
    assert f"0 of {search.nodes_planned} finished" in summary_text(search, {}).plain


@pytest.mark.parametrize(("history", "options", "refused"), STATES.values(), ids=STATES)
async def test_every_order_in_every_state(runtime, history, options, refused):
    live = options.get("live", True)
    run = run_in(runtime, history, **{name: value for name, value in options.items() if name != "live"})
    lease = Lease.take(run, "owner", 30)
    if not live:
        lease.release(finished=True)
    for give in (give_order, lambda run, order: LabDesk(runtime).order(run.id, order).live):
        for action, fields in ORDERS.items():
            if action in refused:
                with pytest.raises(AriError, match=refused[action]):
                    give(run, Steering(action=action, **fields))
                assert not left_orders(run)
                continue
            assert give(run, Steering(action=action, **fields)) == live
            assert [one.action for one in summarise(run).pending_orders] == ([] if live else [action])
            [left] = left_orders(run)
            left.unlink()
    if live:
        lease.release(finished=True)


async def test_orders_to_a_stopped_run_show_at_once_and_bind_the_next(runtime):
    run, desk = run_in(runtime, TREE), LabDesk(runtime)
    with pytest.raises(AriError, match="baseline"):
        desk.order(run.id, Steering(action="prune", node_id="a"))
    desk.order(run.id, Steering(action="prune", node_id="b"))
    assert "only if you extend" in desk.order(run.id, Steering(action="advise", text="Hurry.")).note
    with pytest.raises(AriError, match="unprune b first"):
        desk.order(run.id, Steering(action="unprune", node_id="c"))
    shown = overview_of(run)
    assert ([one.pruned_at for one in shown.nodes], shown.advice) == ([None, "b", "b", None], ["Hurry."])
    assert shown.refusals.keys() == {"pause", "continue", "stop", "approve"}


async def test_a_pruned_node_stops_and_an_order_in_the_last_second_is_obeyed(runtime, model, monkeypatch):
    def work(prompt):
        return [call("run_bash", command="sleep 600")] if attempt_of(prompt) == 1 else measuring(printing("1 / 3"))

    def write_report(run, ending):
        if not late:
            late.append(give_order(run, Steering(action="extend", nodes=1)))

    late, hints = [], [f"Hint {number}." for number in range(7)]
    model.script("tool:emit_results", work)
    monkeypatch.setattr(driver, "_write_report", write_report)
    run = launched_run(runtime, GOAL, bfts={"max_total_nodes": 2}, **BARE)
    paused_at_a_crash = [events.StatusChanged(status="running"), order("pause"), events.StatusChanged(status="paused")]
    start_journal(run, paused_at_a_crash)
    lift_pause(run)
    for hint in hints:
        give_order(run, Steering(action="advise", text=hint))
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: any(attempt_of(prompt) for prompt in model.asked("tool:emit_results")))
    give_order(run, Steering(action="prune", node_id=[*read_state(run).nodes][1]))

    assert (await driving).status == "done" and late == [True]
    root, pruned, extra = read_state(run).nodes.values()
    assert (pruned.status, extra.parents, extra.status != "running") == ("running", [root.id], True)
    assert all(hint in model.asked("tool:emit_results")[-1].text for hint in hints)
    too_little = Steering(action="extend", budget_tokens=ledger_of(run).summary().total_tokens - 1)
    for give in (give_order, lambda run, order: LabDesk(runtime).order(run.id, order)):
        with pytest.raises(BadInput, match="spent already"):
            give(run, too_little)
    assert read_run_config(run).budget == runtime.defaults.budget


async def test_an_outage_is_told_while_it_lasts(runtime, model):
    model.script("*", Raw("overloaded", status=503))
    run = launched_run(runtime, approve_idea=True, llm={"retry_seconds": 300}, **BARE)
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: read_state(run).message)
    assert summarise(run).trouble == (
        "openai/scripted is not answering (overloaded). ARI keeps trying for 5 minutes, and the work so far is kept."
    )
    model.overrides.clear()
    await eventually(lambda: read_state(run).status == "waiting")
    assert (summarise(run).trouble, overview_of(run).chosen_idea) == ("", None)
    give_order(run, Steering(action="stop"))
    await driving
