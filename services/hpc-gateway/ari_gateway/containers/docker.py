"""Jobs in Docker containers. The SDK blocks, so each container is looked after by a thread of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from docker.types import DeviceRequest, LogConfig, Mount
from docker.utils.socket import frames_iter

from ari_gateway.containers import images
from ari_gateway.direct import DirectExecutor
from ari_gateway.executor import CannotStart, Ended, Interrupted, Site, Stop, ending
from ari_gateway.launch import Launch, Runner
from ari_gateway.output import Log
from ari_gateway.process import too_many_bytes
from ari_shared.base.errors import BadInput, Cancelled
from ari_shared.base.files import disk_is_full
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.workspace import digest

log = logging.getLogger(__name__)
T = TypeVar("T")
# The container's input is a connection from the gateway: when that closes, every process in the container is ended.
_LIFELINE = '{ read -r _; kill -9 -1; } <&0 & bash -c "$1" bash </dev/null; exit $?'


class DockerRunner(Runner):
    def __init__(self, runtime: Runtime, threads: ThreadPoolExecutor) -> None:
        self._settings, self._root, self._threads = runtime.settings, runtime.workspace.root, threads
        self._workspace = digest(str(self._settings.gateway.host_workspace or self._root))
        self._images: dict[str, str] = {}
        self._pulling = asyncio.Lock()

    @cached_property
    def _client(self) -> Any:
        try:
            url = self._settings.gateway.docker_host
            client = docker.DockerClient(url, timeout=300) if url else docker.from_env(timeout=300)
        except DockerException as error:
            raise BadInput(f"Docker does not answer ({error}). Start it, or set DOCKER_HOST") from error
        self._remove_abandoned(client)
        return client

    @cached_property
    def _info(self) -> dict[str, Any]:
        return dict(self._client.info())

    def _remove_abandoned(self, client: Any) -> None:
        """A killed gateway's containers stop by themselves, but stay listed."""
        filters = {"label": f"ari.workspace={self._workspace}", "status": "exited"}
        for container in client.containers.list(all=True, filters=filters, ignore_removed=True):
            if datetime.fromisoformat(container.attrs["State"]["FinishedAt"]) < datetime.now(UTC) - timedelta(hours=1):
                _remove(container)

    def _in_thread(self, work: Callable[[], T]) -> asyncio.Future[T]:
        def guarded() -> T:
            try:
                return work()
            except APIError as error:
                refusal = CannotStart if error.is_server_error() else BadInput
                raise refusal(f"Docker refused the job: {error.explanation or error}") from error
            except (DockerException, OSError) as error:
                if disk_is_full(error):
                    raise
                raise Interrupted(f"Docker failed: {error}") from error

        return asyncio.get_running_loop().run_in_executor(self._threads, guarded)

    async def identity(self, site: Site) -> str:
        """The image's id. Jobs are started by it, so a tag that moves does not change a run under way."""
        name = images.registry_name(images.image_of(site))
        if name not in self._images:
            async with self._pulling:
                if name not in self._images:
                    self._images[name] = await self._in_thread(lambda: self._fetch(name, site.config.container.pull))
        return self._images[name]

    def _fetch(self, name: str, policy: str) -> str:
        may_pull = policy != "never" and not self._settings.offline
        if not (may_pull and policy == "always"):
            with suppress(ImageNotFound):
                return str(self._client.images.get(name).id)
        if not may_pull:
            raise BadInput(f"the image {name} is not here, and pulling is turned off. Run: docker pull {name}")
        log.info("pulling %s", name)
        return str(self._client.images.pull(name).id)

    async def execute(self, launch: Launch) -> Ended:
        image, cancelled = await self.identity(launch.site), threading.Event()
        running = self._in_thread(lambda: self._run(launch, image, cancelled))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            cancelled.set()
            await asyncio.gather(running, return_exceptions=True)
            raise

    def _run(self, launch: Launch, image: str, cancelled: threading.Event) -> Ended:
        with ExitStack() as cleanup:
            paths = (launch.folder.stdout, launch.folder.stderr)
            logs = [cleanup.enter_context(closing(Log(path, launch.output_bytes))) for path in paths]
            container = self._client.containers.create(image, **self._options(launch))
            cleanup.callback(_remove, container)
            connection = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            cleanup.callback(connection.close)
            container.start()
            began, start = time.time(), time.monotonic()
            copying = self._threads.submit(_copy, connection, logs)
            ended = threading.Event()
            copying.add_done_callback(lambda _: ended.set())
            if stop := _watch(launch, logs, ended, cancelled):
                with suppress(APIError):  # it has just ended by itself
                    container.kill()
            seconds = time.monotonic() - start
            copying.result()
            code = container.wait()["StatusCode"]
            container.reload()
        if code and not stop and container.attrs["State"]["OOMKilled"]:
            stop = launch.out_of_memory
        if cancelled.is_set():
            raise Cancelled("the job was cancelled")
        result = ending(code, stop, began, seconds, "docker")
        return result.model_copy(update={"scheduler_job_id": container.short_id, "nodelist": self._info["Name"]})

    def _options(self, launch: Launch) -> dict[str, Any]:
        read_only = images.read_only(launch)
        writable = [(launch.folder.directory, images.DIRECTORY), (launch.folder.temporary, images.TEMPORARY)]
        # The root of a rootless daemon's containers is the user who started it.
        user, group = (0, 0) if "name=rootless" in self._info.get("SecurityOptions", []) else images.hand_over(launch)
        memory = f"{launch.memory_mb}m" if launch.memory_mb else None
        return {
            "entrypoint": ["bash", "-c", _LIFELINE, "bash", launch.script()],
            "working_dir": images.DIRECTORY,
            "environment": images.environment(launch),
            "user": f"{user}:{group}",
            "mounts": [Mount(target, self._on_host(source), "bind") for source, target in writable]
            + [Mount(target, self._on_host(source), "bind", read_only=True) for source, target in read_only],
            "read_only": True,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "network_mode": "bridge" if launch.network else "none",
            "mem_limit": memory,
            "memswap_limit": memory,
            "shm_size": memory,
            "nano_cpus": min(launch.cpus or 0, self._info["NCPU"]) * 10**9,
            "pids_limit": launch.site.config.jobs.max_processes + 3,
            "device_requests": [DeviceRequest(device_ids=launch.gpus, capabilities=[["gpu"]])] if launch.gpus else [],
            "stdin_open": True,
            "log_config": LogConfig(type="none"),
            "labels": {"ari.workspace": self._workspace, "ari.run": launch.run_id},
        }

    def _on_host(self, path: Path) -> str:
        host = self._settings.gateway.host_workspace
        return str(host / images.inside_workspace(path, self._root) if host else path)

    async def cancel(self, run_id: str) -> None:
        """Only what has stopped is left over: a running container has a live gateway, which gets the cancellation."""
        filters = {"label": [f"ari.workspace={self._workspace}", f"ari.run={run_id}"]}
        await self._in_thread(lambda: self._client.containers.prune(filters))


def _copy(connection: Any, logs: list[Log]) -> None:
    for stream, data in frames_iter(connection, tty=False):
        logs[stream - 1].write(data)


def _watch(launch: Launch, logs: list[Log], ended: threading.Event, cancelled: threading.Event) -> Stop | None:
    start = time.monotonic()
    files_due = start + 2
    while not ended.wait(0.1):
        if cancelled.is_set() or time.monotonic() - start > launch.seconds:
            return launch.out_of_time
        if any(each.flooded for each in logs):
            return launch.flooded
        if (before := time.monotonic()) > files_due:
            if stop := too_many_bytes(launch):
                return stop
            files_due = time.monotonic() + 2 + 100 * (time.monotonic() - before)
    return None


def _remove(container: Any) -> None:
    try:
        container.remove(force=True, v=True)
    except APIError as error:
        log.warning("the container %s could not be removed: %s", container.short_id, error)


@asynccontextmanager
async def open_executor(runtime: Runtime) -> AsyncIterator[DirectExecutor]:
    threads = ThreadPoolExecutor(max_workers=8192, thread_name_prefix="docker")
    try:
        yield DirectExecutor(runtime, DockerRunner(runtime, threads))
    finally:
        threads.shutdown(wait=False)
