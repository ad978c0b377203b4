"""What a goal's `Path:` gives, what is protected in it, and the way back to a branch."""

import base64
import os

import pytest

from ari.host.branching import add_branch
from ari_gateway import spares
from ari_orchestrator.runs import launch
from ari_orchestrator.runs.finding import Finder
from ari_shared.agentkit.protection import Protection
from ari_shared.base.errors import AriError
from ari_shared.config.run import RunConfig
from ari_shared.contracts.repositories import Changes, Commit, FileChange
from ari_shared.science.goal import parse_goal
from ari_shared.store.snapshots import stays_inside
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace
from tests.support.repositories import GOAL, git, library


@pytest.fixture
def checkout(tmp_path):
    return library(tmp_path)


@pytest.fixture
def taken(tmp_path, checkout):
    def take(path="library", more="", base=tmp_path, own=(), **options):
        goal = parse_goal(GOAL.replace("Path: library", f"Path: {path}") + more)
        ready = launch.prepare_launch(goal, Finder(base, **options), RunConfig(), own=own)
        run = launch.new_run(Workspace.at(tmp_path / "workspace"), "test")
        launch.create_checkpoint(run, ready)
        return Study(run)

    return take


def test_ignored_files_keys_and_outward_links_stay_behind(checkout, taken):
    (checkout / "build").mkdir()
    for name in ("build/big.o", ".env", "naïve one.txt"):
        (checkout / name).write_text("x")
    (checkout / "out").symlink_to("../goal.md")
    (checkout / "tool.sh").unlink()
    study = taken()
    assert {"naïve one.txt", "words.py"} <= study.given_files.keys()
    assert not {"build/big.o", ".env", "out", "tool.sh"} & study.given_files.keys()
    assert study.inputs.repository.uncommitted == ["naïve one.txt", "tool.sh"]


@pytest.mark.parametrize("path", ["library@v1", "file://{}@v1"])
def test_a_ref_is_taken_without_later_changes(checkout, taken, path):
    git(checkout, "tag", "v1")
    git(checkout, "rm", "-q", "tool.sh")
    git(checkout, "commit", "-qm", "Later")
    (checkout / "new.txt").write_text("x")
    study = taken(path.format(checkout))
    assert study.given_files["tool.sh"].executable and "new.txt" not in study.given_files
    assert study.inputs.repository.commit == git(checkout, "rev-parse", "v1")
    assert ("are not included" in study.inputs.repository.statement) == (path == "library@v1")


def test_a_folder_of_a_checkout_and_a_plain_folder_are_taken(checkout, taken):
    assert taken("library/textindex").inputs.repository.prefix == "textindex/"
    uploaded = taken(confined=True)
    assert uploaded.inputs.repository.commit is None and "bench.py" in uploaded.given_files


def test_a_test_file_in_the_repository_is_in_no_snapshot_of_the_search(checkout, taken):
    for folder in ("data", "final"):
        (checkout / folder).mkdir()
        (checkout / folder / "inputs.txt").write_text(folder)
    study = taken(more="\n## Test Files\n- library/final/inputs.txt\n")
    assert "final/inputs.txt" not in study.run.snapshots.base_entries and study.inputs.test.names == ["data/inputs.txt"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("libary", {}, "did you mean library"),
        ("library@v9", {}, "no branch, tag or commit v9"),
        ("https://ada:hush@127.0.0.1:9/library.git", {}, "holds a password"),
        ("file:///nowhere/library", {"confined": True}, "was not uploaded"),
        ("..", {"confined": True}, "was not uploaded"),
    ],
)
def test_a_wrong_path_is_named(taken, path, options, message):
    with pytest.raises(AriError, match=message):
        taken(path, **options)


def test_what_would_subvert_the_suite_is_protected_too(taken):
    study = taken()
    protection, store = Protection(study), study.run.snapshots
    subverting = [
        "tests/conftest.py",
        "conftest.py",
        "pytest.ini",
        "sitecustomize.py",
        "unittest/__init__.py",
        "time.py",
    ]
    harmless = {"textindex/time.py": b"", "fast.py": b"", "pyproject.toml": b"[project]\nname = 'x'\n"}
    after = store.put(store.base, dict.fromkeys(subverting, b"x = 1") | harmless)
    assert protection.broken(store.entries(after)) == sorted(subverting)
    options = {"pyproject.toml": b"[tool.pytest.ini_options]\naddopts = '-k none'\n"}
    assert protection.broken(store.entries(store.put(store.base, options))) == ["pyproject.toml"]


def test_nothing_that_a_job_did_reaches_the_next_in_its_directory(taken, tmp_path):
    run = taken().run
    store, first, second = run.snapshots, tmp_path / "1/job", tmp_path / "2/job"
    first.mkdir(parents=True), second.mkdir(parents=True), run.scratch.mkdir(parents=True)
    stamps = spares.restore(run, store.base, first)
    kept, before = (first / "textindex/ranking.py").stat().st_ino, (first / "bench.py").stat()
    (first / "bench.py").write_text("#" * before.st_size)
    os.utime(first / "bench.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    (first / "textindex/__pycache__").mkdir()
    (first / "tests").rename(tmp_path / "moved")
    (first / "tests").symlink_to(tmp_path / "moved")
    spares.keep(run, store.base, first, stamps)
    wanted = store.put(store.base, {"textindex/words.py": b"new\n"})
    assert store.object_path(wanted).stat().st_size < 300
    spares.restore(run, wanted, second)
    assert store.capture(second).id == wanted and not list(second.rglob("__pycache__"))
    assert (second / "textindex/ranking.py").stat().st_ino == kept and (tmp_path / "moved/__init__.py").exists()


@pytest.mark.parametrize(
    ("target", "inside"),
    [("../c", True), ("./c/d", True), ("..", True), ("../../c", False), ("c/../..", False), ("/c", False)],
)
def test_a_link_is_kept_only_if_it_cannot_lead_outside(target, inside):
    assert stays_inside("a/b", target) == inside


def test_a_branch_keeps_the_repositorys_line_ends(checkout, taken):
    (checkout / ".gitattributes").write_text("*.txt text eol=crlf\n")
    git(checkout, "add", "-A")
    git(checkout, "commit", "-qm", "Line ends")
    files = [
        FileChange(path="a.txt", mode="100644", content=base64.b64encode(b"a\r\n")),
        FileChange(path="tool.sh", mode="0"),
    ]
    changes = Changes(source=taken().inputs.repository, gains=[Commit(message="Gain", files=files)], verdict="")
    add_branch(changes, "gain", None)
    assert git(checkout, "cat-file", "-s", "gain:a.txt") == "2" and "tool.sh" not in git(checkout, "ls-tree", "gain")
