"""The survey, the ideas and the memory, in a run that really searches."""

import asyncio
import json

from ari_orchestrator.exports.reading.overview import overview_of
from ari_orchestrator.runs.steering import give_order
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base import files
from ari_shared.config.memory import MemoryConfig
from ari_shared.contracts.events import Steering
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.ideas import TITLES
from tests.support.processes import eventually
from tests.support.runs import drive, launched_run
from tests.support.system import open_system
from tests.support.websites import Reply, Website

PIPELINE = "pipeline: [{stage: search_related_work, tool: collect_references_iterative}]"


async def test_the_approved_idea_and_the_memory_reach_the_nodes_though_no_source_answers(tmp_path, model):
    turns = model.scripts["tool:emit_results"]
    note = [call("add_memory", text="A baseline finding", node_id="someone_else")]
    model.script("tool:emit_results", lambda prompt: note + turns(prompt) if prompt.calls_made == 1 else None)
    with Website({"/": Reply(status=403)}) as site:
        urls = {f"{name}_url": site.url for name in ("semantic_scholar", "arxiv", "openalex", "alphaxiv", "web_search")}
        urls |= {"arxiv_interval": 0, "semantic_scholar_interval": 0}
        async with open_system(tmp_path, model, offline=False, literature=urls) as runtime:
            blocks = {"bfts": {"max_total_nodes": 2, "allow_web": True}, "confirmation": {"runs": 0}}
            run = launched_run(runtime, pipeline=PIPELINE, approve_idea=True, **blocks)
            driving = asyncio.create_task(drive(runtime, run))
            await eventually(lambda: driving.done() or read_state(run).status == "waiting")
            assert "AUTO-APPENDED" not in run.file("experiment.md").read_text()
            site.routes["/"] = Reply(status=404)
            give_order(run, Steering(action="approve", idea_index=2))
            assert (await driving).status == "done"

    before, after = [notice for notice in read_state(run).notices if "Every literature source is down" in notice]
    assert ("HTTP 403" in before, "HTTP 404" in after) == (True, True)
    assert f"**{TITLES[2]}**" in run.file("experiment.md").read_text()
    [decision], _ = files.read_lines(run.file("lineage_decisions.jsonl"))
    assert decision["decision"]["action"] == "root_keep"
    run.file("lineage_decisions.jsonl").unlink()  # an export
    assert [one["decision"]["rationale"] for one in overview_of(run).decisions] == ["Chosen by the user."]
    study, child_prompt = Study(run), model.asked("tool:emit_results")[-1]
    root = next(iter(study.nodes.values()))
    assert TITLES[2] in child_prompt.text
    assert f"- draft: {study.contract.key} = {root.value(study.contract.key):.10g}." in child_prompt.text
    assert "note: A baseline finding" in model.asked("Proposal")[0].text
    assert {"search_memory", "read_node_diff", "fetch_url"} <= set(child_prompt.tools)
    assert not {"search_memory", "read_node_diff", "plot"} & set(model.asked("tool:emit_results")[0].tools)
    exported = json.loads(run.file("nodes_tree.json").read_text())["nodes"]
    assert exported[0]["memory"][0]["text"] == "A baseline finding"
    assert all(node["memory"][-1]["metadata"]["type"] == "result_summary" for node in exported)
    assert {entry.node_id for entry in MemoryStore(run, MemoryConfig()).read_backup()} == set(study.nodes)
