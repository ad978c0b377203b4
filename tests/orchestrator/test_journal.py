"""Reading a journal, and the views that are made from it."""

import json
import threading

import pytest

from ari_orchestrator.exports.views import ViewWriter
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.contracts.events import RESUME, NodePlanned, Notice, StatusChanged
from ari_shared.science.state import RunState
from ari_shared.store.journal import current_state, header, read_state, segment
from ari_shared.store.ledger import ledger_of
from ari_shared.store.workspace import Workspace
from tests.support.trees import synthetic_run


@pytest.fixture
def run(tmp_path):
    return synthetic_run(Workspace.at(tmp_path), 20)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda lines: [],
        lambda lines: lines[1:],
        lambda lines: [json.dumps({"version": 1, "after_epoch": 1, "after_offset": 0}), *lines[1:]],
        lambda lines: [*lines, json.dumps({"type": "node_finished"})],
        lambda lines: lines[:2] + lines[4:],
    ],
    ids=["empty", "no header", "its own predecessor", "half an event", "no root"],
)
def test_a_damaged_journal_is_named(run, spoil):
    path = run.file("journal/000001.jsonl")
    path.write_text("".join(f"{line}\n" for line in spoil(path.read_text().splitlines())))
    with pytest.raises(BadInput, match="journal is damaged"):
        read_state(run)


@pytest.mark.parametrize("adopted", [True, False])
def test_a_process_that_follows_a_run_keeps_only_what_the_next_owner_adopted(run, adopted):
    before = segment(run, 1).stat().st_size
    files.append_line(segment(run, 1), Notice(message="late"))
    assert current_state(run).notices == ["late"]
    segment(run, 2).write_text(header(1, segment(run, 1).stat().st_size if adopted else before))
    files.append_line(segment(run, 2), Notice(message="new"))
    assert current_state(run).notices == ["late"] * adopted + ["new"]
    assert current_state(run) == read_state(run)


def test_an_owner_that_was_passed_over_counts_for_nothing(run):
    start = header(1, segment(run, 1).stat().st_size)
    segment(run, 2).write_text(start)
    files.append_line(segment(run, 2), Notice(message="frozen"))
    assert current_state(run).notices == ["frozen"]
    segment(run, 3).write_text(start)
    assert current_state(run).notices == []


def test_what_one_holder_of_a_state_applies_reaches_no_other(run):
    state = current_state(run)
    state.apply(NodePlanned(node_id=state.finished[-1], label="debug", raw_label="", direction="Mend it"))
    assert current_state(run) == read_state(run) != state


def test_views_that_are_left_behind_catch_up_without_another_event(run, monkeypatch):
    state, clock = read_state(run), [100.0]
    monkeypatch.setattr("ari_orchestrator.exports.views.time.monotonic", lambda: clock[0])
    views, last = ViewWriter(run, state), state.finished[-1]
    clock[0] += 1
    assert views.refresh() is None
    state.apply(NodePlanned(node_id=last, label="debug", raw_label="", direction="Mend it"))
    clock[0] += views.refresh()
    assert json.loads(run.file("tree.json").read_text())["nodes"][-1]["name"] == ""
    assert views.refresh() is None
    assert json.loads(run.file("tree.json").read_text())["nodes"][-1]["name"] == "debug: Mend it"


def test_two_threads_count_each_ledger_line_once(run, monkeypatch):
    ledger, read_lines = ledger_of(run), files.read_lines
    other = threading.Thread(target=ledger.summary)

    def overtaken(*arguments):
        if other.ident is None:
            other.start()
            other.join(0.2)
        return read_lines(*arguments)

    monkeypatch.setattr(files, "read_lines", overtaken)
    ledger.summary()
    other.join()
    assert ledger.summary().call_count == 20


def test_what_a_resume_tries_again_is_a_notice_only_until_then():
    state = RunState()
    state.apply(StatusChanged(status="running"))
    state.apply(Notice(message="the child run is failed", until=RESUME))
    state.apply(Notice(message="the goal is long"))
    for status in ("paused", "running", "failed"):
        state.apply(StatusChanged(status=status))
    assert state.notices == ["the child run is failed", "the goal is long"]
    state.apply(StatusChanged(status="running"))
    assert state.notices == ["the goal is long"]
