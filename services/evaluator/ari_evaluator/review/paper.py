"""The venue's review of the paper. It sees the text only, as a conference reviewer would."""

import asyncio
import re

from ari_evaluator.review.fewshot import choose_examples
from ari_evaluator.review.panel import Panel
from ari_evaluator.review.rubrics import Rubric, load_rubric, read_rubric, rubric_files
from ari_evaluator.strategy import strategy
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Nothing
from ari_shared.base.pdf import pdf_text
from ari_shared.base.text import one_line, read_text
from ari_shared.contracts.checks import Check, Checks, CheckSetup
from ari_shared.contracts.review import (
    CHECK_RUBRIC,
    DESCRIBE_RUBRIC,
    LIST_RUBRICS,
    REVIEW_PAPER,
    ReviewPaper,
    ReviewReport,
    RubricList,
    RubricSummary,
)
from ari_shared.latex.plain import read_document
from ari_shared.latex.tokens import without_comments
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.versions import last_build, text_version
from ari_shared.store.workspace import Run

_CAPTION = re.compile(r"^(?:Figure|Fig\.|Table) \d+[:.].*|\\caption\{.*", re.MULTILINE)
_ENTRY = re.compile(r"@\w+\s*\{\s*([^,\s]+)")


@handles(LIST_RUBRICS)
async def list_rubrics(task: Task, _: Nothing) -> RubricList:
    paths = rubric_files(task.config.review).items()
    return RubricList(rubrics=[read_rubric(path).summary().model_copy(update={"id": name}) for name, path in paths])


@handles(DESCRIBE_RUBRIC)
async def describe_rubric(task: Task, _: Nothing) -> RubricSummary:
    return load_rubric(task.config.review).summary()


@handles(CHECK_RUBRIC)
async def check_rubric(task: Task, request: CheckSetup) -> Checks:
    try:
        rubric = load_rubric(request.config.review)
        await asyncio.to_thread(choose_examples, rubric, "", "static", strict=False)
    except BadInput as error:
        remedy = "set ARI_RUBRIC to one of the ids from `ari call list_rubrics`, or mend the file"
        return Checks(checks=[Check(name="rubric", status="failed", detail=str(error), remedy=remedy)])
    return Checks(checks=[Check(name="rubric", status="ok", detail=rubric.venue)])


@handles(REVIEW_PAPER)
async def review_compiled_paper(task: Task, request: ReviewPaper) -> ReviewReport:
    rubric = load_rubric(task.config.review, request.rubric_id)
    about = {"rubric_id": rubric.id, "rubric_version": rubric.version, "rubric_hash": rubric.sha256}
    reason = strategy(task).no_review
    found = {"skipped_reason": reason} if reason else await _review(task, request, rubric)
    report = ReviewReport.model_validate(found | about | {"venue": rubric.venue})
    if request.paper_text is None:
        report.text_version = text_version(task.run)
        files.write_json(task.run.file(layout.REVIEW), report)
    return report


async def _review(task: Task, request: ReviewPaper, rubric: Rubric) -> dict[str, object]:
    config, params = task.config.review, rubric.params
    if request.paper_text is None:
        paper, source = await asyncio.to_thread(_paper_of, task.run, task.config.paper.language)
    else:
        paper = source = request.paper_text
    if not paper.strip():
        raise BadInput("the paper to review is empty")
    mode = request.fewshot_mode or config.fewshot_mode or params.fewshot_mode
    examples = await asyncio.to_thread(choose_examples, rubric, paper, mode, strict=config.strict_dynamic)
    rounds = (request.num_reflections, config.num_reflections, params.num_reflections)
    panel = Panel(task.model("review"), rubric, paper, examples, next(one for one in rounds if one is not None))
    seats = request.num_reviews_ensemble or config.num_reviews_ensemble or params.num_reviews_ensemble
    reviews = await panel.reviews(seats)
    chair = await panel.meta_review(reviews) if len(reviews) > 1 else None
    final = chair or reviews[0]
    return final.model_dump() | {
        "verdict": final.decision,
        "feedback": "\n".join(f"- {line}" for line in [*final.issues, *final.recommendations]),
        "citation_ok": citations_resolve(source),
        "n": len(reviews),
        "ensemble_reviews": reviews if chair else [],
        "meta_review": chair,
        "fewshot_sources": [{"id": one.id, "source": one.source} for one in examples],
        "pdf_text_snippet": paper[:1000],
        "captions_found": [one_line(caption, 300) for caption in _CAPTION.findall(paper)[:50]],
    }


def _paper_of(run: Run, language: str) -> tuple[str, str]:
    """What a reader sees, and the source with its bibliography. Japanese and Chinese do not survive extraction."""
    latex = without_comments(read_text(run.file(layout.PAPER_TEX)))
    bibliography = read_text(run.file(layout.BIBLIOGRAPHY)) if run.file(layout.BIBLIOGRAPHY).exists() else ""
    pdfs = [path for name in (layout.DRAFT_PDF, layout.PAPER_PDF) if (path := run.file(name)).exists()]
    if last_build(run).text_version == text_version(run):  # the draft may be of an earlier text
        pdfs.reverse()
    extracted = pdf_text(pdfs[0].read_bytes()) if pdfs and language == "en" else ""
    return extracted.strip() or latex, f"{latex}\n{bibliography}"


def citations_resolve(source: str) -> bool | None:
    document = read_document(source)
    cited = {mark.value for mark in document.citations}
    defined = {*_ENTRY.findall(source), *(mark.value for mark in document.bibitems)}
    is_whole = bool(defined) or ("\\documentclass" in source and not cited)
    return cited <= defined if is_whole else None
