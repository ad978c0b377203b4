"""The manuscript for a browser, with each number that the gate looked at marked where it stands."""

import hashlib
import re
from pathlib import Path, PurePosixPath

from ari_shared.base import files
from ari_shared.base.errors import BadInput, Conflict, NotFound
from ari_shared.base.text import read_text
from ari_shared.contracts.gate import GateReport, MeasuredOperand, Placed, VerifiedNumber, report_file
from ari_shared.contracts.reading import Block, Manuscript, ManuscriptEdit, Mark, Paper, Span, TracedJob
from ari_shared.latex.sources import offset_of, references_in, run_reader
from ari_shared.latex.typeset import Marked, Typeset
from ari_shared.store import layout
from ari_shared.store.clearance import clearance, manuscript_digest
from ari_shared.store.study import Study
from ari_shared.store.versions import latex_error
from ari_shared.store.workspace import Run


def paper_of(run: Run) -> Paper:
    tex, cleared = read_text(_existing(run, layout.PAPER_TEX)), clearance(run)
    report = cleared.report or _draft_report(run, tex)
    tracer = _Tracer(Study(run))
    marks = [Mark(verified=one, jobs=tracer.jobs(one)) for one in report.verified] if report else []
    findings = [*report.errors, *report.warnings] if report else []
    marks += [Mark(finding=one) for one in findings if one.text and one.line]
    paper = Typeset(tex, run_reader(run))
    marked = _marked(tex, paper.document.included, marks)
    blocks = paper.blocks(marked)
    for image in (block for block in blocks if block.kind == "image"):
        image.file = _picture(run, image.file or "")
    blocked = cleared.reason if cleared.blocked and cleared.report else ""
    blocks += _references(run, paper.cited)
    return Paper(
        blocks=blocks,
        formulas=paper.formulas(marked),
        marks=marks,
        checked=report is not None,
        blocked=blocked,
        latex_error=latex_error(run),
    )


def _existing(run: Run, *names: str) -> Path:
    path = next((run.file(name) for name in names if run.file(name).is_file()), None)
    if path is None:
        raise NotFound(f"{run.id} has no paper yet")
    return path


def _draft_report(run: Run, tex: str) -> GateReport | None:
    draft = run.read_if_sound(report_file("draft"), GateReport)
    unchecked = not run.file(report_file("final")).exists()
    return draft if unchecked and draft and draft.manuscript_sha256 == manuscript_digest(tex) else None


def _marked(tex: str, included: dict[str, str], marks: list[Mark]) -> Marked:
    """A finding comes later than a verified number, and so has the last word."""
    marked: dict[tuple[str | None, int], int] = {}
    for index, mark in enumerate(marks):
        placed = mark.verified or mark.finding or Placed()
        source = included.get(placed.file, "") if placed.file else tex
        if placed.line and (start := offset_of(placed, source)) is not None:
            marked |= {(placed.file, at): index for at in range(start, start + len(placed.text or ""))}
    return marked


def _picture(run: Run, given: str) -> str | None:
    """Browsers show no PDF in an image, but each of ARI's figures has a PNG beside it."""
    stem = re.sub(r"[^\w.-]", "", PurePosixPath(given).stem)[:100]
    folders = (f"{layout.EDITABLE_PAPER}/figures/", f"{layout.EDITABLE_PAPER}/", "")
    names = (f"{folder}{stem}{suffix}" for folder in folders for suffix in (".png", ".jpg"))
    return next((name for name in names if run.file(name).is_file()), None)


def _references(run: Run, cited: list[str]) -> list[Block]:
    if not cited or not run.file(layout.BIBLIOGRAPHY).exists():
        return []
    try:
        entries = references_in(read_text(run.file(layout.BIBLIOGRAPHY)))
    except BadInput as error:
        return [Block(kind="paragraph", spans=[Span(text=f"refs.bib: {error}")])]
    blocks = [Block(kind="heading", spans=[Span(text="References")])]
    for number, key in enumerate(cited, 1):
        parts = [f"{key}, which is not in refs.bib"]
        if entry := entries.get(key):
            authors = [name.partition(",")[0] for name in entry.authors]
            names = ", ".join(authors[:3]) + " et al" * (len(authors) > 3)
            parts = [names, entry.title, entry.venue, str(entry.year or "")]
        text = ". ".join(filter(None, parts))
        blocks.append(Block(kind="paragraph", spans=[Span(text=f"[{number}] {text}.")]))
    return blocks


def manuscript_of(run: Run) -> Manuscript:
    text = read_text(_existing(run, layout.EDITABLE_TEX, layout.PAPER_TEX))
    return Manuscript(text=text, sha256=hashlib.sha256(text.encode()).hexdigest())


def save_edit(run: Run, edit: ManuscriptEdit) -> Manuscript:
    """It goes where a person's editor would put it. The workflow takes it from there."""
    if original := Study(run).meta.replay_of:
        raise Conflict(f"{run.id} is a replay, and keeps the paper of {original}; edit that run's instead")
    if manuscript_of(run).sha256 != edit.base_sha256:
        raise Conflict(f"{layout.EDITABLE_TEX} has changed since you opened it; copy your edits, and load it again")
    if "\0" in edit.text:
        raise BadInput("the manuscript holds a NUL character")
    files.write(run.file(layout.EDITABLE_TEX), edit.text.encode(errors="replace"))
    return manuscript_of(run)


class _Tracer:
    """Which trial each job behind a verified number was, and what it gave."""

    def __init__(self, study: Study) -> None:
        trials = [node.measurement for node in study.nodes.values() if node.measurement]
        trials += [trial for analysis in study.analyses.values() for trial in analysis.trials]
        self._trials = {trial.source_job_id: trial for trial in trials}
        roles = (("best", study.best), ("baseline", study.baseline)) if study.has_nodes else ()
        self._primary = study.contract.key if study.has_nodes else ""
        self._names = {node.id: role for role, node in roles if node}

    def jobs(self, number: VerifiedNumber) -> list[list[TracedJob]]:
        return [self._of(operand, number.metric) for operand in number.operands]

    def _of(self, operand: MeasuredOperand, metric: str) -> list[TracedJob]:
        section, _, path = operand.metric_path.partition(".")
        own = path.rpartition(".")[0] if section == "confirmed" else path
        own = operand.contrast.metric if operand.contrast else own
        jobs = [self._job(job_id, own, metric, self._primary) for job_id in operand.job_ids]
        return sorted(jobs, key=lambda job: job.value != operand.value)

    def _job(self, job_id: str, *metrics: str) -> TracedJob:
        if (trial := self._trials.get(job_id)) is None:
            return TracedJob(job_id=job_id, label=job_id, value=None)
        levels = [self._names.get(level, level) for level in trial.levels.values()]
        label = ", ".join([*levels, f"seed {trial.seed}"]) if levels else "in the search"
        value = next((value for value in map(trial.value, metrics) if value is not None), None)
        return TracedJob(job_id=job_id, label=label, value=value)
