import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_shared.base.errors import BadInput
from ari_shared.contracts.inputs import Goal
from ari_shared.science.goal import parse_description, parse_goal

FULL = """# Faster sums
We partition the data first.
<!-- metric_keyword: rate -->
<!-- min_expected_metric: 0.9 -->

### PROVIDED FILES:
These are the inputs:
- data.csv  # the table
* `my notes.txt`

## Requirements
- numpy>=1.26,<3
- scipy, pandas
- It should be readable.

## Success Metrics
- rate: elements a second; higher is better
- **error** (lower is better)

## Required Workflow
```sh
## not a heading
```

## Evaluation
Command: `python3 score.py --strict`
Files: score.py, held out.csv

## Baseline
```bash
make && ./sum
```
- sum.c
"""


def test_every_convention_is_read():
    goal = parse_goal(FULL)
    assert (goal.title, goal.named_metric, goal.higher_is_better) == ("Faster sums", "rate", True)
    assert (goal.min_expected_metric, goal.metric_names) == (0.9, ["rate", "error"])
    assert goal.provided_files == ["data.csv", "my notes.txt"]
    assert goal.requirements == ["numpy>=1.26,<3", "scipy", "pandas"]
    assert "## not a heading" in goal.required_workflow
    assert (goal.evaluation.command, goal.evaluation.files) == (
        "python3 score.py --strict",
        ["score.py", "held out.csv"],
    )
    assert (goal.baseline.command, goal.baseline.files) == ("make && ./sum", ["sum.c"])
    assert (goal.partition, goal.wants_batch) == (None, False)
    assert "It should be readable." in goal.notices[0]


@pytest.mark.parametrize(
    ("text", "higher"),
    [
        ("Metric: loss (lower is better)", False),
        ("Minimise the val loss.\nMetrics: val_loss", False),
        ("Minimise the running time.\nMetric: throughput", None),
        ("Metrics: rate (higher is better), error (lower is better)", True),
        ("Metrics: rate, error (lower is better)", None),
        ("指標: time（小さいほど良い）", False),
    ],
)
def test_only_plain_words_fix_the_direction(text, higher):
    assert parse_goal(text).higher_is_better is higher


def test_scheduler_hints():
    goal = parse_goal("Go.\n- **Partition:** gpu-a\nMax CPUs: 32")
    assert (goal.partition, goal.max_cpus, goal.wants_batch) == ("gpu-a", 32, True)


@pytest.mark.parametrize("text", [" \n", "Go. <!-- min_expected_metric: 0,9 -->", "Go.\nMax CPUs: many"])
def test_a_hint_that_cannot_be_read_is_an_error(text):
    with pytest.raises(BadInput):
        parse_goal(text)


@given(st.lists(st.sampled_from(FULL.splitlines()) | st.text(max_size=20), max_size=25))
def test_any_text_is_read_or_refused(lines):
    with contextlib.suppress(BadInput):
        assert parse_goal("\n".join(lines)).text == "\n".join(lines)


def test_a_goal_of_an_earlier_release_gets_the_fields_that_it_lacks():
    stored = Goal.model_validate({"text": "Sort in C.\n\nMetric: seconds", "title": "Sort", "metric_names": ["time"]})
    assert (stored.language, stored.named_metric) == ("C", "time")


@pytest.mark.parametrize(
    ("text", "metric", "higher"),
    [
        ("Metric: yield (higher is better)\n\nRaise the yield and minimise waste.", "yield", True),
        ("Metric: yield (higher is better)\n\nNever minimise yield.", "yield", True),
        ("Metrics: word error (lower is better), pace (higher is better)", "word_error", False),
        ("Metrics: the time that a visitor waits for a page, pace", None, None),
        ("<!--\n\nMetric: old\n\n-->\n> Metric: quoted\n\n~~Metric: struck~~\nMetric: new ↓", "new", False),
        ("Others write:\n\n    Metric: theirs\n\n```\nMetric: too\n```\nMetric: ours (maximise)", "ours", True),
        ("Secondary metric: pace\n**Main metric:** `stalls` - fewer is better", "stalls", False),
        ("Ranking metric (lower is better): stalls", "stalls", False),
        ("The metric is stalls (lower is better).", "stalls", False),
        ("## Metrics\n| Name | Way |\n|-|-|\n| val loss | lower is better |\n| pace | higher |", "val_loss", False),
        ("## Success Metrics\n- name: rate\n  description: higher is better\n- name: error", "rate", True),
    ],
)
def test_the_stated_metric_stands(text, metric, higher):
    goal = parse_goal(text)
    assert (goal.named_metric, goal.higher_is_better) == (metric, higher)


