"""How the tree grows, and what its nodes are given."""

import errno
import itertools
import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.inputs import locate
from ari_shared.base.errors import BadInput, Unavailable
from ari_shared.model.messages import count_tokens, message_tokens
from ari_shared.science.goal import parse_goal
from ari_shared.store import node_files
from ari_shared.store.journal import read_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.study import Study
from tests.scripted import Raw, call
from tests.scripted.research import attempt_of, judgement, measuring
from tests.support.nodes import GOAL, NO_RERUNS, printing, script_nodes
from tests.support.processes import ROOT
from tests.support.runs import drive, launched_run, searched_run


async def test_a_slow_node_holds_up_no_other(runtime, model):
    started, rest_started, overtaken = [], threading.Event(), []

    def node(prompt):
        started.append(prompt)
        if len(started) == 2:
            overtaken.append(rest_started.wait(120))
        if len(started) == 5:
            rest_started.set()
        return measuring(printing(f"{attempt_of(prompt)} + 1 / 2"))

    model.script("tool:emit_results", node)
    run = await searched_run(runtime, GOAL, bfts={"max_total_nodes": 5, "max_parallel_nodes": 2}, **NO_RERUNS)
    assert [node.status for node in Study(run).nodes.values() if not node.merge] == ["success"] * 5
    assert overtaken == [True]


async def test_a_child_inherits_code_but_no_outputs_and_must_change_something(runtime, model):
    leave_outputs = "mkdir data; echo 1 | tee results.csv run.log data/results.csv notes.md"
    sizes = script_nodes(
        model,
        [call("run_bash", command=leave_outputs), *measuring(printing("1 / 8"))],
        [call("emit_results", command="python3 experiment.py")],
        Raw("no", status=400),
        [
            call("run_bash", command="touch seen.md; find . -type f | sort > seen.md"),
            call("edit_file", path="experiment.py", old="1 / 8", new="3 / 8"),
            call("emit_results", command="python3 experiment.py", summary="Tripled it."),
        ],
    )
    study = Study(await searched_run(runtime, GOAL, **sizes, **NO_RERUNS))
    root, sterile, broken, last = study.nodes.values()
    assert (sterile.sterile, sterile.has_real_data, broken.status, last.parents) == (True, False, "failed", [root.id])
    seen = (study.run.node_dir(last.id) / "seen.md").read_text().split()
    assert seen == ["./experiment.py", "./notes.md", "./seen.md"]
    report = study.report(last)
    assert (report.files_changed.written, report.files_changed.deleted) == (["seen.md", "experiment.py"], [])
    assert report.delta_vs_parent == "score: 0.125 → 0.375; added seen.md; modified experiment.py"
    assert all([report.what_was_done, report.next_steps_hints, report.run_command, report.cpu_info, report.trace_id])
    assert last.original_direction in model.asked("tool:emit_results")[-1].text


async def test_provided_files_reach_every_node_and_large_ones_are_mounted(runtime, model, tmp_path):
    (base := tmp_path / "my gôal").mkdir()
    (base / "results.csv").write_text("a,b\n")
    (base / "meta.json").write_text("{}")
    with (base / "big.bin").open("wb") as big:
        big.truncate(node_files.LARGE_BYTES + 1)
    look = call("run_bash", command="ls > seen.md; wc -c < big.bin >> seen.md; echo > big.bin; rm results.csv")
    sizes = script_nodes(model, *([look, *measuring(printing(f"{n} / 8"))] for n in (1, 3)))
    goal = f"{GOAL}\n## Provided Files\n- results.csv\n- big.bin\n- meta.json"
    run = await searched_run(runtime, goal, base=base, **sizes, **NO_RERUNS)
    for node_id in Study(run).nodes:
        seen = set((run.node_dir(node_id) / "seen.md").read_text().split())
        assert {"results.csv", "big.bin", str(node_files.LARGE_BYTES + 1)} <= seen
        assert "meta.json" not in seen
    assert (base / "big.bin").stat().st_size == node_files.LARGE_BYTES + 1
    assert sum(path.stat().st_size for path in runtime.workspace.root.rglob("*")) < node_files.LARGE_BYTES


def test_a_missing_provided_file_names_the_nearest(tmp_path):

    (tmp_path / "data.csv").touch()
    with pytest.raises(BadInput, match=r"date\.csv.*did you mean data\.csv"):
        locate(parse_goal("Go.\n## Files\ndate.csv"), Finder(tmp_path))


