"""Whatever is killed, and whenever, SLURM gets one job and its result arrives."""

import asyncio

import pytest
import yaml

from ari_gateway.tickets import outstanding
from tests.gateway.place import open_place
from tests.support.forks import started
from tests.support.processes import ari, eventually, wait_until

pytestmark = pytest.mark.xdist_group("cluster")
MOMENTS = ["before", "after", "running"]
UNCONFINED = {"unconfined": True}
"""The command counts its runs in a file outside its directory."""


@pytest.fixture
def pause(cluster, request):
    """Holds things up once, at one moment: `reached` appears then, and they go on when `go` does."""
    folder = cluster.home / request.node.name.replace("[", "_").strip("]")
    folder.mkdir()
    folder.chmod(0o777)
    wait = f"if mkdir {folder}/reached; then until [ -e {folder}/go ]; do sleep 0.05; done; fi 2>/dev/null"
    # The job cannot start before `go`, so it is only by its name that it can be found.
    real = 'reply=$(/usr/bin/sbatch "$@") || exit'
    steps = {"before": [wait, real], "after": [real.replace("sbatch", "sbatch --hold"), wait], "running": [real]}
    lines = ['[ "$1" = --test-only ] && exec /usr/bin/sbatch "$@"', *steps[request.param], 'echo "$reply;cluster"']
    cluster.install("sbatch", "#!/bin/sh\n" + "\n".join(lines) + "\n")
    command = f"{wait if request.param == 'running' else ':'}; echo ran >>{folder}/runs; echo result >out"
    return folder, command


def go_on(cluster, folder):
    (folder / "go").touch()
    for job_id in cluster.jobs():
        cluster.admin("scontrol", "release", job_id)


@pytest.mark.parametrize("pause", MOMENTS, indirect=True)
def test_killing_the_gateway(cluster, pause, env, tmp_path):
    (folder, command), work = pause, tmp_path / "work"
    work.mkdir()
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump({"targets": {"lab": cluster.target | UNCONFINED}}))
    words = ["job", "run", "--config", tmp_path / "lab.yaml", "--target", "lab", "--", command]
    with started(*words, env=env, cwd=work):
        wait_until((folder / "reached").exists)
    go_on(cluster, folder)
    again = ari(*words, env=env, cwd=work)
    assert again.returncode == 0 and "left unfinished" in again.stderr, again.stderr
    assert ((work / "out").read_text(), (folder / "runs").read_text()) == ("result\n", "ran\n")
    assert len(cluster.jobs()) == 1 and not cluster.leftovers()


@pytest.mark.parametrize("pause", MOMENTS, indirect=True)
async def test_killing_sshd_and_all_that_it_started(cluster, pause, tmp_path):
    folder, command = pause
    async with open_place(tmp_path, jobs={"target": "lab"}, targets={"lab": cluster.target | UNCONFINED}) as place:
        job = asyncio.create_task(place.job(command))
        await eventually((folder / "reached").exists)
        cluster.restart_sshd(with_commands=True)
        await eventually(
            lambda: job.done() or any(one.scheduler_job_id for one in outstanding(place.run, "lab")), "the job's id"
        )
        go_on(cluster, folder)
        receipt = await job
    assert (place.run.snapshots.read(receipt.output, "out"), (folder / "runs").read_text()) == (b"result\n", "ran\n")
    assert list(cluster.jobs()) == [receipt.scheduler_job_id]


async def test_a_submission_that_times_out_but_was_accepted_is_not_repeated(cluster, tmp_path):
    lost = "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1"
    cluster.install("sbatch", f'#!/bin/sh\n/usr/bin/sbatch "$@" >/dev/null; {lost}\n')
    async with open_place(tmp_path, jobs={"target": "lab"}, targets={"lab": cluster.target}) as place:
        assert await place.output("echo once") == "once\n"
    assert len(cluster.jobs()) == 1
