"""Jobs as Kubernetes Jobs, which reach their directory by a `subPath` of the workspace's volume."""

import asyncio
import logging
import re
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from ari_gateway.attempt import abandoned_attempts
from ari_gateway.containers import images, pod, scheduling
from ari_gateway.direct import DirectExecutor
from ari_gateway.executor import CannotStart, Ended, Interrupted, Site, Stop, ending
from ari_gateway.launch import FLOOD_FACTOR, Launch, Runner
from ari_gateway.output import Log
from ari_gateway.process import too_many_bytes
from ari_shared.base.errors import AriError, BadInput, NotFound, Unavailable
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import waits
from ari_shared.store.workspace import digest

log = logging.getLogger(__name__)
_HOPELESS = {"ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"}
_NEVER_RAN = {"StartError", "ContainerCannotRun", "ContainerStatusUnknown"}
_NO_POD_SECONDS = 30
_TIMES = re.compile(r"([0-9]{10}\.[0-9]+) ([0-9]{10}\.[0-9]+)\n")
_SILENT_SECONDS = 90
"""A pod ends its command at the limit. One that is still running this much later may be on a node that is lost."""


class _NoRoom(BadInput):
    """The namespace takes no further Job."""


class _Forbidden(BadInput):
    """The gateway's role does not allow it."""


class KubernetesRunner(Runner):
    shares_machine = False

    def __init__(self, runtime: Runtime, http: httpx.AsyncClient) -> None:
        self._settings, self._workspace, self._http = runtime.settings.gateway.kubernetes, runtime.workspace, http
        namespace = (self._settings.account_folder / "namespace").read_text().strip()
        self._jobs = f"/apis/batch/v1/namespaces/{namespace}/jobs"
        self._pods = f"/api/v1/namespaces/{namespace}/pods"
        self._events = f"/api/v1/namespaces/{namespace}/events"
        self._policies = f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"

    async def _ask(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        token = (self._settings.account_folder / "token").read_text().strip()  # it is rotated
        try:
            headers = {"Authorization": f"Bearer {token}"}
            reply = await self._http.request(method, path, json=body, params=query, headers=headers)
        except httpx.TransportError as error:
            raise Unavailable(f"the Kubernetes API does not answer: {error}") from error
        if reply.status_code == 429 or reply.is_server_error:
            raise Unavailable(f"the Kubernetes API is busy: {reply.text[:300]}")
        if reply.is_error:
            said = reply.json().get("message") if "json" in reply.headers.get("content-type", "") else reply.text
            if reply.status_code == 403 and "exceeded quota" in said:
                raise _NoRoom(said[said.index("exceeded quota") :])
            kind = {403: _Forbidden, 404: NotFound}.get(reply.status_code, BadInput)
            raise kind(f"Kubernetes refused the request: {said}")
        return reply.json()

    async def _list_if_allowed(self, path: str, **query: str) -> list[dict[str, Any]]:
        try:
            return list((await self._ask("GET", path, **query))["items"])
        except _Forbidden:
            return []

    async def identity(self, site: Site) -> str:
        return images.registry_name(images.image_of(site))

    async def execute(self, launch: Launch) -> Ended:
        if not pod.cuts_off_jobs((await self._ask("GET", self._policies))["items"]):
            raise CannotStart(
                "nothing keeps jobs off the cluster's network. Add a NetworkPolicy that denies all egress to pods "
                f"labelled {pod.NETWORK}=none, and let no other allow them any"
            )
        job = pod.job_manifest(launch, await self.identity(launch.site), self._workspace.root, self._settings)
        name = job["metadata"]["name"]
        for root in abandoned_attempts(launch.folder):
            await self._delete(f"{pod.ATTEMPT}={pod.name_for(root)}")
        try:
            with waits.noting(self._workspace, launch.run_id, name) as waiting:
                await self._create(job, waiting)
                ended = await self._follow(launch, name, waiting)
        finally:
            try:
                await self._delete(f"{pod.ATTEMPT}={name}")
            except AriError as error:
                log.warning("the Job %s is left to its time limit: %s", name, error)
        for path in (launch.folder.stdout, launch.folder.stderr):
            await asyncio.to_thread(_shorten, path, launch.output_bytes)
        return ended

    async def _create(self, job: dict[str, Any], waiting: Callable[[str], None]) -> None:
        while True:
            try:
                await self._ask("POST", self._jobs, job, fieldValidation="Strict")
                return
            except _NoRoom as error:
                waiting(str(error))
            await asyncio.sleep(5)

    async def _follow(self, launch: Launch, name: str, waiting: Callable[[str], None]) -> Ended:
        submitted = time.monotonic()
        running_since: float | None = None
        node = ""
        while True:
            await asyncio.sleep(min(0.2 + (time.monotonic() - submitted) / 10, 5))
            try:
                pods = (await self._ask("GET", self._pods, labelSelector=f"{pod.ATTEMPT}={name}"))["items"]
                if not pods:
                    if node:
                        raise Interrupted("its pod was deleted")
                    waiting(await self._why_no_pod(name, time.monotonic() - submitted))
                    continue
                waiting(await self._why_no_node(launch, pods[0]))
            except Unavailable as error:
                log.warning("the state of %s is unknown: %s", name, error)
                continue
            except NotFound:
                raise Interrupted(f"the Job {name} was deleted before it ended") from None
            elapsed = time.monotonic() - running_since if running_since else 0
            node, ended = pods[0]["spec"].get("nodeName", ""), _outcome(launch, pods[0])
            if pods[0].get("status", {}).get("phase") == "Running":
                running_since = running_since or time.monotonic()
            if not ended and (stop := await asyncio.to_thread(_overuse, launch, elapsed)):
                if stop == launch.out_of_time and _is_unready(pods[0]):
                    stop = "node_failure", f"its node {node} stopped answering"
                ended = ending(None, stop, time.time() - elapsed, elapsed, "kubernetes")
            if ended:
                waited = max(time.monotonic() - submitted - ended.seconds, 0)
                return ended.model_copy(update={"scheduler_job_id": name, "nodelist": node, "queue_seconds": waited})

    async def _why_no_pod(self, name: str, waited: float) -> str:
        if (await self._ask("GET", f"{self._jobs}/{name}")).get("status", {}).get("failed"):
            raise Interrupted("its pod was deleted")
        refusals = f"involvedObject.name={name},reason=FailedCreate"
        if reason := scheduling.why_no_pod(await self._list_if_allowed(self._events, fieldSelector=refusals)):
            return reason
        return f"Kubernetes has made no pod; see `kubectl describe job {name}`" if waited > _NO_POD_SECONDS else ""

    async def _why_no_node(self, launch: Launch, found: dict[str, Any]) -> str:
        if reason := scheduling.why_unscheduled(found):
            # Version 0 is the API server's cache.
            scheduling.require_hope(launch, await self._list_if_allowed("/api/v1/nodes", resourceVersion="0"))
        return reason

    async def _delete(self, selector: str) -> None:
        await self._ask("DELETE", self._jobs, labelSelector=selector, propagationPolicy="Background")

    async def cancel(self, run_id: str) -> None:
        await self._delete(f"{pod.RUN}={digest(run_id)}")


def _outcome(launch: Launch, found: dict[str, Any]) -> Ended | None:
    status = found.get("status", {})
    state: dict[str, Any] = next((container["state"] for container in status.get("containerStatuses", [])), {})
    if (waiting := state.get("waiting", {})).get("reason") in _HOPELESS:
        raise CannotStart(f"the job's pod cannot start: {waiting['reason']}: {waiting.get('message', '')}")
    if status.get("phase") not in ("Succeeded", "Failed"):
        return None
    end = state.get("terminated", {})
    times = [datetime.fromisoformat(end[key]).timestamp() for key in ("startedAt", "finishedAt") if end.get(key)]
    times, slack = times or [time.time()], 1
    if own := _TIMES.fullmatch(end.get("message", "")):
        times, slack = list(map(float, own.groups())), 0
    seconds = times[-1] - times[0]
    disruptions = [each for each in status.get("conditions", []) if each["type"] == "DisruptionTarget"]
    stop: Stop | None = None
    if end.get("reason") == "OOMKilled" and end["exitCode"]:
        stop = launch.out_of_memory
    elif status["phase"] == "Failed" and (disruptions or status.get("reason") == "Evicted"):
        stop = "preempted", f"Kubernetes evicted it: {(disruptions or [status])[0].get('message', '')}"
    elif status["phase"] == "Failed" and found["metadata"].get("deletionTimestamp"):
        stop = "preempted", "its pod was deleted"
    elif not end or end.get("reason") in _NEVER_RAN:
        stop = "node_failure", f"its pod failed: {end.get('message') or status.get('message') or status.get('reason')}"
    elif end["exitCode"] == 137 and seconds > launch.seconds - slack:
        stop = launch.out_of_time
    elif status.get("reason") == "DeadlineExceeded":
        stop = "node_failure", "its pod took too long to start"
    return ending(end.get("exitCode"), stop, times[0], seconds, "kubernetes")


def _is_unready(found: dict[str, Any]) -> bool:
    conditions = found.get("status", {}).get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] != "True" for each in conditions)


