"""One attempt at a job: a fresh directory going in, and a receipt, committed once, coming out."""

import asyncio
import os
import shutil
import time
import uuid
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from ari_gateway import faults, spares
from ari_gateway.executor import Disk, Ended, Job, ending
from ari_shared.base import files
from ari_shared.base.errors import BadInput, Unavailable
from ari_shared.base.locks import try_lock
from ari_shared.base.removing import remove
from ari_shared.contracts.jobs import Receipt
from ari_shared.store import layout
from ari_shared.store.snapshots import Capture, Stamps
from ari_shared.store.workspace import Run

_IN_USE = "in-use.lock"


class Folder:
    """A job writes in `directory` and `temporary`, and nowhere else in here."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.directory, self.temporary = root / "job", root / "tmp"
        self.stdout, self.stderr = root / "stdout.log", root / "stderr.log"


class Attempt(Folder):
    def __init__(self, root: Path, job: Job, stamps: Stamps) -> None:
        super().__init__(root)
        self.job, self.stamps = job, stamps

    async def watching_disk(self, execution: Coroutine[Any, Any, Ended]) -> Ended:
        """For a job that works in this folder. The disk may fill and be freed again before the job ends."""
        seen, began = [faults.free_bytes(self.root)], time.time()

        async def look() -> None:
            while True:
                await asyncio.sleep(0.25)
                seen[1:] = [min(*seen, faults.free_bytes(self.root))]

        looking = asyncio.create_task(look())
        try:
            ended = await execution
        except OSError as error:  # its logs could not be written
            if not files.disk_is_full(error):
                raise
            ended = ending(None, ("failed", str(error.strerror)), began, time.time() - began, "none")
            seen.append(0)
        finally:
            looking.cancel()
        ended.disk = await asyncio.to_thread(self._disk, seen[0], min(seen))
        return ended

    def _disk(self, free_before: int, least_free: int) -> Disk:
        free, held = faults.free_bytes(self.root), bytes_in(self.directory)
        new = max(held - sum(entry.size for _, entry in self.stamps.values()), 0)
        taken = new + bytes_in(self.temporary)
        # Keeping its files takes as much room again.
        to_keep = new if held <= self.job.site.config.jobs.max_files_mb * 2**20 else 0
        return Disk(
            place=str(self.job.run.scratch),
            size=shutil.disk_usage(self.root).total,
            room=min(free_before, free + taken),
            taken=taken,
            least_free=min(least_free, free - to_keep),
        )

    async def finish(self, ended: Ended) -> Receipt:
        """Store the directory and the logs, unless the machine ended the job: that raises `Interrupted`.

        If another attempt finished first, its receipt is the one returned.
        """
        return await asyncio.to_thread(self._finish, ended)

    def _finish(self, ended: Ended) -> Receipt:
        job, store = self.job, self.job.run.snapshots
        try:
            if filled := faults.judge(job, ended, self.stdout, self.stderr):
                remove(self.directory)  # or there would be no room for its receipt
                remove(self.temporary)
                raise BadInput(filled)
            output: Capture | None = self._capture()
        except BadInput as error:
            output, ended = None, ended.model_copy(update={"state": "failed", "reason": f"{error}; none was kept"})
        receipt = Receipt(
            job_id=job.id,
            node_id=job.node_id,
            request=job.request,
            dataset_hashes={mount.name: mount.sha256 for mount in job.datasets},
            output=output.id if output else job.request.snapshot,
            skipped_files=output.skipped[:100] if output else [],
            stdout_sha256=store.store_file(self.stdout).sha256,
            stderr_sha256=store.store_file(self.stderr).sha256,
            executor=job.site.target.kind,
            target=job.site.name,
            **ended.model_dump(exclude={"disk"}),
        )
        winner = files.commit(_receipt_path(job.run, job.id), receipt.model_dump_json(indent=2).encode() + b"\n")
        return _with_logs(job.run, Receipt.model_validate_json(winner))

    def _capture(self) -> Capture:
        limit = self.job.site.config.jobs.max_files_mb
        datasets = {mount.name for mount in self.job.datasets}
        self.directory.chmod(0o700)
        if bytes_in(self.directory) > limit * 2**20:
            raise BadInput(f"the job left more than {limit:,} MB of files (jobs.max_files_mb)")
        room = self.job.request.keep_bytes
        return self.job.run.snapshots.capture(self.directory, stamps=self.stamps, leave_out=datasets, room=room)


def _receipt_path(run: Run, job_id: str) -> Path:
    return run.job_dir(job_id) / layout.RECEIPT


def existing_receipt(run: Run, job_id: str) -> Receipt | None:
    path = _receipt_path(run, job_id)
    return _with_logs(run, files.read_json(path, Receipt)) if files.exists(path) else None


def _with_logs(run: Run, receipt: Receipt) -> Receipt:
    """Logs are copied out by the receipt's hashes, so that they cannot be those of an attempt that lost."""
    for stream, sha256 in (("stdout", receipt.stdout_sha256), ("stderr", receipt.stderr_sha256)):
        if not (path := run.job_log(receipt.job_id, stream)).exists():
            data = run.snapshots.object_path(sha256).read_bytes()
            files.write(path, data, durable=bool(data))
    return receipt


