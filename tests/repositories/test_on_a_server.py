"""The repository goes up, and the branch is made on the client. Its harness prints no time, so it is timed."""

import json

from ari_shared.store.workspace import Workspace
from tests.scripted import call
from tests.scripted.repository import planner, programmer
from tests.support.api import token_for, write_lab_file
from tests.support.forks import started
from tests.support.processes import ari, clean_environment, free_port, listening, wait_until
from tests.support.repositories import git, library

GOAL = """\
# Wait less
Metric: seconds (lower is better)

## Repository
Path: ../library
Measure: `./tool.sh`
"""
STEPS = {"Do not sleep": [call("edit_file", path="tool.sh", old="sleep 3; ", new="")]}


def test_a_run_on_a_server_ends_in_a_branch_on_the_client(tmp_path, model):
    checkout, port, lab = library(tmp_path), free_port(), Workspace.at(tmp_path / "lab/workspace")
    (checkout / "tool.sh").write_text("sleep 3; echo 'did 12 things'\n")
    git(checkout, "commit", "-qam", "Sleep")
    (home := tmp_path / "study").mkdir()
    (home / "goal.md").write_text(GOAL)
    model.script("Proposal", planner(STEPS))
    model.script("tool:emit_results", programmer(STEPS))
    write_lab_file(lab, "workflow.yaml", confirmation={"runs": 0}, disabled_tools=["survey", "generate_ideas"])
    server = clean_environment(tmp_path / "lab", model, ARI_API_PORT=port)
    with started("serve", "orchestrator", env=server, cwd=tmp_path / "lab"):
        wait_until(lambda: listening(port), "the API")
        env = clean_environment(home, ARI_SERVER=f"http://127.0.0.1:{port}", ARI_TOKEN=token_for(lab, "ada"))
        ended = ari("run", "goal.md", "--no-paper", "--nodes", 2, "--json", env=env)
        assert ended.returncode == 0, ended.stderr
        run = json.loads(ended.stdout)
        assert run["baseline"]["value"] >= 3 > run["best"]["value"]
        exported = ari("export", run["run_id"], "--branch", "awake", env=env)
        assert exported.returncode == 0, exported.stderr
    assert git(checkout, "show", "awake:tool.sh") == "echo 'did 12 things'"
    assert git(checkout, "ls-tree", "awake", "tool.sh").startswith("100755")
