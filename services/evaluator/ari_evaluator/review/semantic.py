"""Do the paper's words say what was measured and what the code does? The gate checks only its numbers."""

import asyncio
import hashlib
import statistics

from ari_evaluator.review.panel import render
from ari_evaluator.review.record import Record
from ari_evaluator.strategy import strategy
from ari_shared.agentkit.grounds import Grounds
from ari_shared.base import files
from ari_shared.base.operations import Data
from ari_shared.base.text import read_text, shorten
from ari_shared.contracts.review import (
    SEMANTIC_FILES,
    SEMANTIC_REVIEW,
    Revision,
    SemanticReview,
    SemanticReviewRequest,
    SemanticWarning,
)
from ari_shared.latex.sources import run_reader
from ari_shared.latex.tokens import without_comments
from ari_shared.model.messages import system, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study
from ari_shared.store.versions import text_version

_OVERCLAIMS = ("overclaim", "overgeneralization", "unsupported_claim")
MAX_RECORD_CHARS = 100_000


class _Scores(Data):
    reasoning: float
    data_interpretation: float
    visual_semantics: float


class _Change(Data):
    section: str
    instruction: str


class EvidenceReview(Data):
    warnings: list[SemanticWarning]
    suggested_revisions: list[_Change]
    scores: _Scores


@handles(SEMANTIC_REVIEW)
async def semantic_review(task: Task, request: SemanticReviewRequest) -> SemanticReview:
    is_second = request.phase == "post_refine"
    earlier = task.run.read_optional(SEMANTIC_FILES["draft"], SemanticReview) if is_second else None
    earlier = None if earlier and earlier.skipped_reason else earlier
    if reason := strategy(task).no_review:
        review = SemanticReview(skipped_reason=reason)
    else:
        paper = without_comments(read_text(task.run.file(layout.PAPER_TEX)))
        sha256 = hashlib.sha256(paper.encode()).hexdigest()
        unchanged = earlier if earlier and earlier.paper_sha256 == sha256 else None
        review = (unchanged or await _review(task, paper, earlier)).model_copy(update={"paper_sha256": sha256})
    review.phase, review.text_version = request.phase, text_version(task.run)
    if earlier and not review.skipped_reason:
        review.detected_overclaim_count_prev = earlier.detected_overclaim_count
        review.resolved_overclaim_count = earlier.detected_overclaim_count - review.detected_overclaim_count
        review.score_delta = round(_mean_score(review) - _mean_score(earlier), 4)
    files.write_json(task.run.file(SEMANTIC_FILES[request.phase]), review)
    return review


def _mean_score(review: SemanticReview) -> float:
    return statistics.fmean(review.scores.values() or [0])


def _evidence(study: Study, room: int, taken: int) -> str:
    """The writer's grounds get the room that they had in its prompt, and the record what they and the paper leave."""
    record = Record(study)
    grounds = Grounds(study).text(record.briefing.profile, room)
    left = max(room - taken - len(grounds), room // 8)
    return f"{record.text(min(left, MAX_RECORD_CHARS))}\n\n<grounds>\n{grounds}\n</grounds>"


async def _review(task: Task, paper: str, earlier: SemanticReview | None) -> SemanticReview:
    from ari_shared.latex.typeset import Typeset  # pylatexenc is slow to import

    model = task.model("review")
    typeset = await asyncio.to_thread(Typeset, paper, run_reader(task.run))
    text = paper if typeset.document.breaks else typeset.paragraphs()
    shown = render("semantic_paper.md", paper=shorten(text, model.room // 2), earlier=earlier)
    evidence = await asyncio.to_thread(_evidence, Study(task.run), model.room, len(shown))
    messages = [system(render("semantic.md")), user(f"{evidence}\n\n{shown}")]
    said = await model.ask("review", messages, EvidenceReview, temperature=0.2)
    revisions = [Revision(section=one.section, instruction=one.instruction) for one in said.suggested_revisions]
    return SemanticReview(
        status="revise" if said.warnings or revisions else "ok",
        scores={name: min(max(score, 0), 1) for name, score in said.scores.model_dump().items()},
        warnings=said.warnings,
        suggested_revisions=revisions,
        detected_overclaim_count=sum(warning.type in _OVERCLAIMS for warning in said.warnings),
    )
