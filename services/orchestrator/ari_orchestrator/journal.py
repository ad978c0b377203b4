"""A run's journal: one file of events per owner, each starting with how much of its predecessor's it adopted.

Whatever a superseded owner appends lies past that mark, and so never happened.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from ari_orchestrator.lease import Lease
from ari_orchestrator.state import RunState
from ari_shared import files
from ari_shared.contracts.events import Event, NodeFinished, Notice, StageChanged, StageStatus
from ari_shared.errors import AriError, BadInput, Conflict
from ari_shared.workspace import Run

log = logging.getLogger(__name__)
VERSION = 1


@cache
def _events() -> TypeAdapter[list[Event]]:
    return TypeAdapter(list[Event])


def _segment(run: Run, epoch: int) -> Path:
    return run.file(f"journal/{epoch:06}.jsonl")


def _in_words(event: Event) -> str:
    shown = event.node if isinstance(event, NodeFinished) else event
    fields = shown.model_dump(include={"id", "node_id", "stage", "status", "message"}, exclude_defaults=True)
    return f"{event.type}: {' '.join(fields.values())}"


class JournalReader:
    """Follows a journal from any process. `count` events have been read."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.epoch = self.offset = self.count = 0

    def read(self) -> list[Event]:
        """The events since the last call."""
        lines = []
        for epoch, end in self._chain():
            found, self.offset = files.read_lines(
                _segment(self._run, epoch), self.offset if epoch == self.epoch else 0, end
            )
            self.epoch = epoch
            lines += [line for line in found if "type" in line]
        self.count += len(lines)
        return _events().validate_python(lines)

    def _chain(self) -> list[tuple[int, int | None]]:
        """The segments still to read, each with the offset at which its successor cut it off."""
        epoch = max((int(path.stem) for path in self._run.file("journal").glob("[0-9]*.jsonl")), default=0)
        chain: list[tuple[int, int | None]] = []
        end = None
        while epoch and epoch >= self.epoch:
            chain.insert(0, (epoch, end))
            with _segment(self._run, epoch).open("rb") as file:
                header = json.loads(file.readline())
            if header["version"] > VERSION:
                raise BadInput(f"{self._run.id} was written by a newer ARI; upgrade to open it")
            epoch, end = header["after_epoch"], header["after_offset"]
        return chain


def read_state(run: Run) -> RunState:
    state = RunState()
    for event in JournalReader(run).read():
        state.apply(event)
    return state


def start_journal(run: Run, events: list[Event]) -> None:
    """The first entries of a run that begins with another's results."""
    lease = Lease.take(run, "", 30)
    if lease is None:
        raise Conflict(f"{run.id} is being driven by another process")
    header = json.dumps({"version": VERSION, "after_epoch": 0, "after_offset": 0})
    lines = [header, *(event.model_dump_json() for event in events)]
    try:
        files.write(_segment(run, lease.epoch), "\n".join(lines) + "\n")
    finally:
        lease.release(finished=True)


class Journal:
    """The owner's handle. An event is durable before `state` shows it."""

    def __init__(self, lease: Lease) -> None:
        self.run, self.epoch, self._lease = lease.run, lease.epoch, lease
        self.state = RunState()
        self.changed = asyncio.Event()
        """Set by every event; the search clears it."""
        self._order = asyncio.Lock()
        reader = JournalReader(self.run)
        for event in reader.read():
            self.state.apply(event)
        header = {"version": VERSION, "after_epoch": reader.epoch, "after_offset": reader.offset}
        files.commit(_segment(self.run, self.epoch), json.dumps(header).encode() + b"\n")

    async def append(self, event: Event) -> None:
        await asyncio.shield(self._append(event))

    async def _append(self, event: Event) -> None:
        async with self._order:
            await asyncio.to_thread(files.append_line, _segment(self.run, self.epoch), event)
            self._lease.renew()
            self.state.apply(event)
            self.changed.set()
        log.info("%s", _in_words(event))

    async def notice(self, message: str) -> None:
        """Tell the user something, once."""
        if message not in self.state.notices:
            await self.append(Notice(message=message))

    def is_done(self, stage: str, fingerprint: str = "") -> bool:
        last = self.state.stages.get(stage)
        return last is not None and last.status in ("done", "skipped") and last.fingerprint == fingerprint

    @asynccontextmanager
    async def stage(self, name: str, fingerprint: str = "") -> AsyncIterator[StageChanged]:
        """Journals a step's start and end. The step may set the status and message of the event that it is given."""

        async def mark(status: StageStatus, message: str = "") -> None:
            await self.append(StageChanged(stage=name, status=status, message=message, fingerprint=fingerprint))

        await mark("running")
        ending = StageChanged(stage=name, status="done")
        try:
            yield ending
        except AriError as error:
            await mark("failed", str(error))
            raise
        await mark(ending.status, ending.message)
