"""`ari delete`."""

import asyncio
import uuid
from pathlib import Path
from typing import Annotated

import typer

from ari.arguments import RunArgument
from ari.commands.status import FolderOption
from ari.context import connect, find_run, load_settings
from ari_gateway.attempt import remove
from ari_orchestrator import old_runs
from ari_orchestrator.accounts.retention import KEEP_FILE
from ari_orchestrator.accounts.spending import keep_books
from ari_orchestrator.lease import Lease, last_owner
from ari_shared.config.run import read_run_config
from ari_shared.contracts.jobs import CANCEL_JOBS
from ari_shared.contracts.memory import PURGE_MEMORY
from ari_shared.errors import AriError, BadInput, Conflict
from ari_shared.operations import Nothing
from ari_shared.study import Study
from ari_shared.workspace import Run, Workspace

app = typer.Typer()


@app.command()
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
    if old_runs.is_old(run):
        typer.echo("Note: what ARI 0.9 kept in a Letta server for this run is not purged.", err=True)
    else:
        _let_go(run, workspace, force)
    for place in places:
        # Renamed first, so that nobody finds half a run.
        remove(place.rename(place.with_name(f".deleted-{uuid.uuid4().hex}")))
    typer.echo(f"Deleted {run.id}.")


def _require_checkpoint(run: Run) -> None:
    if old_runs.is_old(run):
        tree = old_runs.tree_of(run)
        real = bool(tree.run_id) or (bool(tree.nodes) and run.file("experiment.md").is_file())
    else:
        real = read_run_config(run) is not None
    if not real:
        raise BadInput(f"{run.checkpoint} is not a checkpoint, and is left alone")
    place = run.checkpoint.resolve()
    if Path.cwd().is_relative_to(place) or Path.home().resolve().is_relative_to(place) or run.file(".git").exists():
        raise BadInput(f"{place} holds the current directory, your home or a repository, and is left alone")
    if run.checkpoint.is_symlink() or run.experiments.is_symlink():
        raise BadInput(f"{run.id} is a link to somewhere else; name the folder that it leads to")
    if run.file(KEEP_FILE).exists():
        raise Conflict(f"{run.id} is marked to be kept; remove {run.file(KEEP_FILE)} first")


def _require_idle(run: Run, workspace: Workspace) -> None:
    """A child run draws on its parent's budget and reads its datasets."""
    for one in [run, *(other for other in workspace.runs() if other.id.startswith(f"{run.id}_idea"))]:
        if old_runs.is_live(one) or ((owner := last_owner(one)) and owner.alive):
            raise Conflict(f"{one.id} is running; end it first with `ari stop {one.id}`")


def _let_go(run: Run, workspace: Workspace, force: bool) -> None:
    """Of what the run holds outside its folders. The lease keeps anyone from resuming it meanwhile."""
    config, settings = read_run_config(run), load_settings(run.checkpoint)
    operations = [PURGE_MEMORY] if config and config.memory.backend == "letta" else []
    unfinished = any(not (job / "receipt.json").exists() for job in run.file("jobs").glob("*/"))
    operations += [CANCEL_JOBS] if unfinished else []
    lease = Lease.take(run, "", settings.nats.lease_seconds)
    if lease is None:
        raise Conflict(f"{run.id} has just been resumed")

    async def call() -> None:
        async with connect(settings, workspace) as runtime:
            for operation in operations:
                await runtime.call(operation, Nothing(), run_id=run.id)

    try:
        if operations:
            asyncio.run(call())
    except AriError as error:
        if not force:
            lease.release(finished=True)
            raise AriError(f"{error}. Nothing was deleted; --force deletes the run's files all the same") from None
        typer.echo(f"Note: {error}", err=True)
    if Study(run).meta.owner:
        keep_books(workspace, run)
