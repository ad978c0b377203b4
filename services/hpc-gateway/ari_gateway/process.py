"""Running a sandbox's process on this machine, and holding it to the job's limits."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import psutil

from ari_gateway.attempt import bytes_in
from ari_gateway.executor import Ended, Stop, ending
from ari_gateway.launch import Launch
from ari_gateway.output import Log

_LAST_OUTPUT_SECONDS = 5
_SUPERVISOR = Path(__file__).parent / "sandbox" / "supervisor.py"
_KERNEL_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


class _Pipe:
    """Copies a pipe to a log. Unlike a file, a pipe survives `echo > /dev/stderr`."""

    def __init__(self, path: Path, limit: int) -> None:
        self.log = Log(path, limit)
        self._loop = asyncio.get_running_loop()
        self.drained: asyncio.Future[None] = self._loop.create_future()
        self._reading, self.writing = os.pipe()
        self._loop.add_reader(self._reading, self._read)

    def _read(self) -> None:
        try:
            if data := os.read(self._reading, 2**16):
                self.log.write(data)
                return
            self.drained.set_result(None)
        except OSError as error:  # a full disk
            self.drained.set_exception(error)
        self._loop.remove_reader(self._reading)

    def close(self) -> None:
        self._loop.remove_reader(self._reading)
        os.close(self._reading)
        with closing(self.log):
            if self.drained.done():
                self.drained.result()


async def run_supervised(
    launch: Launch, argv: Sequence[str], env: Mapping[str, str], sandbox: str, **more: Any
) -> Ended:
    plan = launch.folder.root / "plan.json"
    plan.write_text(json.dumps({"argv": argv, "env": env, "network": launch.network, **more}))
    supervisor = [sys.executable, "-I", "-S", str(_SUPERVISOR), str(plan)]
    return await run_process(launch, supervisor, sandbox, supervised=True)


async def run_process(launch: Launch, argv: Sequence[str], sandbox: str, *, supervised: bool = False) -> Ended:
    """A `supervised` process ends its descendants when its input closes. Any other takes them with it when killed."""
    with ExitStack() as opened:
        paths = (launch.folder.stdout, launch.folder.stderr)
        pipes = [opened.enter_context(closing(_Pipe(path, launch.output_bytes))) for path in paths]
        began, start = time.time(), time.monotonic()
        try:
            process = await asyncio.create_subprocess_exec(
                *argv, env={}, cwd=launch.folder.directory, start_new_session=True,
                stdin=subprocess.PIPE if supervised else subprocess.DEVNULL,
                stdout=pipes[0].writing, stderr=pipes[1].writing,
            )  # fmt: skip
        finally:
            for pipe in pipes:
                os.close(pipe.writing)
        try:
            stop = await _watch(launch, process, [pipe.log for pipe in pipes], start)
            seconds = time.monotonic() - start
        finally:
            if process.stdin:
                process.stdin.close()
            elif process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            code = await process.wait()
            await asyncio.wait([pipe.drained for pipe in pipes], timeout=_LAST_OUTPUT_SECONDS)
    return ending(code if code >= 0 else 128 - code, stop, began, seconds, sandbox)


async def _watch(launch: Launch, process: asyncio.subprocess.Process, logs: list[Log], start: float) -> Stop | None:
    """Memory is watched and not capped, because CUDA, Java and sanitizers fail under a cap on address space."""
    exited = asyncio.ensure_future(process.wait())
    files_due = start + 2
    while (elapsed := time.monotonic() - start) < launch.seconds:
        await asyncio.wait([exited], timeout=min(0.2 + elapsed / 20, 1, launch.seconds - elapsed))
        if exited.done():
            return None
        if any(log.flooded for log in logs):
            return launch.flooded
        if stop := _overuse(launch, process.pid):
            return stop
        if (before := time.monotonic()) > files_due:
            if stop := await asyncio.to_thread(too_many_bytes, launch):
                return stop
            files_due = time.monotonic() + 2 + 100 * (time.monotonic() - before)
    return launch.out_of_time


def too_many_bytes(launch: Launch) -> Stop | None:
    limit = launch.site.config.jobs.max_files_mb
    if bytes_in(launch.folder.directory) + bytes_in(launch.folder.temporary) > limit * 2**20:
        return "failed", f"it was stopped for writing more than {limit:,} MB of files"
    return None


def _overuse(launch: Launch, pid: int) -> Stop | None:
    family, most = _descendants(pid), launch.site.config.jobs.max_processes
    if len(family) > most + 2:  # the sandbox's first process, and the shell
        return "failed", f"it was stopped for having more than {most} processes"
    limit = (launch.memory_mb or 0) * 2**20
    # The quick sum counts shared pages once for each process; the slow one decides.
    if limit and _memory(family, exact=False) > limit and _memory(family, exact=True) > limit:
        return launch.out_of_memory
    return None


def _descendants(pid: int) -> set[int]:
    """psutil reads every process of the machine, which for many jobs at once takes all of the gateway's time."""
    found, pending = set[int](), [pid]
    if not _KERNEL_LISTS_CHILDREN:
        with suppress(psutil.NoSuchProcess):
            found = {child.pid for child in psutil.Process(pid).children(recursive=True)}
        return found
    while pending:
        children = set(_children(pending.pop())) - found
        found |= children
        pending += children
    return found


def _children(pid: int) -> Iterator[int]:
    """Each thread has its own. Any of them may end while this reads."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as listed:
                yield from map(int, listed.read().split())


def _memory(family: set[int], *, exact: bool) -> int:
    total = 0
    for pid in family:
        with suppress(psutil.NoSuchProcess):
            member = psutil.Process(pid)
            try:
                usage = member.memory_full_info() if exact else member.memory_info()
            except psutil.AccessDenied:
                usage = member.memory_info()
            total += getattr(usage, "pss", usage.rss)
    return total