def _overuse(launch: Launch, elapsed: float) -> Stop | None:
    if elapsed > launch.seconds + _SILENT_SECONDS:
        return launch.out_of_time
    printed = max(path.stat().st_size for path in (launch.folder.stdout, launch.folder.stderr))
    return launch.flooded if printed > launch.output_bytes * FLOOD_FACTOR else too_many_bytes(launch)


def _shorten(path: Path, limit: int) -> None:
    """Into a new file, to which a pod that is still stopping cannot add."""
    with path.open("rb") as whole, closing(Log(path.with_suffix(".cut"), limit)) as kept:
        while not kept.flooded and (block := whole.read(2**20)):
            kept.write(block)
    path.with_suffix(".cut").replace(path)


@asynccontextmanager
async def open_executor(runtime: Runtime) -> AsyncIterator[DirectExecutor]:
    settings = runtime.settings.gateway.kubernetes
    if missing := [name for name in ("token", "ca.crt", "namespace") if not (settings.account_folder / name).exists()]:
        raise BadInput(
            f"{settings.account_folder} has no {missing[0]}: run the gateway in a pod with a service account"
        )
    trust = ssl.create_default_context(cafile=settings.account_folder / "ca.crt")
    async with httpx.AsyncClient(base_url=settings.api, verify=trust, timeout=30, trust_env=False) as http:
        yield DirectExecutor(runtime, KubernetesRunner(runtime, http))
