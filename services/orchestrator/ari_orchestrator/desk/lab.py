"""The desk of a server, with the lab's rules applied. The HTTP API and the MCP server are thin on it."""

import asyncio
import os
import time
import uuid
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ari_orchestrator.accounts import spending
from ari_orchestrator.accounts.caps import Room, fit_budget
from ari_orchestrator.accounts.permissions import Permissions, read_policy
from ari_orchestrator.accounts.spending import admission, is_active, meta_of, owner_of, payer_of
from ari_orchestrator.desk import Desk
from ari_orchestrator.runs.lease import is_held, last_owner, leased
from ari_orchestrator.runs.orders import leave_order, lift_pause, state_as_ordered
from ari_orchestrator.runs.orphans import have_driven
from ari_orchestrator.runs.refusals import require_budget, require_possible
from ari_shared.base import files
from ari_shared.base.errors import Conflict, NotFound
from ari_shared.config.lab import Policy
from ari_shared.config.model import LlmConfig
from ari_shared.config.run import RunConfig
from ari_shared.contracts.api import Caller, Resumption, RunList, RunOptions, Spending, Usage
from ari_shared.contracts.events import Steering
from ari_shared.contracts.inputs import Goal
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config, save_run_config
from ari_shared.store.workspace import Run

START_SECONDS = 5
"""How long a reply waits for an orchestrator to take the run, so that an order sent next finds it live."""


class LabDesk(Desk):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime.workspace, lambda: runtime.settings, lambda: nullcontext(runtime))
        self.runtime = runtime
        self.find_model: Callable[[LlmConfig], dict[str, Any]] = lambda llm: {}
        """The `llm` settings that a run still lacks. A lab names its model; `ari viz` looks for one. It may block."""
        self._driving: set[asyncio.Task[None]] = set()

    @property
    def policy(self) -> Policy:
        return read_policy(self.runtime.settings, self.workspace)

    def configure(self, caller: Caller, options: RunOptions, goal: Goal | None) -> RunConfig:
        permissions = Permissions(self.runtime, caller)
        config = permissions.configure(options, goal)
        found = self.find_model(config.llm)
        return permissions.configure(options, goal, found) if found else config

    def find(self, caller: Caller, run_id: str) -> Run:
        """Another user's run looks like one that does not exist."""
        run = self.workspace.run(run_id)
        if not self._shows(caller, run):
            raise NotFound(f"there is no run {run_id}")
        run.require_current()
        return run

    def _shows(self, caller: Caller, run: Run) -> bool:
        return run.is_whole and (caller.admin or owner_of(run) == caller.user)

    def is_active(self, run: Run) -> bool:
        return is_active(run)

    def runs_of(self, caller: Caller, *, parent: str | None = None, limit: int = 100, offset: int = 0) -> RunList:
        runs = [run for run in self._newest_first() if self._shows(caller, run)]
        runs = [run for run in runs if parent is None or meta_of(run).parent_run_id == parent]
        return RunList(runs=self._readable(runs[offset : offset + limit]), total=len(runs))

    def usage_of(self, caller: Caller, month: str | None = None) -> Usage:
        report = self.usage(month)
        if caller.admin:
            return report
        own = report.users.get(caller.user) or spending.capped(Spending(), self.policy, caller.user)
        return Usage(month=report.month, users={caller.user: own})

    def _give(self, run: Run, order: Steering) -> bool:
        """A new budget is set here and now, where the caps are checked."""
        require_possible(run, order, live=self._is_live(run))
        if order.budget_usd is not None or order.budget_tokens is not None:
            with admission(self.workspace):
                self._fit(run, order.budget_usd, order.budget_tokens)
        leave_order(run, order.model_copy(update={"budget_usd": None, "budget_tokens": None}))
        return self._is_live(run)

    def _is_live(self, run: Run) -> bool:
        """In a lab, a run whose owner has died is as good as live, since an orchestrator will take it up."""
        return is_held(run) or (bool(self.runtime.settings.nats.url) and is_active(run))

    async def resume(self, caller: Caller, run: Run, how: Resumption) -> None:
        """Lets a paused run go on, or drives one that had ended."""
        await asyncio.to_thread(self._find_model_again, run)
        if task_id := await asyncio.to_thread(self._admit_again, caller, run, how):
            await self.start(run, task_id)

    def _find_model_again(self, run: Run) -> None:
        """An embedded model's address lasts only as long as the process that served it."""
        config, live = read_run_config(run), is_held(run, self.runtime.settings.nats.lease_seconds)
        if config and not live and (found := self.find_model(config.llm)):
            save_run_config(run, config.changed("llm", **found))

    def _admit_again(self, caller: Caller, run: Run, how: Resumption) -> str | None:
        config = read_run_config(run)
        if config is None or not run.file(layout.INPUTS).exists():
            raise Conflict(f"{run.id} is not a research run of this version of ARI, so it cannot be resumed here")
        with admission(self.workspace):
            owner = last_owner(run, self.runtime.settings.nats.lease_seconds)
            live = bool(owner and owner.alive)
            if live and (how.paper_only or not state_as_ordered(run).paused):
                raise Conflict(f"{run.id} is running already")
            if not is_active(run):
                Permissions(self.runtime, caller).require_choices(config)
                self.room_to_start(owner_of(run), payer_of(self.workspace, run), config)
            self._fit(run, how.budget_usd, how.budget_tokens)
            lift_pause(run)
            if live:
                return None
            return owner.task_id if owner and owner.task_id else self.enqueue(run, paper_only=how.paper_only)

    def _fit(self, run: Run, usd: float | None, tokens: int | None) -> None:
        payer = payer_of(self.workspace, run)
        require_budget(payer, usd, tokens)
        fit_budget(payer, self.room_for(owner_of(payer), payer), usd, tokens)

    def room_for(self, user: str, payer: Run | None = None) -> Room:
        return Room.find(self.workspace, self.policy, user, payer)

    def room_to_start(self, user: str, payer: Run | None, config: RunConfig) -> Room:
        """Refuses one more active run that the user may not have, or that could not pay for a call."""
        room, most = self.room_for(user, payer), self.policy.allowance(user).active_runs
        if most is not None and room.active_runs >= most:
            raise Conflict(f"{user} may have {most} active runs at a time; wait for one to end, or stop one")
        room.require_some(config.llm)
        return room

    def enqueue(self, run: Run, *, paper_only: bool = False) -> str:
        """Leaves a lease as a dead owner would, so that any orchestrator takes the run up even if this one dies now."""
        task_id = f"{'paper' if paper_only else 'drive'}/{uuid.uuid4().hex[:12]}"
        with leased(run, task_id, self.runtime.settings.nats.lease_seconds) as lease:
            os.fsync(lease.file.fileno())
            for folder in (run.file(layout.JOURNAL), run.checkpoint, run.checkpoint.parent):
                files.sync_folder(folder)
        return task_id

    async def start(self, run: Run, task_id: str) -> None:
        segments = len(list(run.file(layout.JOURNAL).glob("*.jsonl")))
        driving = asyncio.create_task(have_driven(self.runtime, run.id, task_id))
        self._driving.add(driving)
        driving.add_done_callback(self._driving.discard)
        deadline = time.monotonic() + START_SECONDS
        while not driving.done() and time.monotonic() < deadline:
            await asyncio.wait([driving], timeout=0.05)
            if len(list(run.file(layout.JOURNAL).glob("*.jsonl"))) > segments:
                return
