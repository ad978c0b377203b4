"""`reproduce.sh` on a reader's machine, for studies that are put together by hand."""

import json
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ari_paper.ear.generate import generate
from ari_paper.ear.reproduce.measuring import values_of
from ari_paper.ear.text import Scrubber
from ari_shared.base import files
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.config.run import RunConfig
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.inputs import Dataset, FileSet, Goal, Inputs, UserCommand
from ari_shared.contracts.jobs import Environment, Hardware, Machine
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.store.datasets import content_hash
from ari_shared.store.results import read_results
from ari_shared.store.run_config import save_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace
from tests.support.bundles import write_tree
from tests.support.processes import clean_environment
from tests.support.trees import write_nodes

SCORER = {"score.py": b"import json; print(json.dumps({'gain': 2 * int(open('answer').read())}))"}


def study(folder, command, code=None, *, captions=None, datasets=(), scorer=None, pins=None, **publish):
    run = Workspace.at(folder).run("study")
    save_run_config(run, RunConfig.model_validate({"publish": publish}))
    recipe = Recipe(command=command, snapshot=run.snapshots.put(None, code or {}), captions=captions or {})
    taken = Trial(recipe=recipe, job_id="j", measurements={"gain": 1})
    node = Node(id="n1", status="success", has_real_data=True, measurement=taken)
    goal = Goal(text="g", title="Gain", evaluation=scorer and UserCommand(command="python3 score.py"))
    held_out = scorer and FileSet(snapshot=run.snapshots.put(None, scorer))
    write_nodes(run, [node])
    documents = {
        "inputs.json": Inputs(goal=goal, provided=FileSet(datasets=list(datasets)), scorer=held_out),
        "metric_contract.json": MetricContract(key="gain"),
        "python_environment.json": Environment(id="e", pins=pins or []),
    }
    for name, document in documents.items():
        files.write_json(run.file(name), document)
    generate(run)
    return run


def reproduce(run, **variables):
    env = clean_environment(run.checkpoint, **variables)
    return subprocess.run(["bash", run.file("ear/reproduce.sh")], env=env, capture_output=True, text=True)


