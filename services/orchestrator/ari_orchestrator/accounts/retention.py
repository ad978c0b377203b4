"""Deleting runs, one by one or by their age. What they cost stays on the books."""

import asyncio
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from ari_orchestrator.accounts.spending import is_active, is_calling, keep_books, meta_of, owner_of, payer_of
from ari_orchestrator.runs.lease import leased
from ari_shared.base.errors import AriError, Conflict
from ari_shared.base.operations import Nothing
from ari_shared.base.removing import remove
from ari_shared.contracts.api import Sweep, Swept, SweptRun
from ari_shared.contracts.jobs import CANCEL_JOBS
from ari_shared.contracts.memory import PURGE_MEMORY
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run, Workspace

_TRASH = ".deleted-"
Connect = Callable[[], AbstractAsyncContextManager[Runtime]]
"""Called only for a run that holds something outside its folders."""


class StillHeld(AriError):
    """A run's Letta memory could not be purged, or its jobs cancelled."""


async def delete_run(workspace: Workspace, run: Run, connect: Connect, *, force: bool = False) -> str:
    """With `force`, returns why something outside the run's folders was left behind."""
    with leased(run) as lease:  # so that nobody resumes it meanwhile
        left = await _let_go(run, connect, force=force)
        lease.renew()
        await asyncio.to_thread(_discard, workspace, run)
    return left


async def _let_go(run: Run, connect: Connect, *, force: bool) -> str:
    try:
        config = read_run_config(run)
        operations = [PURGE_MEMORY] if config and config.memory.backend == "letta" else []
        if config and any(run.file(layout.CLUSTER_JOBS).glob("*.json")):
            operations.append(CANCEL_JOBS)
        for operation in operations:
            async with connect() as runtime:
                await runtime.call(operation, Nothing(), run_id=run.id)
    except AriError as error:
        if not force:
            raise StillHeld(str(error)) from error
        return str(error)
    return ""


def _discard(workspace: Workspace, run: Run) -> None:
    """Moved first, so that nobody finds half a run."""
    if meta_of(run).owner or workspace.lab.exists():
        keep_books(workspace, run)
    for folder in filter(Path.exists, (run.checkpoint, run.experiments)):
        folder.rename(Path(tempfile.mkdtemp(prefix=_TRASH, dir=folder.parent), folder.name))
    for parent in (run.checkpoint.parent, run.experiments.parent):
        for trash in parent.glob(f"{_TRASH}*/"):  # also what a deletion that was cut short left
            remove(trash)


def dependants(workspace: Workspace, run: Run) -> list[Run]:
    """Its child runs, which read its datasets and draw on its budget."""
    return [other for other in workspace.runs() if meta_of(other).parent_run_id == run.id]


async def sweep(workspace: Workspace, rule: Sweep, connect: Connect) -> Swept:
    swept = Swept(runs=[], dry_run=rule.dry_run)
    for family in await asyncio.to_thread(_families, workspace):
        if not await asyncio.to_thread(all, (_is_due(run, rule) for run in family)):
            continue
        for run in family:
            found = SweptRun(run_id=run.id, owner=owner_of(run), size=await asyncio.to_thread(_size, run))
            if is_active(run) or is_calling(run):  # since its family was looked at
                break
            try:
                if not rule.dry_run:
                    await delete_run(workspace, run, connect)
            except (StillHeld, Conflict) as error:
                swept.left[run.id] = str(error)
                break
            swept.runs.append(found)
    return swept


def _families(workspace: Workspace) -> list[list[Run]]:
    """A run goes only with all its child runs, and after them."""
    families = defaultdict(list)
    for run in workspace.runs():
        families[payer_of(workspace, run).id].append(run)
    return [sorted(family, key=lambda run: -meta_of(run).recursion_depth) for family in families.values()]


def _is_due(run: Run, rule: Sweep) -> bool:
    if not run.is_whole or rule.user not in (None, owner_of(run)) or is_active(run) or is_calling(run):
        return False
    if run.file(layout.KEEP).exists() or (rule.keep_papers and run.file(layout.PAPER_PDF).exists()):
        return False
    # A deletion that failed leaves a lease, log lines and records, which must not make the run look young.
    paths = [path for path in run.checkpoint.iterdir() if path.name not in (layout.LOG, "records", "journal")]
    paths += run.file(layout.JOURNAL).glob("*.jsonl")
    return time.time() - max(path.lstat().st_mtime for path in paths) >= rule.days * 86400


def _size(run: Run) -> int:
    folders = [*os.walk(run.checkpoint), *os.walk(run.experiments)]
    return sum(Path(folder, name).lstat().st_size for folder, _, names in folders for name in names)
