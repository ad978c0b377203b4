"""What does not depend on the executor: receipts, targets, limits and environments."""

import asyncio
import shutil
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_gateway import attempt, probe
from ari_gateway.output import Log
from ari_gateway.pins import checked_requirements
from ari_gateway.targets import find_site
from ari_shared.base import files
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.locks import try_lock
from ari_shared.config.jobs import GatewaySettings
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import CHECK_JOBS, CheckSetup
from ari_shared.contracts.inputs import FileSet, Goal, Inputs
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, RUN_JOB, EnvironmentRequest, JobRequest
from ari_shared.store.workspace import job_id
from tests.gateway.index import publish, serving
from tests.gateway.place import open_place


@pytest.fixture
async def place(tmp_path):
    async with open_place(tmp_path) as opened:
        yield opened


def limited(place, **limits):
    return place.configured(jobs={"target": "lab"}, targets={"lab": {"limits": limits}})


async def test_a_twin_that_is_removing_its_folder_does_not_fail_the_job(place, monkeypatch):
    def gone_meanwhile(path):
        if path.parent == twin:
            raise FileNotFoundError(path)
        return try_lock(path)

    twin = place.run.scratch / f"{job_id(place.run, 'both')}.twin"
    twin.mkdir(parents=True)
    monkeypatch.setattr(attempt, "try_lock", gone_meanwhile)
    assert (await place.job("true", "both")).state == "completed"


async def test_two_replicas_agree_on_one_receipt_and_its_logs(place, tmp_path):
    request = JobRequest(command="sleep 0.3; echo $RANDOM$RANDOM | tee out")
    async with open_place(tmp_path) as replica:
        calls = [each.runtime.call(RUN_JOB, request, run_id=place.run.id, task_id="both") for each in (place, replica)]
        first, second = await asyncio.gather(*calls)
    assert first == second and first.state == "completed"
    assert place.log(first).encode() == place.run.snapshots.read(first.output, "out")


async def test_a_targets_limits_hold_whatever_is_asked(place):
    place = limited(place, seconds=90, cpus=1, memory_mb=500, gpus=0, queues=["short"])
    receipt = await place.job("echo $OMP_NUM_THREADS", resources={"cpus": 64, "memory_mb": 10**6})
    granted = receipt.request.resources
    assert (receipt.state, receipt.target, place.log(receipt)) == ("completed", "lab", "1\n")
    assert (granted.cpus, granted.memory_mb, granted.queue, receipt.request.seconds) == (1, 500, "short", 90)
    for resources, complaint in [({"gpus": 1}, "allows 0"), ({"queue": "long"}, "only the queues short")]:
        with pytest.raises(BadInput, match=complaint):
            await place.job("true", resources=resources)


async def test_a_job_cannot_leave_its_runs_limits_by_naming_the_same_kind(place):
    receipt = await limited(place, seconds=0.2).job("sleep 60", target="local", seconds=5)
    assert (receipt.state, receipt.target, receipt.request.seconds) == ("timeout", "lab", 0.2)


async def test_core_hours_are_given_back_and_then_run_out(place):
    place = limited(place, core_hours=8 / 3600)
    quick = await asyncio.gather(*(place.job("true") for _ in range(2)))
    slow = await place.job("sleep 60", resources={"cpus": 4})
    assert [receipt.state for receipt in (*quick, slow)] == ["completed", "completed", "timeout"]
    assert slow.request.seconds == pytest.approx((8 - sum(receipt.seconds for receipt in quick)) / 4)
    with pytest.raises(BadInput, match="core-hours"):
        await place.job("true")


async def test_too_many_bytes_are_not_kept(place):
    place = place.configured(jobs={"max_files_mb": 1})
    receipt = await place.job("truncate -s 1T sparse")
    assert (receipt.state, receipt.output) == ("failed", None) and "max_files_mb" in receipt.reason


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"target": "dokcer"}, "no target dokcer.*docker"),
        ({"variables": {"A=B": ""}}, "not a valid environment variable"),
        ({"variables": {"A": "x" * 200_000}}, "too long"),
        ({"resources": {"nodes": 2}}, "one machine"),
        ({"environment": "../x"}, "not a valid environment id"),
        ({"environment": "abc"}, "no environment abc"),
        ({"target": "docker"}, "has no image"),
        ({"target": "docker", "resources": {"image": "--privileged"}}, "not the name of a container image"),
    ],
)
async def test_a_bad_request_says_what_is_wrong(place, fields, complaint):
    with pytest.raises(BadInput, match=complaint):
        await place.job("true", **fields)


async def test_a_dataset_that_is_gone_or_unknown_is_an_error(place, tmp_path):
    (source := tmp_path / "rows.csv").write_text("1\n")
    place.add_dataset(source)
    assert await place.output("cat rows.csv", datasets=["rows.csv"]) == "1\n"
    source.unlink()
    for name, complaint in [("rows.csv", "no longer at"), ("other", "no dataset other")]:
        with pytest.raises(NotFound, match=complaint):
            await place.job("true", datasets=[name])