@asynccontextmanager
async def scratch_folder(parent: Path, name: str) -> AsyncIterator[Folder]:
    folder = Folder(parent.resolve() / f"{name}.{uuid.uuid4().hex[:8]}")
    folder.root.mkdir(parents=True, mode=0o700)
    in_use = try_lock(folder.root / _IN_USE)
    try:
        folder.directory.mkdir()
        folder.temporary.mkdir()
        folder.stdout.touch()
        folder.stderr.touch()
        yield folder
    finally:
        if in_use is not None:
            os.close(in_use)
        await asyncio.shield(asyncio.to_thread(remove, folder.root))


@asynccontextmanager
async def attempt(job: Job) -> AsyncIterator[Attempt]:
    """The job's snapshot in a directory of its own, which is gone afterwards."""
    try:
        async with scratch_folder(job.run.scratch, job.id) as folder:
            stamps = await asyncio.to_thread(_restore, job, folder.directory)
            yield Attempt(folder.root, job, stamps)
            if job.run.snapshots.base:
                await asyncio.to_thread(spares.keep, job.run, job.request.snapshot, folder.directory, stamps)
    except FileNotFoundError as error:
        if files.exists(_receipt_path(job.run, job.id)):  # it took this folder, not yet locked, for an abandoned one
            raise Unavailable("another replica has finished the job") from error
        raise
    if _receipt_path(job.run, job.id).exists():
        for other in abandoned_attempts(folder):
            await asyncio.to_thread(remove, other)


def _restore(job: Job, directory: Path) -> Stamps:
    stamps = spares.restore(job.run, job.request.snapshot, directory)
    for taken in (directory / mount.name for mount in job.datasets):  # a dataset displaces files with its name
        if taken.is_dir() and not taken.is_symlink():
            remove(taken)
        taken.unlink(missing_ok=True)
    return stamps


def bytes_in(folder: Path) -> int:
    """The sizes of its files, holes included, since a capture would fill them."""
    total, pending = 0, [str(folder)]
    while pending:
        # A running job may remove what is being counted, and what it made unreadable is not captured either.
        with suppress(OSError), os.scandir(pending.pop()) as children:
            for child in children:
                if child.is_dir(follow_symlinks=False):
                    pending.append(child.path)
                else:
                    total += child.stat(follow_symlinks=False).st_size
    return total


def abandoned_attempts(own: Folder) -> list[Path]:
    """What killed gateways left of the same job. A live one holds its lock, or is removing its folder just now."""
    scratch, prefix, found = own.root.parent, f"{own.root.stem}.", []
    # Not glob, which would compile a new pattern for every job.
    for root in (scratch / name for name in os.listdir(scratch) if name.startswith(prefix)):
        with suppress(FileExistsError, FileNotFoundError):
            if (descriptor := try_lock(root / _IN_USE)) is not None:
                os.close(descriptor)
                found.append(root)
    return found
