"""`ari run`, `ari resume` and `ari paper`."""

import asyncio
import os
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ari import configuring, display, old_checkpoints
from ari.arguments import RunArgument
from ari.configuring import BudgetOption, ConfigOption, JsonOption, ProfileOption, TargetOption, TokensOption
from ari.context import connect, find_run, load_settings
from ari.detaching import detach
from ari.driving import drive
from ari.variables import NO_SNAPSHOT
from ari_orchestrator import launch, old_runs, workflow
from ari_orchestrator.batch_target import with_goal_hints
from ari_orchestrator.configuration import ConfigFile, Profile
from ari_orchestrator.importing.checkpoint import write_goal
from ari_orchestrator.journal import read_state
from ari_orchestrator.lease import last_owner
from ari_orchestrator.steering import give_order, require_own_budget
from ari_shared import files
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig, read_run_config, save_run_config
from ari_shared.contracts.events import Steering
from ari_shared.contracts.ors import GIVEN_PAPER
from ari_shared.errors import BadInput, Conflict
from ari_shared.goal import MAX_GOAL_BYTES, parse_goal
from ari_shared.runtime import Runtime
from ari_shared.study import Study
from ari_shared.text import read_text
from ari_shared.workspace import Run, Workspace

app = typer.Typer()
DetachOption = Annotated[bool, typer.Option("--detach", "-d", help="After the preflight, go on in the background.")]
AsSavedOption = Annotated[bool, typer.Option("--as-saved", hidden=True)]
"""For the process that `--detach` starts: the configuration is settled, and the preflight has passed."""


@dataclass(frozen=True)
class _Goal:
    text: str
    folder: Path
    uploads: list[Path]
    follows: Run | None = None
    """The interrupted search of ARI 0.9 that this one takes up."""


@dataclass(frozen=True)
class _Manner:
    """How a run is driven: here or in the background, whole or only its paper."""

    detached: bool = False
    as_json: bool = False
    paper_only: bool = False
    as_saved: bool = False

    async def drive(self, runtime: Runtime, run: Run) -> int | None:
        """The exit code, unless another process is to drive it."""
        return None if self.detached else await drive(runtime, run, paper_only=self.paper_only, as_json=self.as_json)

    def finish(self, run: Run, settings: Settings, code: int | None) -> NoReturn:
        """Called once an embedded model has stopped, since the other process serves its own."""
        if code is None:
            detach(run, settings, paper_only=self.paper_only, as_json=self.as_json)
        raise typer.Exit(code or 0)


