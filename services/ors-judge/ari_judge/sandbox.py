"""Filling the sandbox: from the published bundle, or with what a user put there.

The code is a snapshot, named in `ors_seed.json` or `ors_replicator.json`. `repro_sandbox/` is a view of it.
"""

import asyncio
import logging
import shutil
import uuid
from pathlib import Path

from ari_judge.evidence import SCRIPT
from ari_shared.base import files
from ari_shared.base.errors import AriError
from ari_shared.bundle.clone import clone
from ari_shared.bundle.manifest import BadBundle
from ari_shared.contracts.artifacts import WITHHELD_FILE, WithheldFiles
from ari_shared.contracts.ors import FETCH_CODE_BUNDLE, Seed, SeedRequest
from ari_shared.contracts.publishing import PublishRecord
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.node_files import LARGE_BYTES, is_secret
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)
LOG = "reproduce.log"


def current(run: Run) -> Seed:
    """What Phase 1 will run."""
    seed = run.read_optional(layout.ORS_SEED, Seed) or Seed()
    built = run.read_optional(layout.ORS_REPLICATOR, Seed)
    return built if built and built.populated and needs_replicator(run, seed) else seed


def needs_replicator(run: Run, seed: Seed) -> bool:
    """A refused bundle, or a user's folder without a script, is a finding that new code would only hide."""
    return not (seed.error or seed.tested == "submission" or SCRIPT in run.snapshots.entries(seed.snapshot))


def withheld_files(run: Run, seed: Seed) -> dict[str, Entry]:
    """What a reader of the run's bundle must get from its authors, at the paths where `reproduce.sh` looks for it.

    The list is the checkpoint's, never the bundle's, and the scorer's files are for the scorer's job alone.
    """
    store, listed = run.snapshots, run.read_optional(f"{layout.EAR}/{WITHHELD_FILE}", WithheldFiles)
    held = store.entries(seed.snapshot)
    given = Study(run).repository_files if seed.tested == "bundle" and store.base else {}
    repository = {f"repository/{name}": one for name, one in given.items() if not one.link}
    if listed is None or not (seed.tested == "bundle" or (seed.tested == "submission" and WITHHELD_FILE in held)):
        return repository
    return repository | {
        place: Entry(sha256=one.sha256, size=one.size)
        for place, one in listed.files.items()
        if place not in held and not place.startswith(("scorer/", "scorer-test/"))
    }


def show(run: Run, snapshot: str | None, name: str, *, link: bool = False) -> None:
    """Replace a folder of the checkpoint with a snapshot's files. A crash leaves it whole or absent."""
    draft = run.scratch / uuid.uuid4().hex
    run.snapshots.restore(snapshot, draft, link_above=LARGE_BYTES if link else None)
    discard(run, name)
    run.file(name).parent.mkdir(exist_ok=True)
    shutil.move(draft, run.file(name))


def discard(run: Run, name: str) -> None:
    if run.file(name).exists():
        shutil.rmtree(run.file(name).rename(run.file(f".{uuid.uuid4().hex}.part")))


@handles(FETCH_CODE_BUNDLE)
async def fetch_code_bundle(task: Task, request: SeedRequest) -> Seed:
    from_paper = task.config.ors.from_paper if request.from_paper is None else request.from_paper
    return await asyncio.to_thread(_seed, task, from_paper)


def _seed(task: Task, from_paper: bool) -> Seed:
    run, own = task.run, _users_own(task.run)
    if own and not from_paper:
        return _keep(
            run, Seed(tested="submission", snapshot=own, skipped_reason=f"{layout.REPRO_SANDBOX}/ is not empty")
        )
    if own:
        run.file(layout.REPRO_SANDBOX).rename(run.file(f"{layout.REPRO_SANDBOX}.kept-{uuid.uuid4().hex[:8]}"))
    record = None if from_paper else BundlePaths(run).read_record()
    if record or current(run).tested != "paper":
        discard(run, layout.REPRO_SANDBOX)
    if record is None:
        why = "the paper is replicated from its text" if from_paper else "the run has published no bundle"
        return _keep(run, Seed(skipped_reason=why))
    folder = run.scratch / uuid.uuid4().hex
    try:
        notes = _fetch(task, record, folder)
        snapshot = run.snapshots.capture(folder).id
    except AriError as error:
        _keep(run, Seed(tested="bundle", bundle_sha256=record.bundle_sha256, error=str(error)))
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    seed = Seed(populated=True, tested="bundle", snapshot=snapshot, bundle_sha256=record.bundle_sha256, notes=notes)
    _keep(run, seed)
    show(run, snapshot, layout.REPRO_SANDBOX)
    return seed


def submit(run: Run, folder: Path, workspace: Path) -> list[str]:
    """Put a user's folder in the sandbox, less its keys and installed packages. Returns the links left out."""
    left_out = [".env", ".git", ".venv", "venv", "node_modules"]
    if workspace.resolve().is_relative_to(folder.resolve()):
        inside = workspace.resolve().relative_to(folder.resolve())
        left_out += [str(inside / name) for name in ("checkpoints", "experiments", "cache")]
    taken = run.snapshots.capture(folder, leave_out=left_out)
    snapshot = run.snapshots.keep(taken.id, lambda name, _: not is_secret(name))
    _keep(run, Seed(tested="submission", snapshot=snapshot))
    show(run, snapshot, layout.REPRO_SANDBOX)
    return taken.skipped


def _keep(run: Run, seed: Seed) -> Seed:
    seed.files = len(run.snapshots.entries(seed.snapshot))
    files.write_json(run.file(layout.ORS_SEED), seed.model_dump(exclude_none=True))
    return seed


def _users_own(run: Run) -> str | None:
    """The sandbox's files, unless they are only our view of an earlier bundle or replication."""
    if not run.file(layout.REPRO_SANDBOX).is_dir():
        return None
    store, earlier = run.snapshots, current(run)
    found = store.capture(run.file(layout.REPRO_SANDBOX), leave_out=[LOG, ".git"]).id
    shown = {name: entry.sha256 for name, entry in store.entries(earlier.snapshot).items() if name != LOG}
    hashes = {name: entry.sha256 for name, entry in store.entries(found).items()}
    return found if earlier.tested == "submission" or (hashes and hashes != shown) else None


def _fetch(task: Task, record: PublishRecord, folder: Path) -> str:
    """From where readers will get it. A staged bundle may be out of reach; the local copy has the same digest."""
    note = ""
    if not record.dry_run:
        try:
            clone(record.ref, folder, task.settings, expect_sha256=record.bundle_sha256, checkpoint=task.run.checkpoint)
        except BadBundle:
            raise
        except AriError as error:
            log.warning("cannot fetch the published bundle (%s); using the local copy", error)
            note = "the published bundle could not be fetched, so the run's own copy of it was used"
        else:
            return note
    clone(f"file://{BundlePaths(task.run).tarball}", folder, task.settings, expect_sha256=record.bundle_sha256)
    return note
