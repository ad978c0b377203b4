"""`ari ors`, as a user runs it."""

import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ari.main import program
from ari_shared.base.errors import BadInput, BudgetSpent
from tests.scripted.ors import verdicts
from tests.support.processes import ari
from tests.support.reproductions import task_node

PAPER = "# Sums\n\nWe add the first hundred numbers with a plain loop. " + "The total is 5050 in every run. " * 3
RUBRIC = task_node("root", task_node("code"), task_node("agrees", category="Result Analysis", weight=3))


@pytest.fixture
def ors(tmp_path, env, monkeypatch):
    """Runs the command in this process, which has imported litellm already."""
    (tmp_path / "paper.md").write_text(PAPER)
    (tmp_path / "rubric.json").write_text(json.dumps(RUBRIC))
    (tmp_path / "code").mkdir()
    (tmp_path / "code/add.py").write_text("print(sum(range(101)))")
    (tmp_path / "code/reproduce.sh").write_text("python3 add.py > total.txt")
    (tmp_path / "code/.env").write_text("TOKEN=hunter2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", env)
    return lambda line: CliRunner().invoke(program("ors"), ["ors", *line.split()], catch_exceptions=False)


def test_a_folder_is_graded_after_an_estimate_and_the_tree_recomputes(ors, env, model, tmp_path):
    estimate = json.loads(ors("grade --paper paper.md --submission code --rubric rubric.json --estimate --json").stdout)
    assert not model.prompts and not (tmp_path / "workspace").exists()
    result = ors("grade --paper paper.md --submission code --rubric rubric.json --json")
    grade = json.loads(result.stdout)
    assert "Estimate: 2 leaves" in result.stderr
    assert (grade["ors_score"], grade["tested"], len(model.prompts)) == (1, "submission", estimate["calls"])
    assert not any(".env" in prompt.text or "hunter2" in prompt.text for prompt in model.prompts)
    assert sorted(path.name for path in (tmp_path / "code").iterdir()) == [".env", "add.py", "reproduce.sh"]
    scored = ari("ors", "score", f"{grade['checkpoint']}/ors_graded_tree.json", env=env)
    assert json.loads(scored.stdout) == {"ors_score": 1, "raw_score": 1, "leaves": 2}


def test_a_grade_that_ran_out_of_budget_carries_on_without_paying_twice(ors, model, tmp_path, monkeypatch):
    monkeypatch.setenv("ARI_RUBRIC_GEN_TWO_STAGE", "1")
    with pytest.raises(BudgetSpent):
        ors("grade --paper paper.md --submission code --runs 1 --budget-tokens 7500")
    (checkpoint,) = (tmp_path / "workspace/checkpoints").iterdir()
    assert len(model.asked("RubricOutline")) == 1
    result = ors(f"grade --run {checkpoint.name} --budget-tokens 1000000")
    assert "ORS score: 1.00  (3 of 3 leaves pass" in result.stdout
    assert len(model.asked("RubricOutline")) == 1


def test_from_paper_says_that_it_tested_replication(ors):
    assert "Replication: new code was written" in ors("grade --paper paper.md --from-paper --runs 1").stdout


def test_grading_again_from_the_paper_keeps_the_last_grade(ors):
    run = Path(
        json.loads(ors("grade --paper paper.md --submission code --rubric rubric.json --json").stdout)["checkpoint"]
    )
    first = (run / "ors_grade.json").read_bytes()
    assert json.loads(ors(f"grade --run {run.name} --from-paper --json").stdout)["tested"] == "paper"
    assert [path.read_bytes() for path in run.glob("ors_earlier/*/ors_grade.json")] == [first]


def test_a_paper_is_audited_with_no_code(ors, model):
    model.script("LeafVerdicts", verdicts(lambda _, prompt: "plain loop" in prompt.text))
    assert "Paper audit score: 1.00" in ors("grade --paper paper.md --template nature --runs 1").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grade --paper paper.md", "either --submission or --from-paper"),
        ("grade --paper paper.md --submission nowhere", "not a folder"),
        ("grade --paper code/add.py --submission code", "too little text"),
        ("grade --paper paper.md --submission code --rubric paper.md", "not JSON"),
        ("grade --paper paper.md --submission code --template sc", "takes no --submission"),
        ("grade --paper paper.md --submission code --template none", "no venue template none"),
        ("score rubric.json", "is this tree graded"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(ors, tmp_path, line, message):
    with pytest.raises(BadInput, match=message):
        ors(line)
    assert not (tmp_path / "workspace").exists()


def test_another_template_is_not_ignored_when_a_grade_is_carried_on(ors, model, tmp_path):
    ors("grade --paper paper.md --submission code --runs 1")
    (session,) = tmp_path.glob("workspace/checkpoints/*/ors_session.json")
    session.write_text(json.dumps(json.loads(session.read_text()) | {"finished": False}))
    model.script("LeafVerdicts", verdicts(lambda _, prompt: "plain loop" in prompt.text))
    assert "Paper audit" in ors(f"grade --run {session.parent.name} --template nature").stdout
