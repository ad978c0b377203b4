"""Revising after the reviews. The markup is revised and rendered again, so no anchor can be lost."""

import logging
from collections.abc import Iterator
from difflib import SequenceMatcher

from ari_paper.build.editing import edited_files
from ari_paper.strategy import strategy
from ari_paper.write import layout_of, notices_of, save
from ari_paper.writing.authorship import Authorship
from ari_paper.writing.layout import Layout
from ari_paper.writing.manuscript import Manuscript
from ari_paper.writing.sections import Sentence, Writer
from ari_shared.base.errors import BadReply, BudgetSpent
from ari_shared.base.text import one_line, read_text
from ari_shared.contracts.gate import GateReport, report_file
from ari_shared.contracts.paper import PAPER_REFINE, PaperWritten, Refine
from ari_shared.contracts.review import SEMANTIC_FILES, MergedReviews, Revision, SemanticReview
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store.clearance import manuscript_digest
from ari_shared.store.layout import MANUSCRIPT, MERGED_REVIEWS, PAPER_TEX

log = logging.getLogger(__name__)
_UNVERIFIED = ("numeric_mismatch", "operand_unresolved", "uncovered_numeric")


@handles(PAPER_REFINE)
async def paper_refine(task: Task, request: Refine) -> PaperWritten:
    audit = _second_audit(task) if request.after_audit else None
    if request.after_audit and not (audit and audit.warnings):
        return PaperWritten(skipped_reason="no audit found anything to correct")
    if PAPER_TEX in edited_files(task.run):
        return PaperWritten(skipped_reason="a person has edited paper/full_paper.tex")
    if not task.run.file(MANUSCRIPT).exists():
        return PaperWritten(skipped_reason="ARI's writer did not write this manuscript")

    async def as_reviewed() -> Manuscript:
        return task.run.read(MANUSCRIPT, Manuscript)

    reviewed = await task.once("manuscript", Manuscript, as_reviewed)
    if reviewed.version < Manuscript().version:
        return PaperWritten(skipped_reason="an earlier release wrote this manuscript, which stays as it is")
    layout = layout_of(task.run, reviewed.model_copy(deep=True))
    is_redelivered = task.records.get("revised", Manuscript) is not None
    on_disk = manuscript_digest(read_text(task.run.file(PAPER_TEX)))
    if not is_redelivered and manuscript_digest(layout.render().tex) != on_disk:
        return PaperWritten(skipped_reason="full_paper.tex was changed after ARI's writer wrote it")
    reviews, authorship = audit.revisions if audit else _reviews(task), Authorship(layout)
    beyond = [one for one in reviews if authorship.is_beyond_the_writer(one)]
    requests = [_worded(one) for one in reviews if one not in beyond]
    manuscript = await task.once("revised", Manuscript, lambda: _revised(task, layout, requests, is_first=not audit))
    layout = layout_of(task.run, manuscript)
    await save(task, layout, strategy(task).writer(task, layout))
    changed = [name for name, text in manuscript.passages.items() if text != reviewed.passages.get(name)]
    notices = notices_of(manuscript, since=len(reviewed.dropped))
    if beyond:
        asked = " ".join(f"({at}) {one_line(_worded(one), 200)}" for at, one in enumerate(beyond, 1))
        notices.append(
            f"reviews ask to change what the system writes, which only you can, in paper/{PAPER_TEX}: {asked}"
        )
    return PaperWritten(title=manuscript.title, changed_sections=changed, notices=notices)


def _second_audit(task: Task) -> SemanticReview | None:
    """Of a text that was not refined it only repeats the first: the writer has declined that, or is not to be asked."""
    first, second = (task.run.read_optional(SEMANTIC_FILES[one], SemanticReview) for one in ("draft", "post_refine"))
    return None if first and second and first.paper_sha256 == second.paper_sha256 else second


def _reviews(task: Task) -> list[Revision]:
    """Without the gate's findings, which become objections to single sentences."""
    merged = task.run.read_optional(MERGED_REVIEWS, MergedReviews) or MergedReviews()
    return [one for one in merged.suggested_revisions if one.source != "claim_gate"]


def _worded(request: Revision) -> str:
    return f"{request.section}: {request.instruction}".removeprefix(": ")


async def _revised(task: Task, layout: Layout, requests: list[str], *, is_first: bool) -> Manuscript:
    writer = strategy(task).writer(task, layout)
    writer.trust()
    if is_first:
        writer.objections |= _refused(layout, writer, task.run.read_optional(report_file("draft"), GateReport))
    if requests or writer.objections:
        try:
            layout.manuscript.update(await writer.revise("reviews", requests + writer.requests(), writer.places()))
        except (BadReply, BudgetSpent) as error:
            log.warning("the paper was not refined: %s", error)
        else:
            await writer.check("check")
        await writer.mend("mend")
    return layout.manuscript


def _refused(layout: Layout, writer: Writer, report: GateReport | None) -> Iterator[tuple[Sentence, str]]:
    """The writer's sentences in which the gate, reading the LaTeX by itself, could not verify a number."""
    findings = [one for one in (report.errors + report.warnings if report else []) if one.type in _UNVERIFIED]
    printed = {one: layout.printed(one.markup) for one in writer.sentences()} if findings else {}
    for finding in findings:
        words = (finding.sentence or "").split()
        for sentence, text in printed.items():
            blocks = SequenceMatcher(None, words, text.split(), autojunk=False).get_matching_blocks()
            if words and sum(block.size for block in blocks) >= 0.7 * len(words):
                yield sentence, finding.message
