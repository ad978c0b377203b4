"""Studies on real SLURM."""

import pytest

from ari_orchestrator.runs.summary import summarise
from ari_orchestrator.studies import running
from ari_shared.store.study import Study
from tests.cluster.test_stand_ins import STAND_IN
from tests.support.runs import searched_run

pytestmark = pytest.mark.xdist_group("cluster")
SCALING = """# How does it scale?
## Design
Command: `sleep $((ARI_SEED * {threads} == 4 ? 2 : 0)); echo "{\\"seconds\\": $((ARI_SEED * 8 / OMP_NUM_THREADS))}"`
- threads: 1, 2
Seeds: 2
"""


async def test_a_scaling_study_shares_one_allocation_and_a_slow_trial_gets_longer(runtime, cluster, monkeypatch):
    monkeypatch.setattr(running, "LEAST_LIMIT", 1.5)
    monkeypatch.setattr(running, "HEADROOM", 3)
    run = await searched_run(runtime, SCALING, jobs={"target": "lab"}, targets={"lab": cluster.target})
    study, (scaling,) = Study(run), summarise(run).study.scaling
    assert (scaling.speedup, scaling.efficiency) == pytest.approx((2, 1))
    receipts = [study.receipt(one.job_id) for one in study.answer.trials]
    assert {(one.executor, one.state, one.request.resources.exclusive) for one in receipts} == {
        ("slurm", "completed", True)
    }
    limits = {one.request.seconds for one in receipts}  # a trial that meets its limit is run again with a longer one
    assert len({one.scheduler_job_id for one in receipts}) == len(limits)


async def test_each_number_of_gpus_has_an_allocation_of_its_own(runtime, cluster):
    (cluster.home / "flavour").write_text("pbs")
    for name in ("qsub", "qstat", "qselect", "qdel"):
        cluster.install(name, STAND_IN)
    command = """echo "{\\"seconds\\": $((ARI_SEED * 8 / {ranks} + 1))}" """
    goal = f"# How does it scale?\n## Design\nCommand: `{command}`\n- ranks: 1, 2\n- gpus: 1, 2\nSeeds: 2\n"
    run = await searched_run(runtime, goal, jobs={"target": "lab"}, targets={"lab": cluster.target | {"kind": "pbs"}})
    study = Study(run)
    shared = {(one.levels["gpus"], study.receipt(one.job_id).scheduler_job_id) for one in study.answer.trials}
    assert len(shared) == len({job for _, job in shared}) == 2
    assert {one.factor for one in summarise(run).study.scaling} == {"ranks", "gpus"}
