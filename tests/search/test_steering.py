"""Ownership, orders and child runs."""

import asyncio
import json
import os

import pytest

from ari_orchestrator.exports.reading.overview import overview_of
from ari_orchestrator.replay import create_replay
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import Lease, Superseded
from ari_orchestrator.runs.steering import give_order
from ari_shared.base.errors import BadInput, Conflict
from ari_shared.contracts.events import Notice, Steering
from ari_shared.contracts.jobs import CANCEL_JOBS
from ari_shared.store.journal import read_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.research import attempt_of, measuring
from tests.support.nodes import GOAL, NO_RERUNS, printing
from tests.support.processes import eventually
from tests.support.runs import drive, launched_run, searched_run
from tests.support.system import empty_run

BARE = {"pipeline": "pipeline: []", **NO_RERUNS}


async def test_a_thawed_owner_cannot_write(runtime):
    run = empty_run(runtime)
    frozen = Journal(Lease.take(run, "first", 30))
    await frozen.append(Notice(message="kept"))
    assert Lease.take(run, "second", 30) is None
    os.utime(run.file("journal/000001.lease"), (0, 0))
    await Journal(Lease.take(run, "second", 30)).append(Notice(message="new"))
    with pytest.raises(Superseded):
        await frozen.append(Notice(message="stale"))
    assert read_state(run).notices == ["kept", "new"]


async def test_approve_pause_advise_and_extend(runtime, model):
    run = launched_run(runtime, approve_idea=True, bfts={"max_total_nodes": 2}, **BARE)
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: read_state(run).status == "waiting")
    with pytest.raises(Conflict, match="another process"):
        await drive(runtime, run)
    chosen = Study(run).ideas.ideas[1].title
    for order in (
        {"action": "pause"},
        {"action": "advise", "text": "Try a wheel."},
        {"action": "approve", "idea_index": 1},
    ):
        assert give_order(run, Steering(**order))
    await eventually(lambda: (state := read_state(run)).is_done("metric_contract") and state.status == "paused")
    assert (read_state(run).nodes, Study(run).idea.title) == ({}, chosen)
    assert read_state(run).stages["ideas"].message == chosen
    give_order(run, Steering(action="continue"))
    assert (await driving).status == "done"
    assert "Try a wheel." in model.asked("Proposal")[0].text
    assert "Try a wheel." in model.asked("tool:emit_results")[-1].text

    root, child = Study(run).nodes
    assert not give_order(run, Steering(action="extend", nodes=2))
    give_order(run, Steering(action="prune", node_id=child))
    give_order(run, Steering(action="favour", node_id=root))
    await drive(runtime, run)
    assert [node.parents for node in Study(run).nodes.values() if not node.merge] == [[], [root], [root], [root]]


async def test_stop_cancels_the_work_and_resume_finishes_it(runtime, model):
    model.script(
        "tool:emit_results", lambda prompt: [call("run_bash", command="sleep 600")] if attempt_of(prompt) else None
    )
    run = launched_run(runtime, bfts={"max_total_nodes": 2}, **BARE)
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: any(attempt_of(prompt) for prompt in model.asked("tool:emit_results")))
    give_order(run, Steering(action="stop"))
    assert (await driving).status == "stopped"
    assert [node["status"] for node in json.loads(run.file("tree.json").read_text())["nodes"]] == ["success", "pending"]
    assert (await drive(runtime, run, paper_only=True)).status == "done"


async def test_a_stop_holds_when_jobs_cannot_be_cancelled_and_a_second_one_waits_for_nobody(runtime, monkeypatch):
    async def without_gateway(operation, *arguments, send=runtime.call, **options):
        if operation is CANCEL_JOBS:
            raise BadInput("the cluster refuses the key")
        return await send(operation, *arguments, **options)

    monkeypatch.setattr(runtime, "call", without_gateway)
    run = launched_run(runtime, approve_idea=True, **BARE)
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: read_state(run).status == "running")
    for action in ("stop", "stop", "pause", "approve"):
        give_order(run, Steering(action=action))
    assert (await driving).status == "stopped"
    assert "the cluster refuses the key" in read_state(run).notices[-1]
    assert [json.loads(path.read_text())["action"] for path in run.file("steering").iterdir()] == ["approve"]


async def test_stagnation_starts_a_child_run_on_the_shared_budget(runtime, model, monkeypatch):
    monkeypatch.setattr("ari_orchestrator.search.loop.ViewWriter.refresh", lambda _: None)  # views that lag
    model.script("tool:emit_results", lambda prompt: measuring(printing(f"1 / (3 + {attempt_of(prompt)})")))
    sizes = {
        "bfts": {"max_total_nodes": 9, "max_parallel_nodes": 1},
        "lineage_decision": {"stagnation_window": 3, "max_recursion_depth": 1},
    }
    run = launched_run(runtime, GOAL, **sizes, **BARE)
    driving = asyncio.create_task(drive(runtime, run))
    await eventually(lambda: read_state(run).child_run_ids)
    (child,) = [other for other in runtime.workspace.runs() if other != run]
    give_order(run, Steering(action="pause"))
    await eventually(lambda: read_state(child).status == "paused")
    give_order(run, Steering(action="continue"))
    assert (await driving).status == "done"
    parent_study, child_study = Study(run), Study(child)
    assert (read_state(child).status, len(parent_study.nodes) + len(child_study.nodes)) == ("done", 9)
    assert (child_study.meta.parent_run_id, child_study.meta.recursion_depth) == (run.id, 1)
    assert [idea.title for idea in child_study.ideas.ideas] == [parent_study.ideas.ideas[1].title]
    assert child_study.contract == parent_study.contract
    assert child_study.meta.parent_node_id in child.file("memory/inherited.json").read_text()
    assert ledger_of(run).summary().call_count == len(model.prompts) > ledger_of(child).summary().call_count > 0
    lines = [json.loads(line) for line in run.file("lineage_decisions.jsonl").read_text().splitlines()]
    pivot = next(line for line in lines if line["trigger"] == "stagnation_rule")
    assert (pivot["decision"]["action"], pivot["executed"]) == ("switch_to_idea", True)
    run.file("lineage_decisions.jsonl").unlink()  # an export, whose line a kill can lose
    assert pivot in overview_of(run).decisions
    assert pivot in overview_of(create_replay(runtime.workspace, run, runtime.defaults)).decisions


async def test_the_model_may_end_a_search(runtime, model):
    model.script("LineageDecision", {"action": "terminate", "rationale": "Enough."})
    sizes = {"bfts": {"max_total_nodes": 9, "max_parallel_nodes": 1}, "lineage_decision": {"mode": "every_node"}}
    study = Study(await searched_run(runtime, **sizes, **NO_RERUNS))
    assert (len(study.nodes), study.meta.parent_terminated_rationale) == (3, "Enough.")