async def node_that_only_runs(command, runtime, model, **limits):
    model.script("tool:emit_results", [call("run_bash", command=command)])
    run = launched_run(runtime, GOAL, bfts={"max_total_nodes": 1} | limits)
    await drive(runtime, run)
    (node,) = Study(run).nodes.values()
    return node


async def test_the_limit_on_steps_is_hard(runtime, model):
    node = await node_that_only_runs("true", runtime, model, max_react_steps=2)
    assert (len(node.trace_log), "used all its steps" in node.error_log) == (2, True)


async def test_the_limit_on_time_is_hard(runtime, model):
    node = await node_that_only_runs("sleep 600", runtime, model, timeout_per_node=1)
    assert "ran out of time" in node.error_log


async def test_the_search_leaves_the_paper_its_share_of_the_budget(runtime):
    run = await searched_run(runtime, bfts={"max_total_nodes": 50}, budget={"tokens": 60_000}, **NO_RERUNS)
    assert 0 < ledger_of(run).summary().total_tokens <= 42_000
    assert "ended early" in read_state(run).notices[-1]
    assert "running" not in {node["status"] for node in json.loads(run.file("tree.json").read_text())["nodes"]}


async def test_a_small_context_never_overflows(runtime, model):
    """50 nodes, and a job that prints 5 MB."""
    turns = itertools.count()

    def node(prompt):
        attempt = attempt_of(prompt)
        if not attempt and next(turns) < 4:  # the prompt's own count stalls once its history is trimmed
            return [call("run_bash", command="seq 750000")]
        flood = "" if attempt else "seq 750000; "
        return [
            call(
                "write_code",
                path="run.sh",
                content=f'{flood}echo {{\\"score\\": $((1000 + {attempt} % 40 / 39))}} # {attempt}',
            ),
            call("emit_results", command="bash run.sh"),
        ]

    model.script("tool:emit_results", node)
    sizes = {"bfts": {"max_total_nodes": 50}, "lineage_decision": {"mode": "off"}}
    run = await searched_run(runtime, GOAL, llm={"context_tokens": 8192}, **sizes, **NO_RERUNS)
    assert sum(node.has_real_data and not node.merge for node in Study(run).nodes.values()) == 50
    for prompt in model.prompts:
        tools = count_tokens(json.dumps(prompt.body.get("tools", "")))
        assert sum(map(message_tokens, prompt.messages)) + tools + prompt.body["max_tokens"] <= 8192


async def test_a_small_model_takes_the_same_path(runtime, model):
    study = Study(await searched_run(runtime, llm={"small": True}))
    assert [node.has_real_data for node in study.nodes.values() if not node.merge] == [True] * 3
    assert max(len(prompt.text) for prompt in model.prompts) < 2500
    assert not any("tools" in prompt.body for prompt in model.prompts)


@pytest.mark.parametrize(
    ("example", "metric"),
    [("kernel.md", "gflops"), ("circles/experiment.md", "sum_of_radii"), ("tuning/experiment.md", "accuracy")],
)
async def test_examples_from_unrelated_fields_run(runtime, example, metric):
    goal = ROOT / "examples" / example
    study = Study(await searched_run(runtime, goal.read_text(), base=goal.parent))
    assert (study.contract.key, study.contract.higher_is_better) == (metric, True)
    assert all(node.has_real_data for node in study.nodes.values() if not node.merge)
    assert study.confirmation.candidates[0].estimates[metric].mean > study.confirmation.control.estimates[metric].mean


async def test_a_small_model_tries_afresh_and_gets_its_imports(runtime, model):
    programs = iter(["1 / 0", "print(json.dumps({'score': math.sqrt(2)}))"])
    model.script("text:complete Python programs", lambda _: f"```python\n{next(programs)}\n```")
    study = Study(await searched_run(runtime, GOAL, llm={"small": True}, bfts={"max_total_nodes": 1}, **NO_RERUNS))
    first, second = model.asked("text:complete Python programs")
    assert (study.best.value("score"), first.messages) == (2**0.5, second.messages)


