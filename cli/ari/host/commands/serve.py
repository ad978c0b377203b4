"""`ari serve`: one service as a process of its own."""

import asyncio
import logging
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ari.host.context import load_settings
from ari.host.monitoring import monitored
from ari.host.services import load_service
from ari_shared.base import logs
from ari_shared.base.errors import BadInput
from ari_shared.base.files import disk_is_full
from ari_shared.base.operations import ServiceName
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.config.section import load
from ari_shared.model.facts import litellm_module
from ari_shared.runtime import serving
from ari_shared.runtime.service import Service

log = logging.getLogger(__name__)


def serve(
    service: ServiceName,
    grace: Annotated[float, typer.Option(help="Seconds that tasks in hand get to finish after SIGTERM.")] = 20,
) -> None:
    """Run one service on NATS until SIGTERM. Start several to scale it."""
    if service == "ear-registry":  # it speaks HTTP, and is not on the bus
        from ari.host.commands.registry import run_registry

        run_registry(grace=grace)
        return
    settings = load_settings()
    if not settings.nats.url and service != "orchestrator":  # alone, it runs every service behind its API
        raise BadInput("`ari serve` needs ARI_NATS_URL; without NATS, `ari run` runs every service itself")
    _require_writable(settings.workspace)
    logs.configure_logging(settings.log_level, to_stderr=True)
    logs.scope.set(logs.Scope(service))
    if service != "hpc-gateway":
        litellm_module()  # later, the import would hold up heartbeats for seconds
    asyncio.run(_serve(load_service(service), settings, grace))


def _require_writable(workspace: Path) -> None:
    try:
        workspace.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=workspace).close()
    except OSError as error:
        if not disk_is_full(error):  # then tasks wait for room
            raise BadInput(
                f"user {os.getuid()} cannot write to the workspace {workspace} ({error.strerror}). Mount it "
                f"read-write, and give it to that user: chown {os.getuid()}:{os.getgid()} on the volume's folder"
            ) from error


async def _serve(service: Service, settings: Settings, grace: float) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    defaults = load(RunConfig, {}, os.environ)
    async with (
        monitored(settings.health) as monitor,  # outermost, so that it answers while tasks drain
        serving.open_runtime(settings, load_service, name=service.name, defaults=defaults, grace=grace) as runtime,
    ):
        monitor.watch(runtime)
        await serving.serve(runtime, service)
        background = asyncio.create_task(service.background(runtime) if service.background else stop.wait())
        background.add_done_callback(lambda _: stop.set())
        log.info("%s is serving", service.name)
        await stop.wait()
        runtime.leave()
        background.cancel()
        with suppress(asyncio.CancelledError):
            await background
