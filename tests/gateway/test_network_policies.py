import pytest
import yaml

from ari_gateway.containers.pod import cuts_off_jobs
from tests.support.processes import ROOT

SHIPPED = list(yaml.safe_load_all((ROOT / "k8s/base/network.yaml").read_text()))


def where(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "cut_off"),
    [
        ({}, False),
        ({"matchLabels": {"ari/network": "none"}}, False),
        (where("ari/run", "Exists"), False),
        (where("app", "NotIn", "database"), False),
        ({"matchLabels": {"app": "database"}}, True),
        (where("ari/network", "In", "allowed"), True),
        (where("ari/network", "NotIn", "none"), True),
        (where("ari/network", "DoesNotExist"), True),
    ],
)
def test_a_policy_that_lets_jobs_out_undoes_the_one_that_denies(selector, cut_off):
    allowing = {"spec": {"podSelector": selector, "policyTypes": ["Egress"], "egress": [{}]}}
    assert cuts_off_jobs([*SHIPPED, allowing]) is cut_off
    assert not cuts_off_jobs([allowing])