async def test_a_small_model_writes_c_when_the_goal_asks_for_it(runtime, model):
    code = "#include <stdio.h>\nint main(void) { double score = 0; for (int i = 1; i < 9; i++) score += 1.0 / i;\n"
    model.script("text:complete C programs", lambda prompt: code + prompt.last.partition("End with: ")[2] + "}")
    goal = f"{GOAL}\n\nWrite it in C."
    study = Study(await searched_run(runtime, goal, llm={"small": True}, bfts={"max_total_nodes": 1}, **NO_RERUNS))
    assert study.best.value("score") == pytest.approx(761 / 280, rel=1e-12)
    assert list(study.sources(study.best)) == ["experiment.c"]


async def test_a_whole_number_that_a_small_models_c_prints_as_a_double_is_measured_exactly(runtime, model):
    code = "#include <stdio.h>\nint main(void) { long score = 0; for (int i = 1; i < 3000; i++) score += i;\n"
    model.script("text:complete C programs", lambda prompt: code + prompt.last.partition("End with: ")[2] + "}")
    goal = f"{GOAL}\n\nWrite it in C."
    study = Study(await searched_run(runtime, goal, llm={"small": True}, bfts={"max_total_nodes": 1}, **NO_RERUNS))
    assert study.best.value("score") == 4498500


async def test_a_small_model_that_never_succeeds_says_so(runtime, model):
    model.script("text:complete Python programs", lambda _: "I cannot do that.")
    run = launched_run(runtime, GOAL, llm={"small": True}, bfts={"max_total_nodes": 1})
    outcome = await drive(runtime, run)
    assert outcome.status == "failed" and not run.file("full_paper.pdf").exists()
    assert "there is no paper" in outcome.message and "none of its programs worked" in outcome.message


@pytest.mark.parametrize(
    ("command", "kept"),
    [("cc m.c -o m && ./m", ["m.c", "mine.json"]), ("./m", ["m", "m.c", "mine.json", "trial.json"])],
)
async def test_what_trials_left_is_measured_only_if_it_is_needed(runtime, model, command, kept):
    source = '#include <stdio.h>\nint main(void) { printf("{\\"score\\": %g}\\n", 1.0 / 8); }'
    steps = [
        call("write_code", path="m.c", content=source),
        call("write_code", path="mine.json", content="{}"),
        call("run_bash", command="cc m.c -o m; echo [] > trial.json"),
        call("emit_results", command=command),
    ]
    run = await searched_run(runtime, GOAL, **script_nodes(model, steps), **NO_RERUNS)
    assert list(run.snapshots.entries(Study(run).best.measurement.recipe.snapshot)) == kept


async def test_a_provided_file_that_a_parent_removed_is_not_put_back(runtime, model, tmp_path):
    (tmp_path / "table").write_text("a")
    spoil = call("run_bash", command="rm table; mkdir table; touch table/part")
    sizes = script_nodes(
        model, [spoil, *measuring(printing("1 / 8"))], measuring(printing("os.path.isfile('table') + 1 / 4"))
    )
    goal = f"{GOAL}\n\n## Provided Files\n- table"
    root, child = Study(await searched_run(runtime, goal, base=tmp_path, **sizes, **NO_RERUNS)).nodes.values()
    assert (root.value("score"), child.value("score")) == (0.125, 0.25)


async def test_large_outputs_are_copied_where_they_cannot_be_linked(runtime, model, monkeypatch):
    def link(source, target, real=os.link):
        if "/experiments/" in str(target):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(source, target)

    monkeypatch.setattr(os, "link", link)
    sizes = script_nodes(model, measuring(printing("1 / 8") + "\nopen('big.bin', 'wb').write(bytes(2**21))"))
    run = await searched_run(runtime, GOAL, **sizes, **NO_RERUNS)
    assert (run.node_dir(Study(run).best.id) / "big.bin").stat().st_size == 2**21


@pytest.mark.parametrize("refused", ["experiment.py", ""])
async def test_a_node_directory_that_cannot_be_written_ends_no_run(runtime, model, monkeypatch, refused):
    def replace_or_copy(real):
        def guarded(source, target):
            if "/node_" in str(target) and "/experiments/" in str(target) and str(target).endswith(refused):
                raise OSError(errno.EACCES, "Permission denied")
            return real(source, target)

        return guarded

    monkeypatch.setattr(shutil, "copyfile", replace_or_copy(shutil.copyfile))
    monkeypatch.setattr(Path, "replace", replace_or_copy(Path.replace))
    sizes = script_nodes(model, *(measuring(printing(f"{n} / 8")) for n in (1, 3)))
    study = Study(await searched_run(runtime, GOAL, **sizes, **NO_RERUNS))
    assert study.best.value("score") == 0.375
    assert study.report(study.best).run_command  # whether or not its folder could be written
    assert f"{study.best.id} is incomplete (Permission denied)" in " ".join(read_state(study.run).notices)


