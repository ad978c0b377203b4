"""Sharing one machine between jobs, also those of other gateway processes in the workspace."""

import asyncio
import itertools
import os
import shutil
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

from ari_shared.base.errors import BadInput
from ari_shared.base.locks import POLL_SECONDS, locked, try_lock
from ari_shared.config.jobs import GatewaySettings
from ari_shared.store.workspace import digest

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Sharing:
    def __init__(self, folder: Path, settings: GatewaySettings) -> None:
        # Containers on one machine have different host names, but one kernel.
        self._folder = folder / digest(_BOOT_ID.read_text() if _BOOT_ID.exists() else socket.gethostname())
        self._settings = settings
        self._gpus: list[str] | None = None
        self._turns = itertools.count()

    @asynccontextmanager
    async def machine(self, *, alone: bool) -> AsyncIterator[None]:
        """One who waits to be alone holds the door, so that a stream of short jobs cannot starve it."""
        async with AsyncExitStack() as held:
            async with locked(self._folder / "door", shared=not alone):
                await held.enter_async_context(locked(self._folder / "machine", shared=not alone))
            yield

    async def all_gpus(self) -> list[str]:
        if self._gpus is None:
            self._gpus = await _find_gpus(self._settings)
        return self._gpus

    @asynccontextmanager
    async def gpus(self, count: int | None, *, may_share: bool) -> AsyncIterator[list[str]]:
        """A job that names no number gets one, if there is any. Jobs that `may_share` do so only with each other.

        One that waits for devices of its own holds the door, so that a stream of those cannot starve it.
        """
        devices = await self.all_gpus()
        if count is None:
            count = min(1, len(devices))
        elif count > len(devices):
            raise BadInput(f"{count} GPUs are asked for, but nvidia-smi finds {len(devices)} on this machine")
        taken: list[str] = []
        with ExitStack() as held:
            if count:
                turn = next(self._turns) % len(devices) if may_share else 0
                async with locked(self._folder / "gpu-door", shared=may_share):
                    while not (taken := self._take(devices[turn:] + devices[:turn], count, held, shared=may_share)):
                        await asyncio.sleep(POLL_SECONDS)
            yield taken

    def _take(self, devices: list[str], count: int, held: ExitStack, *, shared: bool) -> list[str]:
        """All or none, so that two jobs cannot each hold half of what they need."""
        taken = []
        for device in devices:
            if (lock := try_lock(self._folder / digest(device), shared=shared)) is not None:
                held.callback(os.close, lock)
                taken.append(device)
            if len(taken) == count:
                return taken
        held.close()
        return []


async def _find_gpus(settings: GatewaySettings) -> list[str]:
    """By UUID, since CUDA and nvidia-smi may number the devices differently."""
    named = [name.strip() for name in (settings.gpus or "").split(",") if name.strip()]
    if "-1" in named:
        return []
    if not (program := shutil.which("nvidia-smi", path=settings.search_path)):
        return named if settings.executor == "docker" else []  # the Docker host's, which a container cannot list
    query = ["--query-gpu=index,uuid", "--format=csv,noheader"]
    process = await asyncio.create_subprocess_exec(
        program, *query, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL
    )
    output, _ = await process.communicate()
    found = dict(line.split(", ", 1) for line in output.decode().splitlines() if ", GPU-" in line)
    if named:
        return [found.get(name, name) for name in named if name in found or name.startswith(("GPU-", "MIG-"))]
    return list(found.values())
