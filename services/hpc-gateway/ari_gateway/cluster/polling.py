"""One loop for each target looks after all its jobs, with one status command however many they are."""

import asyncio
import contextvars
import logging
import re
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ari_gateway.cluster.dialects.base import Output, Status, job_number
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.cluster.shell import Lost

log = logging.getLogger(__name__)
FIRST_WAIT = 0.3
LEAST_GAP = 5
"""Seconds between questions to the scheduler. Looking for a job's own marker costs it nothing, and is done sooner."""
_STUCK = re.compile(r"^Partition(Time|Node|Config|Down|Inactive)|PerJobLimit|Can Never Run")
_DISOWNED = ("unknown_job", "already_finished")
_MARKERS = """\
for job in {folders}; do
  word= pulse=; read -r word <"$job/finished"; read -r pulse <"$job/pulse"
  [ ! -e "$job/finished" ] || word=${{word:-failed}}  # a full disk leaves it empty
  echo "$word $pulse"
done 2>/dev/null"""


@dataclass
class Watch:
    """What is known of one job."""

    job_id: str
    """Empty for a command on the login node."""
    folder: str
    status: Status | None = None
    waiting: Callable[[str], None] = lambda reason: None
    """Is told after each poll why the job has not started, and nothing once it has."""
    marker: str = ""
    """What the job wrote last of all: `ok` or `failed`."""
    pulse: str = ""
    """Changes every few seconds while it runs."""
    heard_at: float = field(default_factory=time.monotonic)
    """When the login node last answered."""
    absent_seconds: float = 0
    """For how long a scheduler that does answer has not listed it."""
    news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def ended(self) -> bool:
        return self.status is not None and self.status.ended

    @property
    def why_queued(self) -> str:
        if self.pulse or not self.status or self.status.state not in ("pending", "held"):
            return ""
        return f"job {self.job_id} is {self.status.state}" + (f" ({self.status.detail})" if self.status.detail else "")


class Poller:
    def __init__(self, node: LoginNode) -> None:
        self._node = node
        self._watches: list[Watch] = []
        self._loop: asyncio.Task[None] | None = None
        self._arrival = asyncio.Event()
        self._asked_at = 0.0

    def has_jobs(self) -> bool:
        return bool(self._watches)

    @contextmanager
    def watching(self, job_id: str, folder: str) -> Iterator[Watch]:
        watch = Watch(job_id, folder)
        self._watches.append(watch)
        self._arrival.set()
        if self._loop is None or self._loop.done():
            self._loop = asyncio.create_task(self._run(), context=contextvars.Context())
        try:
            yield watch
        finally:
            self._watches.remove(watch)
            if not self._watches and self._loop:
                self._loop.cancel()
                self._loop = None

    async def news(self, watch: Watch) -> None:
        """Wait for the next poll. A crash of the loop reaches every job that depends on it."""
        assert self._loop
        loop, told = self._loop, asyncio.ensure_future(watch.news.wait())
        try:
            await asyncio.wait([told, loop], return_when=asyncio.FIRST_COMPLETED)
        finally:
            told.cancel()
        if loop.done():
            loop.result()
        watch.news.clear()
        watch.waiting(watch.why_queued)

    async def _run(self) -> None:
        wait = FIRST_WAIT
        while True:
            self._arrival.clear()
            await asyncio.sleep(FIRST_WAIT)
            watches = list(self._watches)
            try:
                await self.poll(watches)
            except Lost as error:
                self._node.complain(str(error))
            for watch in watches:
                watch.news.set()
            wait = min(wait * 1.3, self._node.config.poll_seconds)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrival.wait(), max(wait - FIRST_WAIT, 0))
                wait = FIRST_WAIT

    async def poll(self, watches: list[Watch]) -> None:
        folders = shlex.join(watch.folder for watch in watches)
        markers = (await self._node.run(_MARKERS.format(folders=folders))).stdout.split("\n")
        now, gap = time.monotonic(), min(LEAST_GAP, self._node.config.poll_seconds)
        for watch, line in zip(watches, markers, strict=False):
            marker, _, pulse = line.partition(" ")
            if pulse and pulse != watch.pulse:  # whatever the scheduler leaves out, it is running
                watch.pulse, watch.absent_seconds = pulse, 0
            if marker == "failed" and not watch.marker:
                gap = 0  # only the scheduler knows why
            watch.marker, watch.heard_at = marker, now
        open_ = [watch for watch in watches if watch.job_id and watch.marker != "ok" and not watch.ended]
        if open_ and now - self._asked_at >= gap:
            since, self._asked_at = min(now - self._asked_at, 2 * self._node.config.poll_seconds), now
            await self._ask_scheduler(open_, since)

    async def _ask_scheduler(self, watches: list[Watch], since: float) -> None:
        dialect = self._node.dialect
        output = await self._node.run(dialect.poll([watch.job_id for watch in watches]))
        absent, answered = self._note(watches, output), dialect.answered(output)
        history = dialect.history([watch.job_id for watch in absent]) if absent else None
        if history and dialect.trouble(output) != "server_unreachable":
            older = await self._node.run(history)
            absent, answered = self._note(absent, older), answered or dialect.trouble(older) in _DISOWNED
        if not answered:
            self._node.complain(f"its scheduler gives no status: {output.complaint}")
        for watch in absent:
            watch.absent_seconds += since if answered else 0

    def _note(self, watches: list[Watch], output: Output) -> list[Watch]:
        """Returns those that were not listed."""
        by_number = {job_number(status.id): status for status in self._node.dialect.statuses(output.stdout)}
        for watch in watches:
            if status := by_number.get(job_number(watch.job_id)):
                if status != watch.status and (status.state == "held" or _STUCK.search(status.detail)):
                    log.warning("job %s on target %s may never start: %s", watch.job_id, self._node.name, status.detail)
                watch.status, watch.absent_seconds = status, 0
        return [watch for watch in watches if job_number(watch.job_id) not in by_number]
