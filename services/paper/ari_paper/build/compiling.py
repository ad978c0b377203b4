"""The private draft, the PDF that the gate has had its say on, and its sources. No text is ever mended."""

import io
import zipfile

from ari_paper.build.availability import put_availability
from ari_paper.build.editing import SOURCES, edited_files, own_files, synchronise, unbuilt_edits
from ari_paper.build.flags import flagged
from ari_paper.build.latexmk import BEGIN, BIBLIOGRAPHY, language_of, latexmk
from ari_paper.writing.escape import declarations
from ari_paper.writing.venues import page_texts
from ari_shared.base import files
from ari_shared.base.errors import AriError, Blocked, Conflict, NotFound
from ari_shared.base.operations import Nothing
from ari_shared.base.text import read_text
from ari_shared.contracts.builds import Built, LatexError
from ari_shared.contracts.paper import COMPILE_PAPER, EXPORT_LATEX, Compiled, CompilePaper, LatexPacked
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.clearance import CODE_AVAILABILITY, Clearance, clearance, require_clearance
from ari_shared.store.versions import last_build, latex_error, pdf_is_old, text_version
from ari_shared.store.workspace import Run

FINAL = (layout.PAPER_PDF, layout.EDITABLE_PDF)
_LATEXMKRC = f"$pdf_mode = 1;\n@default_files = ('{layout.PAPER_TEX}');\n".encode()
"""So that `latexmk` needs no argument."""
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), 127])


@handles(COMPILE_PAPER)
async def compile_paper(task: Task, request: CompilePaper) -> Compiled:
    _require_manuscript(task.run)
    return await _build(task, request.phase, _cleared(task.run) if request.phase == "final" else Clearance("off", None))


async def cite_the_bundle(task: Task) -> list[str]:
    """After publishing or promoting, the PDF must say so. Returns what kept it from that."""
    run = task.run
    if not run.file(layout.PAPER_PDF).exists() or not run.file(layout.PAPER_TEX).exists():
        return []
    stale = f"the PDF does not name this bundle until `ari paper {run.id}` has built it"
    if unbuilt_edits(run) or pdf_is_old(run):
        return [f"{stale} with the latest edits"]
    put_availability(run)
    try:
        await _build(task, "final", require_clearance(run))
    except AriError as error:
        return [f"{stale}: {error}"]
    return []


@handles(EXPORT_LATEX)
async def export_latex(task: Task, request: Nothing) -> LatexPacked:
    """Exactly what the PDF was built from, so that it is known to compile."""
    run = task.run
    _require_manuscript(run)
    cleared = require_clearance(run)
    if error := latex_error(run):
        raise Conflict(f"the manuscript does not compile: {error.describe()}")
    if not run.file(layout.PAPER_PDF).exists() or unbuilt_edits(run) or pdf_is_old(run):
        raise Conflict(f"the manuscript as it is now has not been built; `ari paper {run.id}` does that")
    contents = _contents(run, cleared)[0]
    if run.file(BIBLIOGRAPHY).exists():  # arXiv runs no BibTeX
        contents[BIBLIOGRAPHY] = run.file(BIBLIOGRAPHY).read_bytes()
    contents["latexmkrc"] = _LATEXMKRC
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in sorted(contents.items()):
            archive.writestr(name, data)
    files.write(run.file(layout.LATEX_ZIP), packed.getvalue())
    return LatexPacked(zip_path=layout.LATEX_ZIP, files=sorted(contents))


def _require_manuscript(run: Run) -> None:
    if not run.file(layout.PAPER_TEX).exists():
        raise NotFound(f"run {run.id} has no {layout.PAPER_TEX}; `ari paper {run.id}` writes one")


