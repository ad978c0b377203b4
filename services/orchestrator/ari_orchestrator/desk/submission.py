"""From an uploaded goal to a run that some orchestrator will finish."""

import asyncio
import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from ari_orchestrator.accounts.caps import fit_budget
from ari_orchestrator.accounts.permissions import lab_workflow
from ari_orchestrator.accounts.spending import admission, meta_of, owner_of, payer_of
from ari_orchestrator.desk.calls import preflight, read_goal
from ari_orchestrator.desk.lab import LabDesk
from ari_orchestrator.runs import launch, prose
from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.lease import last_owner
from ari_orchestrator.runs.report import report
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, Conflict, Forbidden, NotFound
from ari_shared.base.operations import Data
from ari_shared.base.text import now
from ari_shared.config.run import RunConfig
from ari_shared.contracts.api import Caller, RunOptions
from ari_shared.contracts.goals import GoalReport
from ari_shared.contracts.inputs import Goal, RunMeta
from ari_shared.science.goal import MAX_GOAL_BYTES, parse_goal
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run, digest

Upload = tuple[str, BinaryIO]
"""A path relative to the goal, and its content."""


class _Claim(Data):
    """What an idempotency key was first used for."""

    version: int = 1
    fingerprint: str
    run_id: str


@dataclass
class Submission:
    desk: LabDesk
    caller: Caller
    goal: str
    options: RunOptions
    uploads: Sequence[Upload] = ()
    key: str | None = None
    """Sending the same submission with the same key again gives the same run."""

    async def check(self) -> GoalReport:
        """What a run would make of it. Nothing is kept but the model's reading."""
        with self._scratch() as scratch:
            folder = Path(scratch, "uploads")
            await asyncio.to_thread(self._receive, folder)
            ready = await self._read(folder, await asyncio.to_thread(self._prepare, folder))
            return report(ready, offline=self.desk.runtime.settings.offline)

    async def submit(self) -> Run:
        """Once this returns, the run survives this process."""
        with self._scratch() as scratch:
            folder = Path(scratch, "uploads")
            fingerprint = await asyncio.to_thread(self._receive, folder)
            run = self._claimed(fingerprint)
            if run and last_owner(run):
                return run
            ready = await asyncio.to_thread(self._prepare, folder)
            await asyncio.to_thread(self._within_caps, ready.config)  # before the preflight, which calls the model
            launch.require_passed(await preflight(self.desk, self.caller, ready.config, ready.workflow_text))
            run, task_id = await asyncio.to_thread(self._admit, folder, await self._read(folder, ready), fingerprint)
        if task_id:
            await self.desk.start(run, task_id)
        return run

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        if len(self.goal.encode(errors="replace")) > MAX_GOAL_BYTES:
            raise BadInput(f"the goal is larger than the limit of {MAX_GOAL_BYTES:,} bytes")
        incoming = self.desk.workspace.cache("incoming")
        incoming.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=incoming)

    def _receive(self, folder: Path) -> str:
        """Stores the uploads, and returns a hash of the whole submission."""
        folder.mkdir()
        whole = hashlib.sha256(f"{self.goal!a}{self.options.model_dump()!a}".encode())
        for name, content in sorted(self.uploads, key=lambda upload: upload[0]):
            path = folder / _upload_path(name)
            if path.exists() or any(parent.is_file() for parent in path.parents):
                raise BadInput(f"two uploads are both called {name}, or one is called like the other's folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x+b") as file:
                shutil.copyfileobj(content, file)
                file.seek(0)
                if file.read(4).startswith((b"#!", b"\x7fELF")):  # a form carries no file modes
                    path.chmod(0o755)
                file.seek(0)
                whole.update(f"{name!r}{hashlib.file_digest(file, 'sha256').hexdigest()}".encode())
        if unknown := [name for name in self.options.roles if not (folder / _upload_path(name)).exists()]:
            raise BadInput(f"{unknown[0]} is given a role, but is not among the uploaded files")
        return whole.hexdigest()

    def _claim_file(self) -> Path:
        return self.desk.workspace.lab / "submissions" / f"{digest(f'{self.caller.user}/{self.key!a}', 32)}.json"

    def _claimed(self, fingerprint: str) -> Run | None:
        if not self.key or not self._claim_file().exists():
            return None
        claim = files.read_json(self._claim_file(), _Claim)
        if claim.fingerprint != fingerprint:
            raise Conflict(f"this idempotency key was used for another submission, which made {claim.run_id}")
        run = self.desk.workspace.run(claim.run_id)
        return run if run.checkpoint.is_dir() else None

    def _parent(self) -> Run | None:
        return self.desk.find(self.caller, self.options.parent_run_id) if self.options.parent_run_id else None

    def _prepare(self, folder: Path) -> launch.Launch:
        """As the goal and the files' roles state it."""
        goal = prose.with_roles(parse_goal(self.goal), self.options.roles)
        if self.options.is_question and not (goal.baseline or goal.repository):
            goal = goal.model_copy(update={"is_question": True})
        config = self.desk.configure(self.caller, self.options, goal)
        if parent := self._parent():
            config = self._as_child(config, parent)
        return self._located(folder, goal, config)

    async def _read(self, folder: Path, stated: launch.Launch) -> launch.Launch:
        ask = partial(read_goal, self.desk, self.caller, stated.config)
        goal = await prose.read(stated.goal, self._finder(folder), stated.config.llm, ask)
        return await asyncio.to_thread(self._located, folder, goal, stated.config)

    def _finder(self, folder: Path) -> Finder:
        """Whatever is attached reaches the jobs, unless it has another role."""
        loose = {path.name: path for path in [*sorted(folder.iterdir()), *sorted(folder.glob("uploads/*"))]}
        optional = [folder / name for name, role in self.options.roles.items() if role == "optional"]
        uploads = [path for path in loose.values() if path != folder / "uploads"]
        return Finder(folder, uploads, confined=True, optional=optional)

    def _located(self, folder: Path, goal: Goal, config: RunConfig) -> launch.Launch:
        finder, workflow = self._finder(folder), lab_workflow(self.desk.runtime)
        try:
            ready = launch.prepare_launch(goal, finder, config, config_file=workflow)
        except NotFound as error:
            raise BadInput(str(error).replace(f"{folder}/", "").replace(str(folder), "the upload")) from error
        return replace(ready, config=config)

    def _as_child(self, config: RunConfig, parent: Run) -> RunConfig:
        most = min(one.lineage_decision.max_recursion_depth for one in (config, read_run_config(parent) or config))
        if meta_of(parent).recursion_depth >= most:
            raise Forbidden(f"{parent.id} can have no child run: the limit on their depth is {most}")
        config = config.changed("budget", charged_to=payer_of(self.desk.workspace, parent).id)
        return config.changed("lineage_decision", max_recursion_depth=most)

    def _within_caps(self, config: RunConfig) -> RunConfig:
        workspace, charged_to = self.desk.workspace, config.budget.charged_to
        payer = workspace.run(charged_to) if charged_to else None
        user = owner_of(payer) if payer else self.caller.user
        room = self.desk.room_to_start(user, payer, config)
        if payer:
            return config
        named = self.options.config.get("budget")
        insist = frozenset(named if isinstance(named, dict) else ())
        usd, tokens = room.grant(config.budget.usd, config.budget.tokens, insist=insist)
        return config.changed("budget", usd=usd, tokens=tokens)

    def _admit(self, folder: Path, ready: launch.Launch, fingerprint: str) -> tuple[Run, str | None]:
        workspace = self.desk.workspace
        with admission(workspace):
            if run := self._claimed(fingerprint):
                if last_owner(run):
                    return run, None
                shutil.rmtree(run.checkpoint)  # an attempt that died before it was acknowledged
            config = self._within_caps(ready.config)
            run = launch.new_run(workspace, ready.goal.title)
            try:
                if self.key:
                    files.write_json(self._claim_file(), _Claim(fingerprint=fingerprint, run_id=run.id))
                self._fill(run, folder, ready.goal, config)
                return run, self.desk.enqueue(run)
            except (AriError, OSError):
                shutil.rmtree(run.checkpoint)
                raise

    def _fill(self, run: Run, folder: Path, goal: Goal, config: RunConfig) -> None:
        shutil.move(folder, run.file(layout.UPLOADS))
        parent = self._parent()
        owner = owner_of(parent) if parent else self.caller.user
        launch.create_checkpoint(run, self._located(run.file(layout.UPLOADS), goal, config), owner=owner)
        if parent:
            depth = meta_of(parent).recursion_depth + 1
            meta = RunMeta(run_id=run.id, created_at=now(), owner=owner, parent_run_id=parent.id, recursion_depth=depth)
            files.write_json(run.file(layout.META), meta)
            payer = payer_of(self.desk.workspace, parent)
            fit_budget(payer, self.desk.room_for(owner, payer))


def _upload_path(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    plain = name.isprintable() and "\\" not in name and len(name) < 1000 and len(path.parts) < 50
    if not plain or not path.parts or path.is_absolute() or ".." in path.parts:
        raise BadInput(f"{name!r} cannot be an upload's name: use a path relative to the goal, without '..'")
    if any(len(part.encode()) > 255 for part in path.parts):
        raise BadInput(f"the name {name[:40]}… is too long")
    return path
