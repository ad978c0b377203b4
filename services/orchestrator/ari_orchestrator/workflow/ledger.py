"""What each stage last read and wrote, kept in `stages/`.

Several stages rewrite `full_paper.tex`, so the file on disk is not the one that an earlier stage saw. A stage's
*view* of a file is its hash with the recorded rewrites of all but the stage's ancestors undone. A person's edit
matches no record, so it is never undone, and reaches every stage that reads the file.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import JsonValue

from ari_orchestrator.pipeline.graph import Graph
from ari_orchestrator.pipeline.stages import Stage
from ari_shared.base import files
from ari_shared.base.operations import Data, unless_default
from ari_shared.contracts.paper import TAKE_EDITS
from ari_shared.store import layout
from ari_shared.store.clearance import manuscript_digest
from ari_shared.store.workspace import Run

Hashes = dict[str, str | None]
"""By path in the checkpoint; None for a file that is not there."""
_EDITABLE = (".tex", ".bib")
_MAX_KEPT_BYTES = 8 * 2**20


class StageRecord(Data):
    version: int = 1
    status: Literal["running", "done", "skipped", "failed", "blocked"] = "running"
    message: str = ""
    fingerprint: str
    attempt: int
    setup: str = ""
    """A digest of the whole configuration. A stage that skipped itself is asked again when it changes."""
    round: int = 0
    feedback: str = ""
    written: str | None = None
    """The hash of the manuscript at that time, without a person's edits."""
    before: Hashes = {}
    after: Hashes = {}
    result: dict[str, JsonValue] = {}
    taken_back: Hashes | None = unless_default(None)
    """What it had written when it was cut short and undone."""

    def may_be_writing(self, path: str) -> bool:
        is_put_back = self.taken_back is not None and path in self.before and path.endswith(_EDITABLE)
        return self.status == "running" and not is_put_back


