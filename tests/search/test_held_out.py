"""Test data: the search never sees it, and it decides whether there is a gain."""

import asyncio
import csv
import json
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ari_orchestrator.replay import create_replay
from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.launch import prepare_launch
from ari_orchestrator.runs.steering import give_order
from ari_orchestrator.runs.summary import summarise
from ari_orchestrator.search import splitter
from ari_orchestrator.search.child_runs import create_child
from ari_paper.ara.check.validate import validate
from ari_shared.base.errors import BadInput
from ari_shared.config.run import RunConfig
from ari_shared.contracts.events import Steering
from ari_shared.contracts.jobs import Receipt
from ari_shared.science.goal import parse_goal
from ari_shared.store import node_files
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.server import ScriptedModel
from tests.support.nodes import script_nodes
from tests.support.processes import clean_environment
from tests.support.runs import drive, launched_run, searched_run
from tests.support.system import open_system, task_in

HEAD = """# Label the numbers
Metric: accuracy (higher is better)

## Baseline
Command: `python3 predict.py`
"""
GOAL = f"""{HEAD}
## Provided Files
- data

## Evaluation
Command: `python3 score.py`
Files: answers.txt

## Test Files
- data/final/inputs.txt
- final/answers.txt
"""
PREDICT = """numbers = [int(line) for line in open('data/inputs.txt')]
print(numbers)
open('guesses.txt', 'w').write(' '.join(str({}) for x in numbers))
"""
SCORE = """pairs = list(zip(open('guesses.txt').read().split(), open('answers.txt').read().split(), strict=True))
print('{"accuracy": %r}' % (sum(one == other for one, other in pairs) / len(pairs)))
"""
SEARCH, FINAL = range(100, 120), range(778800, 778816)
SECRET = "778801"
FEW = {"confirmation": {"runs": 2}}


def write(folder, contents):
    for name, text in contents.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def lines(values):
    return "".join(f"{value}\n" for value in values)


def labelling(folder):
    tables = {"data/inputs.txt": SEARCH, "data/final/inputs.txt": FINAL}
    tables |= {"answers.txt": [x % 4 for x in SEARCH], "final/answers.txt": [x % 4 for x in FINAL]}
    programs = {"predict.py": PREDICT.format(0), "score.py": SCORE}
    return write(folder, {name: lines(values) for name, values in tables.items()} | programs)


def predicting(model, *expressions, command="python3 predict.py"):
    """Each node prints all that it can read, and then predicts with the next expression."""
    waiting = list(expressions)

    def node(prompt):
        if not prompt.turn:
            return [call("run_bash", command="find -L . -name '*.txt' | xargs tail -n 30")]
        code = call("write_code", path="predict.py", content=PREDICT.format(waiting.pop(0)))
        return [code, call("emit_results", command=command)]

    model.script("tool:emit_results", node)
    return {"bfts": {"max_total_nodes": 2}, "lineage_decision": {"mode": "off"}}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """One node memorises most of the answers. The run is then extended, and the next learns the rule."""
    folder = tmp_path_factory.mktemp("held_out")
    with ScriptedModel() as model:
        sizes = predicting(model, f"{ {x: x % 4 for x in SEARCH[:16]} }.get(x, 0)", "x % 4")

        async def research():
            async with open_system(folder / "workspace", model) as runtime:
                publish = {"scorer": True, "data": ["data/inputs.txt", "answers.txt"]}
                run = launched_run(runtime, GOAL, base=labelling(folder / "goal"), publish=publish, **sizes, **FEW)
                workflow = run.file("workflow.yaml").read_text()
                run.file("workflow.yaml").write_text("pipeline: []")
                await drive(runtime, run)
                first = summarise(run)
                run.file("workflow.yaml").write_text(workflow)
                give_order(run, Steering(action="extend", nodes=1))
                outcome = await drive(runtime, run)
                assert outcome.status == "done", outcome.message
                replayed = create_replay(runtime.workspace, run, read_run_config(run))
                await drive(runtime, replayed)
                return SimpleNamespace(run=run, first=first, replayed=replayed, model=model, goal=folder / "goal")

        yield asyncio.run(research())


