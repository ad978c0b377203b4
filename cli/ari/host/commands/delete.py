"""`ari delete`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from ari.host.arguments import FolderOption, RunArgument
from ari.host.context import connect, find_run, load_settings
from ari_orchestrator.accounts.retention import StillHeld, delete_run, dependants
from ari_orchestrator.runs.lease import is_held
from ari_shared.base.errors import AriError, BadInput, Conflict
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run, Workspace


def delete(
    name: RunArgument,
    folder: FolderOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if its Letta or cluster cannot be reached.")] = False,
) -> None:
    """Delete a run: its checkpoint, its nodes' files and its memory. What it published stays published."""
    run, workspace = find_run(name, checkpoints=folder)
    _require_checkpoint(run)
    _require_idle(run, workspace)
    places = [place for place in (run.checkpoint, run.experiments) if place.exists()]
    if not yes:
        typer.confirm(f"Delete {' and '.join(map(str, places))}?", abort=True)
    settings = load_settings(run.checkpoint)
    try:
        left = asyncio.run(delete_run(workspace, run, lambda: connect(settings, workspace), force=force))
    except StillHeld as error:
        raise AriError(f"{error}. Nothing was deleted; --force deletes the run's files all the same") from None
    if left:
        typer.echo(f"Note: {left}", err=True)
    typer.echo(f"Deleted {run.id}.")


def _require_checkpoint(run: Run) -> None:
    if read_run_config(run) is None:
        raise BadInput(f"{run.checkpoint} is not a checkpoint, and is left alone")
    place = run.checkpoint.resolve()
    if Path.cwd().is_relative_to(place) or Path.home().resolve().is_relative_to(place) or run.file(".git").exists():
        raise BadInput(f"{place} holds the current directory, your home or a repository, and is left alone")
    if run.checkpoint.is_symlink() or run.experiments.is_symlink():
        raise BadInput(f"{run.id} is a link to somewhere else; name the folder that it leads to")
    if run.file(layout.KEEP).exists():
        raise Conflict(f"{run.id} is marked to be kept; remove {run.file(layout.KEEP)} first")


def _require_idle(run: Run, workspace: Workspace) -> None:
    if is_held(run):
        raise Conflict(f"{run.id} is running; end it first with `ari stop {run.id}`")
    if children := dependants(workspace, run):
        names = ", ".join(child.id for child in children)
        raise Conflict(f"{run.id} has child runs, which need its budget and its files; delete them first: {names}")
