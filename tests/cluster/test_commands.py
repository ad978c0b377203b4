"""`ari job`, and a whole `ari run`."""

import json

import pytest
import yaml

from tests.scripted import call
from tests.scripted.research import program_for
from tests.support.forks import started
from tests.support.processes import ROOT, ari, wait_until

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def login_node(cluster, env, tmp_path):
    """ARI on the login node, with no configuration."""
    (tmp_path / "work").mkdir()
    return {"env": env | {"SLURM_CONF": str(cluster.conf), "OPENAI_API_KEY": "sk-made-up"}, "cwd": tmp_path / "work"}


def test_a_job_runs_on_this_directory_and_gives_its_exit_code(login_node):
    work = login_node["cwd"]
    (work / "in put").write_text("data\n")
    (work / ".env").write_text("SECRET=sk-made-up\n")
    script = 'cat "$0" .env | tee out; env | grep sk-made; echo $SLURM_CPUS_PER_TASK >&2; exit 3'
    done = ari("job", "run", "--target", "slurm", "--cpus", 2, "--", "sh", "-c", script, "in put", **login_node)
    assert (done.returncode, done.stdout, done.stderr[-2:]) == (3, "data\n", "2\n")
    assert (work / "out").read_text() == "data\n"
    [listed] = json.loads(ari("job", "status", "--json", **login_node).stdout)
    assert (listed["state"], listed["exit_code"]) == ("failed", 3)
    assert ari("job", "logs", listed["id"], **login_node).stdout == "data\n"


def test_a_queued_job_is_listed_and_cancelled(cluster, login_node):
    words = ["job", "run", "--target", "slurm", "--queue", "closed", "true"]
    with started(*words, **login_node) as waiting:
        wait_until(cluster.jobs)
        [listed] = json.loads(ari("job", "status", "--json", **login_node).stdout)
        assert (listed["state"], listed["reason"]) == ("pending", "PartitionDown")
        assert ari("job", "cancel", listed["id"], **login_node).returncode == 0
        assert waiting.wait(60) == 130
    assert cluster.jobs() == {listed["scheduler_job_id"]: "CANCELLED"}


def test_a_whole_run_that_is_killed_and_then_shut_down(cluster, env, model, tmp_path):
    ran, polled = ".ari/scratch/runs/*/*/0/job/ran", cluster.home / "polled"
    held = "touch ran; until [ -e go ]; do sleep 0.1; done; echo $SLURM_CPUS_PER_TASK >cpus"

    def agent(prompt):
        turns = [
            [
                call("submit_job", command=held, resources={"cpus": 64}, wait=False),
                call("submit_job", command="true", resources={"queue": "closed"}, wait=False),
                call("submit_job", command="echo forgotten", resources={"queue": "closed"}, wait=False),
                call("write_code", path="experiment.py", content=program_for("The baseline.")),
            ],
            [
                call(name, job_id=job)
                for name, job in zip(("job_status", "job_cancel"), submitted(prompt), strict=False)
            ],
            [call("read_file", path="cpus"), call("emit_results", command="python3 experiment.py")],
        ]
        return turns[prompt.turn] if prompt.turn < 3 else "Finished."

    def submitted(prompt):
        return [word for word in prompt.text.split() if word.startswith("batch_")]

    model.script("tool:submit_job", lambda prompt: agent(prompt) if not model.asked("Proposal") else None)
    blocks = {"targets": {"lab": cluster.target}, "confirmation": {"runs": 3}}
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(blocks))
    goal = tmp_path / "goal.md"
    goal.write_text((ROOT / "examples" / "primes.md").read_text() + "\nPartition: other\nMax CPUs: 2\n")
    words = ["run", goal, "--config", tmp_path / "lab.yaml", "--nodes", 2]
    said = tmp_path / "said"
    with said.open("w") as log, started(*words, env=env | {"ARI_SLURM_PARTITION": "debug"}, stderr=log):
        wait_until(lambda: any(cluster.home.glob(ran)) and list(cluster.jobs().values()).count("PENDING") == 2)
    assert "all your rights" not in said.read_text()
    [checkpoint], submitted_first = tmp_path.glob("workspace/checkpoints/*"), cluster.jobs()

    cluster.install("squeue", f'#!/bin/sh\ntouch {polled}; exec /usr/bin/squeue "$@"\n')
    with started("resume", checkpoint, env=env) as shut_down:
        wait_until(polled.exists, "the resumed run to attach")
        shut_down.terminate()
        assert shut_down.wait(60) == 130
    assert cluster.jobs() == submitted_first

    next(cluster.home.glob(ran)).with_name("go").touch()  # a second start of that job would wait for ever
    done = ari("resume", checkpoint, env=env)
    assert done.returncode == 0, done.stderr
    assert (checkpoint / "full_paper.pdf").exists()
    assert json.loads((checkpoint / "reproducibility_report.json").read_text())["sandbox_kind"] == "slurm"
    receipts = [json.loads(path.read_text()) for path in checkpoint.glob("jobs/*/receipt.json")]
    receipts = [one for one in receipts if one["request"]["purpose"] != "paper"]
    assert {(one["executor"], one["queue"], one["request"]["resources"]["cpus"]) for one in receipts} == {
        ("slurm", "other", 2)
    }
    assert {one["sandbox"] for one in receipts} == {"bubblewrap"}
    allocations = [one["scheduler_job_id"] for one in receipts]
    assert max(map(allocations.count, allocations)) >= 6, "the confirmation's reruns share an allocation"
    assert any("is cancelled" in prompt.text and "exit 0" in prompt.text for prompt in model.asked("tool:submit_job"))
    assert any(checkpoint.glob("records/**/withdraw")), "job_cancel reaches a job from before the kill"
    assert not {"PENDING", "RUNNING"} & set(cluster.jobs().values())
    assert not list(cluster.home.glob(f".ari/scratch/runs/*{checkpoint.name}"))
