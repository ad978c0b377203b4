"""Deleting old runs. What they cost stays on the books."""

import os
import shutil
import time
import uuid
from collections import defaultdict
from pathlib import Path

from ari_orchestrator.accounts.spending import admission, is_active, is_calling, keep_books, owner_of, payer_of
from ari_shared.contracts.api import Sweep, Swept, SweptRun
from ari_shared.workspace import Run, Workspace

KEEP_FILE = "KEEP"
"""A checkpoint that holds a file of this name is never swept."""


def sweep(workspace: Workspace, rule: Sweep) -> Swept:
    """A run goes only with all its child runs, which read its datasets and draw on its budget."""
    families = defaultdict(list)
    for run in workspace.runs():
        families[payer_of(workspace, run).id].append(run)
    swept, trash = [], workspace.cache("trash")
    for family in families.values():
        if not all(_is_due(run, rule) for run in family):
            continue
        found = [SweptRun(run_id=run.id, owner=owner_of(run), size=_size(run)) for run in family]
        with admission(workspace):
            if all(_is_due(run, rule) for run in family):  # one may have been resumed meanwhile
                swept += found
                for run in () if rule.dry_run else reversed(family):
                    _discard(workspace, run, trash)
    if not rule.dry_run and trash.exists():
        shutil.rmtree(trash)
    return Swept(runs=swept, dry_run=rule.dry_run)


def _is_due(run: Run, rule: Sweep) -> bool:
    if not run.checkpoint.is_dir() or rule.user not in (None, owner_of(run)) or is_active(run) or is_calling(run):
        return False
    if not any(run.file(name).exists() for name in ("launch_config.json", "tree.json")):
        return False  # not a run
    if run.file(KEEP_FILE).exists() or (rule.keep_papers and run.file("full_paper.pdf").exists()):
        return False
    paths = [run.checkpoint, *run.checkpoint.iterdir(), *run.file("journal").glob("*")]
    return time.time() - max(path.lstat().st_mtime for path in paths) >= rule.days * 86400


def _size(run: Run) -> int:
    folders = [*os.walk(run.checkpoint), *os.walk(run.experiments)]
    return sum(Path(folder, name).lstat().st_size for folder, _, names in folders for name in names)


def _discard(workspace: Workspace, run: Run, trash: Path) -> None:
    """Moved first, so that nobody finds half a run."""
    keep_books(workspace, run)
    trash.mkdir(parents=True, exist_ok=True)
    for folder in (run.checkpoint, run.experiments):
        if folder.exists():
            shutil.move(folder, trash / uuid.uuid4().hex)
