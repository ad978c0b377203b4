"""The files of a run that its user may list and fetch. Models and their code wrote many, so no link is followed."""

import os
from pathlib import Path, PurePosixPath

from ari_shared.base.errors import NotFound
from ari_shared.contracts.api import FileInfo
from ari_shared.store import layout, node_files
from ari_shared.store.workspace import Run

NODES = "nodes"
"""`nodes/<node id>/…` are a node's files. Every other path is the checkpoint's."""
_UNLISTED = frozenset({layout.RECORDS, layout.OBJECTS, layout.JOURNAL, layout.STEERING})


def locate(run: Run, path: str) -> Path:
    folder, _, rest = path.partition("/")
    if folder == NODES:
        node_id, _, name = rest.partition("/")
        return regular_file(run.node_dir(node_id), name)
    return regular_file(run.checkpoint, path)


def regular_file(root: Path, name: str) -> Path:
    relative = PurePosixPath(name)
    path = root.resolve() / relative
    plain = "\0" not in name and not relative.is_absolute() and not node_files.is_secret(name)
    if not plain or not os.path.isfile(path) or os.path.realpath(path) != str(path):  # no links, and no `..`
        raise NotFound(f"there is no file {name}")
    return path


def _walk(root: Path, skipped: frozenset[str] = frozenset()) -> list[FileInfo]:
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if folder != str(root) or name not in skipped]
        for path in (Path(folder, name) for name in names if name.isprintable() and not node_files.is_secret(name)):
            if path.is_file() and not path.is_symlink() and path.suffix != ".part":
                found.append(FileInfo(path=str(path.relative_to(root)), size=path.stat().st_size))
    return found


def every_file(run: Run) -> list[FileInfo]:
    of_nodes = _walk(run.experiments, frozenset({run.scratch.name}))
    of_nodes = [FileInfo(path=f"{NODES}/{file.path}", size=file.size) for file in of_nodes]
    return sorted([*_walk(run.checkpoint, _UNLISTED), *of_nodes], key=lambda file: file.path)
