"""Working on a service's tasks, and opening a runtime that starts services when they are called."""

import errno
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from pydantic import BaseModel
from tenacity import AsyncRetrying, RetryCallState, before_sleep_log, retry_if_exception

from ari_shared.base import logs, telemetry
from ari_shared.base.errors import AriError, MachineFailed, NotFound, Unavailable, first_of
from ari_shared.base.files import disk_is_full, validating
from ari_shared.base.operations import ServiceName
from ari_shared.bus import Envelope, Outcome
from ari_shared.bus.local import LocalBus
from ari_shared.bus.wire import failure
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.runtime.runtime import Runtime
from ari_shared.runtime.service import Handler, Service
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.workspace import Workspace

log = logging.getLogger(__name__)
RETRY_WAITS = (0.5, 2, 5, 15, 30)
"""Seconds before each new attempt at a task that met a passing fault."""
_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.EROFS, errno.ENOMEM, errno.EAGAIN,
                   errno.EMFILE, errno.ENFILE)  # fmt: skip


async def serve(runtime: Runtime, service: Service) -> None:
    handlers = {handler.operation.name: handler for handler in service.handlers}
    await runtime.bus.serve(service.name, partial(_work, runtime, handlers), runtime.settings.slots or service.slots)


async def _work(
    runtime: Runtime, handlers: dict[str, Handler[Any, Any]], envelope: Envelope, release_slot: Callable[[], None]
) -> Outcome:
    """The service boundary: whatever goes wrong in a task becomes its outcome."""
    try:
        handler = handlers.get(envelope.operation)
        if handler is None:
            raise NotFound(f"this service has no operation {envelope.operation}")
        if not handler.holds_slot:
            release_slot()
        reply = await _run_task(handler, Task(runtime, envelope))
        return Outcome(task_id=envelope.task_id, reply=reply.model_dump(mode="json", by_alias=True))
    except Exception as error:
        if isinstance(error, AriError):
            log.warning("%s failed: %s", envelope.operation, error)
            return failure(envelope.task_id, error)
        log.exception("%s crashed", envelope.operation)
        return failure(envelope.task_id, AriError(f"{envelope.operation} failed: {type(error).__name__}: {error}"))


async def _run_task(handler: Handler[Any, BaseModel], task: Task) -> BaseModel:
    operation, envelope = handler.operation, task.envelope
    log_file = task.run.file(layout.LOG) if envelope.run_id else None
    logs.scope.set(logs.Scope(operation.service, envelope.run_id, envelope.node_id, log_file))
    with validating(f"bad request to {operation.name}"):
        request = operation.request.model_validate(envelope.request)
    attributes = {"ari.run_id": envelope.run_id, "ari.node_id": envelope.node_id, "ari.task_id": task.id}
    with (
        task.runtime.telemetry.continuing(operation.service, envelope.trace),
        telemetry.span(operation.name, attributes, key=f"{envelope.run_id}/{task.id}"),
    ):
        try:
            return await _retrying(task)(
                task.once, f"{operation.name}.reply", operation.reply, partial(_handle, handler, task, request)
            )
        except OSError as error:
            if error.errno not in _OF_THE_MACHINE:
                raise
            raise MachineFailed(f"the machine failed during {operation.name}: {error}") from error


def _retrying(task: Task) -> AsyncRetrying:
    def may_pass(error: BaseException) -> bool:
        return isinstance(error, Unavailable) or (isinstance(error, OSError) and error.errno in _OF_THE_MACHINE)

    def gives_up(state: RetryCallState) -> bool:
        # In a lab, work waits for the administrator to make room. On a laptop, the user must be told.
        waits_for_room = task.settings.nats.url and state.outcome and disk_is_full(state.outcome.exception())
        return state.attempt_number > len(RETRY_WAITS) and not waits_for_room

    return AsyncRetrying(
        retry=retry_if_exception(may_pass),
        stop=gives_up,
        wait=lambda state: max(RETRY_WAITS[: state.attempt_number], default=0),
        before_sleep=before_sleep_log(log, logging.WARNING),
        reraise=True,
    )


async def _handle(handler: Handler[Any, BaseModel], task: Task, request: BaseModel) -> BaseModel:
    try:
        return await handler(task, request)
    except ExceptionGroup as group:
        error = first_of(group)
    raise error


@asynccontextmanager
async def open_runtime(
    settings: Settings,
    load_service: Callable[[ServiceName], Service],
    *,
    name: str = "cli",
    workspace: Workspace | None = None,
    defaults: RunConfig | None = None,
    grace: float = 0,
) -> AsyncIterator[Runtime]:
    """On NATS, other processes serve. Without it, each service starts here when it is first called."""
    runtime = Runtime(settings, workspace or Workspace.at(settings.workspace), defaults or RunConfig())
    if settings.nats.url:
        from ari_shared.bus.jetstream import JetStreamBus

        runtime.bus = await JetStreamBus.connect(settings.nats, name)
    else:
        runtime.bus = LocalBus(lambda service: serve(runtime, load_service(service)))
    try:
        yield runtime
    finally:
        await runtime.close(grace)
