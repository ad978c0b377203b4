"""A goal gives the same outcome however it was saved."""

import unicodedata

import pytest

from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.inputs import locate
from ari_orchestrator.runs.launch import prepare_launch
from ari_shared.base.errors import BadInput
from ari_shared.base.text import decode
from ari_shared.config.run import RunConfig
from ari_shared.science.goal import parse_goal

GOAL = """# Tri du café

## Success Metrics
- durée: wall time (lower is better)

## Provided Files
- mes données/études.csv

## Baseline
Command: `python3 base.py`

Max CPUs: 32
"""
SAVED = {
    "Windows": GOAL.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": GOAL.encode("utf-16"),
    "macOS accents": unicodedata.normalize("NFD", GOAL).encode(),
    "a web page's spaces": GOAL.replace(" ", "\xa0").encode(),
    "other headings": GOAL.replace("## Provided Files", "#### PROVIDED FILES").encode("utf-8-sig"),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_same_goal(way):
    goal = parse_goal(decode(SAVED[way]))
    assert (goal.title, goal.named_metric, goal.higher_is_better, goal.max_cpus) == ("Tri du café", "durée", False, 32)
    assert (goal.provided_files, goal.baseline.command) == (["mes données/études.csv"], "python3 base.py")


def test_a_file_from_macos_is_found_under_the_name_that_was_typed(tmp_path):
    path = tmp_path / unicodedata.normalize("NFD", "mes données/études.csv")
    path.parent.mkdir()
    path.write_text("1")
    assert locate(parse_goal(GOAL), Finder(tmp_path)).provided == {"mes données/études.csv": path}


@pytest.mark.parametrize(
    "section",
    [
        "## Design\nCommand: `bash lib/run.sh {way}`\n- way: a, b",
        "## Evaluation\nCommand: `./lib/run.py`",
        "## Repository\nPath: lib\nMeasure: `python3 run.py`\nCheck: `sh run.sh`",
    ],
)
def test_a_script_that_a_shell_would_misread_stops_the_launch(tmp_path, section):
    (tmp_path / "lib").mkdir()
    for name in ("run.sh", "run.py"):
        (tmp_path / "lib" / name).write_bytes(b"#!/usr/bin/env program\r\nrun $1\r\n")
    with pytest.raises(BadInput, match="Windows line ends"):
        prepare_launch(parse_goal(section), Finder(tmp_path), RunConfig())
    prepare_launch(parse_goal("## Baseline\nCommand: `python3 ./lib/run.py`"), Finder(tmp_path), RunConfig())


def provided(folder, listing):
    for name in ("train/y.csv", "test/y.csv", "sea/munk.env", "sea/depths.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    return prepare_launch(parse_goal(f"## Provided Files\n{listing}"), Finder(folder), RunConfig())


@pytest.mark.parametrize("words", ["Weights of the hidden layers", "Do not share these outside the lab", "Test data"])
def test_a_file_that_is_provided_on_purpose_is_taken(tmp_path, words):
    assert "test/y.csv" in provided(tmp_path, f"- train/y.csv\n\n{words}:\n- test/y.csv").located.provided


@pytest.mark.parametrize("words", ["Hidden labels", "For scoring (hidden)", "Do not show these to the agent"])
def test_a_provided_file_that_is_called_hidden_stops_the_launch(tmp_path, words):
    with pytest.raises(BadInput, match="the agent sees it"):
        provided(tmp_path, f"{words}:\n- test/y.csv")


@pytest.mark.parametrize("whole", [".", "./", "{}"])
def test_the_goals_whole_folder_keeps_its_paths(tmp_path, whole):
    given = ["data/y.csv", "run.py", "score.py", "uploads/more.csv"]
    kept_out = [".env", ".git/config", "ari.yaml", "experiment.md", "final/y.csv", "key.csv", "work/checkpoints/a"]
    for name in (*given, *kept_out):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "loop").symlink_to(tmp_path)
    goal = parse_goal(
        f"## Provided Files\n- {whole.format(tmp_path)}\n## Test Files\n- final/y.csv\n"
        "## Evaluation\nCommand: `python3 score.py`\nFiles: key.csv"
    )
    finder, own = Finder(tmp_path, [tmp_path / "uploads/more.csv"]), ["ari.yaml", "work/checkpoints"]
    located = prepare_launch(goal, finder, RunConfig(), own=[tmp_path / name for name in own]).located
    assert sorted(located.provided) == ["data/y.csv", "more.csv", "run.py", "score.py"]
    assert (list(located.test), located.left_out) == (["data/y.csv"], [".env"]) and "key.csv" in located.scorer


def test_a_folders_data_that_is_named_like_keys_gets_a_notice(tmp_path):
    assert provided(tmp_path, "- sea").notices[0].startswith("sea/munk.env is not given to experiments")
