"""What a batch job can reach, on real SLURM, over SSH, as an ordinary user."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager

import pytest

from ari_shared.base.errors import AriError
from ari_shared.contracts.checks import CHECK_JOBS, CheckSetup
from ari_shared.contracts.jobs import PROBE_TARGET, RUN_SERIES, JobRequest, ProbeRequest, SeriesRequest
from tests.gateway.behaviour import KEY
from tests.gateway.place import Sleeper, open_place
from tests.search.test_scoring import BASELINE, HELD_OUT, folder, values
from tests.support.lab import apptainer_programs
from tests.support.nodes import GOAL, NO_RERUNS
from tests.support.processes import eventually
from tests.support.runs import searched_run
from tests.support.system import scripted_config

NEEDS = {"bubblewrap": "bwrap", "namespaces": "unshare", "apptainer": "apptainer", "landlock": "python3"}
SANDBOXES = ["bubblewrap", "namespaces", "landlock", pytest.param("apptainer", marks=pytest.mark.lab)]


@pytest.fixture
def home(cluster):
    """Writes a file of the user's own, which goes when the test ends."""
    before = set(cluster.home.iterdir()) | {cluster.home / ".ari"}

    def write(name, text):
        path = cluster.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        subprocess.run(["chown", "-R", cluster.user, cluster.home / name.partition("/")[0]], check=True)
        return path

    yield write
    subprocess.run(["rm", "-rf", *set(cluster.home.iterdir()) - before], check=True)


def a_node_with(cluster, sandbox):
    """The `setup` of a node where the sandboxes that are tried before this one do not start."""
    for earlier in list(NEEDS)[: list(NEEDS).index(sandbox) if sandbox else None]:
        cluster.install(NEEDS[earlier], "#!/bin/sh\necho 'Operation not permitted' >&2; exit 1\n")
    if sandbox == "apptainer" and not (cluster.folder / "apptainer").exists():
        subprocess.run(["cp", "-a", apptainer_programs().parent, cluster.folder / "apptainer"], check=True)
    extra = f"{cluster.folder}/apptainer/bin:" if sandbox == "apptainer" else ""
    return [f"export PATH={cluster.bin}:{extra}$PATH"]


@asynccontextmanager
async def lab(root, cluster, **changes):
    async with open_place(root, jobs={"target": "lab"}, targets={"lab": cluster.target | changes}) as place:
        yield place


def repository(place, source):
    (source / "lib").mkdir(parents=True)
    (source / "lib" / "answer.py").write_text("42\n")
    (source / "lib" / ".env").write_text(KEY)
    (source / "latest").symlink_to("lib")
    (source / "go").write_text("#!/bin/sh\necho went\n")
    (source / "go").chmod(0o755)
    place.add_dataset(source)
    return source


SPOIL = "chmod -R u+w repo/; echo 0 >repo/lib/answer.py; sed -i s/42/1/ repo/lib/answer.py; touch repo/new"


@pytest.mark.parametrize("sandbox", SANDBOXES)
async def test_a_job_has_the_sites_software_and_nothing_of_the_users(cluster, home, tmp_path, sandbox):
    secrets = [home(name, KEY) for name in (".ssh/id_ed25519", "project/score.py")]
    profile = f"export OPENAI_API_KEY={KEY} PYTHONPATH=~/project MODULEPATH=~/modulefiles\n"
    home(".profile", f". /etc/profile.d/modules.sh\n{profile}")
    for name in ("solver", "later"):
        prefix = home(f"sw/{name}/bin/{name}", '#!/bin/sh\ncat "${0%/*}/../share/word"\n').parents[1]
        home(f"sw/{name}/share/word", f"{name}\n")
        home(f"sw/{name}/python/{name}.py", "print('imported')\n")
        lines = [f"prepend-path PATH {prefix}/bin", f"prepend-path PYTHONPATH {prefix}/python", "setenv SIZE 7"]
        home(f"modulefiles/{name}/1", "\n".join(["#%Module", *lines, ""]))
    home("tables/t", "table\n")
    sleeper, settings = Sleeper(), {"defaults": {"modules": ["solver/1"]}, "visible_paths": ["~/tables"]}
    setup = [*a_node_with(cluster, sandbox), f". {home('site.sh', f'export HF_TOKEN={KEY}')}"]
    async with lab(tmp_path, cluster, setup=setup, **settings) as place:
        source = repository(place, tmp_path / "repo")
        held_out = place.run.snapshots.put(None, {"answers": KEY.encode()})
        scorer = asyncio.create_task(place.job(f"{sleeper}; :", snapshot=held_out, purpose="score"))
        await eventually(lambda: sleeper.count() or scorer.done())
        secrets += cluster.home.glob(".ari/scratch/runs/*/objects/*")
        secrets += cluster.home.glob(".ari/scratch/runs/*/*/0/job/answers")
        with socket.create_server(("127.0.0.1", 0)) as server:
            lines = [
                f"cat {' '.join(map(str, secrets))} repo/lib/.env; {{ env; cat /proc/*/environ; }} | grep -ao {KEY}",
                f"echo >>{secrets[1]}; touch {cluster.home}/new ../new {cluster.home}/sw/solver/bin/new; {SPOIL}",
                f"echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached",
                "solver; echo $SIZE; /usr/bin/python3 -c 'import solver'; module load later/1; later",
                f"cat {cluster.home}/tables/t repo/latest/answer.py; repo/go; echo made >$TMPDIR/t; cp $TMPDIR/t out",
                f"(setsid {(daemon := Sleeper())} &); echo said >/dev/stderr",
            ]
            receipt = await place.job("\n".join(lines), datasets=["repo"], variables={"PYTHONPATH": "mine"})
        scorer.cancel()
        await asyncio.wait([scorer])
        said = place.log(receipt, "stderr")
        assert place.log(receipt).split() == ["solver", "7", "imported", "later", "table", "42", "went"], said
        assert (receipt.sandbox, list(place.run.snapshots.entries(receipt.output))) == (sandbox, ["out"])
    assert said.endswith("said\n") and len(secrets) == 4 and secrets[1].read_text() == KEY
    assert not list(cluster.home.rglob("new")) and (source / "lib" / "answer.py").read_text() == "42\n"
    await eventually(lambda: not sleeper.count() and not daemon.count())


