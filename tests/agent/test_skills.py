"""Real MCP servers, as tools and as stages."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from ari_agent.skill_python import command_for
from ari_agent.skills import skill_tools
from ari_orchestrator.pipeline.loading import prepare
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import Lease
from ari_orchestrator.workflow.runner import run_workflow
from ari_shared.agentkit.react import Episode, Use
from ari_shared.base.errors import AriError
from ari_shared.base.operations import find_operation
from ari_shared.contracts.skills import CALL_SKILL, RUN_REACT_STAGE, CallSkill, RunReactStage
from tests.gateway.index import publish
from tests.scripted import call
from tests.support.nodes import NO_RERUNS
from tests.support.processes import free_port, listening, wait_until
from tests.support.runs import drive, launched_run
from tests.support.system import empty_run, task_in

SERVER = [sys.executable, str(Path(__file__).parents[1] / "support/skill_server.py")]
EXAMPLE = Path(__file__).parents[2] / "examples/skills"


async def ask(runtime, run, tool, **fields):
    return (await runtime.call(CALL_SKILL, CallSkill(skill="test", tool=tool, **fields), run_id=run.id)).result


async def test_a_server_sees_only_listed_variables_and_its_faults_fail_only_the_call(runtime, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("LAB_NAME", "ours")
    run = empty_run(runtime, skills=[{"name": "test", "command": SERVER, "env": ["LAB_NAME"]}])
    first = await ask(runtime, run, "about")
    assert "LAB_NAME" in first["variables"] and "OPENAI_API_KEY" not in first["variables"]
    faults = {"refuse": "no such sample", "abuot": "did you mean about", "claimed": "name", "hang": "no answer in 1 s"}
    for tool, message in (faults | {"die": "die of skill test failed"}).items():
        with pytest.raises(AriError, match=message):
            await ask(runtime, run, tool, seconds=1 if tool == "hang" else None)
    last = await ask(runtime, run, "about")
    await runtime.close()
    assert first["pid"] != last["pid"]
    assert not psutil.pid_exists(first["pid"]) and not psutil.pid_exists(last["pid"])


async def test_agents_get_the_tools_of_their_phase(runtime, caplog):
    skills = [
        {"name": "units", "path": str(EXAMPLE / "units"), "phase": ["bfts", "paper"]},
        {"name": "broken", "command": [sys.executable, "-c", "import absent"], "phase": "bfts"},
        {"name": "unused", "command": SERVER, "phase": "none"},
    ]
    task = task_in(runtime, empty_run(runtime, skills=skills, disabled_tools=["count_words"]))
    assert await skill_tools(task, "reproduce") == []
    [convert] = await skill_tools(task, "bfts", taken=["convert_time"])
    seen = await convert.run(Use(task, Episode(None, 1, 60)), {"value": 2, "unit": "min", "to": "s"})
    assert (convert.spec.name, json.loads(seen.text)["value"]) == ("units_convert_time", 120)
    assert "No module named 'absent'" in caplog.text


async def test_a_server_at_a_url(runtime):
    port = free_port()
    run = empty_run(runtime, skills=[{"name": "test", "url": f"http://127.0.0.1:{port}/mcp"}])

    with subprocess.Popen([*SERVER, str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listening(port))
            assert (await ask(runtime, run, "about"))["pid"] == process.pid
        finally:
            process.kill()
    with pytest.raises(AriError, match="about of skill test failed"):
        await ask(runtime, run, "about")


async def test_a_react_stage_works_in_its_sandbox_between_its_pre_and_post_tools(runtime, model):
    skills = [{"name": "test", "command": SERVER, "phase": "reproduce"}]
    skills += [{"name": "units", "path": str(EXAMPLE / "units"), "phase": "bfts"}]
    run = empty_run(runtime, skills=skills, llm={"sees_images": True})
    run.file("workflow.yaml").write_text("""
pipeline:
- stage: check
  skill: test
  pre_tool: claimed
  post_tool: compare
  inputs: {name: answer}
  react: {user_prompt: "Measure {{pre.metric}}."}
  output_file: check.json
