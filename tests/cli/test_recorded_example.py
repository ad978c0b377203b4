import json
import re
from pathlib import Path

from ari_shared.store.workspace import Workspace
from tests.support.processes import ROOT

RECORDED = ROOT / "examples/recorded"


def contents():
    return {path: path.read_bytes() for path in RECORDED.rglob("*") if path.is_file()}


def test_it_names_no_folder_of_the_machine_that_made_it():
    assert [path for path, data in contents().items() if re.search(rb"/(home|root|srv|tmp|work|Users)/", data)] == []


def test_its_paper_passes_the_strict_gate_with_the_result_that_the_readme_quotes(ari):
    verified = json.loads(ari("gate", RECORDED, "--mode", "strict", "--json").out)["verified"]
    quoted = re.search(r"([\d.]+)× as fast", (ROOT / "README.md").read_text())[1]
    assert quoted in {number["printed"].removesuffix("×") for number in verified}


def test_it_replays_with_no_model_and_is_left_as_it_was(ari):
    before = contents()
    assert "replay" in ari("replay", RECORDED, "--seeds", 2).out
    (replay,) = Workspace.at(Path("workspace")).runs()
    found = json.loads(replay.file("replay.json").read_text())
    assert len(found["nodes"]) == 22 and all(one["new"]["measurements"]["seconds"] > 0 for one in found["nodes"])
    assert [(one["trials"], one["broken"]) for one in found["designs"]] == [(16, 0), (4, 0), (10, 0), (36, 0)]
    assert replay.file("full_paper.pdf").read_bytes() == before[RECORDED / "full_paper.pdf"]
    assert contents() == before
