"""What every executor must do. A test class inherits these, and provides the fixture `place`."""

import asyncio
import hashlib
import os
import shutil
import socket

import pytest

from ari_shared.base.errors import BadInput, Cancelled
from ari_shared.base.operations import Nothing
from ari_shared.contracts.jobs import CANCEL_JOBS, PROBE_TARGET, RUN_SERIES, JobRequest, ProbeRequest, SeriesRequest
from tests.gateway.place import Sleeper
from tests.support.processes import eventually, running

KEY = "sk-made-up-for-this-test"


class RunsJobs:
    async def test_a_snapshot_goes_in_and_a_snapshot_comes_out(self, place):
        store = place.run.snapshots
        before = store.put(None, {"in/a b.txt": b"one", "gone": b"", "go.sh": b"#!/bin/sh\necho two"})
        command = "rm gone; cat in/* > out; ./go.sh >> out; ln -s /etc/passwd link; echo said; echo a >/dev/stderr"
        receipt = await place.job(f"{command}; echo b >/dev/stderr", snapshot=before)
        assert (receipt.state, receipt.exit_code, receipt.reason) == ("completed", 0, "")
        assert set(store.entries(receipt.output)) == {"in/a b.txt", "go.sh", "out"}
        assert store.read(receipt.output, "out") == b"onetwo\n"
        assert (place.log(receipt), place.log(receipt, "stderr")) == ("said\n", "a\nb\n")
        assert receipt.stdout_sha256 == hashlib.sha256(b"said\n").hexdigest()
        assert receipt.hardware.threads >= 1
        assert not list(place.run.scratch.iterdir())

    async def test_a_failure_keeps_its_code_and_its_files(self, place):
        receipt = await place.job("echo half > out; exit 7")
        assert (receipt.state, receipt.exit_code) == ("failed", 7)
        assert "7" in receipt.reason
        assert place.run.snapshots.read(receipt.output, "out") == b"half\n"

    async def test_variables_stay_data(self, place):
        text = "a,b 'c' \"d\" $(touch x) $$ $(HOME) `id`\nnext 日本語"
        assert await place.output('printf %s "$TEXT"', variables={"TEXT": text}) == text

    async def test_a_job_with_a_receipt_is_not_run_again(self, place):
        first = await place.job("date +%N", task_id="once")
        shutil.rmtree(place.run.records("once"))  # the gateway died before it replied
        said = place.log(first)
        (place.run.job_dir(first.job_id) / "stdout.log").unlink()
        assert await place.job("date +%N", task_id="once") == first
        assert place.log(first) == said

    async def test_parallel_jobs_each_get_their_own_result(self, place):
        said = await asyncio.gather(*(place.output(f"echo {n} > mine; sleep 0.2; cat *") for n in range(8)))
        assert said == [f"{n}\n" for n in range(8)]

    async def test_a_series_runs_in_order_and_goes_on_after_a_failure(self, place):
        jobs = [JobRequest(command=f"date +%s%N; exit {code}") for code in (0, 3, 0)]
        receipts = (await place.call(RUN_SERIES, SeriesRequest(jobs=jobs))).receipts
        assert [receipt.exit_code for receipt in receipts] == [0, 3, 0]
        times = [int(place.log(receipt)) for receipt in receipts]
        assert times == sorted(set(times))

    async def test_a_timeout_ends_every_descendant_and_nothing_else(self, place):
        sleeper, bystander = Sleeper(), Sleeper()
        with running(bystander.words) as outside:
            command = f"(setsid {sleeper} &); trap '' TERM; echo so far; {sleeper}"
            for seconds in (2, 10, 50):  # on a busy machine, the limit may end before the command has begun
                if place.log(receipt := await place.job(command, seconds=seconds)):
                    break
            assert (receipt.state, place.log(receipt)) == ("timeout", "so far\n")
            await eventually(lambda: not sleeper.count(), seconds=20)
            assert outside.poll() is None

    async def test_a_daemon_ends_with_its_job(self, place):
        sleeper = Sleeper()
        assert await place.output(f"(setsid {sleeper} &); echo done") == "done\n"
        await eventually(lambda: not sleeper.count(), seconds=20)

    async def test_cancelling_ends_the_jobs_of_one_run(self, place):
        other, mine, theirs = place.configured(), Sleeper(), Sleeper()
        doomed, spared = asyncio.create_task(place.job(f"{mine}; :")), asyncio.create_task(other.job(f"{theirs}; :"))
        await eventually(lambda: mine.count() and theirs.count())
        await place.call(CANCEL_JOBS, Nothing())
        with pytest.raises(Cancelled):
            await doomed
        await eventually(lambda: not mine.count(), seconds=20)
        assert theirs.count() and not list(place.run.checkpoint.glob("jobs/*/receipt.json"))
        spared.cancel()
        await asyncio.wait([spared])
        await eventually(lambda: not theirs.count(), seconds=20)

    async def test_long_output_keeps_its_beginning_and_its_end(self, place):
        said = await place.configured(jobs={"max_output_mb": 0.05}).output("seq 100000")
        assert said.startswith("1\n2\n") and said.endswith("\n100000\n")
        assert "bytes cut" in said and len(said) < 60_000

    async def test_the_probe_describes_what_a_job_finds(self, place):
        machine = await place.call(PROBE_TARGET, ProbeRequest())
        version = machine.hardware.compilers["python3"]
        assert await place.output("python3 --version") == f"Python {version}\n"
        assert f"python3 {version}" in machine.summary and machine.hardware.mem_total_kb > 0