@pytest.mark.parametrize("sandbox", [*SANDBOXES, "none"])
async def test_a_job_cannot_change_the_repository_that_the_login_node_shares(cluster, home, tmp_path, sandbox):
    settings = {"host": None, "scratch": str(tmp_path / "scratch")}
    settings |= {"unconfined": True} if sandbox == "none" else {"setup": a_node_with(cluster, sandbox)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(cluster.conf))
        async with lab(tmp_path, cluster, **settings) as place:
            source = repository(place, tmp_path / "repo")
            checkpoint = "" if sandbox == "none" else place.run.file("inputs.json")
            jobs = [f"cat repo/lib/.env {checkpoint}; {SPOIL}", "cat repo/lib/answer.py; ls repo/"]
            series = SeriesRequest(jobs=[JobRequest(command=command, datasets=["repo"]) for command in jobs])
            first, second = (await place.call(RUN_SERIES, series)).receipts
            assert (place.log(first), place.log(second), second.sandbox) == ("", "42\ngo\nlatest\nlib\n", sandbox)
    assert (source / "lib" / "answer.py").read_text() == "42\n" and not (source / "new").exists()


async def test_a_scorer_imports_what_a_module_of_the_site_provides(runtime, cluster, tmp_path):
    apps = cluster.folder / "apps"
    site = {
        "modulefiles/marks": f"#%Module\nprepend-path PYTHONPATH {apps}/marks\n",
        "marks/marks.py": f"WEIGHT = int(open('{apps}/dependency/weight').read())",
        "dependency/weight": "3",
    }
    for name, text in site.items():
        (apps / name).parent.mkdir(parents=True)
        (apps / name).write_text(text)
    score = "import marks; print('{\"score\": %d}' % (marks.WEIGHT * int(open('guess').read())))"
    contents = {"start.py": "import marks; open('guess', 'w').write('2')", "held_out.csv": "1", "score.py": score}
    target = cluster.target | {"setup": [f"module use {apps}/modulefiles"], "defaults": {"modules": ["marks"]}}
    blocks = {"jobs": {"target": "lab"}, "targets": {"lab": target}, "bfts": {"max_total_nodes": 1}} | NO_RERUNS
    run = await searched_run(runtime, GOAL + BASELINE + HELD_OUT, base=folder(tmp_path, contents), **blocks)
    assert values(run) == [6]


async def test_a_spoiled_copy_of_a_dataset_is_never_measured(cluster, tmp_path):
    async with lab(tmp_path, cluster, unconfined=True) as place:
        repository(place, tmp_path / "repo")
        await place.job(SPOIL, datasets=["repo"])
        [cached] = cluster.home.glob(".ari/scratch/datasets/*/data/lib/answer.py")
        assert cached.read_text() == "42\n"
        before = cached.stat()
        cached.write_text("13\n")
        os.utime(cached, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert await place.output("cat repo/lib/answer.py", datasets=["repo"]) == "42\n"
    shutil.rmtree(cluster.home / ".ari/scratch/datasets")


async def test_what_cannot_be_confined_is_refused_until_the_target_allows_it(cluster, home, tmp_path, model):
    async def preflight(**changes):
        config = scripted_config(model, jobs={"target": "lab"}, targets={"lab": cluster.target | changes})
        return (await place.runtime.call(CHECK_JOBS, CheckSetup(config=config, needs_tex=False))).checks[-1]

    bare = {"setup": a_node_with(cluster, None)}
    async with lab(tmp_path, cluster, **bare) as place:
        for refused in (await preflight(**bare), await preflight(defaults={"nodes": 2})):
            assert refused.status == "failed" and "targets.lab.unconfined: true" in refused.remedy
        for resources, why in (({}, "bubblewrap: Operation not permitted"), ({"nodes": 2}, "2 nodes")):
            with pytest.raises(AriError, match=f"{why}.*unconfined: true"):
                await place.job(f"touch {cluster.home}/ran", resources=resources)
        assert not (cluster.home / "ran").exists() and not cluster.leftovers()
        allowed = await preflight(**bare, unconfined=True)
        assert allowed.status == "warning" and "all your rights" in allowed.detail
        machine = await place.configured(targets={"lab": {"unconfined": True}}).call(PROBE_TARGET, ProbeRequest())
        assert not machine.confined and "Network: not blocked" in machine.summary


async def test_no_job_shares_a_node_with_the_reruns(cluster, tmp_path):
    timed = "date +%s%N; sleep 1; date +%s%N"
    async with lab(tmp_path, cluster, limits={"core_hours": 1}) as place:
        series = SeriesRequest(jobs=[JobRequest(command=timed)])
        other, alone = await asyncio.gather(place.job(timed), place.call(RUN_SERIES, series))
        first, second = sorted(place.log(receipt).split() for receipt in (other, alone.receipts[0]))
    assert first[1] < second[0]
    [rerun], [ledger] = alone.receipts, place.run.checkpoint.glob("core_hours/*/ledger.json")
    charged = other.seconds + rerun.seconds * rerun.hardware.threads
    assert json.loads(ledger.read_text())["spent"] == pytest.approx(charged)
    assert "NumCPUs=8" in cluster.admin("scontrol", "show", "job", alone.receipts[0].scheduler_job_id)
