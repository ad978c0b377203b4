"""`ari run`, `ari resume` and `ari paper`."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ari import configuring, display
from ari.configuring import BudgetOption, ConfigOption, JsonOption, ProfileOption, TargetOption, TokensOption
from ari.context import connect, find_run, load_settings
from ari.driving import drive
from ari_orchestrator import launch, workflow
from ari_orchestrator.batch_target import with_goal_hints
from ari_orchestrator.journal import read_state
from ari_orchestrator.lease import last_owner
from ari_orchestrator.steering import give_order
from ari_shared import files
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig, read_run_config, save_run_config
from ari_shared.contracts.events import Steering
from ari_shared.contracts.ors import GIVEN_PAPER
from ari_shared.errors import BadInput, Conflict
from ari_shared.goal import MAX_GOAL_BYTES
from ari_shared.runtime import Runtime
from ari_shared.text import read_text
from ari_shared.workspace import Run, Workspace

app = typer.Typer()
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A checkpoint directory, a run id, or its start.")]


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
        configuring.say(f"Note: --virsci-n-authors and --virsci-n-papers have no effect: {configuring.NO_SNAPSHOT}")
    configure = configuring.new_config(file, profile, given)
    workspace, fixed = _place(settings, file.checkpoint_dir)
    uploads = _uploads(goal.absolute().parent, fixed)
    # The goal and its files are checked first, since finding a model may mean a long download.
    prepared = launch.prepare_launch(text, goal.absolute().parent, configure({}), config_file=config, uploads=uploads)

    async def start(ready: launch.Launch) -> int:
        async with connect(settings, workspace, ready.config) as runtime:
            await _preflight(runtime, ready.config, ready.notices, ready.workflow_text)
            new = fixed or launch.new_run(workspace, ready.goal.title)
            await asyncio.to_thread(launch.create_checkpoint, new, ready)
            limits = ready.config.budget
            configuring.say(f"Run {new.id}: up to {ready.config.bfts.max_total_nodes} nodes and ${limits.usd:g}.")
            return await drive(runtime, new, as_json=as_json)

    with configuring.with_model(configure, settings) as chosen:
        raise typer.Exit(asyncio.run(start(replace(prepared, config=with_goal_hints(chosen, prepared.goal)))))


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
    as_json: JsonOption = False,
) -> None:
    """Carry on with a run. No finished model call or job is repeated."""
    carry_on(name, config, {"budget.usd": budget, "budget.tokens": budget_tokens}, as_json=as_json)


@app.command()
def paper(
    name: RunArgument,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    rubric: Annotated[str | None, typer.Option(help="The venue whose rubric reviews it.")] = None,
    fewshot_mode: Annotated[str | None, typer.Option(help="static or dynamic example reviews.")] = None,
    num_reviews_ensemble: Annotated[int | None, typer.Option(help="Independent reviewers.")] = None,
    num_reflections: Annotated[int | None, typer.Option(help="How often a reviewer may reconsider.")] = None,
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
    carry_on(name, config, given, paper_only=True, as_json=as_json)


def carry_on(
    name: str, config: Path | None, given: dict[str, Any], *, paper_only: bool = False, as_json: bool = False
) -> None:
    found, workspace = find_run(name)
    file, settings = configuring.read_file(config, load_settings(found.checkpoint))
    saved, owner = read_run_config(found), last_owner(found, settings.nats.lease_seconds)
    if found.file(GIVEN_PAPER).exists():
        raise BadInput(f"{found.id} is a grade, not a research run; carry on with `ari ors grade --run {found.id}`")
    if saved is None:
        raise BadInput(f"{found.id} was made by ARI 0.9; `ari import {found.checkpoint}` makes a checkpoint of it")
    if owner and owner.alive and not paper_only and read_state(found).paused:
        give_order(found, Steering(action="continue"))
        configuring.say(f"{found.id} carries on in the process that was paused.")
        return
    if owner and owner.alive:
        raise Conflict(f"{found.id} is being driven by another process; watch it with `ari status`")

    async def start(chosen: RunConfig) -> int:
        async with connect(settings, workspace, chosen) as runtime:
            if config:
                files.write(found.file("workflow.yaml"), workflow.prepare(config, chosen))
            await _preflight(runtime, chosen, [])
            save_run_config(found, chosen)
            return await drive(runtime, found, paper_only=paper_only, as_json=as_json)

    with configuring.with_model(configuring.resumed_config(saved, file, given), settings) as revised:
        raise typer.Exit(asyncio.run(start(revised)))
