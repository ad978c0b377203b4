"""One owner per run. Each owner takes the next epoch; the newest epoch is the only one that counts.

The owner holds a lock on its lease file, which shows at once that it has died, and touches the file, which shows
that it has frozen or been cut off.
"""

import fcntl
import math
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ari_shared.base.errors import Conflict
from ari_shared.store import layout
from ari_shared.store.workspace import Run


class Superseded(Conflict):
    """Another process has taken the run over."""


@dataclass(frozen=True)
class Owner:
    epoch: int
    task_id: str
    """Empty once the owner has let go in good order."""
    alive: bool


def _path(run: Run, epoch: int) -> Path:
    return run.file(f"{layout.JOURNAL}/{epoch:06}.lease")


def last_owner(run: Run, lease_seconds: float = math.inf) -> Owner | None:
    """Whoever would take the run over gives `lease_seconds`. To those who only watch, a slow owner is still alive."""
    epoch = max((int(path.stem) for path in run.file(layout.JOURNAL).glob("[0-9]*.lease")), default=0)
    if not epoch:
        return None
    with _path(run, epoch).open("rb") as file:
        task_id = file.read().decode()
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Owner(epoch, task_id, alive=time.time() - os.fstat(file.fileno()).st_mtime < lease_seconds)
    return Owner(epoch, task_id, alive=False)


def is_held(run: Run, lease_seconds: float = math.inf) -> bool:
    """Whether a process drives the run now."""
    return bool((owner := last_owner(run, lease_seconds)) and owner.alive)


@dataclass(frozen=True)
class Lease:
    run: Run
    epoch: int
    file: BinaryIO

    @classmethod
    def take(cls, run: Run, task_id: str, lease_seconds: float) -> "Lease | None":
        """None while another owner is alive."""
        owner = last_owner(run, lease_seconds)
        if owner and owner.alive:
            return None
        epoch, draft = owner.epoch + 1 if owner else 1, run.file(f"{layout.JOURNAL}/.{uuid.uuid4().hex}.part")
        draft.parent.mkdir(exist_ok=True)
        file = draft.open("xb", buffering=0)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(task_id.encode())
            os.link(draft, _path(run, epoch))
        except OSError as error:
            file.close()
            if isinstance(error, FileExistsError):
                return None
            raise
        finally:
            draft.unlink()
        return cls(run, epoch, file)

    def is_superseded(self) -> bool:
        return _path(self.run, self.epoch + 1).exists()

    def renew(self) -> None:
        if self.is_superseded():
            raise Superseded(f"another process has taken over {self.run.id}")
        os.utime(self.file.fileno())

    def release(self, *, finished: bool) -> None:
        """An unfinished lease keeps its task id, so that another orchestrator picks the run up."""
        if finished:
            self.file.truncate(0)
        self.file.close()


@contextmanager
def leased(run: Run, task_id: str = "", lease_seconds: float = 30) -> Iterator[Lease]:
    """For a moment's work. With a `task_id` it is left as a dead owner would leave it."""
    if (lease := Lease.take(run, task_id, lease_seconds)) is None:
        raise Conflict(f"{run.id} is running already")
    try:
        yield lease
    finally:
        lease.release(finished=not task_id)
