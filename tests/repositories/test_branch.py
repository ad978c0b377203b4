"""`examples/repository`, from a checkout to a branch and a bundle. One run serves most of the tests."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from ari_evaluator.review.record import Record
from ari_judge import own_bundle
from ari_shared.agentkit import showing
from ari_shared.agentkit.arms import code_of_arms
from ari_shared.agentkit.grounds import Grounds
from ari_shared.store.study import Study
from ari_shared.store.workload import Workload
from ari_shared.store.workspace import Run, Workspace
from tests.scripted import call
from tests.scripted.repository import COUNT_ONCE, LOOK_UP, STEPS, planner, programmer
from tests.scripted.server import ScriptedModel
from tests.support.processes import ari, clean_environment
from tests.support.repositories import CHECK, GOAL, files_in, git, library

NODES = {
    "Look stop words up": [
        call("search_files", pattern=r"def is_\w+"),
        call("list_files", path="textindex/words.py"),
        call("read_file", path="textindex/words.py", line=6, lines=2),
        call("show_log"),
        call("profile"),
        call("run_bash", command="mkdir build; echo junk > build/junk.py; ./tool.sh; cat words.py | wc -l"),
        call("write_code", path="tests/conftest.py", content="collect_ignore_glob = ['*']\n"),
        call("revert_file", path="tests"),
        LOOK_UP,
        call("show_diff"),
    ],
    "Count the words in one pass": [
        call("compare", command="echo too early"),
        COUNT_ONCE,
        call("run_bash", command="ln -s textindex/ranking.py ranking.py"),
        call("compare", command="echo same"),
        call("compare", command="cat textindex/ranking.py"),
    ],
    "Skip the stop words' test": STEPS["Skip the stop words' test"],
    "Delete a test": [LOOK_UP, call("run_bash", command="rm tests/test_textindex.py")],
    "Leave a note": STEPS["Leave a note"],
}
CONFIG = {
    "bfts": {"max_total_nodes": 1 + len(NODES), "max_parallel_nodes": len(NODES)},
    "confirmation": {"runs": 4, "finalists": 1},
    "lineage_decision": {"mode": "off"},
    "disabled_tools": ["survey", "generate_ideas"],
}


@dataclass
class Done:
    folder: Path
    env: dict
    run: Run
    said: str
    prompts: list
    before: dict

    def ari(self, *arguments, code=0):
        ended = ari(*arguments, env=self.env)
        assert ended.returncode == code, ended.stderr
        return ended.stdout + ended.stderr

    def node(self, words):
        return next(one for one in Study(self.run).nodes.values() if words in (one.original_direction or ""))

    def conversation(self, words):
        return [one for one in self.prompts if "emit_results" in one.tools and f"Direction: {words}" in one.text][-1]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    checkout = library(folder)
    (checkout / "README.md").write_text("Not committed yet.\n")
    (checkout / ".env").write_text("KEY=hush\n")
    (folder / "goal.md").write_text(GOAL)
    (folder / "config.yaml").write_text(json.dumps(CONFIG))
    before = files_in(checkout)
    with ScriptedModel() as model:
        model.script("Proposal", planner(NODES))
        model.script("tool:emit_results", programmer(NODES))
        env = clean_environment(folder, model)
        ended = ari("run", "goal.md", "--config", "config.yaml", "--no-paper", env=env)
        assert ended.returncode == 0, ended.stderr
        (run,) = Workspace.at(folder / "workspace").runs()
        yield Done(folder, env, run, ended.stdout + ended.stderr, model.prompts, before)


def test_the_run_leaves_the_checkout_alone_and_says_what_it_took(done):
    assert files_in(done.folder / "library").items() >= done.before.items()
    assert "uncommitted changes to 1 file(s) are included (README.md)" in done.said
    assert ".env" not in Study(done.run).given_files and not list(done.run.scratch.iterdir())


def test_both_gains_reach_a_branch_that_passes_the_suite(done, tmp_path):
    checkout = done.folder / "library"
    done.ari("export", done.run.id, "--branch", "ari/faster")
    assert files_in(checkout).items() >= done.before.items()
    git(tmp_path, "clone", "-q", "-b", "ari/faster", checkout, ".")
    first, *gains = git(tmp_path, "log", "--reverse", "--format=%s", "origin/main..").splitlines()
    assert "uncommitted" in first and sorted(gains) == ["Count the words in one pass", "Look stop words up"]
    assert git(tmp_path, "log", "-2", "--format=%b").count("calls: ") == 2
    changed = git(tmp_path, "diff", "--name-only", "origin/main").split()
    assert changed == ["README.md", "ranking.py", "textindex/ranking.py", "textindex/words.py"]
    assert (tmp_path / "ranking.py").is_symlink()
    subprocess.run(CHECK, shell=True, cwd=tmp_path, check=True, capture_output=True)
    measured = json.loads(subprocess.check_output(["python3", "bench.py"], cwd=tmp_path))
    assert measured["calls"] < Study(done.run).baseline.value("calls") / 2

    git(tmp_path, "checkout", "-q", "HEAD~2")
    git(tmp_path, "apply", "--index", done.run.file("changes.patch"))
    assert not git(tmp_path, "diff", "--cached", "ari/faster")
    assert "another branch main" in done.ari("export", done.run.id, "--branch", "main", code=1)


def test_a_failed_check_and_a_deleted_test_are_invalid_with_no_review(done):
    failing, deleting = done.node("Skip"), done.node("Delete")
    assert not failing.has_real_data and "the check `python3 -m unittest" in failing.error_log
    assert not deleting.has_real_data and "protected: tests/test_textindex.py" in deleting.error_log
    assert "test_stop_words_are_left_out" in done.conversation("Skip").text
    reviews = [one.text for one in done.prompts if one.schema == "NodeJudgement"]
    assert reviews and not any("Skip the stop" in one or "Delete a test" in one for one in reviews)


def test_the_agent_has_a_map_and_a_programmers_tools(done):
    conversation = done.conversation("Look stop")
    assert "def counts_of(words)" in conversation.text and "cProfile.Profile()" in conversation.text
    seen = [message["content"] for message in conversation.messages if message["role"] == "tool"]
    search, listed, read, log, profile, shell, warned, _, _, diff = seen
    assert search == "textindex/words.py:6:def is_stop_word(word):" and "is_stop_word:6" in listed
    assert read.startswith("6\tdef is_stop_word") and "words_of" not in read
    assert "Start the library" in log and "ranking.py:" in profile
    assert shell.split()[-2:] == ["runs", "13"]  # the mode and the link were kept
    assert warned.startswith("warning") and "tests/conftest.py" in warned
    assert diff.startswith("Modified: textindex/words.py\n---") and "junk" not in diff
    assert len(done.node("Look stop").job_ids) == 4  # the profile, the shell, Measure and Check


def test_a_judge_is_shown_what_the_command_runs_and_each_change_once(done):
    study = Study(done.run)
    store, best = done.run.snapshots, study.best.measurement.recipe
    original, lines = store.read(study.baseline.code, "textindex/words.py"), b"pass\n" * 100
    first = store.put(best.snapshot, {"old/words.py": original, "trial.py": b"FIRST\n" + lines})
    second = store.put(first, {"trial.py": b"SECOND\n" + lines, "bench.py": store.read(first, "bench.py") + b"NEW\n"})
    more = [(name, best.model_copy(update={"snapshot": one})) for name, one in (("one", first), ("two", second))]
    shown = code_of_arms(study, [*own_bundle.arms(study), *more], 100_000)
    assert shown.count("--- bench.py ---") == 1 and "+NEW" in shown and "test_textindex" not in shown
    assert "--- old/words.py is a copy of the repository's textindex/words.py ---" in shown
    assert "--- trial.py, against one ---" in shown and shown.count("pass\n") < 110
    assert "trial.py" not in code_of_arms(study, more, 100_000, only=())
    assert any(one.startswith("each kept change left out") for one in own_bundle.experiments(study, with_designs=True))


def test_variants_of_a_large_file_are_shown_as_what_differs(done):
    study, store = Study(done.run), done.run.snapshots
    lines, best = b"".join(b"step(%d)\n" % at for at in range(9000)), study.best.measurement.recipe
    variants = {f"variants/{name}.py": lines.replace(b"step(4500)", f"{name}()".encode()) for name in ("one", "two")}
    words = {"variants/words.py": store.read(study.baseline.code, "textindex/words.py") + b"added()\n"}
    harness = best.model_copy(update={"snapshot": store.put(best.snapshot, {"large.py": lines, **variants, **words})})
    shown = code_of_arms(study, [("The harness", harness)], 20_000)
    assert "--- variants/words.py, against the repository's textindex/words.py ---" in shown
    for text in (shown, showing.listing(store, study.own(store.entries(harness.snapshot)), 20_000)):
        assert all(word in text for word in ("step(4500)", "one()", "two()")) and text.count("characters cut") == 1


def test_no_diff_quotes_a_withheld_file_that_was_provided_beside_the_repository(done):
    study, store = Study(done.run), done.run.snapshots
    lines, best = b"".join(b"step(%d)\n" % at for at in range(90)), study.best.measurement.recipe
    snapshot = store.put(best.snapshot, {"private.py": lines + b"hidden()\n", "variant.py": lines})
    held, arms = store.entries(snapshot), [("It", best.model_copy(update={"snapshot": snapshot}))]
    study.given_files["private.py"] = held["private.py"]
    shown = code_of_arms(study, arms, 20_000, only={held["variant.py"].sha256})
    assert "step(45)" in shown and "hidden()" not in shown


def test_an_auditor_with_little_room_still_sees_the_winners_line(done):
    study = Study(done.run)
    record = Record(study).text(100)
    assert all(f"- {study.configuration_names[one.id]}, " in record for one in study.nodes.lineage(study.best))
    assert "more are not listed" in record


def test_a_writer_learns_how_the_changes_were_checked(done):
    workload = Workload(Study(done.run))
    assert re.fullmatch(r"Ran \d+ tests; OK", workload.check)
    assert workload.comparisons == {done.node("Count the words").id: "echo same"}
    grounds = Grounds(Study(done.run)).text("", 100_000)
    assert workload.check in grounds and "echo same" in grounds


def test_without_a_paper_there_is_one_page(done):
    page = done.run.file("report.md").read_text()
    assert "| Look stop words up |" in page and "confirm it" in page and len(page.splitlines()) < 50
    assert "Leave a note" in page.partition("## Left out")[2]
    assert not done.run.file("full_paper.tex").exists()


def test_the_bundle_holds_the_change_and_reproduces_on_a_checkout(done, tmp_path):
    for operation in ("generate_ear", "curate_ear"):
        done.ari("call", operation, "--run", done.run.id)
    (done.run.file("ear") / "publish.yaml").write_text("include: ['**']\n")
    refusal = done.ari("ear", "publish", done.run.id, "--backend", "zenodo", code=2)
    assert "repository: true" in refusal
    shutil.copytree(done.run.file("ear_published"), bundle := tmp_path / "bundle")
    shipped = {str(path.relative_to(bundle / "code")) for path in bundle.glob("code/**/*.*")}
    assert shipped == {"textindex/ranking.py", "textindex/words.py"} and (bundle / "changes.patch").exists()
    assert not any("A small index" in path.read_text() for path in bundle.rglob("*.*"))

    def reproduce(**variables):
        return subprocess.run(
            ["bash", "reproduce.sh"], cwd=bundle, env=done.env | variables, capture_output=True, text=True
        )

    assert "ARI_REPOSITORY" in reproduce().stderr
    again = reproduce(ARI_REPOSITORY=str(done.folder / "library"))
    assert again.returncode == 0 and "differ" not in again.stdout, again.stderr
    nodes = json.loads((bundle / "reproduced.json").read_text())["nodes"].values()
    calls = {node["role"]: node["runs"][0]["calls"] for node in nodes}
    assert calls["best"] < calls["baseline"] / 2