def runs_of(run, **variables):
    done = reproduce(run, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(run.file("ear/reproduced.json").read_text())["nodes"]["n1"]["runs"]


def test_each_repeat_has_the_next_seed_and_a_fresh_copy(tmp_path):
    script = b'#!/bin/sh\ntest ! -e used && touch used && echo "Gain is: $ARI_SEED.5"'
    run = study(tmp_path, "./go", {"go": script}, captions={"gain": "Gain is"})
    run.file("ear/code/go").chmod(0o644)  # as after a zip download
    assert runs_of(run, ARI_SEED=7, ARI_REPEATS=2) == [{"gain": 7.5}, {"gain": 8.5}]
    assert "ARI_REPEATS must be" in reproduce(run, ARI_REPEATS=0).stderr


def test_a_command_stays_text_in_the_script(tmp_path):
    command = "cat > results.json <<'END_OF_PYTHON'\n{\"gain\": 3, \"x\": \"'''' \\\\ 測\"}\nEND_OF_PYTHON"
    assert runs_of(study(tmp_path, command)) == [{"gain": 3}]


@pytest.mark.parametrize(("command", "said"), [("exit 4", "exit code 4"), ("echo '{\"x\": 1}'", "did not report gain")])
def test_a_failure_leaves_no_values(tmp_path, command, said):
    run = study(tmp_path, command)
    run.file("ear/reproduced.json").write_text("{}")
    assert said in reproduce(run).stderr and not run.file("ear/reproduced.json").exists()


def test_a_dataset_goes_by_name_and_hash(tmp_path):
    source = tmp_path / "private/big"
    write_tree(source, {"a/b.json": b'{"gain": 5}', "a.txt": b"x", ".env": b"K=1", "lab.env": b"K=2"})
    dataset = Dataset(name="big", source=str(source), sha256=content_hash(source), size=12, is_folder=True)
    run = study(tmp_path, "cat big/a/b.json", datasets=[dataset])
    assert all(str(source) not in path.read_text() for path in run.file("ear").iterdir())
    assert "The dataset big is not in the bundle" in reproduce(run).stderr
    run.file("ear/big").symlink_to(source)
    (source / "lab.env").write_text("K=3")
    assert runs_of(run) == [{"gain": 5}]
    (source / "a.txt").write_text("y")
    assert "not the dataset that was measured" in reproduce(run).stderr


def test_the_scorer_is_published_only_when_asked(tmp_path):
    run = study(tmp_path, "echo 21 > answer", scorer=SCORER)
    run.file("ear/publish.yaml").write_text("scorer: true")
    generate(run)
    assert runs_of(run) == [{"gain": 42}]

    run.file("ear/publish.yaml").write_text("scorer: false")
    generate(run)
    assert not run.file("ear/scorer").exists() and run.file("ear/publish.yaml").exists()
    assert runs_of(run) == [] and "held out" in reproduce(run).stdout
    assert run.file("ear/reproduced/n1/answer").read_text() == "21\n"
    for _ in range(2):
        assert runs_of(run, ARI_SEED=4, ARI_REPEATS=3) == []
    kept = run.file("ear/reproduced")
    assert sorted(str(path.parent.relative_to(kept)) for path in kept.rglob("answer")) == [
        "earlier/4/n1", "earlier/5/n1", "n1",
    ]  # fmt: skip


def test_missing_pins_are_installed_into_a_venv(tmp_path):
    with zipfile.ZipFile(tmp_path / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('{\"gain\": 9}')")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    run = study(tmp_path, "python3 -m tiny", pins=["tiny==1.0"])
    assert run.file("ear/requirements.txt").read_text() == "tiny==1.0\n"
    assert runs_of(run, PIP_NO_INDEX=1, PIP_FIND_LINKS=tmp_path) == [{"gain": 9}]


@pytest.mark.parametrize(
    ("spdx", "words"),
    [
        ("MIT", "Copyright (c) Roe, Jo"),
        ("BSD-3-Clause", "3. Neither the name of the copyright holder"),
        ("Apache-2.0", "Version 2.0, January 2004"),
        ("GPL-3.0", "Version 3, 29 June 2007"),
        ("CC-BY-4.0", "Creative Commons Attribution 4.0 International Public License"),
    ],
)
def test_licences(tmp_path, spdx, words):
    assert words in study(tmp_path, "true", license=spdx, creators=["Roe, Jo"]).file("ear/LICENSE").read_text()


def test_an_unknown_licence_is_the_users_to_add(tmp_path):
    run = study(tmp_path, "true", license="MPL-2.0")
    run.file("ear/LICENSE").write_text("mine")
    assert "add a LICENSE for MPL-2.0" in generate(run).notices[0]
    assert run.file("ear/LICENSE").read_text() == "mine"


def test_prose_loses_folders_hosts_and_keys(tmp_path):
    run = study(tmp_path, "true")
    machine = Machine(target="t", executor="local", hardware=Hardware(hostname="gpu17.lab"), summary="")
    files.write_json(run.file("machine.json"), machine)
    scrub, kept = (
        Scrubber(Study(run), Withheld(run)),
        "12 GB/s/core, https://example.org/a/b, /usr/bin/cc, src/a/b.c, `/logic`",
    )
    assert scrub('File "/home/jo/fit/a.py" on gpu17.lab') == 'File "…/a.py" on [host]'
    assert scrub(f"ok\nkey ghp_{'aB3' * 12}") == "ok\n[a line with a secret]"
    assert scrub(kept) == kept


NAMES = st.sampled_from(["a", "b", "_c", "", "params", "measurements", "metrics", "scores", "predictions"])
LEAVES = st.floats() | st.integers(-9, 9) | st.booleans() | st.text(max_size=1) | st.lists(st.floats(), max_size=2)


@settings(max_examples=60)
@given(st.dictionaries(NAMES, LEAVES | st.dictionaries(NAMES, LEAVES | st.dictionaries(NAMES, LEAVES))))
def test_the_script_reads_results_as_the_run_did(data):
    results = read_results(data)
    assert values_of(data) == results.scores | results.measurements