@pytest.mark.parametrize(
    ("section", "command"),
    [
        ("## Scoring program\nCommand: `sh mark.sh` (takes a minute)", "sh mark.sh"),
        ("## 3. How it is scored\n- **Command:** sh mark.sh - takes a minute", "sh mark.sh"),
        ("## Evaluation\n### Metric\nrmse\n### Steps\nCommand: sh mark.sh \\\n  --all", "sh mark.sh --all"),
        ("## Evaluation\nCommand: `make` then `./mark`", "make && ./mark"),
        ("## Evaluation\nRun `python3 mark.py` afterwards.", "python3 mark.py"),
        ("## Evaluation\nThe file has two columns.\n```\nid,label\n7,cat\n```", None),
        ("## Evaluation\nUpload it:\n```bash\nupload out.csv\n```", None),
        ("## Evaluation\nFor example, `python3 mine.py` could write it.", None),
        ("## Evaluation of earlier work\nThey ran `python3 theirs.py`.", None),
    ],
)
def test_only_a_command_is_taken_for_the_scorer(section, command):
    scorer = parse_goal(f"# Goal\n{section}").evaluation
    assert (scorer and scorer.command) == command


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        *(
            (entry, ["a.csv"])
            for entry in ("**a.csv**", "__a.csv__", "*a.csv*: rows", "a.csv - the rows", "[it](a.csv)")
        ),
        *((entry, ["a.csv"]) for entry in ("a.csv, the rows", "a.csv holds rows", "**Rows:** a.csv", "a.csv (big)")),
        *((name, [name]) for name in ("__init__.py", "*.csv", "*_x_*.csv", "data (1).csv", "my data", "images")),
        ("a.csv\n  - b.csv is its index", ["a.csv"]),
        ("Training:\n  - a.csv\n  - b.csv", ["a.csv", "b.csv"]),
        ("`a.csv`, b.csv and **c.csv**", ["a.csv", "b.csv", "c.csv"]),
        ("Nobody may read `key.csv` at any time", []),
    ],
)
def test_a_listed_file_is_told_from_its_markup_and_its_description(entry, names):
    assert parse_goal(f"# Goal\n## Provided Files\n- {entry}").provided_files == names


def test_files_below_the_evaluation_are_the_scorers():
    goal = parse_goal("# Goal\n## Evaluation\nCommand: `sh mark.sh`\n### Files\n- key.csv")
    assert (goal.provided_files, goal.evaluation.files) == ([], ["key.csv"])


@pytest.mark.parametrize(
    ("written", "path", "ref"),
    [
        ("../lib", "../lib", None),
        ("`../my lib` @ v2", "../my lib", "v2"),
        ("git@example.org:me/lib.git", "git@example.org:me/lib.git", None),
        ("https://me@example.org/lib.git@fix/one", "https://me@example.org/lib.git", "fix/one"),
    ],
)
def test_a_repository(written, path, ref):
    found = parse_goal(f"## Repository\nPath: {written}\nCheck: `pytest -q`\nProtected: tests/, *.md").repository
    assert (found.path, found.ref, found.check, found.protected) == (path, ref, "pytest -q", ["tests/", "*.md"])


