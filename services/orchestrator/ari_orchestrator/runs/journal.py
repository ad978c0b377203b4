"""Writing a run's journal, which only its owner may do. `ari_shared.store.journal` reads it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ari_orchestrator.runs.lease import Lease, leased
from ari_shared.base import files
from ari_shared.base.errors import AriError, ModelRefused
from ari_shared.contracts.events import Event, NodeFinished, Notice, StageChanged, StageStatus
from ari_shared.store.journal import caught_up, header, segment
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)


def _in_words(event: Event) -> str:
    shown = event.node if isinstance(event, NodeFinished) else event
    fields = shown.model_dump(include={"id", "node_id", "stage", "status", "message"}, exclude_defaults=True)
    return f"{event.type}: {' '.join(fields.values())}"


def start_journal(run: Run, events: list[Event]) -> None:
    """The first entries of a run that begins with another's results."""
    with leased(run) as lease:
        files.write(segment(run, lease.epoch), header() + "".join(f"{event.model_dump_json()}\n" for event in events))


class Journal:
    """The owner's handle. An event is durable before `state` shows it."""

    def __init__(self, lease: Lease) -> None:
        self.run, self.epoch, self._lease = lease.run, lease.epoch, lease
        self.state, reader = caught_up(self.run)
        self.changed = asyncio.Event()
        """Set by every event; the step that waits for one clears it."""
        self.taking_orders = asyncio.Lock()
        self._order = asyncio.Lock()
        files.commit(segment(self.run, self.epoch), header(reader.epoch, reader.offset).encode())

    async def append(self, *events: Event) -> None:
        """`state` shows several at once."""
        await asyncio.shield(self._append(events))

    async def _append(self, events: tuple[Event, ...]) -> None:
        async with self._order:
            for event in events:
                await asyncio.to_thread(files.append_line, segment(self.run, self.epoch), event)
            self._lease.renew()
            for event in events:
                self.state.apply(event)
                log.info("%s", _in_words(event))
            self.changed.set()

    async def notice(self, message: str, *, until: str = "") -> None:
        """Tell the user something, once while it holds. See `Notice.until`."""
        if not any((one.message, one.until) == (message, until) for one in self.state.notices_in_force):
            await self.append(Notice(message=message, until=until))

    async def interrupt_stages(self) -> None:
        """Marks those that were dropped half-way. They carry on from their records if they are needed again."""
        for stage in [stage for stage in self.state.stages.values() if stage.status == "running"]:
            await self.append(StageChanged(stage=stage.stage, status="interrupted", fingerprint=stage.fingerprint))

    @asynccontextmanager
    async def stage(self, name: str, fingerprint: str = "") -> AsyncIterator[StageChanged]:
        """Journals a step's start and end. The step may set the status and message of the event that it is given."""

        async def mark(status: StageStatus, message: str = "") -> None:
            await self.append(StageChanged(stage=name, status=status, message=message, fingerprint=fingerprint))

        await mark("running")
        ending = StageChanged(stage=name, status="done")
        try:
            yield ending
        except ModelRefused:
            raise  # the step has not failed: it stays unfinished, as after a crash
        except AriError as error:
            await mark("failed", str(error))
            raise
        await mark(ending.status, ending.message)