def test_a_lookup_table_is_no_gain_and_the_rule_is(done):
    first, last = done.first, summarise(done.run)
    assert (first.gain, first.held_out, first.test_looks, first.best) == (False, True, 1, first.baseline)
    assert (first.tested.search_value, first.tested.value, first.baseline.value) == (0.85, 0.25, 0.25)
    assert (last.gain, last.held_out, last.test_looks, last.best.value) == (True, True, 2, 1)
    assert json.loads(done.run.file("confirmation.json").read_text())["held_out"]


def test_no_prompt_and_no_job_of_the_search_has_the_test_files(done):
    assert any("119" in prompt.text for prompt in done.model.asked("tool:emit_results"))
    assert not [prompt.text for prompt in done.model.asked("*") if SECRET in prompt.text]
    store = done.run.snapshots
    for path in done.run.file("jobs").glob("*/receipt.json"):
        request = Receipt.model_validate_json(path.read_text()).request
        held = [node_files.text_of(store, one) or "" for one in store.entries(request.snapshot).values()]
        assert any(SECRET in text for text in held) == (request.split == "test" or request.purpose == "reproduce")


def test_the_test_is_reproduced_replayed_and_exported(done):
    report = json.loads(done.run.file("reproducibility_report.json").read_text())
    assert report["verdict"] == "reproduced", report["reason"]
    assert any(one["status"] == "match" and one["node_ids"][0].startswith("test") for one in report["numbers"])
    replayed = json.loads(done.replayed.file("replay.json").read_text())["designs"]
    assert [(one["same"], one["trials"]) for one in replayed if one["name"] == "test"] == [(4, 4)]
    assert not validate(done.run.file("ara")).errors
    assert "on the test data" in done.run.file("ara/logic/claims.md").read_text()
    for path in [*done.run.file("ear").rglob("*"), *done.run.file("ara").rglob("*")]:
        assert path.is_dir() or SECRET.encode() not in path.read_bytes()


