"""`ari run examples/primes.md` as a user types it: in one process, across a crash, and as services on NATS."""

import json
import re
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pypdfium2
import pytest

from ari.host.services import PACKAGES
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace
from tests.scripted import Raw
from tests.scripted.research import attempt_of
from tests.support.forks import started
from tests.support.processes import ARI, ROOT, ari, running, wait_until

RUN = ["run", ROOT / "examples" / "primes.md", "--profile", "laptop"]


def only_run(env):
    (run,) = Workspace.at(Path(env["ARI_WORKSPACE"])).runs()
    return run


def assert_whole(run, nodes=8):
    """Every stage ended, and the PDF prints what the reruns measured."""
    state, study = read_state(run), Study(run)
    assert (state.status, len(state.finished) - state.merges) == ("done", nodes)
    assert {stage.status for stage in state.stages.values()} <= {"done", "skipped"}
    text = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(run.file("full_paper.pdf")))
    measured = study.confirmation.control.estimates["seconds"].mean
    assert any(abs(float(number) / measured - 1) < 0.06 for number in re.findall(r"\d+\.\d+", text))
    assert json.loads(run.file("evaluation/claim_evidence_hard_gate_final.json").read_text())["errors"] == []
    for name in ("tree.json", "nodes_tree.json", "results.json", "cost_summary.json", "science_data.json", "ari.log"):
        assert run.file(name).stat().st_size


def test_a_killed_run_resumes_without_repeating_work(env, model):
    reached, killed, children = threading.Event(), threading.Event(), []

    def hold_later_nodes(prompt):
        if prompt.turn == 1 and attempt_of(prompt) and not killed.is_set():
            children.append(prompt)
            if len(children) >= 4:
                if len(children) == 5:
                    reached.set()
                killed.wait(300)
                return Raw("the caller is gone", status=500)
        return None

    model.script("tool:emit_results", hold_later_nodes)
    with running([*ARI, *RUN], env=env, stderr=subprocess.DEVNULL):  # not forked: it does its own imports
        wait_until(reached.is_set, "both slots to be mid-node")
    killed.set()
    run = only_run(env)
    receipts = {path: path.read_bytes() for path in run.checkpoint.glob("jobs/*/receipt.json")}
    assert len(receipts) >= 4 and len(read_state(run).finished) >= 4  # close calls are run again, and gains merged
    assert json.loads(ari("status", run.id[:10], "--json", env=env).stdout)["status"] == "interrupted"

    resumed = ari("resume", run.checkpoint, env=env)
    assert resumed.returncode == 0, resumed.stderr
    assert_whole(run)
    assert str(run.file("full_paper.pdf")) in resumed.stdout
    assert all(path.read_bytes() == before for path, before in receipts.items())
    paid = Counter(json.loads(line)["step"] for line in run.file("cost_trace.jsonl").read_text().splitlines())
    assert set(paid.values()) == {1}
    by_agent = sum(not node.merge or node.merge.needs_agent for node in Study(run).nodes.values())
    assert (
        len(model.asked("tool:emit_results")) == by_agent * 2 + 2
    )  # two turns a node, and the two that were in flight
    assert len(model.asked("Proposal")) == 7
    assert all(len(node.job_ids) == 1 for node in Study(run).nodes.values() if not node.sterile)


def test_separate_processes_on_nats(env, nats_url):
    """`tests/faults/test_observing.py` takes such services on to the PDF."""
    env |= {"ARI_NATS_URL": nats_url}
    with ExitStack() as services:
        for name in PACKAGES:
            services.enter_context(started("serve", name, env=env))
        finished = ari(*RUN, "--nodes", 2, "--no-paper", env=env)
        assert finished.returncode == 0, finished.stderr
        called = ari("call", "run_job", '{"command": "echo hi"}', "--run", only_run(env).id, env=env)
    assert json.loads(called.stdout)["state"] == "completed"
    assert read_state(only_run(env)).status == "done" and Study(only_run(env)).confirmation.trials


@pytest.mark.parametrize(
    ("goal", "variables", "message"),
    [
        ("Go.\n## Provided Files\n- absent.csv", {}, "absent.csv"),
        ("Go.", {"ARI_MAX_NODES": "many"}, "ARI_MAX_NODES"),
        ("Go.", {}, "refused the API key"),
    ],
)
def test_bad_input_stops_before_a_run_exists(env, model, tmp_path, goal, variables, message):
    model.script("*", Raw("bad key", status=401))
    (tmp_path / "goal.md").write_text(goal)
    refused = ari("run", "goal.md", env=env | variables)
    assert (refused.returncode, message in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)
    assert not Workspace.at(tmp_path / "workspace").runs()
