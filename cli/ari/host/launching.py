"""Starting a run on this machine, and carrying on with one."""

import asyncio
import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from ari.host import configuring
from ari.host.arguments import Manner
from ari.host.context import connect, find_run, load_settings, with_runtime
from ari.host.driving import detach, drive
from ari.host.find_model import EMBEDDED, choose_model
from ari.host.keys import require_no_key
from ari.terminal import display
from ari_orchestrator.importing.checkpoint import write_goal
from ari_orchestrator.pipeline import loading
from ari_orchestrator.runs import launch, prose
from ari_orchestrator.runs.batch_target import with_goal_hints
from ari_orchestrator.runs.configuration import Profile
from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.runs.orders import lift_pause, state_as_ordered
from ari_orchestrator.runs.refusals import require_budget
from ari_orchestrator.runs.report import report
from ari_orchestrator.runs.repository import own_paths
from ari_orchestrator.runs.steering import give_order
from ari_shared.base import files
from ari_shared.base.errors import BadInput, Conflict, ModelRefused
from ari_shared.base.text import read_text
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import Check
from ari_shared.contracts.events import Steering
from ari_shared.contracts.goals import READ_GOAL, GoalReport
from ari_shared.contracts.inputs import Goal
from ari_shared.runtime.runtime import Runtime
from ari_shared.science.goal import MAX_GOAL_BYTES, parse_description, parse_goal
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config, save_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, Workspace

CHECK_PATIENCE_SECONDS = 8


class _Start:
    """A goal and its settings. Its files are checked first, since finding a model may mean a long download."""

    def __init__(self, goal: Path, config: Path | None, profile: Profile | None, given: dict[str, Any]) -> None:
        self._stated, folder = parse_goal(read_text(goal, MAX_GOAL_BYTES)), goal.absolute().parent
        self._file, self.settings = configuring.read_file(config, load_settings())
        self.workspace, self.fixed = _place(self.settings, self._file.checkpoint_dir)
        self.configure = configuring.new_config(self._file, profile, given)
        self._finder = Finder(folder, _uploads(folder, self.fixed))
        self.as_stated = self._prepare(self._stated, self.configure({}))

    def _prepare(self, goal: Goal, config: RunConfig) -> launch.Launch:
        own = own_paths(self.workspace, self._file.path)
        ready = launch.prepare_launch(goal, self._finder, config, config_file=self._file.path, own=own)
        require_no_key(goal.text, ready.located.sources, self._file.api_key, ready.packed)
        return ready

    async def read(self, runtime: Runtime, config: RunConfig, account: str | None = None) -> launch.Launch:
        ask = partial(runtime.call, READ_GOAL, account=account)
        goal = await prose.read(self._stated, self._finder, config.llm, ask)
        if goal == self._stated:
            return replace(self.as_stated, config=with_goal_hints(config, goal))
        return await asyncio.to_thread(self._prepare, goal, config)

    def unread(self, why: str) -> launch.Launch:
        return self._prepare(prose.unread(self._stated, self._finder, why), self.as_stated.config)


def check(goal: Path, config: Path | None, profile: Profile | None, given: dict[str, Any]) -> GoalReport:
    """No model is downloaded or started, and without one the explicit forms are still shown."""
    start = _Start(goal, config, profile, given)
    try:
        llm, _ = choose_model(start.as_stated.config.llm, start.settings)
    except BadInput:
        return report(start.unread("no model was found"), offline=start.settings.offline)
    llm |= {"retry_seconds": min(start.as_stated.config.llm.retry_seconds, CHECK_PATIENCE_SECONDS)}
    chosen = start.configure(llm | {"small": True} if llm["model"].startswith(EMBEDDED) else llm)
    try:
        ready = with_runtime(partial(start.read, config=chosen), start.settings, start.workspace, chosen)
    except ModelRefused as error:
        ready = start.unread(str(error))
    return report(ready, offline=start.settings.offline)


def start(goal: Path, config: Path | None, profile: Profile | None, given: dict[str, Any], manner: Manner) -> NoReturn:
    start = _Start(goal, config, profile, given)

    async def begin(chosen: RunConfig) -> tuple[Run, int | None]:
        hinted = with_goal_hints(chosen, start.as_stated.goal)
        if start.as_stated.goal.is_question:  # the forecast is then for one harness
            hinted = hinted.changed("bfts", max_total_nodes=1)
        async with connect(start.settings, start.workspace, hinted) as runtime:
            await _preflight(runtime, hinted, start.as_stated.workflow_text)
            with launch.launch_account(start.workspace, hinted) as account:
                ready = await start.read(runtime, chosen, account.id)
                display.print_report(report(ready, offline=start.settings.offline), stderr=True)
                new = start.fixed or launch.new_run(start.workspace, ready.goal.title)
                await asyncio.to_thread(launch.create_checkpoint, new, ready)
                await launch.pass_on_charges(account, new)
            nodes = "" if ready.goal.is_question else f"{ready.config.bfts.max_total_nodes} nodes and "
            display.say(f"Run {new.id}: up to {nodes}${ready.config.budget.usd:g}.")
            return new, await _drive(runtime, new, manner)

    with configuring.with_model(start.configure, start.settings) as chosen:
        new, code = asyncio.run(begin(chosen))
    _finish(new, start.settings, manner, code)