async def _build(task: Task, phase: str, cleared: Clearance) -> Compiled:
    run, is_final, version = task.run, phase == "final", text_version(task.run)
    contents, notices = _contents(run, cleared)
    # The step is named by its input, since a person may edit between two deliveries of this task.
    attempt = await latexmk(task, f"latex-{run.snapshots.put(None, contents)[:16]}", contents)
    files.write(run.file(f"{layout.DRAFT}/{phase}.log"), attempt.log, durable=False)
    if attempt.error:
        error = _as_the_author_sees_it(run, attempt.error)
        if is_final:
            failed = Built(text_version=last_build(run).text_version, error=error, error_version=version)
            files.write_json(run.file(layout.PAPER_BUILD), failed)
        kept = "; the PDF is still that of the earlier text" * (is_final and run.file(layout.PAPER_PDF).exists())
        raise AriError(f"LaTeX stopped at {error.describe()}{kept}; the log is {layout.DRAFT}/{phase}.log")
    targets = FINAL if is_final else (layout.DRAFT_PDF,)
    for name in targets:
        files.write(run.file(name), attempt.pdf)
    if is_final:
        if attempt.bibliography:
            files.write(run.file(BIBLIOGRAPHY), attempt.bibliography)
        else:
            run.file(BIBLIOGRAPHY).unlink(missing_ok=True)
        files.write_json(run.file(layout.PAPER_BUILD), Built(text_version=version))
    flags = len(cleared.unverified) + len(cleared.other_errors)
    return Compiled(pdf_path=targets[0], pages=len(page_texts(attempt.pdf)[0]), notices=notices, flagged=flags)


def _as_the_author_sees_it(run: Run, error: LatexError) -> LatexError:
    """In `paper/`, whose manuscript lacks the lines of Code Availability."""
    if not run.file(f"{layout.EDITABLE_PAPER}/{error.file}").is_file():
        return error
    shown = error.model_copy(update={"file": f"{layout.EDITABLE_PAPER}/{error.file}"})
    if error.file == layout.PAPER_TEX and error.line:
        built, theirs = read_text(run.file(error.file)), read_text(run.file(shown.file))
        if (block := CODE_AVAILABILITY.search(built)) and error.line > built.count("\n", 0, block.end()):
            shown.line = error.line - built.count("\n") + theirs.count("\n")
    return shown


def _cleared(run: Run) -> Clearance:
    """An edit made since the gate ran counts, so it cannot slip into a strict PDF."""
    synchronise(run)
    try:
        return require_clearance(run)
    except Blocked:
        for name in () if clearance(run).unread else FINAL:  # a slip in LaTeX says nothing against the last PDF
            run.file(name).unlink(missing_ok=True)
        raise


def _contents(run: Run, cleared: Clearance) -> tuple[dict[str, bytes], list[str]]:
    """The files that LaTeX gets, and notices on them. Text comes from the root, where the gate read it."""
    everything = own_files(run) | edited_files(run)
    names = [*everything, *(path.name for path in run.checkpoint.glob("*.tex"))]
    sources = {name: read_text(run.file(name)) for name in names if name.endswith(SOURCES) and run.file(name).exists()}
    assets = {name: data for name, data in everything.items() if not name.endswith(SOURCES)}
    sources = flagged(sources, cleared)
    tex = sources[layout.PAPER_TEX].translate(_CONTROLS)
    if "\\graphicspath{{figures/}}" not in tex:
        assets = {name.removeprefix("figures/"): data for name, data in assets.items()} | assets
    # Characters that the preamble does not declare are declared without moving any line.
    needed = declarations("".join(sources.values()), language_of(tex))
    missing = [line for line in needed if line.partition("}")[0] not in tex]
    sources[layout.PAPER_TEX] = tex.replace(BEGIN, "".join(missing) + BEGIN, 1)
    lost = [f"U+{line.split('{')[1].rstrip('}')}" for line in missing if line.endswith("{?}")]
    notices = [f"the fonts lack {', '.join(lost[:8])}, so the PDF has ? there"] if lost else []
    return assets | {name: text.encode() for name, text in sources.items()}, notices
