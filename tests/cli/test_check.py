"""`ari check` shows a goal back, and `ari run` does what it showed."""

import asyncio
import json

import pytest

from ari_orchestrator.runs import prose
from ari_orchestrator.runs.finding import Finder
from ari_shared.contracts.inputs import Goal, Inputs
from ari_shared.store.workspace import Workspace
from tests.api.conftest import lab  # noqa: F401
from tests.support.processes import ari

PROSE = """# Guess the squares
My baseline is src/guess.py, and the inputs are in data/. Score every attempt with judge/score.py, which checks
against data/expected.txt. I keep my own thoughts in notes.txt.

Metric: right (higher is better)
"""
FILES = {
    "data/inputs.txt": "1 2 3",
    "data/expected.txt": "1 4 9",
    "notes.txt": "private",
    "src/rule.py": "def rule(n):\n    return 2 * n\n",
    "src/unrelated.py": "",
    "src/guess.py": """import os
from rule import rule
assert os.listdir("data") == ["inputs.txt"]
print(*(rule(int(n)) for n in open("data/inputs.txt").read().split()), file=open("guesses", "w"))
""",
    "judge/words.py": "def words(name):\n    return open(name).read().split()\n",
    "judge/score.py": """from words import words
print("right:", sum(a == b for a, b in zip(words("guesses"), words("data/expected.txt"))))
""",
}
VISIBLE = ["data/inputs.txt", "src/guess.py", "src/rule.py"]
HIDDEN = ["data/expected.txt", "judge/score.py", "judge/words.py"]


@pytest.fixture
def folder(tmp_path):
    quick = "pipeline: []\nideas: {enabled: false}\nconfirmation: {runs: 0}\n"
    for name, text in (FILES | {"goal.md": PROSE, "quick.yaml": quick}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_prose_is_read_once_and_the_run_does_what_was_shown(folder, env, model):
    checked = ari("check", "goal.md", "--json", env=env)
    assert checked.returncode == 0, checked.stderr
    report = json.loads(checked.stdout)
    assert (report["baseline"], report["scorer"]) == ("python3 src/guess.py", "python3 judge/score.py")
    assert (report["visible"], report["hidden"], report["unused"]) == (VISIBLE, HIDDEN, ["notes.txt"])
    origins = {finding["topic"]: finding["origin"] for finding in report["findings"]}
    assert (origins["metric"], origins["baseline"], origins["scorer"]) == ("stated", "inferred", "inferred")
    assert not Workspace.at(folder / "workspace").runs()

    done = ari("run", "goal.md", "--config", "quick.yaml", "--nodes", 1, "--json", env=env)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["best"]["value"] == 1
    shown = done.stderr.partition("\nRun ")[0]
    assert [one["topic"] for one in report["findings"] if one["text"] not in shown] == ["expected cost"]  # of one node
    assert len(model.asked("ProseReading")) == 1
    assert not any("1 4 9" in prompt.text or "private" in prompt.text.split() for prompt in model.asked("ProseReading"))


async def test_a_server_makes_the_same_of_it(folder, env, lab):  # noqa: F811
    remote = env | {"ARI_SERVER": lab.url, "ARI_TOKEN": lab.token("ada")}
    checked = await asyncio.to_thread(ari, "check", "goal.md", "--json", env=remote)
    assert checked.returncode == 0, checked.stderr
    report = json.loads(checked.stdout)
    assert (report["visible"], report["hidden"], report["unused"]) == (VISIBLE, HIDDEN, ["notes.txt"])


async def check(lab, goal, names=FILES, user="ada", **options):  # noqa: F811
    parts = [("goal", ("experiment.md", goal)), *(("files", (name, FILES[name])) for name in names)]
    return await lab.ask(user, "POST", "/check", files=parts, data={"options": json.dumps(options)})


async def test_attached_files_take_their_roles_and_folders_reach_the_jobs(lab):  # noqa: F811
    roles = {"src/guess.py": "baseline", "judge/score.py": "scorer", "data/expected.txt": "answers"}
    report = (await check(lab, "Guess well.\nMetric: right (higher is better)", roles=roles)).json()
    assert report["visible"] == sorted([*VISIBLE, "notes.txt", "src/unrelated.py"])
    assert (report["hidden"], report["scorer"]) == (HIDDEN, "python3 judge/score.py")
    refused = await check(lab, "Go.\n## Files\n- notes.txt", roles={"notes.txt": "answers"})
    assert "provides it to the agent" in refused.json()["message"]
    assert "not among the uploaded" in (await check(lab, "Go.", roles={"other": "data"})).json()["message"]

    run = lab.workspace.run((await lab.submit("ada", files=[("data/inputs.txt", "1")])).json()["run_id"])
    assert list(run.snapshots.entries(run.read("inputs.json", Inputs).provided.snapshot)) == ["data/inputs.txt"]


async def test_what_is_stated_beats_the_models_reading(lab, model):  # noqa: F811
    other = {"command": "python3 src/unrelated.py", "files": ["src/unrelated.py"]}
    reading = {"metrics": ["cost"], "higher_is_better": False, "baseline": other, "is_question": True}
    model.script("ProseReading", reading | {"answers": ["notes.txt"]})
    goal = "Metric: right (higher is better)\n## Files\n- notes.txt\n## Baseline\nCommand: `python3 src/guess.py`"
    report = (await check(lab, goal)).json()
    assert (report["metric"], report["higher_is_better"], report["baseline"]) == ("right", True, "python3 src/guess.py")
    assert "inferred" not in report["goal"] and "notes.txt seems to hold answers" in report["notices"][0]


def test_an_environment_is_none_of_the_researchers_files(folder):
    (folder / "envs/ml").mkdir(parents=True)
    (folder / "envs/ml/hello.py").write_text("")
    goal = Goal(title="", text=f"{PROSE}Environment: envs/ml\n", environment="envs/ml")
    found = prose._candidates(goal, Finder(folder))
    assert "src/guess.py" in found and not any("envs" in name for name in found)


async def test_answers_stay_hidden_when_the_prose_cannot_be_read(lab, model):  # noqa: F811
    model.script("ProseReading", {"data": ["invented.csv"]})
    report = (await check(lab, PROSE)).json()
    assert "prose was not read" in report["notices"][0]
    assert "data/expected.txt" in report["hidden"] and "data/inputs.txt" in report["visible"]
    model.overrides.clear()
    assert (await check(lab, PROSE)).json()["scorer"] == "python3 judge/score.py"


async def test_only_the_lab_lets_a_user_name_a_path_on_its_machines(lab):  # noqa: F811
    assert (await check(lab, "Go.\n## Requirements\nEnvironment: ~/venv", [])).status_code == 403