""")
    turns = [
        call("run_bash", command="echo $((6 * 7)) > answer.txt"),
        call("test_read_file", path="answer.txt"),
        call("test_read_file", path="../workflow.yaml"),
        call("test_read_file", path=str(run.file("workflow.yaml"))),
        call("review_figure", path="seen.png", caption="One bar."),
        call("report_metric", value=42),
    ]
    run.file("repro_sandbox").mkdir()
    shutil.copy(EXAMPLE.parent / "recorded/fig_1.png", run.file("repro_sandbox/seen.png"))
    model.script("tool:report_metric", lambda prompt: [turns[prompt.turn]])
    outcome = await run_workflow(task_in(runtime, run), Journal(Lease.take(run, "test", 30)))
    prompts = model.asked("tool:report_metric")
    assert outcome.status == "done", outcome.message
    assert json.loads(run.file("check.json").read_text()) == {"reproduced": True}
    assert run.file("repro_sandbox/answer.txt").read_text() == "42\n"
    assert prompts[0].last == "Measure answer." and not {"convert_time", "search_memory"} & set(prompts[0].tools)
    assert prompts[2].last.strip() == "42"
    assert all("sandbox violation" in prompt.last for prompt in prompts[3:5])
    assert json.loads(prompts[5].last)["score"] == 0.9 and "One bar." in model.asked("VisualReview")[0].text


@pytest.mark.parametrize("folder", ["jobs", "trials", "steering"])
async def test_a_react_stage_is_not_given_the_runs_evidence_or_orders(runtime, folder):
    limits, prompts = {"max_steps": 1, "seconds": 60}, {"system_prompt": "", "user_prompt": ""}
    request = RunReactStage(agent_phase="reproduce", final_tool="report_metric", sandbox=folder, **limits, **prompts)
    with pytest.raises(AriError, match="cannot be an agent's sandbox"):
        await runtime.call(RUN_REACT_STAGE, request, run_id=empty_run(runtime).id)


async def test_a_skill_gets_the_packages_that_it_lists(runtime, tmp_path, monkeypatch):
    publish(tmp_path, "1.0")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "tiny-lib"))
    (tmp_path / "requirements.txt").write_text("tiny-lib\n")
    server = "import importlib.util, tiny_lib\ntiny_lib.main()\nprint(importlib.util.find_spec('mcp'))"
    (tmp_path / "server.py").write_text(server)
    command = await command_for(runtime, tmp_path)
    assert subprocess.check_output(command, text=True).split() == ["tiny", "1.0", "None"]
    monkeypatch.delenv("PIP_FIND_LINKS")
    assert await command_for(runtime, tmp_path) == command


async def test_built_in_tools_are_stages_ordered_by_their_files_and_a_missing_one_fails(runtime):
    pipeline = """pipeline:
    - {stage: a, skill: benchmark, tool: analyze_results, inputs: {path: "{{ckpt}}/work/x.csv"}, output_file: s.json}
    - {stage: make, skill: coding, tool: run_bash, inputs: {command: "(echo x; seq 3) > x.csv"}, writes: [work/x.csv]}
    - {stage: note, skill: memory, tool: add_memory, inputs: {text: Wheels help.}}
    - {stage: lost, tool: read_file, inputs: {path: "{{ckpt}}/absent.json"}}
    """
    run = launched_run(runtime, pipeline=pipeline, bfts={"max_total_nodes": 1}, **NO_RERUNS)
    assert (await drive(runtime, run)).message.startswith("lost failed: its input path is absent.json")
    assert "n=3 mean=2" in run.file("s.json").read_text()

    async def use(name, **arguments):
        operation = find_operation(name)
        return (await runtime.call(operation, operation.request(**arguments), run_id=run.id)).text

    assert "Wheels help." in await use("get_node_memory")
    assert "prime" in await use("run_bash", command="cat experiment.md", files=["experiment.md"])
    assert [path.name for path in run.file("work").iterdir()] == ["x.csv"]
    with pytest.raises(AriError, match="run_bash failed"):
        await use("run_bash", command="exit 3")
    with pytest.raises(AriError, match="cluster"):
        await use("slurm_submit", script="true")


def test_a_list_that_reads_what_only_the_packaged_stages_make_joins_them(runtime, tmp_path):
    (tmp_path / "workflow.yaml").write_text("""pipeline:
    - {stage: mine, tool: read_file, inputs: {path: "{{ckpt}}/science_data.json"}}
    """)
    stages = yaml.safe_load(prepare(tmp_path / "workflow.yaml", runtime.defaults))["pipeline"]
    waits = {one["stage"]: one.get("depends_on") for one in stages}
    assert waits["mine"] == ["transform_data"] and "render_paper" in waits
