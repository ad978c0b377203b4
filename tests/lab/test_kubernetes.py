"""The manifests, as a real API server sees them. No volume is bound, so no pod starts."""

import json
import os
import re
import subprocess

import pytest
import yaml

from ari_gateway.containers.pod import cuts_off_jobs
from ari_shared.base.operations import SERVICES
from ari_shared.bus.jetstream_worker import CONSUMER, stream_name
from tests.lab.cluster import one_node
from tests.support.processes import program

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def cluster():
    with one_node() as running:
        yield running


@pytest.fixture(scope="module")
def overlay(checkout):
    env = {"PATH": os.environ["PATH"], "ARI_MODEL": "openai/scripted", "OPENAI_API_KEY": "sk-planted"}
    subprocess.run([checkout / "scripts/lab", "k8s"], env=env, check=True)
    return checkout / "k8s/overlays/lab"


def rendered(cluster, folder, kind):
    done = cluster.kubectl("kustomize", folder, check=True)
    return {one["metadata"]["name"]: one for one in yaml.safe_load_all(done.stdout) if one["kind"] == kind}


def test_the_api_server_accepts_everything_without_a_warning(cluster, overlay):
    done = cluster.kubectl("apply", "-k", overlay, "--dry-run=server", "--warnings-as-errors")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("deployment.apps/") == len(SERVICES)


def test_a_deployment_that_is_not_restricted_would_be_caught(cluster, overlay):
    agent = rendered(cluster, overlay, "Deployment")["agent"]
    del agent["spec"]["template"]["spec"]["securityContext"]
    done = cluster.kubectl("apply", "-f-", "--dry-run=server", "--warnings-as-errors", input=json.dumps(agent))
    assert done.returncode and "restricted" in done.stderr


def test_each_secret_goes_only_where_it_is_needed(cluster, overlay):
    secrets, given = rendered(cluster, overlay, "Secret"), {}
    for name, deployment in rendered(cluster, overlay, "Deployment").items():
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        whole = [secrets[one["secretRef"]["name"]] for one in container.get("envFrom", []) if "secretRef" in one]
        single = [one["valueFrom"]["secretKeyRef"] for one in container.get("env", []) if "valueFrom" in one]
        assert all(one["key"] in secrets[one["name"]]["data"] for one in single)
        given[name] = {key for one in whole for key in one.get("data", {})} | {one["key"] for one in single}
        assert {probe["httpGet"]["port"] for key, probe in container.items() if key.endswith("Probe")} <= {
            port["name"] for port in container["ports"]
        }
    assert (given["hpc-gateway"], given["ear-registry"]) == ({"NATS_HPC_GATEWAY"}, set())
    assert given["evaluator"] == {"ARI_MODEL", "OPENAI_API_KEY", "NATS_EVALUATOR"}
    assert [name for name, keys in given.items() if "ARI_API_ADMIN_TOKEN" in keys] == ["orchestrator"]


def test_the_gateway_may_run_jobs_and_nothing_else(cluster, overlay):
    assert cluster.kubectl("apply", "-k", overlay).returncode == 0

    def may(action):
        asked = cluster.kubectl("auth", "can-i", *action.split(), "--as=system:serviceaccount:ari:hpc-gateway")
        return asked.stdout.strip() == "yes"

    assert all(map(may, ("create jobs", "get jobs", "deletecollection jobs", "list pods", "list networkpolicies")))
    assert may("list events") and may("list nodes") and not may("patch nodes")
    assert not any(map(may, ("get secrets", "create pods", "delete networkpolicies", "create jobs -n default")))
    assert cuts_off_jobs(json.loads(cluster.kubectl("get", "networkpolicies", "-ojson").stdout)["items"])


def test_nats_accepts_its_configuration(cluster, overlay):
    (container,) = rendered(cluster, overlay, "StatefulSet")["nats"]["spec"]["template"]["spec"]["containers"]
    env = dict(line.split("=") for line in (overlay / "secrets/nats.env").read_text().split())
    for one in container["env"]:
        env[one["name"]] = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], one.get("value", "nats-0"))
    subprocess.run([program("nats-server"), "-t", "-c", overlay / "../../base/cluster.conf"], env=env, check=True)


def test_keda_scales_each_service_on_its_own_queue(cluster, overlay):
    (overlay.parent / "scaled").mkdir()
    scaled = {"namespace": "ari", "resources": ["../lab"], "components": ["../../components/keda"]}
    (overlay.parent / "scaled/kustomization.yaml").write_text(json.dumps(scaled))
    scalers = rendered(cluster, overlay.parent / "scaled", "ScaledObject")
    assert set(scalers) == {"evaluator", "ors-judge"}
    for name, scaler in scalers.items():
        (watched,) = [trigger["metadata"] for trigger in scaler["spec"]["triggers"]]
        assert (watched["stream"], watched["consumer"]) == (stream_name(name), CONSUMER)
        assert "replicas" not in rendered(cluster, overlay, "Deployment")[name]["spec"]
