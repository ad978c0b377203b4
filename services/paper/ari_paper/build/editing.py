"""`paper/`, where people edit. ARI replaces only files there that are still as it wrote them."""

from pathlib import Path

from ari_paper.build.availability import with_block
from ari_paper.ear.folder import sha256_of
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Nothing
from ari_shared.base.text import decode, read_text
from ari_shared.config.paper import STYLE_SUFFIXES
from ari_shared.contracts.paper import TAKE_EDITS, Edits
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.clearance import manuscript_digest
from ari_shared.store.versions import Written
from ari_shared.store.workspace import Run

SOURCES = (".tex", ".bib")
ASSETS = (*STYLE_SUFFIXES, ".pdf", ".png", ".jpg", ".jpeg")
MAX_BYTES = 64 * 2**20


def _folder_files(run: Run) -> dict[str, Path]:
    folder = run.file(layout.EDITABLE_PAPER)
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path
        for name, path in found.items()
        if name != layout.PAPER_PDF
        and path.suffix in SOURCES + ASSETS
        and path.is_file()
        and not path.name.startswith(".")
        if path.resolve().is_relative_to(folder.resolve())
    }


def edited_files(run: Run) -> dict[str, bytes]:
    """What a person changed or added, by path in `paper/`."""
    written, edited = run.read_optional(layout.PAPER_WRITTEN, Written) or Written(), {}
    for name, path in _folder_files(run).items():
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{layout.EDITABLE_PAPER}/{name} is larger than the limit of {MAX_BYTES:,} bytes")
        if sha256_of(data := path.read_bytes()) not in written.hashes.get(name, ()):
            edited[name] = data
    return edited


def own_files(run: Run) -> dict[str, bytes]:
    """The manuscript at the root of the checkpoint, by the paths that `paper/` gives its files."""
    figures = [path for path in sorted(run.checkpoint.glob("fig_*")) if path.suffix in ASSETS]
    found = {f"figures/{path.name}": path.read_bytes() for path in figures}
    if run.file(layout.BIBLIOGRAPHY).exists():
        found[layout.BIBLIOGRAPHY] = read_text(run.file(layout.BIBLIOGRAPHY)).encode()
    return found | {layout.PAPER_TEX: read_text(run.file(layout.PAPER_TEX)).encode()}


def unbuilt_edits(run: Run) -> dict[str, str]:
    """A person's sources that have not yet gone to the root."""
    edited = edited_files(run)
    texts = {name: decode(edited[name], f"{layout.EDITABLE_PAPER}/{name}") for name in edited if name.endswith(SOURCES)}
    return {
        name: text
        for name, text in texts.items()
        if not run.file(name).exists() or manuscript_digest(read_text(run.file(name))) != manuscript_digest(text)
    }


def synchronise(run: Run) -> list[str]:
    """A person's sources go to the root, where the gate reads them; ARI's go to `paper/`, where no edit stands."""
    edited = edited_files(run)
    for name, text in unbuilt_edits(run).items():
        files.write(run.file(name), text)
    fresh = {name: data for name, data in own_files(run).items() if name not in edited}
    if layout.PAPER_TEX in fresh:  # the block is rewritten at every build, so an edit to it would be lost
        fresh[layout.PAPER_TEX] = with_block(fresh[layout.PAPER_TEX].decode(), "").encode()
    written, present = run.read_optional(layout.PAPER_WRITTEN, Written) or Written(), _folder_files(run)
    # Both the old and the new contents count as ARI's until the files are replaced, in case of a crash between.
    both = {name: [*written.hashes.get(name, ()), sha256_of(data)] for name, data in fresh.items()}
    files.write_json(run.file(layout.PAPER_WRITTEN), Written(hashes=written.hashes | both))
    for name, data in fresh.items():
        if name not in present or present[name].read_bytes() != data:
            files.write(run.file(f"{layout.EDITABLE_PAPER}/{name}"), data)
    if layout.PAPER_TEX not in edited:
        for name in present.keys() - fresh.keys() - edited.keys():
            present[name].unlink()
    files.write_json(
        run.file(layout.PAPER_WRITTEN), Written(hashes=written.hashes | {name: both[name][-1:] for name in fresh})
    )
    return list(edited)


@handles(TAKE_EDITS)
async def take_edits(task: Task, request: Nothing) -> Edits:
    return Edits(edited=synchronise(task.run))