@app.command()
def run(
    goal: Annotated[Path, typer.Argument(metavar="EXPERIMENT.md", help="The goal, in Markdown.")],
    config: ConfigOption = None,
    profile: ProfileOption = None,
    target: TargetOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    nodes: Annotated[int | None, typer.Option(min=1, help="Nodes in the search tree.")] = None,
    approve_idea: Annotated[
        bool, typer.Option("--approve-idea", help="Wait for `ari approve` before searching.")
    ] = False,
    virsci_live: Annotated[bool | None, typer.Option(help="Let several teams discuss ideas.")] = None,
    virsci_k: Annotated[int | None, typer.Option(help="The most rounds of each team.")] = None,
    virsci_team_size: Annotated[int | None, typer.Option(help="Personas in each team.")] = None,
    virsci_n_authors: Annotated[int | None, typer.Option(hidden=True)] = None,
    virsci_n_papers: Annotated[int | None, typer.Option(hidden=True)] = None,
    detached: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Research a goal, from Markdown to a paper."""
    text = read_text(goal, MAX_GOAL_BYTES)
    file, settings = configuring.read_file(config, load_settings())
    given = {
        "jobs.target": target,
        "budget.usd": budget,
        "budget.tokens": budget_tokens,
        "bfts.max_total_nodes": nodes,
        "approve_idea": approve_idea or None,
        "ideas.live": virsci_live,
        "ideas.k": virsci_k,
        "ideas.team_size": virsci_team_size,
    }
    if virsci_n_authors is not None or virsci_n_papers is not None:
        configuring.say(f"Note: --virsci-n-authors and --virsci-n-papers have no effect: {NO_SNAPSHOT}")
    workspace, fixed = _place(settings, file.checkpoint_dir)
    folder = goal.absolute().parent
    _launch(
        _Goal(text, folder, _uploads(folder, fixed)),
        file,
        profile,
        given,
        settings,
        workspace,
        fixed,
        _Manner(detached, as_json),
    )


def _launch(
    goal: _Goal,
    file: ConfigFile,
    profile: Profile | None,
    given: dict[str, Any],
    settings: Settings,
    workspace: Workspace,
    fixed: Run | None,
    manner: _Manner,
) -> NoReturn:
    configure = configuring.new_config(file, profile, given)
    # The goal and its files are checked first, since finding a model may mean a long download.
    prepared = launch.prepare_launch(goal.text, goal.folder, configure({}), config_file=file.path, uploads=goal.uploads)

    async def start(ready: launch.Launch) -> tuple[Run, int | None]:
        async with connect(settings, workspace, ready.config) as runtime:
            await _preflight(runtime, ready.config, ready.notices, ready.workflow_text)
            new = fixed or launch.new_run(workspace, ready.goal.title)
            await asyncio.to_thread(launch.create_checkpoint, new, ready)
            if goal.follows:
                old_checkpoints.hand_over(goal.follows, new)
            limits = ready.config.budget
            configuring.say(f"Run {new.id}: up to {ready.config.bfts.max_total_nodes} nodes and ${limits.usd:g}.")
            return new, await manner.drive(runtime, new)

    with configuring.with_model(configure, settings) as chosen:
        new, code = asyncio.run(start(replace(prepared, config=with_goal_hints(chosen, prepared.goal))))
    manner.finish(new, settings, code)


def _place(settings: Settings, configured: str | None) -> tuple[Workspace, Run | None]:
    """The workspace, and the run itself when the user has named its directory."""
    folder = settings.checkpoint_dir or (Path(configured) if configured else None)
    if folder is None:
        return Workspace.at(settings.workspace), None
    workspace = Workspace.around(folder)
    return workspace, None if folder.name == "{run_id}" else workspace.run(folder.resolve().name)


def _uploads(beside_goal: Path, fixed: Run | None) -> list[Path]:
    folders = [beside_goal / "uploads", *([fixed.file("uploads")] if fixed else [])]
    found = [path for folder in folders for path in sorted(folder.glob("*"))]
    return found + [path for path in sorted(fixed.checkpoint.glob("*")) if path.is_file()] if fixed else found


async def _preflight(runtime: Runtime, config: RunConfig, notices: list[str], workflow_text: str = "") -> None:
    out = display.console(stderr=True)
    for notice in notices:
        out.print(display.marked("warning", "note", notice))
    with out.status("preflight"):
        checks = await launch.preflight(runtime, config, workflow_text=workflow_text)
    for check in checks:
        if check.status != "failed":
            out.print(display.check_line(check))
    launch.require_passed(checks)


@app.command()
def resume(
    name: RunArgument,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    detached: DetachOption = False,
    as_saved: AsSavedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Carry on with a run. No finished model call or job is repeated."""
    given = {"budget.usd": budget, "budget.tokens": budget_tokens}
    carry_on(name, config, given, _Manner(detached, as_json, as_saved=as_saved))


@app.command()
def paper(
    name: RunArgument,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    experiment: Annotated[Path | None, typer.Option(help="Another goal, for results that were imported.")] = None,
    rubric: Annotated[str | None, typer.Option(help="The venue whose rubric reviews it.")] = None,
    fewshot_mode: Annotated[str | None, typer.Option(help="static or dynamic example reviews.")] = None,
    num_reviews_ensemble: Annotated[int | None, typer.Option(help="Independent reviewers.")] = None,
    num_reflections: Annotated[int | None, typer.Option(help="How often a reviewer may reconsider.")] = None,
    detached: DetachOption = False,
    as_saved: AsSavedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write the paper from a run's results, redoing only the stages whose inputs changed."""
    given = {
        "budget.usd": budget,
        "review.rubric": rubric,
        "review.fewshot_mode": fewshot_mode,
        "review.num_reviews_ensemble": num_reviews_ensemble,
        "review.num_reflections": num_reflections,
    }
    carry_on(name, config, given, _Manner(detached, as_json, paper_only=True, as_saved=as_saved), experiment)


def carry_on(
    name: str, config: Path | None, given: dict[str, Any], manner: _Manner | None = None, goal: Path | None = None
) -> None:
    (found, workspace), manner = find_run(name), manner or _Manner()
    file, settings = configuring.read_file(config, load_settings(found.checkpoint))
    if old_runs.is_old(found):
        workspace = Workspace.at(settings.workspace)
        found = _from_old(found, file, given, settings, manner, goal)
    saved, owner = read_run_config(found), last_owner(found, settings.nats.lease_seconds)
    if found.file(GIVEN_PAPER).exists():
        raise BadInput(f"{found.id} is a grade, not a research run; carry on with `ari ors grade --run {found.id}`")
    if saved is None:
        raise BadInput(f"{found.id} never started; begin again with `ari run`")
    budget = {"budget_usd": given.get("budget.usd"), "budget_tokens": given.get("budget.tokens")}
    if any(amount is not None for amount in budget.values()):
        require_own_budget(found)
    if owner and owner.alive and not manner.paper_only and read_state(found).paused:
        give_order(found, Steering(action="continue", **budget))
        configuring.say(f"{found.id} carries on in the process that was paused.")
        return
    if owner and owner.alive:
        raise Conflict(f"{found.id} is being driven by another process; watch it with `ari logs -f {found.id}`")
    if (original := Study(found).meta.replay_of) and manner.paper_only:
        raise BadInput(f"{found.id} is a replay, and keeps the paper of {original}; name that run instead")
    if goal:
        _replace_goal(found, goal)

    async def start(chosen: RunConfig) -> int | None:
        async with connect(settings, workspace, chosen) as runtime:
            pipeline = workflow.revise(found, config, chosen) if config else ""
            if not (manner.as_saved or original):
                await _preflight(runtime, chosen, [], pipeline)
            if pipeline:
                files.write(found.file("workflow.yaml"), pipeline)
            save_run_config(found, chosen)
            return await manner.drive(runtime, found)

    configure = configuring.resumed_config(saved, file, given, {} if manner.as_saved else os.environ)
    with nullcontext(saved) if original else configuring.with_model(configure, settings) as revised:
        code = asyncio.run(start(revised))
    manner.finish(found, settings, code)


def _from_old(
    old: Run, file: ConfigFile, given: dict[str, Any], settings: Settings, manner: _Manner, goal: Path | None
) -> Run:
    """A finished search of ARI 0.9 is imported. An interrupted one goes on as a new run, from its best files."""
    workspace, left = Workspace.at(settings.workspace), old_checkpoints.nodes_left(old)
    if manner.paper_only or not left:
        return old_checkpoints.imported(old, workspace, file, goal)
    new = old_checkpoints.successor(old, workspace, "resumed")
    configuring.say(f"{old.id} was made by ARI 0.9. Its search goes on in {new.id}, from its best node's files.")
    if not new.file("launch_config.json").exists():
        start = _Goal(old_runs.goal_of(old).text, old.checkpoint, old_checkpoints.starting_files(old), follows=old)
        _launch(start, file, None, given, settings, workspace, new, manner)
    return new


def _replace_goal(run: Run, path: Path) -> None:
    study, goal = Study(run), parse_goal(read_text(path, MAX_GOAL_BYTES))
    if study.meta.supplied:
        write_goal(run, goal)
    elif goal.text != study.inputs.goal.text:
        configuring.say("Note: --experiment has no effect: the paper is about the goal that was measured. "
                        "`paper_context` in --config tells the writer more")  # fmt: skip
