"""The one module that knows where things are kept."""

import hashlib
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ari_shared.base import files
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.contracts.inputs import RunMeta
from ari_shared.store import layout
from ari_shared.store.snapshots import Snapshots

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}")


def checked_name(name: str, what: str) -> str:
    """An id that is safe as one path component."""
    if not _NAME.fullmatch(name):
        raise BadInput(f"{name!r} is not a valid {what}: use letters, digits, '_', '.' and '-'")
    return name


def digest(key: str, length: int = 16) -> str:
    """A short stable name for any key."""
    return hashlib.sha256(key.encode()).hexdigest()[:length]


def job_id(run: "Run", task_id: str) -> str:
    """A series gives each of its jobs the task id `<its own>/<place>`."""
    return f"job_{digest(f'{run.identity}/{task_id}')}"


@dataclass(frozen=True)
class Run:
    """One run's checkpoint, and its nodes' directories."""

    id: str
    checkpoint: Path
    experiments: Path

    @cached_property
    def identity(self) -> str:
        """The name that it was launched under. Ids derive from this, so that its folder may be renamed."""
        meta = self.read_optional(layout.META, RunMeta)
        return checked_name(meta.run_id, "run id") if meta else self.id

    def file(self, name: str) -> Path:
        """A path in the checkpoint. Refuses names that lead out of it."""
        if name.startswith("/") or ".." in name.split("/") or "\0" in name:
            raise BadInput(f"{name!r} is not a path inside the checkpoint")
        return self.checkpoint / name

    def read(self, name: str, kind: type[files.M]) -> files.M:
        return files.read_json(self.file(name), kind)

    def read_optional(self, name: str, kind: type[files.M]) -> files.M | None:
        return self.read(name, kind) if files.exists(self.file(name)) else None

    def read_if_sound(self, name: str, kind: type[files.M]) -> files.M | None:
        """For views, where one damaged file, or one in a format of ARI 0.9, must not hide the rest of a run."""
        try:
            return self.read_optional(name, kind)
        except BadInput as error:
            logging.getLogger(__name__).info("left out of a view: %s", error)
            return None

    @property
    def is_whole(self) -> bool:
        """A launch writes its settings last, so a folder without them or a tree is no run."""
        return self.file(layout.LAUNCH_CONFIG).exists() or self.file(layout.TREE).exists()

    @property
    def is_of_0_9(self) -> bool:
        """A checkpoint of ARI 0.9 has a tree, but no journal, frozen inputs or receipts."""
        has_tree = self.file(layout.TREE).is_file() or self.file(layout.NODES_TREE).is_file()
        return has_tree and not self.file(layout.INPUTS).exists() and not self.file(layout.JOURNAL).exists()

    def require_current(self) -> None:
        if self.is_of_0_9:
            raise BadInput(f"{self.id} was made by ARI 0.9; import it first: ari import {self.checkpoint}")

    def node_dir(self, node_id: str) -> Path:
        """A copy of a finished node's files for people to browse. Its snapshot is the truth."""
        return self.experiments / checked_name(node_id, "node id")

    def records(self, task_id: str) -> Path:
        parts = (part if _NAME.fullmatch(part) else digest(part) for part in task_id.split("/"))
        return self.checkpoint.joinpath(layout.RECORDS, *parts)

    def job_dir(self, job_id: str) -> Path:
        """A job's `receipt.json`, `stdout.log` and `stderr.log`. No job can write here."""
        return self.checkpoint / layout.JOBS / checked_name(job_id, "job id")

    def job_log(self, job_id: str, stream: str) -> Path:
        return self.job_dir(job_id) / f"{stream}.log"

    def has_receipt(self, job_id: str) -> bool:
        return (self.job_dir(job_id) / layout.RECEIPT).exists()

    @property
    def scratch(self) -> Path:
        """Where jobs' working directories are made. Nothing here outlives its job's receipt."""
        return self.experiments / ".scratch"

    @property
    def spares(self) -> Path:
        """What saves the jobs on a repository from copying it. It goes when the run ends."""
        return self.scratch / "spares"

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.checkpoint / layout.OBJECTS)


@dataclass(frozen=True)
class Workspace:
    """A folder on a laptop, a shared volume in a lab."""

    root: Path
    checkpoints: Path

    @classmethod
    def at(cls, root: Path) -> "Workspace":
        return cls(root.absolute(), root.absolute() / "checkpoints")

    @classmethod
    def around(cls, checkpoint: Path) -> "Workspace":
        """The workspace that a checkpoint directory belongs to, wherever its user put it."""
        parent = checkpoint.resolve().parent
        return cls(parent.parent if parent.name == "checkpoints" else parent, parent)

    def run(self, run_id: str) -> Run:
        checked_name(run_id, "run id")
        return Run(run_id, self.checkpoints / run_id, self.root / "experiments" / run_id)

    def existing_run(self, run_id: str) -> Run:
        run = self.run(run_id)
        if not (files.exists(run.checkpoint) and run.checkpoint.is_dir()):
            raise NotFound(f"there is no run {run_id}")
        files.revalidate(run.checkpoint)
        return run

    def relative(self, run_id: str) -> Run | None:
        """The run that another names as its parent or child. It may have been renamed, or left behind in a move."""
        if files.exists((named := self.run(run_id)).checkpoint):
            return named
        for run in self.runs():
            with suppress(BadInput):  # a damaged one is nobody's
                if run.identity == run_id:
                    return run
        return None

    def runs(self) -> list[Run]:
        folders = sorted(self.checkpoints.iterdir()) if self.checkpoints.is_dir() else []
        return [self.run(folder.name) for folder in folders if _NAME.fullmatch(folder.name) and folder.is_dir()]

    @property
    def lab(self) -> Path:
        """Tokens, the lab's policy, and spending that belongs to no run."""
        return self.root / "lab"

    def account(self, name: str) -> Run:
        """Has a ledger and a budget like a run, but is none: a user's calls, or what is left of a deleted run."""
        folder = self.lab / "accounts" / checked_name(name, "account")
        return Run(name, folder, folder)

    def accounts(self) -> list[Run]:
        return [self.account(folder.name) for folder in sorted(self.lab.glob("accounts/*"))]

    def cache(self, name: str) -> Path:
        """A folder that runs share, and that can be deleted without loss."""
        return self.root / "cache" / name