async def test_an_outage_uses_up_no_node_and_repeats_no_model_call(runtime, model, monkeypatch):
    async def down(*_):
        raise Unavailable("cannot reach the cluster")

    sizes = script_nodes(model, measuring(printing("1 / 8")))
    run = launched_run(runtime, GOAL, pipeline="pipeline: []", **sizes, **NO_RERUNS)
    with monkeypatch.context() as outage:
        outage.setattr("ari_shared.runtime.serving.RETRY_WAITS", ())
        outage.setattr("ari_agent.emit.measure", down)
        with pytest.raises(Unavailable):
            await drive(runtime, run)
    assert (await drive(runtime, run)).status == "done"
    assert (Study(run).best.value("score"), len(model.asked("tool:emit_results"))) == (0.125, 1)


async def test_the_ideas_start_from_the_users_code_data_and_result(runtime, model, tmp_path):
    (tmp_path / "start.py").write_text(printing("1 / 8"))
    (tmp_path / "rows.csv").write_text("width,label\n" + "12,yes\n" * 500)
    goal = f"{GOAL}\n## Provided Files\n- rows.csv\n\n## Baseline\nCommand: `python3 start.py`"
    run = await searched_run(runtime, goal, base=tmp_path, bfts={"max_total_nodes": 1}, **NO_RERUNS)
    for seen in ("1 / 8", '{"score": 0.125}', "width,label\n12,yes\n", "in 501 line"):
        assert seen in model.asked("IdeaDrafts")[0].text
    root = Study(run).best
    assert [path.parent.name for path in run.job_dir("any").parent.glob("*/receipt.json")] == [root.measurement.job_id]
    assert (root.value("score"), root.flags, model.asked("NodeJudgement")) == (0.125, [], [])


async def test_the_winners_ablation_is_rerun_but_is_no_finalist(runtime, model):
    sizes = script_nodes(model, *(measuring(printing(f"{n} / 4")) for n in (1, 9, 5)))
    usual = model.scripts["Proposal"]
    model.script("Proposal", lambda prompt: usual(prompt) | {"label": "ablation"})
    study = Study(await searched_run(runtime, GOAL, **sizes, confirmation={"runs": 2, "finalists": 1}))
    _, finalist, control = study.confirmation.arms
    assert (finalist.node_id, control.estimates["score"].mean, control.tested) == (study.best.id, 5 / 4, None)


async def test_a_validation_that_repeats_its_parent_is_a_control_and_its_judge_sees_the_edit(runtime, model):
    padding = "pass\n" * 20
    programs = [printing("1 / 4"), padding + printing("9 / 4"), padding + printing("18 / 8")]
    sizes, usual = script_nodes(model, *map(measuring, programs)), model.scripts["Proposal"]
    model.script("Proposal", lambda prompt: usual(prompt) | {"label": "validation"})
    study = Study(await searched_run(runtime, GOAL, **sizes, confirmation={"runs": 2}))
    assert [arm.node_id for arm in study.confirmation.arms] == list(study.nodes)
    assert sum(arm.role in ("ablation", "rival") for arm in study.confirmation.arms) == 1
    assert "\n+print(json.dumps({'score': 18 / 8}))" in model.asked("NodeJudgement")[-1].text


async def test_of_equal_nodes_the_earliest_is_a_finalist(runtime, model):
    scores = iter([0.5, 0.5, 0.9])
    model.script("NodeJudgement", lambda prompt: judgement(prompt, next(scores)))
    sizes = script_nodes(model, *(measuring(printing(value)) for value in ("1 / 7", "1 / 3", "2 / 6")))
    study = Study(await searched_run(runtime, GOAL, confirmation={"runs": 2, "finalists": 1}, **sizes))
    assert [arm.node_id for arm in study.confirmation.candidates] == [list(study.nodes)[1]]
