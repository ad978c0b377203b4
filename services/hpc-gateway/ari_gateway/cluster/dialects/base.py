"""The neutral terms that every dialect translates to and from."""

import math
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ari_shared.base.errors import BadInput

State = Literal[
    "pending", "held", "running", "unknown",
    "completed", "failed", "cancelled", "timeout", "out_of_memory", "node_failure", "preempted",
]  # fmt: skip
Trouble = Literal["unknown_job", "already_finished", "server_unreachable", "rejected"]
ALIVE: tuple[State, ...] = ("pending", "held", "running", "unknown")

_NAME = re.compile(r"\w[\w.,:@+/=-]{0,199}", re.ASCII)
_FEATURES = re.compile(r"[\w\[(][\w.,:+=&|*!<>()\[\]-]{0,199}", re.ASCII)
_TROUBLES: dict[Trouble, str] = {
    "server_unreachable": "cannot connect|connection (refused|timed out|reset)|unable to contact|socket timed out"
    "|is down|not responding|communication failure|temporarily un|zero bytes were|cannot resolve|standby mode"
    "|premature end of message|end of file|failed in an lsf library call",
    "already_finished": "already (completing|completed|finished)|job has finished|invalid for state of job",
    "unknown_job": r"invalid job id|unknown job id|is not found|no (matching |unfinished )?job found",
}


@dataclass(frozen=True)
class Output:
    """What a command on the login node said."""

    code: int
    stdout: str = ""
    stderr: str = ""

    @property
    def complaint(self) -> str:
        return " ".join((self.stderr.strip() or self.stdout.strip() or f"exit code {self.code}").split())[-600:]


@dataclass(frozen=True)
class Status:
    id: str
    raw_state: str
    state: State
    detail: str = ""
    """Why it waits, or why it ended, in the scheduler's words."""

    @property
    def ended(self) -> bool:
        return self.state not in ALIVE


@dataclass(frozen=True)
class Allocation:
    """What one batch job asks for. Every text in it is safe in a directive."""

    name: str
    seconds: float
    cpus: int = 1
    """For each rank."""
    gpus: int = 0
    """On each node."""
    memory_mb: int | None = None
    """On each node."""
    nodes: int = 1
    ranks: int = 1
    queue: str | None = None
    account: str | None = None
    qos: str | None = None
    exclusive: bool = False
    constraint: str | None = None

    def __post_init__(self) -> None:
        for what in ("name", "queue", "account", "qos"):
            if (value := getattr(self, what)) is not None:
                plain_name(value, what)
        if self.constraint is not None and not _FEATURES.fullmatch(self.constraint):
            raise BadInput(f"{self.constraint!r} is not a valid constraint: use feature names, without spaces")
        if self.ranks < self.nodes:
            raise BadInput(f"{self.nodes} nodes need at least {self.nodes} ranks, not {self.ranks}")

    @property
    def minutes(self) -> int:
        return math.ceil(self.seconds / 60)

    @property
    def clock(self) -> str:
        """Hours, minutes and seconds."""
        seconds = math.ceil(self.seconds)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"

    @property
    def ranks_per_node(self) -> int:
        return math.ceil(self.ranks / self.nodes)


class Dialect(ABC):
    """Commands run in the job's folder, where the script is `job.sh` and the scheduler's log `scheduler.log`."""

    prefix: str
    programs: tuple[str, ...]
    """What the login node must have."""
    submit: str
    canceller: str
    trial = ""
    """Reads a script and says whether it would be accepted, if the scheduler has such a command."""
    list_queues: str
    id_variable: str
    queue_variable: str
    nodes_expression: str
    """Shell text that gives a running job's nodes."""
    launcher: str
    """What starts one process for each rank."""

    @abstractmethod
    def directives(self, wanted: Allocation) -> list[str]: ...

    def preamble(self, site_directives: Sequence[str]) -> str:
        """Shell text that makes every command speak to the scheduler that these directives send jobs to."""
        return ""

    @abstractmethod
    def submitted_id(self, stdout: str) -> str | None: ...

    @abstractmethod
    def poll(self, ids: Sequence[str]) -> str:
        """One command for all these jobs."""

    @abstractmethod
    def statuses(self, stdout: str) -> list[Status]:
        """Reads the answer to `poll` or `history`. Lines that are about no job, such as a banner, are passed over."""

    def history(self, ids: Sequence[str]) -> str | None:
        """A slower command for jobs that `poll` did not list."""
        return None

    @abstractmethod
    def searches(self, name: str) -> list[str]:
        """Commands that list the jobs of this name: live ones, then forgotten ones."""

    @abstractmethod
    def found_ids(self, stdout: str) -> list[str]: ...

    def cancel(self, ids: Sequence[str]) -> str:
        return shlex.join([self.canceller, *ids])

    def trouble(self, output: Output) -> Trouble | None:
        said = output.stderr if output.code == 0 else f"{output.stderr}\n{output.stdout}"
        named = (kind for kind, pattern in _TROUBLES.items() if re.search(pattern, said, re.IGNORECASE))
        return next(named, "rejected" if output.code else None)

    def answered(self, output: Output) -> bool:
        """Whether the scheduler itself replied, if only to say that it does not know a job."""
        return self.trouble(output) in (None, "unknown_job", "already_finished")


def plain_name(value: str, what: str) -> str:
    """Schedulers have no common way to quote in a directive, so anything that would need quoting is refused."""
    if not _NAME.fullmatch(value):
        raise BadInput(f"{value!r} is not a valid {what}: use letters, digits and _ . , : @ + / = -")
    return value


def embedded(value: str | None, what: str, pattern: str, form: str) -> str | None:
    """A value that goes inside a list of resources, where a mere separator would let it ask for more of them."""
    if value is not None and not re.fullmatch(pattern, value, re.ASCII):
        raise BadInput(f"{value!r} is not a valid {what} on this scheduler: give {form}")
    return value


def job_number(job_id: str) -> str:
    """PBS spells one id with more or less of its server's name."""
    return job_id.partition(".")[0]


def given(options: Iterable[tuple[str, object]]) -> list[str]:
    """The templates whose value is set, filled in."""
    return [template.format(value) for template, value in options if value]
