"""One of each fault, in a seeded order. `python -m benchmarks.faults` injects a hundred."""

import os

import pytest

from tests.faults.chaos import KINDS, MUST_BE_ZERO, SEARCHING, Trial, redundant_lab, schedule

pytestmark = pytest.mark.xdist_group("faults")


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting the disk that is filled needs root")
async def test_runs_survive_every_kind_of_fault(tmp_path, model):
    faults = schedule(seed=1, count=len(KINDS))
    faults += [fault for service in SEARCHING if (fault := ("kill", service)) not in faults]
    with redundant_lab(tmp_path, model) as lab:
        trial = Trial(lab, seed=1, pipeline="pipeline: []", bfts={"max_total_nodes": 10})
        for kind, service in faults:
            await trial.inject(kind, service)
        found = await trial.audit()
    assert {name: found[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert found["nodes"] == 10 * found["runs"] and found["recorded calls"] > found["nodes"]
