"""A question has no winner: its bundle, reproduction, replay and ARA are made from its design."""

import json
import subprocess

import yaml

from ari_orchestrator.replay import create_replay
from ari_paper.ara.check.validate import validate
from ari_shared.store.run_config import read_run_config
from tests.scripted import call
from tests.support.nodes import script_nodes
from tests.support.processes import clean_environment
from tests.support.runs import drive, finished_run

GOAL = """# Is the new method better?
Metric: error (lower is better)

## Design
Command: `bash {method}.sh {data}`
- method: old, new
- data: wet, dry
Seeds: 3

## Provided Files
- old.sh
- new.sh

## Hypotheses
- H1: new has a lower error than old on every data.
"""


async def test_a_study_is_shipped_reproduced_replayed_and_exported(runtime, tmp_path):
    (tmp_path / "old.sh").write_text('echo "{\\"error\\": $((200 + 100 * ARI_SEED))}"')
    (tmp_path / "new.sh").write_text('echo "{\\"error\\": 20.$((ARI_SEED * 2 % 3))}"')
    # The one seed that is run again is a quarter below the mean of the three, as it was the first time.
    run = await finished_run(runtime, GOAL, base=tmp_path, ors={"repeats": 1})
    report = json.loads(run.file("reproducibility_report.json").read_text())
    matched = {name for one in report["numbers"] if one["status"] == "match" for name in one["node_ids"]}
    assert report["verdict"] == "reproduced" and any("new" in name for name in matched), report["reason"]
    assert json.loads(run.file("repro/run/reproduced.json").read_text())["designs"]["study"][0]["seed"] == 1

    ear = run.file("ear")
    assert (ear / "trials/study.csv").read_text() == run.file("trials.csv").read_text()
    (ear / "data/new.sh").write_text('[ "$1" = wet ] || exit 3\n' + (ear / "data/new.sh").read_text())
    ran = subprocess.run(
        ["bash", ear / "reproduce.sh"], env=clean_environment(tmp_path), capture_output=True, text=True
    )
    assert "new, wet: error = 20.1 (recorded: 20.1)" in ran.stdout and "3 of 3 failed" in ran.stdout
    assert len(json.loads((ear / "reproduced.json").read_text())["designs"]["study"]) == 12

    replayed = create_replay(runtime.workspace, run, read_run_config(run))
    assert (await drive(runtime, replayed)).status == "done"
    (design,) = json.loads(replayed.file("replay.json").read_text())["designs"]
    assert (design["same"], design["new_verdicts"]) == (12, {"H1": "supported"})
    assert len([*replayed.file("jobs").iterdir()]) >= len([*run.file("jobs").iterdir()]) + 12

    ara = run.file("ara")
    assert {one.rule for one in validate(ara).findings} <= {"below-minimum"}
    assert "## new\n" in (ara / "logic/solution/architecture.md").read_text()
    assert "  - Model: " in (ara / "logic/experiments.md").read_text()
    method, data = (ara / "src/configs/model.md").read_text().split("## ")[1:]
    assert "**Sensitivity**: high" in method and "**Sensitivity**: low" in data
    paper = (ara / "PAPER.md").read_text()
    assert 5 <= len(yaml.safe_load(paper.split("---")[1])["keywords"]) <= 10 and len(paper.split()) < 220


async def test_a_time_is_taken_again_beside_those_that_it_is_compared_with(runtime, model, tmp_path):
    """The winner is also measured as a node, minutes earlier on a machine whose speed drifts."""
    (tmp_path / "score.sh").write_text("cat taken.json")
    script = 'echo "{{\\"seconds\\": {}.$((ARI_SEED % {}))}}" > taken.json'
    emit = call("emit_results", command="bash run.sh")
    nodes = [[call("write_code", path="run.sh", content=script.format(*one)), emit] for one in [(50, 2), (20, 3)]]
    goal = "# Be quick\nMetric: seconds (lower is better)\n\n## Evaluation\nCommand: `bash score.sh`\n"
    run = await finished_run(runtime, goal, base=tmp_path, **script_nodes(model, *nodes))
    report = json.loads(run.file("reproducibility_report.json").read_text())
    trials = json.loads(run.file("repro/run/reproduced.json").read_text())["designs"]["confirm"]
    assert report["verdict"] == "reproduced", report["reason"]
    assert trials and len(report["scorer_job_ids"]) == 2 * len(trials)
