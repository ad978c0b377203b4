"""`ari job`: one command of your own, on any target."""

import asyncio
import logging
import math
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import ValidationError

from ari.host import configuring, own_jobs
from ari.host.arguments import JsonOption
from ari.host.configuring import ConfigOption, TargetOption
from ari.host.context import load_settings, with_runtime
from ari.host.own_jobs import TASK_ID, OwnJob
from ari.terminal import display
from ari_gateway.targets import find_site
from ari_shared.base.errors import AriError, BadInput, Conflict
from ari_shared.base.files import describe
from ari_shared.base.locks import try_lock
from ari_shared.base.operations import Nothing
from ari_shared.base.text import one_line
from ari_shared.config.cluster import walltime_seconds
from ari_shared.config.jobs import BATCH_KINDS
from ari_shared.config.lab import ClusterAccount
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import CHECK_JOBS, CheckSetup
from ari_shared.contracts.cluster import LIST_QUEUE, QueuedJob, QueueRequest
from ari_shared.contracts.jobs import CANCEL_JOBS, RUN_JOB, JobRequest, Receipt, Resources
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import layout

T = TypeVar("T")
group = typer.Typer()
JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="Its id, or a part of it.")]
_EXIT_CODES = {"timeout": 124, "out_of_memory": 137, "cancelled": 130}


@group.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(help="A program and its arguments, or one quoted shell line.")],
    target: TargetOption = None,
    config: ConfigOption = None,
    time: Annotated[str, typer.Option(help="The wall time: minutes, HH:MM:SS or D-HH.")] = "60",
    cpus: Annotated[int | None, typer.Option(help="For each rank.")] = None,
    gpus: Annotated[int | None, typer.Option(help="On each node.")] = None,
    memory: Annotated[str | None, typer.Option(help="On each node, such as 500M or 8G.")] = None,
    nodes: int | None = None,
    ranks: int | None = None,
    queue: Annotated[str | None, typer.Option(help="The queue, or partition.")] = None,
    account: str | None = None,
    qos: str | None = None,
    constraint: str | None = None,
    exclusive: Annotated[bool, typer.Option("--exclusive")] = False,
    module: Annotated[list[str] | None, typer.Option(help="May be given several times.")] = None,
    image: str | None = None,
    as_json: JsonOption = False,
) -> None:
    """Run a command on a copy of this directory, bring back the files it changed, and exit with its code."""
    chosen, settings = configuring.as_configured(config, target)
    try:
        resources = Resources(
            cpus=cpus, gpus=gpus, memory_mb=_megabytes(memory), nodes=nodes, ranks=ranks, queue=queue, account=account,
            qos=qos, constraint=constraint, exclusive=exclusive, modules=module or [], image=image,
        )  # fmt: skip
        line = command[0] if len(command) == 1 else shlex.join(command)
        request = JobRequest(command=line, seconds=walltime_seconds(time), resources=resources)
    except ValueError as error:
        raise BadInput(describe(error) if isinstance(error, ValidationError) else str(error)) from error
    site = find_site(chosen, settings.gateway, None, image)
    batch = site.target.kind in BATCH_KINDS
    if batch and account:  # a person may choose what a model may not
        chosen = chosen.signed_in(site.name, ClusterAccount(account=account))
    new = own_jobs.create(Path.cwd().resolve(), chosen, request, settings.workspace)
    unfinished = (one for one in own_jobs.every_job() if one.outcome is None and one != new)
    if job := next((one for one in unfinished if one.order == new.order and _hold(one)), None):
        shutil.rmtree(new.run.checkpoint)
        display.say(f"Job {job.run.id} is this same command, left unfinished; waiting for it.")
        _wait(job, as_json=as_json)
    _hold(new)
    _wait(new, as_json=as_json, check=chosen if batch else None)


def _megabytes(text: str | None) -> int | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) *([MGT]?)(?:i?B)?", text, re.IGNORECASE)):
        raise BadInput(f"{text!r} is not an amount of memory: write 500M or 8G")
    return math.ceil(float(found[1]) * 2.0 ** (10 * "MGT".index(found[2].upper())))


def _hold(job: OwnJob) -> bool:
    """Until this process ends."""
    return try_lock(job.run.file(layout.JOB_WAITER)) is not None


def _with_runtime(work: Callable[[Runtime], Awaitable[T]]) -> T:
    """Always in this process: the directory is on this machine."""
    logging.getLogger("ari_gateway.cluster").addHandler(logging.StreamHandler())
    return with_runtime(work, load_settings().changed("nats", url=None), own_jobs.workspace())


