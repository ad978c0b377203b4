"""Real `ari serve` processes, called by curl, Node.js and `ari --server`."""

import json
import subprocess

from ari_orchestrator.desk.lab import LabDesk
from ari_shared.store.journal import read_state
from tests.support.api import TINY_LAB, write_lab_file
from tests.support.forks import started
from tests.support.processes import ROOT, ari, eventually, free_port, listening, program
from tests.support.runs import PRIMES

EXAMPLES = ROOT / "examples"


async def test_one_process_serves_curl_and_the_command_line_and_takes_up_what_was_acknowledged(
    lab, env, tmp_path, monkeypatch
):
    async def die_first(*_):
        """The orchestrator that acknowledged the run never sends it."""

    monkeypatch.setattr(LabDesk, "start", die_first)
    write_lab_file(lab.workspace, "workflow.yaml", **TINY_LAB)
    orphan = lab.workspace.run((await lab.submit("ada", approve_idea=False)).json()["run_id"])
    assert read_state(orphan).status == "created"
    port, home = free_port(), tmp_path / "laptop"
    (home / "data").mkdir(parents=True)
    (home / "data" / "limits.csv").write_text("100\n")
    (home / "goal.md").write_text(f"{PRIMES}\n## Provided Files\n\n- data/\n")
    url = f"http://127.0.0.1:{port}"
    laptop = {"PATH": env["PATH"], "HOME": str(home), "ARI_TOKEN": lab.token("ada"), "COLUMNS": "200"}

    def remote(*arguments):
        return ari("--server", url, *arguments, env=laptop)

    with started("serve", "orchestrator", env=env | {"ARI_API_PORT": str(port)}, cwd=tmp_path):
        await eventually(lambda: listening(port), "the API")
        command = [EXAMPLES / "curl" / "run.sh", EXAMPLES / "primes.md"]
        curl_env = laptop | {"ARI_SERVER": url, "ARI_OPTIONS": "{}"}
        curl = subprocess.run(command, env=curl_env, cwd=home, capture_output=True, text=True)
        assert (curl.returncode, "search: done" in curl.stdout) == (0, True), curl.stdout + curl.stderr
        await eventually(lambda: read_state(orphan).status == "done", "the acknowledged run")

        ran = remote("run", "goal.md", "--set", "claim_gate_policy.mode=off", "--no-paper", "--json")
        assert (ran.returncode, "✓ search" in ran.stderr) == (0, True), ran.stderr
        run_id = json.loads(ran.stdout)["run_id"]
        assert remote("get", run_id, "uploads/data/limits.csv", "-o", "-").stdout == "100\n"
        refused = remote("token", "issue", "eve")
        assert (refused.returncode, refused.stderr) == (2, "error: this needs an administrator's token\n")


def test_node_calls_the_evaluator_over_nats(env, nats_url, tmp_path):
    example, env = EXAMPLES / "node", env | {"ARI_NATS_URL": nats_url}
    if not (example / "node_modules").exists():
        subprocess.run([program("npm"), "ci", "--no-audit", "--no-fund"], cwd=example, check=True)
    wrong = tmp_path / "wrong.tex"
    wrong.write_text((example / "paper.tex").read_text().replace("41.4", "61.4"))

    def check(paper):
        command = [program("node"), "check-paper.mjs", paper, "results.json"]
        done = subprocess.run(command, env=env, cwd=example, capture_output=True, text=True)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    with started("serve", "evaluator", env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as evaluator:
        assert any("is serving" in line for line in evaluator.stdout)
        code, report = check("paper.tex")
        assert (code, [one["printed"] for one in report["verified"]]) == (0, ["41.4 GB/s"])
        code, report = check(wrong)
        assert (code, [one["type"] for one in report["errors"]]) == (3, ["numeric_mismatch"])
