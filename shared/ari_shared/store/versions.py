"""Which version of the text a PDF or a verdict belongs to."""

import hashlib

from ari_shared.base.operations import Data
from ari_shared.contracts.builds import Built, LatexError
from ari_shared.store import layout
from ari_shared.store.clearance import clearance_in, manuscript_digest
from ari_shared.store.workspace import Run


class Written(Data):
    """`paper_written.json`: the hashes under which each file in `paper/` is ARI's own."""

    version: int = 1
    hashes: dict[str, list[str]] = {}


def text_version(run: Run) -> str:
    """Of the manuscript, its references and the files that an author split it into. Publishing does not change it."""
    parts = sorted(path for path in run.file(layout.EDITABLE_PAPER).rglob("*.tex") if path.name != layout.PAPER_TEX)
    paths = [run.file(layout.PAPER_TEX), run.file(layout.BIBLIOGRAPHY), *parts]
    digests = [manuscript_digest(path.read_text("utf-8", "replace")) for path in paths if path.is_file()]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def is_earlier(run: Run, version: str) -> bool:
    """A verdict that names no version stands until a person edits the text."""
    if version:
        return version != text_version(run)
    path = run.file(layout.EDITABLE_TEX)
    written = run.read_optional(layout.PAPER_WRITTEN, Written)
    if written is None or not path.is_file():
        return False
    return hashlib.sha256(path.read_bytes()).hexdigest() not in written.hashes.get(layout.PAPER_TEX, ())


def last_build(run: Run) -> Built:
    return run.read_optional(layout.PAPER_BUILD, Built) or Built()


def latex_error(run: Run) -> LatexError | None:
    """What keeps the text from becoming a PDF. The gate meets an unclosed brace before LaTeX does."""
    built = last_build(run)
    if built.error_version == text_version(run):
        return built.error
    report = clearance_in("warn", run).report if pdf_is_old(run) else None
    for one in report.errors if report and not report.read_to_end else ():
        if one.type == "unreadable_source":
            file = f"{layout.EDITABLE_PAPER}/{one.file or layout.PAPER_TEX}"
            return LatexError(file=file, line=one.line, message=one.message)
    return None


def pdf_is_old(run: Run) -> bool:
    built = last_build(run)
    return run.file(layout.PAPER_PDF).exists() and (built.error is not None or is_earlier(run, built.text_version))