class ConfinesJobs:
    async def test_a_job_cannot_read_a_key(self, place, tmp_path, monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        secrets = [tmp_path / ".env", place.runtime.workspace.root / ".env", place.run.file(".env")]
        for path in secrets:
            path.write_text(KEY)
        with running(Sleeper().words) as holder:
            environments = f"/proc/{{self,$PPID,{holder.pid},{os.getpid()}}}/environ"
            said = await place.output(f"env; cat {environments} {' '.join(map(str, secrets))}; true")
        assert "HOME=" in said and KEY not in said

    async def test_a_job_cannot_reach_a_siblings_directory_or_the_checkpoint(self, place):
        sleeper = Sleeper()
        sibling = asyncio.create_task(place.job(f"echo private > mine; {sleeper}; :"))
        await eventually(sleeper.count)
        (path,) = place.run.scratch.glob("*/job/mine")
        config = place.run.file("launch_config.json")
        said = await place.output(f"cat {path} ../../*/job/mine {config}; echo x >> {path}; touch {config}.x; true")
        assert said == "" and path.read_text() == "private\n" and not config.with_suffix(".json.x").exists()
        sibling.cancel()
        await asyncio.wait([sibling])

    async def test_a_job_has_no_network_and_no_capabilities(self, place):
        with socket.create_server(("127.0.0.1", 0)) as server:
            reach = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
            assert await place.output(f"{reach}; grep CapEff /proc/self/status") == f"CapEff:\t{0:016}\n"

    async def test_a_dataset_is_read_only_and_hides_its_secrets(self, place):
        source = place.run.file("uploads/data")
        (source / "deep" / ".env.d").mkdir(parents=True)
        for name in (".env", "deep/.envrc", "deep/.env.d/.env"):
            (source / name).write_text(KEY)
        (source / "deep" / "rows.csv").write_text("1,2\n")
        (source / "alias").symlink_to(".env")
        dataset = place.add_dataset(source)
        command = "cat data/deep/rows.csv data/{.env,alias} data/deep/{.envrc,.env.d/.env}; ls data/deep"
        receipt = await place.job(f"{command}; echo 3 >> data/deep/rows.csv; touch data/new out", datasets=["data"])
        assert place.log(receipt) == "1,2\nrows.csv\n"
        assert (source / "deep" / "rows.csv").read_text() == "1,2\n" and not (source / "new").exists()
        assert list(place.run.snapshots.entries(receipt.output)) == ["out"]
        assert receipt.dataset_hashes == {"data": dataset.sha256}

        (source / "deep" / "rows.csv").write_text("9,9\n")
        with pytest.raises(BadInput, match="has changed since"):
            await place.job("true", datasets=["data"])

    async def test_memory_is_limited(self, place):
        hog = "python3 -c 'import time; held = b\"x\" * (300 << 20); time.sleep(60)'"
        receipt = await place.job(hog, resources={"memory_mb": 150})
        assert receipt.state == "out_of_memory" and "150 MB" in receipt.reason

    async def test_endless_output_is_stopped(self, place):
        receipt = await place.configured(jobs={"max_output_mb": 0.01}).job("while seq 20000; do sleep 0.02; done")
        assert receipt.state == "failed" and "printing more than" in receipt.reason


class SharesTheMachine:
    """For executors on the gateway's own machine."""

    async def test_processes_are_limited(self, place):
        sleeper = Sleeper()
        limited = place.configured(jobs={"max_processes": 5})
        receipt = await limited.job(f"for n in $(seq 20); do {sleeper} & done; wait", seconds=5)
        assert "more than 5 processes" in receipt.reason or "fork" in limited.log(receipt, "stderr")
        await eventually(lambda: not sleeper.count(), seconds=20)

    async def test_no_job_runs_beside_a_series(self, place):
        timed = "date +%s%N; sleep 0.3; date +%s%N"
        series = SeriesRequest(jobs=[JobRequest(command=timed)] * 2)
        before, alone, after = await asyncio.gather(place.job(timed), place.call(RUN_SERIES, series), place.job(timed))
        start, end = int(place.log(alone.receipts[0]).split()[0]), int(place.log(alone.receipts[1]).split()[1])
        for other in (before, after):
            began, ended = map(int, place.log(other).split())
            assert ended < start or began > end

    async def test_a_missing_gpu_is_an_error(self, place):
        with pytest.raises(BadInput, match="64 GPUs are asked for"):
            await place.job("true", resources={"gpus": 64})