def test_a_reader_with_the_test_files_gets_the_same_values(done):
    ear = done.run.file("ear")
    given = {"test-data/data/inputs.txt": "data/final/inputs.txt", "scorer-test/answers.txt": "final/answers.txt"}
    write(ear, {place: (done.goal / name).read_text() for place, name in given.items()})
    env = clean_environment(done.goal) | {"ARI_DESIGNS": "all", "ARI_REPEATS": "1"}
    ran = subprocess.run(["bash", ear / "reproduce.sh"], env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    designs = json.loads((ear / "reproduced.json").read_text())["designs"]
    assert sorted(one["values"]["accuracy"] for one in designs["test"]) == [0.25, 1]
    assert sorted(one["values"]["accuracy"] for one in designs["confirm"]) == [0.25, 0.85, 1]
    assert len(list(csv.DictReader((ear / "trials/test.csv").open()))) == 4


async def test_a_mounted_folder_shows_the_search_no_test_file(runtime, model, tmp_path):
    folder = labelling(tmp_path / "goal")
    for name in ("data/large.bin", "data/final/inputs.txt"):
        with (folder / name).open("a") as file:
            file.write(" " * node_files.LARGE_BYTES + "778816\n" * name.endswith(".txt"))
    write(folder, {"final/answers.txt": lines(x % 4 for x in [*FINAL, 778816])})
    (folder / "data/link.txt").symlink_to("final/inputs.txt")
    sizes = predicting(model, "x % 4")
    summary = summarise(await searched_run(runtime, GOAL, base=folder, **sizes, **FEW))
    assert (summary.gain, summary.held_out, summary.baseline.value) == (True, True, 5 / 17)
    assert not [prompt.text for prompt in model.asked("*") if SECRET in prompt.text]


@pytest.mark.parametrize(
    ("changes", "listed", "message"),
    [
        ({"final/input.txt": "1"}, "final/input.txt", "stands in for nothing.*inputs.txt"),
        ({"data/more/answers.txt": "1", "data/other/x": "1", "data/more/x": "2", "x": "3"}, "x", "could stand in for"),
        ({"again/answers.txt": "1"}, "again/answers.txt", "would both stand in"),
        (
            {"final/answers.txt": lines(x % 4 for x in SEARCH), "data/final/inputs.txt": lines(SEARCH)},
            "",
            "nothing would",
        ),
    ],
)
def test_test_files_that_cannot_be_placed_stop_the_launch(tmp_path, changes, listed, message):
    with pytest.raises(BadInput, match=message):
        goal = parse_goal(GOAL + f"- {listed}\n" * bool(listed))
        prepare_launch(goal, Finder(write(labelling(tmp_path), changes)), RunConfig())


def test_test_data_that_the_agent_would_see_is_named(tmp_path):
    folder = write(labelling(tmp_path), {"data/old.txt": lines(FINAL), "workspace/checkpoints/run/object": SECRET})

    def prepared(text):
        return prepare_launch(parse_goal(text), Finder(folder), RunConfig(), own=[folder / "workspace/checkpoints"])

    assert "data/old.txt is a copy of a test file, and the agent sees it" in prepared(GOAL).notices
    with pytest.raises(BadInput, match=r"data/final/inputs\.txt is listed under `Test Data`, but the agent sees it"):
        prepared(GOAL.replace("Test Files", "Test Data"))
    assert "the agent sees it" in prepared(f"{HEAD}## Files\n### Test set\n- data/old.txt").notices[0]
    assert list(prepared(f"{HEAD}## Files\n- workspace").located.provided) == []


LEARNING = f"""{HEAD}
Predict `label`. The key is `id`, and the group is `patient`.

## Provided Files
- rows.csv

## Evaluation
Command: `python3 score.py`
Files: labels.csv
"""
GUESS = """import csv, json
json.dump({{row['id']: {} for row in csv.DictReader(open('rows.csv'))}}, open('guesses.json', 'w'))
"""
COMPARE = """import csv, json
guesses, rows = json.load(open('guesses.json')), list(csv.DictReader(open('labels.csv')))
assert len(rows) >= {}
print(json.dumps({{'accuracy': sum(guesses[row['id']] == row['label'] for row in rows) / len(rows)}}))
"""


@pytest.mark.parametrize("least", [1, 60])
async def test_rows_are_set_aside_unless_the_users_code_needs_them_all(runtime, model, tmp_path, least):
    tables = {
        "rows.csv": lines(["id,patient,x", *(f"r{at},p{at // 4},{at}" for at in range(60))]),
        "labels.csv": lines(["id,label", *(f"r{at},{at % 2}" for at in reversed(range(60)))]),
    }
    folder = write(tmp_path / "goal", tables | {"predict.py": GUESS.format("'0'"), "score.py": COMPARE.format(least)})
    learner = call("write_code", path="predict.py", content=GUESS.format("str(int(row['x']) % 2)"))
    sizes = script_nodes(model, [learner, call("emit_results", command="python3 predict.py")])
    sizes["bfts"]["max_total_nodes"] += 1
    run = await searched_run(runtime, LEARNING, base=folder, **sizes, **FEW)
    summary, study = summarise(run), Study(run)
    assert (summary.gain, summary.held_out, summary.on_own_data) == (True, least == 1, least > 1)
    if least > 1:
        assert any("the baseline fails on a part" in notice for notice in summary.notices)
        return
    sides = [
        run.snapshots.read(one.snapshot, "rows.csv").decode()
        for one in (study.inputs.provided, study.inputs.test.given)
    ]
    seen, hidden = ({row["patient"] for row in csv.DictReader(side.splitlines())} for side in sides)
    assert (len(seen), len(hidden), seen & hidden) == (10, 5, set())
    assert study.receipt(study.inputs.test.set_aside.job_id).state == "completed"


def split(folder, text, **plan):
    files = [{"name": "t.csv", "header": True}]
    plan = {"files": files} | dict.fromkeys(["key", "target", "group", "time"]) | plan
    write(folder, {".split/plan.json": json.dumps(plan)})
    (folder / "t.csv").write_bytes(text)
    ran = subprocess.run([sys.executable, splitter.__file__], cwd=folder, capture_output=True, text=True)
    if ran.returncode:
        return ran.stderr
    texts = [(folder / ".split" / side / "t.csv").read_bytes() for side in ("search", "test")]
    return [list(csv.DictReader(one.decode("latin-1").splitlines(keepends=True), delimiter=";")) for one in texts]


def test_the_split_keeps_time_order_groups_and_every_byte(tmp_path):
    days = random.Random(1).sample(range(90), 90)
    rows = [f'2024-{1 + day // 28:02}-{1 + day % 28:02};s{day // 7};{day % 9 == 0};"caf\xe9;\r\nx"\r\n' for day in days]
    text = "".join(["when;shop;rare;note\r\n", *rows]).encode("latin-1")
    search, test = split(tmp_path, text, time="when", group="shop")
    assert max(row["when"] for row in search) < min(row["when"] for row in test)
    assert not {row["shop"] for row in search} & {row["shop"] for row in test}
    assert (len(search), len(test), {row["note"] for row in search + test}) == (60, 27, {"caf\xe9;\r\nx"})
    sides = split(tmp_path, text, group=["shop", "rare"])
    first, second = ({(row["shop"], row["rare"]) for row in side} for side in sides)
    assert not first & second and {shop for shop, _ in first} & {shop for shop, _ in second}
    search, test = split(tmp_path, text, target="rare")
    assert (len(search), len(test), sum(row["rare"] == "True" for row in test)) in [(60, 30, 3), (60, 30, 4)]
    assert "ISO 8601" in split(tmp_path, text.replace(b"2024-", b"1/"), time="when")
    assert "fewer than" in split(tmp_path, text, time="when", group="rare")


@pytest.mark.parametrize(
    ("head", "delimiter", "encoding"),
    [
        ("Shop sales, 2024;;\r\n;;\r\n", ";", "utf-8-sig"),
        ("sep=;\r\n", ";", "utf-8"),
        ("# exported, by hand\r\n", "|", "utf-8"),
        ("", "\t", "utf-16"),
    ],
)
def test_both_sides_are_saved_as_the_table_was(tmp_path, head, delimiter, encoding):
    head, *rows = (
        one.replace(" | ", delimiter) for one in [f"{head}day | x | y\r\n", *map("{} | 0,5 | 1\r\n".format, range(30))]
    )
    assert isinstance(split(tmp_path, "".join([head, *rows, delimiter * 2]).encode(encoding), time="day"), list)
    sides = [(tmp_path / ".split" / side / "t.csv").read_bytes() for side in ("search", "test")]
    assert sides == ["".join([head, *part]).encode(encoding) for part in (rows[:20], rows[20:])]


def test_large_groups_are_set_aside_as_often_as_small_ones(tmp_path):
    rows = [f"g{group};1\n" for group in range(900) for _ in range(30 if group % 3 == 0 else 1)]
    _, test = split(tmp_path, "".join(["group;x\n", *rows]).encode(), group="group")
    assert 270 < len({row["group"] for row in test}) < 330


async def test_a_test_file_in_the_repository_reaches_neither_the_search_nor_a_child_run(runtime, model, tmp_path):
    repository = labelling(tmp_path / "goal" / "lib")
    goal = """# Label the numbers
Metric: accuracy (higher is better)

## Repository
Path: lib
Measure: `python3 predict.py && python3 score.py`
Protected: score.py, answers.txt, data/

## Test Files
- lib/data/final
- lib/final/answers.txt
"""
    sizes = predicting(model, "x % 4", "x % 4", command="python3 predict.py && python3 score.py")
    run = await searched_run(runtime, goal, base=repository.parent, **sizes, **FEW)
    child = create_child(task_in(runtime, run), 1, 2, None, [], new_ideas=False)
    await drive(runtime, child)
    for summary in map(summarise, (run, child)):
        assert (summary.gain, summary.held_out, summary.test_looks) == (True, True, 1)
    assert not [prompt.text for prompt in model.asked("*") if SECRET in prompt.text]
