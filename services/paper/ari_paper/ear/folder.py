"""Bringing a generated folder up to date in place, so that what a user added to it is never at risk."""

import hashlib
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ari_shared.base import files
from ari_shared.contracts.artifacts import Generated, GeneratedFiles
from ari_shared.store.layout import UNFINISHED
from ari_shared.store.snapshots import Entry, relative_path
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)
Contents = dict[str, str | bytes | Entry]


def under(folder: str, entries: Mapping[str, Entry]) -> Contents:
    return {f"{folder}/{name}": entry for name, entry in entries.items()}


def sha256_of(content: str | bytes | Entry) -> str:
    if isinstance(content, Entry):
        return content.sha256
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


@contextmanager
def making(run: Run, directory: str) -> Iterator[None]:
    """After a failure or a crash the mark stays, since the folder then lacks files or holds an earlier study's."""
    mark = run.file(f"{directory}/{UNFINISHED}")
    files.write(mark, "ARI has not finished making this folder, and will not publish it until it has.\n")
    yield
    mark.unlink(missing_ok=True)


def update_folder(run: Run, directory: str, contents: Contents, notices: list[str]) -> Generated:
    """The list is saved before its files, so after a crash no file of ours is taken for the user's."""
    root, listing = run.file(directory), f"{directory}_manifest.json"
    for name in listed_files(run, directory).keys() - contents.keys():
        _remove(root, root / relative_path(name))
    hashes = {name: sha256_of(content) for name, content in sorted(contents.items())}
    files.write_json(run.file(listing), GeneratedFiles(directory=directory, files=hashes, notices=notices))
    for name, content in contents.items():
        _write(run, root / relative_path(name), content)
    for notice in notices:
        log.warning("%s/: %s", directory, notice)
    return Generated(directory=directory, files=len(contents), notices=notices)


def listed_files(run: Run, directory: str) -> dict[str, str]:
    """With their hashes. ARI 0.9's `ear_manifest.json` has another form, and names nothing that is ours."""
    path = run.file(listing := f"{directory}_manifest.json")
    ours = path.exists() and b'"directory"' in path.read_bytes()
    return run.read(listing, GeneratedFiles).files if ours else {}


def _remove(root: Path, path: Path) -> None:
    path.unlink(missing_ok=True)
    for folder in path.parents:
        if folder == root or not folder.is_dir() or any(folder.iterdir()):
            break
        folder.rmdir()


def _write(run: Run, path: Path, content: str | bytes | Entry) -> None:
    if isinstance(content, Entry):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        shutil.copyfile(run.snapshots.object_path(content.sha256), path)
        path.chmod(0o755 if content.executable else 0o644)
    else:
        files.write(path, content)
        path.chmod(0o755 if path.name == "reproduce.sh" else 0o644)
