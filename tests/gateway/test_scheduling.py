"""What the Kubernetes executor makes of a job that has not started. `make test-lab` tries it on a real node."""

import time
from pathlib import Path

import pytest

from ari_gateway.attempt import Folder
from ari_gateway.containers.scheduling import amount, require_hope, why_no_pod
from ari_gateway.executor import CannotStart, Interrupted
from ari_gateway.launch import Launch
from ari_gateway.targets import find_site, held_to_limits
from ari_shared.base.errors import BadInput
from ari_shared.config.jobs import GatewaySettings
from ari_shared.config.run import RunConfig
from ari_shared.contracts.jobs import JobRequest
from ari_shared.store import waits
from ari_shared.store.workspace import Workspace

SITE = find_site(RunConfig(), GatewaySettings(executor="kubernetes", image="ari/job"), None)
CORDONED = [{"key": "node.kubernetes.io/unschedulable"}]


def node(name, cpu, memory, taints=()):
    sizes = {"cpu": cpu, "memory": memory}
    return {"metadata": {"name": name}, "spec": {"taints": taints}, "status": {"allocatable": sizes}}


def launch(**fields):
    return Launch(SITE, Folder(Path("unused")), "true", 60, **fields)


def test_quantities_are_read_in_every_notation():
    assert [amount(one) for one in ("1500m", "2", "1k", "4Gi", "12e3", "1E")] == [1.5, 2, 1000, 2**32, 12_000, 1e18]


def test_only_a_job_that_fits_no_single_node_is_refused():
    nodes = [node("wide", "15900m", "8Gi", CORDONED), node("deep", "2", "64Gi")]
    require_hope(launch(cpus=15), nodes)
    require_hope(launch(cpus=512), [])
    for size in ({"cpus": 16}, {"cpus": 4, "memory_mb": 10_000}, {"gpus": ["0"]}):
        with pytest.raises(BadInput, match="no node can ever hold") as refused:
            require_hope(launch(**size), nodes)
        assert refused.type is BadInput
    with pytest.raises(CannotStart, match="memory 4096Mi; the most that any has is cpu 2, memory 3Gi"):
        require_hope(launch(), [node("small", "2", "3Gi")])


@pytest.mark.parametrize("name", ["drained", "gone"])
def test_a_series_does_not_wait_for_a_node_that_has_left(name):
    with pytest.raises(Interrupted, match=name):
        require_hope(launch(node=name), [node("drained", "2", "8Gi", CORDONED)])


def test_of_refused_pods_only_those_over_a_quota_are_waited_for():
    assert why_no_pod([{"message": 'pods "a" is forbidden: exceeded quota: full'}]) == "exceeded quota: full"
    with pytest.raises(Interrupted, match="maximum cpu"):
        why_no_pod([{"message": 'pods "a" is forbidden: maximum cpu usage per Container is 500m'}])


def test_the_request_on_record_has_the_quota_that_a_pod_gets():
    granted = held_to_limits(JobRequest(command="true"), SITE).resources
    assert (granted.cpus, granted.memory_mb) == (1, 4096)


def test_a_reason_is_shown_to_its_own_run_while_it_is_renewed(tmp_path, monkeypatch):
    workspace = Workspace.at(tmp_path)
    mine, other = workspace.run("mine"), workspace.run("other")
    with waits.noting(workspace, "mine", "job") as waiting:
        waiting("1 Insufficient cpu")
        assert (waits.why_waiting(mine), waits.why_waiting(other)) == ("a job waits: 1 Insufficient cpu", "")
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda now=time.time(): now + waits.LAPSE_SECONDS)  # noqa: B008
            assert waits.why_waiting(mine) == ""
    assert waits.why_waiting(mine) == ""