def _wait(job: OwnJob, *, as_json: bool, check: RunConfig | None = None) -> None:
    """Ctrl-C cancels the job. Losing the terminal does not."""

    async def wait(runtime: Runtime) -> Receipt:
        if check:
            await _require_reachable(runtime, check)
            display.say(f"Job {job.run.id} on {job.order.target}.")
        waiting = asyncio.ensure_future(runtime.call(RUN_JOB, job.order.request, run_id=job.run.id, task_id=TASK_ID))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, waiting.cancel)
        while not waiting.done():
            await asyncio.wait([waiting], timeout=0.5)
            if job.run.file(layout.JOB_CANCELLED).exists() and not waiting.cancelling():
                waiting.cancel()
        return await waiting

    try:
        receipt = _with_runtime(wait)
    except asyncio.CancelledError:
        job.close("cancelled")
        display.say(f"Job {job.run.id} is cancelled.")
        raise typer.Exit(_EXIT_CODES["cancelled"]) from None
    except BadInput:
        job.close("refused")
        raise
    for note in job.write_back(receipt):
        display.say(f"Note: {note}")
    job.close("collected")
    if as_json:
        display.print_json(receipt)
    else:
        _print_logs(job, receipt)
    if receipt.exit_code is None:
        display.say(f"Job {job.run.id}: {receipt.reason}.")
    raise typer.Exit(0 if receipt.state == "completed" else receipt.exit_code or _EXIT_CODES.get(receipt.state, 1))


async def _require_reachable(runtime: Runtime, config: RunConfig) -> None:
    """A job waits for a cluster that is away, which is not what someone who mistyped its name wants."""
    for check in (await runtime.call(CHECK_JOBS, CheckSetup(config=config, needs_tex=False))).checks:
        if check.status == "failed" and check.name == "cluster":
            raise BadInput(f"{check.detail}; {check.remedy}")


def _print_logs(job: OwnJob, receipt: Receipt) -> None:
    for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
        stream.buffer.write(job.run.job_log(receipt.job_id, name).read_bytes())
        stream.flush()


async def _queued(runtime: Runtime, job: OwnJob, *, with_output: bool = False) -> QueuedJob | None:
    queue = await runtime.call(LIST_QUEUE, QueueRequest(with_output=with_output), run_id=job.run.id)
    return next(iter(queue.jobs), None)


@group.command()
def attach(name: JobArgument, as_json: JsonOption = False) -> None:
    """Wait for a job whose `ari job run` was killed, and bring back its files."""
    job = own_jobs.find(name)
    if job.outcome or not _hold(job):
        raise Conflict(f"job {job.run.id} is {job.outcome or 'being waited for by another process'}")
    _wait(job, as_json=as_json)


@group.command()
def status(
    name: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Without one: the latest twenty.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show where jobs stand."""
    jobs = [own_jobs.find(name)] if name else own_jobs.every_job()[-20:]

    async def row(runtime: Runtime, job: OwnJob) -> dict[str, Any]:
        found: dict[str, Any] = {"id": job.run.id, "target": job.order.target, "command": job.order.request.command}
        found |= {"scheduler_job_id": "", "state": job.outcome or "unfinished", "exit_code": None, "reason": ""}
        try:
            if receipt := job.receipt:
                found |= receipt.model_dump(include={"scheduler_job_id", "state", "exit_code", "reason"})
            elif queued := await _queued(runtime, job):
                found |= {"scheduler_job_id": queued.scheduler_job_id, "state": queued.state, "reason": queued.detail}
        except AriError as error:
            found |= {"state": "unknown", "reason": str(error)}
        return found

    rows = _with_runtime(lambda runtime: asyncio.gather(*(row(runtime, job) for job in jobs)))
    if as_json:
        display.print_json(rows[0] if name else rows)
        return
    for one in rows:
        where = f"{one['target']} {one['scheduler_job_id']}"
        why = f"  ({one_line(one['reason'], 200 if name else 60)})" if one["reason"] else ""
        line = f"{one['id']}  {where:<16}  {one['state']:<13}  {one_line(one['command'], 50)}{why}"
        typer.echo(display.printable(line))
    if not rows:
        display.say("No jobs yet; `ari job run` starts one.")


@group.command()
def logs(name: JobArgument) -> None:
    """Print a job's output: all of it once it has ended, and its last lines while it runs on a cluster."""
    job = own_jobs.find(name)
    if receipt := job.receipt:
        _print_logs(job, receipt)
    elif queued := _with_runtime(lambda runtime: _queued(runtime, job, with_output=True)):
        typer.echo(queued.stdout, nl=False)
        typer.echo(queued.stderr, nl=False, err=True)
    else:
        raise AriError(f"job {job.run.id} has no output to show: it is {job.outcome or 'unfinished'}")


@group.command()
def cancel(name: JobArgument) -> None:
    """Cancel a job."""
    job = own_jobs.find(name)
    if job.receipt:
        raise Conflict(f"job {job.run.id} has already ended")
    job.run.file(layout.JOB_CANCELLED).touch()

    async def stop(runtime: Runtime) -> None:
        while not _hold(job):  # whoever waits for it sees the file, and cancels it
            await asyncio.sleep(0.1)
        await runtime.call(CANCEL_JOBS, Nothing(), run_id=job.run.id)

    _with_runtime(stop)
    job.close("cancelled")
    typer.echo(f"Job {job.run.id} is cancelled.")
