"""The datasets that a job names, checked against the hashes in the run's `inputs.json`."""

import asyncio
import os
from pathlib import Path

from ari_gateway.executor import Mount
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.locks import locked
from ari_shared.contracts.held_out import TEST_FOLDER
from ari_shared.contracts.inputs import Dataset, Inputs
from ari_shared.contracts.jobs import JobRequest
from ari_shared.store import layout, node_files
from ari_shared.store.datasets import has_hash
from ari_shared.store.snapshots import relative_path
from ari_shared.store.workspace import Run, digest


async def mounts(run: Run, request: JobRequest, cache: Path) -> list[Mount]:
    """The scorer's datasets are held out: no job of the agent's gets one, not even by a name that they share."""
    if not (names := request.datasets):
        return []
    inputs = run.read(layout.INPUTS, Inputs)
    is_agents = request.purpose in ("work", "measure")
    sets = [inputs.provided, inputs.baseline, None if is_agents else inputs.scorer]
    if inputs.test and request.split == "test" and request.purpose != "work":
        sets += [inputs.test.given, None if is_agents else inputs.test.scorer]
    known = {dataset.name: dataset for files in sets if files for dataset in files.datasets}
    if inputs.test and request.purpose == "reproduce":  # it runs on both splits, so it has both
        known |= {f"{TEST_FOLDER}/{one.name}": one for one in inputs.test.given.datasets}
    if unknown := [name for name in names if name not in known]:
        raise NotFound(f"the run has no dataset {unknown[0]}")
    return [await _mount(run, name, known[name], cache) for name in dict.fromkeys(names)]


async def _mount(run: Run, name: str, dataset: Dataset, cache: Path) -> Mount:
    """It is hashed again only when its files' sizes or times differ from those at the last match."""
    source = (run.checkpoint / dataset.source).resolve()
    if not source.exists():
        raise NotFound(f"the dataset {dataset.name} is no longer at {source}; put it back")
    looks, secrets = await asyncio.to_thread(_survey, source)
    matched = cache / digest(f"{dataset.sha256} {source} {looks}", 32)
    if not matched.exists():
        async with locked(cache / f"{digest(str(source))}.lock"):
            if not matched.exists() and not await asyncio.to_thread(has_hash, source, dataset.sha256):
                raise BadInput(
                    f"the dataset {dataset.name} ({source}) has changed since the run began, so results would not be "
                    "comparable; restore it, or start a new run"
                )
            matched.touch()
    return Mount(relative_path(name), source, dataset.sha256, secrets)


def _survey(source: Path) -> tuple[str, list[str]]:
    """How the dataset looks on disk, and the secrets in it."""
    paths, secrets = [str(source)] if source.is_file() else [], []
    for parent, folders, names in os.walk(source):
        hidden = {name for name in folders + names if name.startswith(".env") or node_files.is_secret(name)}
        folders[:] = sorted(set(folders) - hidden)
        paths += [os.path.join(parent, name) for name in sorted(set(names) - hidden)]
        for path in (Path(parent, name).resolve() for name in hidden):
            # A link that leads out of the dataset leads nowhere in a job.
            if path.exists() and source in path.parents:
                secrets.append(str(path.relative_to(source)))
    statuses = ((path, os.stat(path)) for path in paths if os.path.exists(path))
    looks = [(ascii(path), each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in statuses]
    outermost = [name for name in set(secrets) if not any(name.startswith(f"{other}/") for other in secrets)]
    return digest(str(looks), 32), sorted(outermost)