def test_a_design_is_stated_only_when_every_entry_is_a_factor():
    text = "## Design\n- site: north, south\n- dose: low, none\nControl: none\nSeeds: 6\n## Hypotheses\n- It\n  helps."
    goal = parse_goal(text)
    assert (goal.design.treatment, goal.design.seeds, goal.design.factors[1].levels) == ("dose", 6, ["low", "none"])
    assert [(one.id, one.text) for one in goal.hypotheses] == [("H1", "It helps.")]
    prose = parse_goal(text.replace("- site:", "- Sites that we can reach:"))
    assert prose.design is None and prose.is_question


@pytest.mark.parametrize(
    ("lines", "check"),
    [
        ("Check:\n- `pytest -q`\n- `mypy .`\n- It takes a minute.", "pytest -q && mypy ."),
        ("Check:\n1. pytest -q\n2. mypy .", "pytest -q && mypy ."),
        ("Test command: `pytest -q` and `mypy .`", "pytest -q && mypy ."),
        ("Check: none", None),
    ],
)
def test_no_step_of_a_command_is_lost(lines, check):
    goal = parse_goal(f"## Repository\nPath: lib\nBuild: `make`\n{lines}\nProtected:\n- a.py\n- b.py")
    assert (goal.repository.check, goal.repository.protected) == (check, ["a.py", "b.py"])
    assert goal.notices == ["under `Repository`, `make` is read as prose, and is not run"]


@pytest.mark.parametrize("opening", ["Test files:", "  ## Test Files"])
def test_a_list_ends_where_the_next_is_opened(opening):
    goal = parse_goal(f"## Provided Files\n– x.csv\n{opening}\n- final/x.csv")
    assert goal.test_files == ["final/x.csv"] and goal.provided_files[0] == "x.csv"


@pytest.mark.parametrize("levels", ["a, b", "[a, b]", '["a", "b"]', "{'a', 'b'}", "“a”, “b”", "a,b"])
def test_levels_as_they_are_typed(levels):
    design = parse_goal(f"## Design\n- method: {levels}\n- Baseline: b\nNumber of seeds: 4").design
    assert ([one.levels for one in design.factors], design.control, design.seeds) == ([["a", "b"]], "b", 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("## Design\n- n: 1, 2, ..., 8", "every level"),
        ("## Design\n- n: 1,500, 2,400", "commas part"),
        ("## Design\n- rate: 0,1; 0,5", "commas part"),
        ("## Design\n- n: 1,2,4\nSeeds: 42 and 43", "how many"),
        ("## Repository\nPath: lib\nCheck: `pytest`\nCheck: `mypy`", "more than one `Check:`"),
        ("## Requirements\n- requirements.txt", "list its packages"),
    ],
)
def test_what_would_be_misread_is_refused_unless_nothing_is_to_run(text, message):
    with pytest.raises(BadInput, match=message):
        parse_goal(text)
    assert parse_description(f"Metric: loss\n{text}").named_metric == "loss"


def test_python_is_no_package():
    assert parse_goal("## Requirements\n- python>=3.10\n- python-dateutil").requirements == ["python-dateutil"]


def test_what_only_looks_like_a_mistake_is_taken():
    assert parse_goal("## Requirements\n- ruamel.yaml").requirements == ["ruamel.yaml"]
    assert parse_goal("## Design\n- n: 1, 2, ..., 8\n- Compare each with the plain one, if it fits").design is None
    assert parse_goal("## Design\n- month: 01,02").design.factors[0].levels == ["01", "02"]
    assert parse_goal("## Repository\nPath: a\nChecks: the output is the same\nCheck: `ok`").repository.check == "ok"


@pytest.mark.parametrize("mark", ["", "`"])
def test_a_list_of_steps_may_hold_files_and_remarks(mark):
    items = "".join(f"- {mark}{one}{mark}\n" for one in ("python3 a.py", "./b.sh", "helper.py", "--fast"))
    baseline = parse_goal(f"## Baseline\nCommand:\n{items}- It takes a minute.").baseline
    assert (baseline.command, baseline.files) == ("python3 a.py && ./b.sh", ["helper.py"])
