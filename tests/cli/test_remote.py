"""`ari --server` and the curl example, against services that are processes of their own on NATS."""

import json
import os
import subprocess

from ari.client import Client
from ari_orchestrator.accounts.spending import is_active
from ari_shared.store.journal import read_state
from tests.faults.lab import Lab
from tests.support.api import TINY_LAB, token_for, write_lab_file
from tests.support.processes import ROOT, free_port, listening, running, wait_until

GOAL = ROOT / "examples/primes.md"
PATH = os.environ["PATH"]
NO_GRADE = ["generate_rubric", "audit_rubric", "run_reproduce", "grade_with_simplejudge", "export_ara"]


def until(run, status):
    wait_until(lambda: read_state(run).status == status, f"{run.id} to be {status}")


def test_a_run_is_guided_to_its_paper_through_the_api(ari, model, tmp_path):
    port, os.environ["PATH"] = free_port(), PATH
    with Lab(tmp_path / "lab", model, ARI_LEASE_SECONDS=30) as lab:
        sizes = {key: value for key, value in TINY_LAB.items() if key != "pipeline"}
        write_lab_file(lab.workspace, "workflow.yaml", **sizes, disabled_tools=NO_GRADE)
        lab.add("orchestrator", ARI_API_PORT=port)
        for service in ("agent", "evaluator", "paper", "ors-judge", "hpc-gateway"):
            lab.add(service)
        lab.wait_until_ready()
        wait_until(lambda: listening(port), "the API")
        os.environ.update(ARI_SERVER=f"http://127.0.0.1:{port}", ARI_TOKEN=token_for(lab.workspace, "ada"))

        env = os.environ | {"ARI_OPTIONS": json.dumps({"config": {"approve_idea": True}})}
        with running([ROOT / "examples/curl/run.sh", GOAL], env=env, stdout=subprocess.PIPE, text=True) as curl:
            run = lab.workspace.run(curl.stdout.readline().split()[1])
            until(run, "waiting")
            ari("pause", run.id[:14])
            ari("approve", run.id)
            until(run, "paused")
            ari("resume", run.id, "--detach")
            said = curl.communicate()[0]
            assert (curl.returncode, "saved full_paper.pdf" in said) == (0, True), said
        assert (tmp_path / "full_paper.pdf").read_bytes() == run.file("full_paper.pdf").read_bytes()
        calls = len(model.prompts)
        assert f"get {run.id} full_paper.pdf" in ari("paper", run.id).out
        assert len(model.prompts) == calls
        assert json.loads(ari("call", "list_venues", "--run", run.id[:14]).out)["venues"]
        assert "only its budget" in ari("paper", run.id, "--rubric", "acl", code=2).err
        assert all(node_id in ari("show", run.id).out for node_id in list(read_state(run).nodes)[1:])
        assert "✓ root" in ari("logs", run.id).out and "node_finished" in ari("logs", run.id, "--debug").out
        assert ari("logs", run.id, "--debug", "-f").out.count("node_finished") > 0
        with Client(os.environ["ARI_SERVER"], os.environ["ARI_TOKEN"]) as client:
            pdf = client.read(run.id, "full_paper.pdf")
            rests = [b"".join(client.chunks(run.id, "full_paper.pdf", start=at)) for at in (5, len(pdf))]
            assert rests == [pdf[5:], b""]
        assert "sandbox" in ari("doctor").out
        staged = json.loads(ari("ear", "status", run.id, "--json").out)["published"]
        promoted = json.loads(ari("ear", "promote", run.id, "--target", "public", "--json").out)
        assert (staged["visibility"], promoted["visibility"]) == ("staged", "staged")  # a local tarball
        assert ari("projects").out.splitlines()[1].split()[:3] == ["ada", run.id, "done"]

        other = lab.workspace.run(ari("run", GOAL, "--approve-idea", "--detach").out.strip())
        until(other, "waiting")
        assert "running already" in ari("resume", other.id, code=1).err
        ari("stop", other.id)
        wait_until(lambda: not is_active(other), "the run to end")
        assert f"resume {other.id}" in ari("status", other.id).out
        assert "Noted" in ari("steer", other.id, "Try a wheel.").out
        ari("resume", other.id, "--detach")
        until(other, "waiting")
        assert lab.nats.denials() == []
