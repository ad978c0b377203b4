"""What an executor is given, and what it must do."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from ari_shared.base.errors import BadInput, MachineFailed
from ari_shared.base.operations import Data
from ari_shared.config.jobs import Target
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import Check
from ari_shared.contracts.jobs import Environment, Hardware, JobRequest, JobState, Receipt
from ari_shared.store.workspace import Run

POD_MEMORY_MB = 4096
Stop = tuple[JobState, str]
"""Why a job was ended from outside."""


@dataclass(frozen=True)
class Site:
    """A target, as one run is configured to use it."""

    name: str
    target: Target
    config: RunConfig


@dataclass(frozen=True)
class Mount:
    """A dataset, checked against its hash."""

    name: str
    """Its path in the job's directory."""
    source: Path
    sha256: str
    masked: list[str] = field(default_factory=list)
    """Paths inside it, named `.env*`, that the job must not read."""


@dataclass(frozen=True)
class Job:
    id: str
    """The same on every delivery, and unique across runs."""
    run: Run
    node_id: str | None
    site: Site
    request: JobRequest
    """With the target's defaults filled in, and held to its limits."""
    datasets: list[Mount]
    in_series: bool = False
    alone: bool = False
    doubts: int = 0
    """How many attempts have ended in a way that may as well have been the machine's doing as the program's."""

    @property
    def network(self) -> bool:
        return self.site.config.jobs.allow_network and self.request.purpose != "paper"


class Interrupted(MachineFailed):
    """The machine ended an attempt, which therefore has no receipt. An executor forgets it, and is asked again."""

    def __init__(
        self, cause: str, *, final: bool = False, doubtful: bool = False, cleared: Callable[[], bool] = lambda: True
    ) -> None:
        super().__init__(cause)
        self.final = final
        """No other attempt is made until the run is resumed."""
        self.doubtful = doubtful
        """The program may have brought it about."""
        self.cleared = cleared
        """Whether another attempt is worth making yet."""


class CannotStart(BadInput):
    """No job starts on this site. That is the machine's failure, unless the job chose where to run."""


class Disk(Data):
    """Where a job wrote, in bytes."""

    place: str
    size: int
    room: int
    """What the job could have had, whatever it took itself."""
    taken: int
    least_free: int


class Ended(Data):
    """The executor's part of a receipt."""

    state: JobState
    exit_code: int | None
    reason: str = ""
    started_at: str
    ended_at: str
    seconds: float
    queue_seconds: float = 0
    sandbox: str = "none"
    scheduler_job_id: str = ""
    queue: str = ""
    nodelist: str = ""
    hardware: Hardware = Hardware()
    disk: Disk | None = None
    """Only for telling whose doing the ending was."""


class Probe(Data):
    hardware: Hardware
    tools: list[str] = []
    sandbox: str = ""
    confined: bool = True
    notes: list[str] = []
    """More lines for a prompt, such as a cluster's queues."""


class Executor(Protocol):
    """One serves every target of its kind. It works in `attempt.attempt(job)`, whose `finish` makes the receipt.

    A job without a receipt is handed over again after a restart, under the same id. An executor whose jobs outlive
    the gateway finds the job by that id, and leaves it running when it is cancelled while `runtime.leaving`.
    """

    async def run(self, jobs: Sequence[Job]) -> list[Receipt]:
        """One job, or those of a series that have no receipt yet: in order, on one machine."""

    async def probe(self, site: Site) -> Probe: ...

    async def prepare_environment(self, site: Site, requirements: list[str]) -> Environment:
        """The requirements have been checked: none is an option, a path or a URL."""

    async def check(self, site: Site) -> list[Check]: ...

    async def cancel(self, site: Site, run: Run) -> None:
        """End the run's jobs that no task in this process is waiting for."""


def usual_pod_size(target: Target) -> tuple[int, int]:
    """The CPUs and megabytes of a job that asks for none. A pod always has a quota of both."""
    defaults, limits = target.defaults, target.limits
    return defaults.cpus or limits.cpus or 1, defaults.memory_mb or limits.memory_mb or POD_MEMORY_MB


def ending(exit_code: int | None, stop: Stop | None, began: float, seconds: float, sandbox: str) -> Ended:
    """`began` is a Unix time."""
    state: JobState = "completed" if exit_code == 0 else "failed"
    reason = "" if exit_code == 0 else f"exit {exit_code}"
    if stop:
        (state, reason), exit_code = stop, None
    elif exit_code and exit_code - 128 in list(signal.Signals):
        reason += f" ({signal.strsignal(exit_code - 128)})"
    times = {"started_at": _iso(began), "ended_at": _iso(began + seconds), "seconds": round(seconds, 4)}
    return Ended.model_validate(times | {"state": state, "exit_code": exit_code, "reason": reason, "sandbox": sandbox})


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