async def test_only_the_scorer_gets_its_dataset(place, tmp_path):
    sets = {}
    for role in ("provided", "scorer"):
        (tmp_path / role).mkdir()
        (tmp_path / role / "rows.csv").write_text(role)
        sets[role] = FileSet(datasets=[place.add_dataset(tmp_path / role / "rows.csv")])
    files.write_json(place.run.file("inputs.json"), Inputs(goal=Goal(text="", title=""), **sets))
    for purpose, seen in [("work", "provided"), ("measure", "provided"), ("score", "scorer")]:
        assert await place.output("cat rows.csv", datasets=["rows.csv"], purpose=purpose) == seen


async def test_the_preflight_passes_here_and_fails_for_a_missing_container_runtime(tmp_path):
    async with open_place(tmp_path, {"gateway": {"search_path": "/usr/bin"}}) as place:
        checks = (await place.call(CHECK_JOBS, CheckSetup(config=RunConfig()))).checks
        assert [(check.name, check.status) for check in checks] == [("sandbox", "ok"), ("TeX", "ok")]
        config = RunConfig(container={"image": "x.sif", "mode": "singularity"})
        (check,) = (await place.call(CHECK_JOBS, CheckSetup(config=config))).checks
        assert (check.status, check.detail) == ("failed", "singularity is not installed")


def test_an_image_is_never_silently_dropped():
    nothing_installed, with_image = GatewaySettings(search_path=""), {"image": "debian:12"}
    with pytest.raises(BadInput, match="needs docker or apptainer"):
        find_site(RunConfig(container=with_image), nothing_installed, None)
    assert find_site(RunConfig(container=with_image | {"mode": "none"}), nothing_installed, None).target.kind == "local"
    in_a_lab = find_site(RunConfig(), GatewaySettings(executor="kubernetes", image="ari/jobs"), None).target
    assert (in_a_lab.kind, in_a_lab.defaults.image) == ("kubernetes", "ari/jobs")


async def test_an_environment_is_installed_once_and_keeps_its_pins(tmp_path):
    publish(tmp_path / "index", "1.0")
    request = EnvironmentRequest(requirements=["tiny-lib>=1  # why"])
    with serving(tmp_path / "index") as (url, asked):
        async with open_place(tmp_path, {"offline": False, "gateway": {"pip_index": url}}) as place:
            first, second = await asyncio.gather(*(place.call(PREPARE_ENVIRONMENT, request) for _ in range(2)))
            assert first == second and first.pins == ["tiny-lib==1.0"]
            assert sum(path.endswith(".whl") for path in asked) == 1

            publish(tmp_path / "index", "2.0")
            files.write_json(place.run.file("python_environment.json"), first)
            shutil.rmtree(place.runtime.workspace.cache("environments"))
            use = (
                "tiny; PYTHONPATH=. python3 -c 'import tiny_lib as t; t.main()'; touch $PYTHONUSERBASE/x || echo fixed"
            )
            assert await place.output(use, environment=first.id) == "tiny 1.0\ntiny 1.0\nfixed\n"

    async with open_place(tmp_path) as offline:
        assert await offline.call(PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=first.pins)) == first
        with pytest.raises(BadInput, match="ARI_OFFLINE"):
            await offline.call(PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=["other"]))


@pytest.mark.parametrize(
    "line", ["-e .", "--index-url=x", "a @ file:///x", "./a", "a\n-r /x", "a --hash=x", "a.whl", "a; b --pre", "${A}"]
)
def test_a_requirement_is_only_a_name_and_versions(line):
    with pytest.raises(BadInput, match="not a requirement"):
        checked_requirements([line])


def test_usual_requirements_pass():
    usual = ["a.b_c[x,y] >=1.0, <2", "numpy", "torch==2.1.0+cpu", "z~=1.4; python_version < '3.12'"]
    assert checked_requirements([*usual, "", "# note"]) == usual


@given(st.lists(st.binary(max_size=30)), st.integers(2, 60))
def test_a_log_keeps_all_or_both_ends(tmp_path, chunks, limit):
    log, whole, half = Log(tmp_path / "log", limit), b"".join(chunks), limit // 2
    for chunk in chunks:
        log.write(chunk)
    log.close()
    cut = whole[:half] + f"\n[{len(whole) - 2 * half:,} bytes cut]\n".encode() + whole[-half:]
    assert (tmp_path / "log").read_bytes() == (whole if len(whole) <= 2 * half else cut)


@given(st.text("ab =:\n\r\t1.é"))
def test_a_banner_does_not_spoil_the_probe(banner):
    found = probe.parse(f"{banner}\nthreads=4\ncpu MHz\t: 2.5\ncompiler gcc=gcc (Debian 12.2.0-14) 12.2.0\n").hardware
    assert (found.threads, found.cpu_mhz, found.compilers["gcc"]) == (4, 2.5, "12.2.0")


async def test_a_dataset_hashed_in_format_version_1_still_mounts_without_its_keys(place, tmp_path):
    source = tmp_path / "data"
    source.mkdir()
    for name in (".env", "lab.env", "rows.csv"):
        (source / name).write_text(name)
    lines = "".join(f"{sha256(name.encode()).hexdigest()}  {name}\n" for name in ("lab.env", "rows.csv"))
    place.add_dataset(source, sha256(lines.encode()).hexdigest())
    assert await place.output("cat data/lab.env data/rows.csv; true", datasets=["data"]) == "rows.csv"
    (source / "rows.csv").write_text("other")
    with pytest.raises(BadInput, match="has changed since"):
        await place.job("true", datasets=["data"])