def _place(settings: Settings, configured: str | None) -> tuple[Workspace, Run | None]:
    """The workspace, and the run itself when the user has named its directory."""
    folder = settings.checkpoint_dir or (Path(os.path.expanduser(configured)) if configured else None)
    if folder is None:
        return Workspace.at(settings.workspace), None
    workspace = Workspace.around(folder)
    return workspace, None if folder.name == "{run_id}" else workspace.run(folder.resolve().name)


def _uploads(beside_goal: Path, fixed: Run | None) -> list[Path]:
    folders = [beside_goal / "uploads", *([fixed.file(layout.UPLOADS)] if fixed else [])]
    found = [path for folder in folders for path in sorted(folder.glob("*"))]
    return found + [path for path in sorted(fixed.checkpoint.glob("*")) if path.is_file()] if fixed else found


async def _preflight(runtime: Runtime, config: RunConfig, workflow_text: str = "", *, model: bool = True) -> None:
    out = display.console(stderr=True)
    with out.status("preflight"):
        checks = await launch.preflight(runtime, config, model=model, workflow_text=workflow_text)
    for check in checks:
        if check.status != "failed":
            out.print(display.check_line(check))
    launch.require_passed(checks)


def carry_on(name: str, config: Path | None, given: dict[str, Any], manner: Manner, goal: Path | None) -> None:
    found, workspace = find_run(name)
    file, settings = configuring.read_file(config, load_settings(found.checkpoint))
    saved, live = read_run_config(found), is_held(found, settings.nats.lease_seconds)
    if found.file(layout.ORS_PAPER).exists():
        raise BadInput(f"{found.id} is a grade, not a research run; carry on with `ari ors grade --run {found.id}`")
    if saved is None:
        raise BadInput(f"{found.id} never started; begin again with `ari run`")
    budget = {"budget_usd": given.get("budget.usd"), "budget_tokens": given.get("budget.tokens")}
    require_budget(found, *budget.values())
    if live and not manner.paper_only and state_as_ordered(found).paused:
        give_order(found, Steering(action="continue", **budget))
        display.say(f"{found.id} carries on in the process that was paused.")
        return
    if live:
        raise Conflict(f"{found.id} is being driven by another process; watch it with `ari logs -f {found.id}`")
    if (original := Study(found).meta.replay_of) and manner.paper_only:
        raise BadInput(f"{found.id} is a replay, and keeps the paper of {original}; name that run instead")
    if goal:
        _replace_goal(found, goal)

    async def begin(chosen: RunConfig) -> int | None:
        async with connect(settings, workspace, chosen) as runtime:
            pipeline = loading.revise(found, config, chosen) if config else ""
            if not (manner.as_saved or original):
                # Jobs that were cut off need not wait for a model that was answering: if it refuses, the run says so.
                was_working = state_as_ordered(found).status in ("running", "interrupted") and chosen.llm == saved.llm
                await _preflight(runtime, chosen, pipeline, model=manner.detached or not was_working)
            if pipeline:
                files.write(found.file(layout.WORKFLOW), pipeline)
            save_run_config(found, chosen)
            lift_pause(found)
            return await _drive(runtime, found, manner)

    configure = configuring.resumed_config(saved, file, given, {} if manner.as_saved else os.environ)
    with nullcontext(saved) if original else configuring.with_model(configure, settings) as revised:
        code = asyncio.run(begin(revised))
    _finish(found, settings, manner, code)


def _replace_goal(run: Run, path: Path) -> None:
    study, goal = Study(run), parse_description(read_text(path, MAX_GOAL_BYTES))
    if study.meta.supplied:
        write_goal(run, goal)
    elif goal.text != study.inputs.goal.text:
        display.say("Note: --experiment has no effect: the paper is about the goal that was measured. "
                        "`paper_context` in --config tells the writer more")  # fmt: skip


async def _drive(runtime: Runtime, run: Run, manner: Manner) -> int | None:
    """The exit code, unless another process is to drive it."""
    return None if manner.detached else await drive(runtime, run, paper_only=manner.paper_only, as_json=manner.as_json)


def _finish(run: Run, settings: Settings, manner: Manner, code: int | None) -> NoReturn:
    """Called once an embedded model has stopped, since the other process serves its own."""
    if code is None:
        detach(run, settings, paper_only=manner.paper_only, as_json=manner.as_json)
    raise typer.Exit(code or 0)


def doctor(config: Path | None, target: str | None) -> list[Check]:
    """The preflight, on its own."""
    file, settings = configuring.read_file(config, load_settings())
    configure = configuring.new_config(file, None, {"jobs.target": target})
    chosen, untried = configure({}), []
    try:
        llm, why = choose_model(chosen.llm, settings)
        if llm["model"].startswith(EMBEDDED):
            untried = [Check(name="model", status="ok", detail=f"`ari run` will start the embedded model ({why})")]
        chosen = configure(llm)
    except BadInput as error:
        untried = [Check(name="model", status="failed", detail=str(error))]
    check = partial(launch.preflight, config=chosen, model=not untried, workflow_text=loading.prepare(config, chosen))
    return untried + with_runtime(check, settings, config=chosen)
