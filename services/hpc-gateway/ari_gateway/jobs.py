"""Running jobs: each once, within its target's limits, until it ends or its run is stopped."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Coroutine, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from ari_gateway import datasets
from ari_gateway.allowance import within_allowance
from ari_gateway.attempt import existing_receipt
from ari_gateway.executor import CannotStart, Interrupted, Job, Site
from ari_gateway.targets import executor_for, find_site, held_to_limits, own_site
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, Cancelled, MachineFailed
from ari_shared.base.operations import Data, Nothing
from ari_shared.contracts.jobs import CANCEL_JOBS, RUN_JOB, RUN_SERIES, JobRequest, Receipt, Series, SeriesRequest
from ari_shared.runtime.runtime import Runtime
from ari_shared.runtime.service import handles
from ari_shared.runtime.serving import RETRY_WAITS
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.workspace import digest, job_id

log = logging.getLogger(__name__)
Waiting = defaultdict[str, set[asyncio.Task[list[Receipt]]]]


class _UsedTarget(Data):
    """Kept in `job_targets/`, so that a gateway that has just started knows where to cancel."""

    version: int = 1
    name: str
    image: str | None


@handles(RUN_JOB)
async def run_job(task: Task, request: JobRequest) -> Receipt:
    return (await _until_cancelled(task, _run(task, {job_id(task.run, task.id): request}, series=False)))[0]


@handles(RUN_SERIES)
async def run_series(task: Task, request: SeriesRequest) -> Series:
    requests = {job_id(task.run, f"{task.id}/{number}"): job for number, job in enumerate(request.jobs)}
    return Series(receipts=await _until_cancelled(task, _run(task, requests, series=True, alone=request.alone)))


@handles(CANCEL_JOBS, holds_slot=False)
async def cancel_jobs(task: Task, request: Nothing) -> Nothing:
    """A cancelled job leaves no receipt, so a resumed run does it again."""
    if running := set((await task.runtime.resource(_waiting))[task.run.id]):
        for work in running:
            work.cancel()
        await asyncio.wait(running)
    for path in task.run.file(layout.JOB_TARGETS).glob("*.json"):
        used = files.read_json(path, _UsedTarget)
        site = find_site(task.config, task.settings.gateway, used.name, used.image)
        await (await executor_for(task.runtime, site)).cancel(site, task.run)
    return Nothing()


def _waiting(runtime: Runtime) -> nullcontext[Waiting]:
    return nullcontext(defaultdict(set))


async def _until_cancelled(task: Task, jobs: Coroutine[Any, Any, list[Receipt]]) -> list[Receipt]:
    work, this = asyncio.create_task(jobs), asyncio.current_task()
    try:
        running = (await task.runtime.resource(_waiting))[task.run.id]
        running.add(work)
        work.add_done_callback(running.discard)
        return await work
    except asyncio.CancelledError:
        if this and this.cancelling():
            work.cancel()
            raise
        raise Cancelled("the run's jobs were cancelled") from None


async def _run(task: Task, requests: dict[str, JobRequest], *, series: bool, alone: bool = False) -> list[Receipt]:
    """What the machine interrupts is run again. If that does not help, the caller gets no receipt at all."""
    receipts, doubts, waits = dict[str, Receipt](), Counter[str](), dict[str, Iterator[float]]()
    while True:
        receipts |= {name: found for name in requests.keys() - receipts if (found := existing_receipt(task.run, name))}
        if not (left := [name for name in requests if name not in receipts]):
            return [receipts[name] for name in requests]
        jobs = [
            replace(await _admit(task, name, requests[name]), in_series=series, alone=alone, doubts=doubts[name])
            for name in left
        ]
        try:
            receipts |= {receipt.job_id: receipt for receipt in await _attempt(task, jobs)}
        except Interrupted as fault:
            name = next((name for name in left if not existing_receipt(task.run, name)), left[-1])
            log.warning("%s has no result: %s", name, fault)
            if fault.doubtful:
                doubts[name] += 1
            elif fault.final or not await _waited_out(task, fault, waits.setdefault(name, iter(RETRY_WAITS))):
                raise _failure(jobs[0].site, fault) from fault
        except AriError as error:
            asked = requests[left[0]]
            chose_site = asked.target or asked.resources.image or (asked.resources.nodes or 1) > 1
            # What is wrong with a request is bad input, so an error of no kind is the machine's.
            if type(error) is AriError or (isinstance(error, CannotStart) and not chose_site):
                raise _failure(jobs[0].site, error) from error
            raise


async def _attempt(task: Task, jobs: list[Job]) -> list[Receipt]:
    site = jobs[0].site
    if any((job.site.name, job.site.target.kind) != (site.name, site.target.kind) for job in jobs):
        raise BadInput("the jobs of a series must share one target")
    executor = await executor_for(task.runtime, site)
    _note_target(task, site)
    async with within_allowance(jobs) as granted:
        return await executor.run(granted)


async def _waited_out(task: Task, fault: Interrupted, waits: Iterator[float]) -> bool:
    """In a lab, work waits for the administrator to make room. On a laptop, the user must be told."""
    for wait in waits:
        await asyncio.sleep(wait)
        while task.settings.nats.url and not fault.cleared():
            await asyncio.sleep(1)
        if fault.cleared():
            return True
    return False


def _failure(site: Site, cause: AriError) -> MachineFailed:
    return MachineFailed(f"a job on the target {site.name} has no result, through no fault of its own: {cause}")


async def _admit(task: Task, name: str, request: JobRequest) -> Job:
    if request.purpose in ("paper", "split"):
        site = own_site(task.config, task.settings.gateway)
    else:
        site = find_site(task.config, task.settings.gateway, request.target, request.resources.image)
    mounts = await datasets.mounts(task.run, request, task.runtime.workspace.cache("datasets"))
    return Job(name, task.run, task.node_id, site, held_to_limits(request, site), mounts)


def _note_target(task: Task, site: Site) -> None:
    path = task.run.file(f"{layout.JOB_TARGETS}/{digest(f'{site.name} {site.target.kind}')}.json")
    if site.target.kind != "local" and not path.exists():
        files.write_json(path, _UsedTarget(name=site.name, image=site.target.defaults.image))