class Ledger:
    def __init__(self, run: Run, graph: Graph) -> None:
        self._run, self._graph = run, graph
        self.records = {name: run.read_optional(f"{layout.STAGES}/{name}.json", StageRecord) for name in graph.stages}

    def save(self, stage: Stage, record: StageRecord) -> None:
        files.write_json(self._run.file(f"{layout.STAGES}/{stage.stage}.json"), record)
        self.records[stage.stage] = record

    def on_disk(self, patterns: Iterable[str]) -> Hashes:
        found: Hashes = {}
        for pattern in patterns:
            for match in self._run.checkpoint.glob(pattern):
                for path in match.rglob("*") if match.is_dir() else [match]:
                    if path.is_file() and not path.name.endswith(".part"):
                        found[path.relative_to(self._run.checkpoint).as_posix()] = _hash(path)
        return found

    def view(self, stage: Stage, patterns: Iterable[str]) -> Hashes:
        """The files as they were before this stage and those that do not come before it."""
        return self._undone(self.on_disk(patterns), self._graph.ancestors[stage.stage])

    @property
    def written(self) -> str | None:
        """The hash of the manuscript as it was before a person's edits were taken."""
        takers = (self.records[name] for name, stage in self._graph.stages.items() if stage.tool == TAKE_EDITS.name)
        return next((record.before.get(layout.PAPER_TEX) for record in takers if record), None)

    def _as_recorded(self, value: str | None) -> str | None:
        """Publishing rewrites the manuscript's Code Availability outside any stage, and that is no edit."""
        records = [record for record in self.records.values() if record]
        left = [made for record in records if (made := record.after.get(layout.PAPER_TEX))]
        if not value or not left or value in left or not self._kept(left[-1]).exists():
            return value
        paths = (self._kept(left[-1]), self._run.file(layout.PAPER_TEX))
        then, now = (manuscript_digest(path.read_text("utf-8", "replace")) for path in paths)
        return left[-1] if then == now else value

    def _undone(self, hashes: Hashes, keep: set[str]) -> Hashes:
        hashes = {path: self._as_recorded(one) if path == layout.PAPER_TEX else one for path, one in hashes.items()}
        for name, stage in reversed(self._graph.stages.items()):
            if name not in keep and (record := self.records[name]):
                for path, current in hashes.items():
                    unfinished = record.may_be_writing(path) and _matches(path, stage.products)
                    unfinished = unfinished and not self._came_from_ancestor(name, path, current)
                    if unfinished or (path in record.after and record.after[path] == current):
                        hashes[path] = record.before.get(path)
        return {path: value for path, value in hashes.items() if value}

    def _came_from_ancestor(self, name: str, path: str, value: str | None) -> bool:
        """An ancestor may have run again since a stage was cut short, and what it wrote is not that stage's to undo."""
        records = (self.records[one] for one in self._graph.ancestors[name])
        return any(record and path in record.after and record.after[path] == value for record in records)

    def outputs_stand(self, stage: Stage, record: StageRecord) -> bool:
        """Whether what the stage made is still there. Its rewrite of a file that was wound back is done again."""
        made = {path: value for path, value in record.after.items() if value}
        found: Hashes = {path: _hash(self._run.file(path)) for path in made}
        current = self._undone(found, {stage.stage, *self._graph.ancestors[stage.stage]})
        for path, value in made.items():
            if current.get(path) == value:
                continue
            if not found[path]:
                return False
            if path in record.before and current.get(path) == record.before[path]:
                if not self._restore(path, value):
                    return False
            elif path in stage.outputs.values() and not path.endswith(_EDITABLE):
                return False
        return True

    def wind_back(self, seen: Hashes) -> None:
        """Before a stage runs again, give it the files that it would have found the first time."""
        for path, value in seen.items():
            if value and self._kept(value).exists() and _hash(self._run.file(path)) != value:
                self._restore(path, value)

    def undo(self, stage: Stage, record: StageRecord, *, is_users: bool) -> None:
        """After a failure. An operation writes each file whole, its record of the error too; a user's tool may not."""
        self.keep(made := self.on_disk(stage.products))
        self._put_back(stage, record)
        for path in self.on_disk(stage.outputs.values()).keys() - record.before.keys() if is_users else ():
            self._run.file(path).replace(self._run.file(f"{path}.part"))
        taken_back = dict(made.items() - self.on_disk(stage.products).items())
        self.save(stage, record.model_copy(update={"taken_back": taken_back}))

    def redo(self, stage: Stage, record: StageRecord) -> StageRecord:
        """Before a stage carries on. A single call starts again; an agent's stage skips the steps that it finished."""
        if record.taken_back is None:
            return record
        taken_back = record.taken_back if stage.react else {}
        self.save(stage, record := record.model_copy(update={"taken_back": None}))
        self._put_back(stage, record)
        for path, value in taken_back.items():
            if value and _hash(part := self._run.file(f"{path}.part")) == value:
                part.replace(self._run.file(path))
        self.wind_back(taken_back)
        return record

    def _put_back(self, stage: Stage, record: StageRecord) -> None:
        self.wind_back({path: value for path, value in record.before.items() if _matches(path, stage.products)})

    def keep(self, paths: Iterable[str]) -> None:
        for path in (self._run.file(path) for path in paths if path.endswith(_EDITABLE) or self._is_shared(path)):
            if path.is_file() and path.stat().st_size <= _MAX_KEPT_BYTES:
                data = path.read_bytes()
                files.commit(self._kept(hashlib.sha256(data).hexdigest()), data)

    def _is_shared(self, path: str) -> bool:
        return sum(path in stage.products for stage in self._graph.stages.values()) > 1

    def _restore(self, path: str, value: str) -> bool:
        if path.startswith(f"{layout.EDITABLE_PAPER}/") or not self._kept(value).exists():  # that folder is the user's
            return False
        files.write(self._run.file(path), self._kept(value).read_bytes())
        return True

    def _kept(self, value: str) -> Path:
        return self._run.file(f"{layout.STAGES}/versions/{value}")


def _matches(path: str, patterns: Iterable[str]) -> bool:
    places = [PurePosixPath("/", path), *PurePosixPath("/", path).parents]
    return any(place.match(f"/{pattern}") for pattern in patterns for place in places)


def _hash(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:  # a stage that runs alongside removed it
        return None
