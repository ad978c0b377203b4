"""Writing a rubric from a paper: in one reply or, if it is large, an outline first and then each branch."""

import asyncio
import math
import uuid
from collections import Counter
from typing import Any

from ari_judge import claims, own_bundle, papers, rubrics, tree
from ari_judge.drafts import DraftArea, DraftLeaf, Head, RubricBranch, RubricOutline, WholeRubric
from ari_judge.papers import Quotes
from ari_judge.strategy import strategy
from ari_judge.venues import Template, template_for
from ari_judge.vocabulary import DEVELOPMENT, EXECUTION, FINE_CATEGORIES, RESULTS
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, BadReply
from ari_shared.base.prompts import templates
from ari_shared.base.text import now, one_line, shorten
from ari_shared.config.ors import OrsConfig
from ari_shared.contracts.ors_rubrics import (
    GENERATE_RUBRIC,
    ExecutionProfile,
    GeneratedRubric,
    Generator,
    Rationale,
    ReproduceContract,
    RubricMeta,
    RubricRequest,
    TaskNode,
    TemplateStamp,
)
from ari_shared.model.messages import Message, system, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.snapshots import relative_path

render = templates(__file__)
BRANCHES_AT_ONCE = 4
ONE_REPLY_LEAVES = 60
OWN_LEAVES = 16
"""For a run's own paper, whose numbers are all compared anyway."""
CATEGORY_SHARES = {DEVELOPMENT: 0.2, EXECUTION: 0.2, RESULTS: 0.6}
"""Most of a score must be earned by results, however many leaves the code gets."""


def target_leaves(paper: str, asked: int) -> int:
    return asked or min(max(len(paper.split()) // 75, 50), 400)


def needs_two_passes(settings: OrsConfig, target: int) -> bool:
    """Each pass reads the whole paper again."""
    return target > ONE_REPLY_LEAVES if settings.two_stage is None else settings.two_stage


def _is_own(task: Task, paper: str) -> bool:
    return bool(task.envelope.run_id) and task.run.file(layout.PAPER_TEX).exists() and paper == papers.of_run(task.run)


@handles(GENERATE_RUBRIC)
async def generate_rubric(task: Task, request: RubricRequest) -> GeneratedRubric:
    paper = papers.of_run(task.run) if request.paper_text is None else request.paper_text
    asked = task.config.ors.target_leaves if request.target_leaf_count is None else request.target_leaf_count
    meta = RubricMeta(target_leaf_count=target_leaves(papers.readable(paper), asked), auto_computed_target=not asked)
    document = None
    try:
        if reason := strategy(task).no_rubric:
            meta.skipped_reason = reason
        else:
            document = await _write_rubric(task, paper, template_for(task.config.ors, request.template), meta)
    except AriError as error:
        meta.error = str(error)
        _save(task, meta, None)
        raise
    _save(task, meta, document)
    return GeneratedRubric(**dict(meta), rubric=None if task.envelope.run_id else document)


def _save(task: Task, meta: RubricMeta, document: dict[str, Any] | None) -> None:
    if task.envelope.run_id is None:
        return
    if document:
        meta.rubric_path = layout.ORS_RUBRIC
        files.write_json(task.run.file(layout.ORS_RUBRIC), document)
    else:
        task.run.file(layout.ORS_RUBRIC).unlink(missing_ok=True)  # it belongs to an earlier paper
    files.write_json(task.run.file(layout.ORS_RUBRIC_META), meta.model_dump(exclude_none=True))


async def _write_rubric(task: Task, paper: str, template: Template, meta: RubricMeta) -> dict[str, Any]:
    model, settings = task.model("rubric_gen"), task.config.ors
    meta.model, meta.paper_sha256 = model.facts.name, rubrics.sha256_of(paper)
    is_repeated = _is_own(task, paper) and not (template.audits or settings.from_paper)
    if is_repeated and meta.auto_computed_target:
        meta.target_leaf_count = OWN_LEAVES
    text = papers.main_text(paper) if is_repeated else papers.readable(paper)
    author = _Author(task, paper, text, template, meta.warnings)
    is_large = template.top_level_axes or needs_two_passes(settings, meta.target_leaf_count)
    write = author.in_two_passes if is_large else author.in_one_pass
    head, branches = await write(meta.target_leaf_count)
    root = author.group(head.requirements, 1, branches)
    assert root, "every branch was checked to hold a leaf"
    root = _numbered(root, uuid.uuid5(uuid.NAMESPACE_OID, meta.paper_sha256))
    if not template.top_level_axes:  # which have weights of their own
        root = _balanced(root, meta.warnings)

    meta.prompt_sha256, meta.depth = rubrics.sha256_of(author.opening["content"]), tree.depth(root)
    meta.category_breakdown = dict(Counter(leaf.category for leaf in root.leaves))
    meta.leaves_count = len(root.leaves)
    if meta.leaves_count < max(3, meta.target_leaf_count // 4):
        meta.warnings.append(f"the rubric has only {meta.leaves_count} leaves of {meta.target_leaf_count} asked for")
    generator = Generator(
        model=meta.model, prompt_sha256=meta.prompt_sha256, generated_at=now(), temperature=settings.rubric_temperature
    )
    generator = await task.records.commit("generator", generator)  # its time is part of the hash
    document = rubrics.sealed({
        "version": "3",
        "paper_sha256": meta.paper_sha256,
        "generator": generator.model_dump(),
        "reproduce_contract": _contract(head, paper).model_dump(exclude_unset=True),
        "template": template.model_dump(include=set(TemplateStamp.model_fields)),
        "rubric": tree.as_json(root),
    })  # fmt: skip
    meta.rubric_sha256 = document["rubric_sha256"]
    return document


def _circumstances(task: Task, paper: str) -> dict[str, Any]:
    """What is known beforehand of the execution. A leaf that asks for more could never pass."""
    study, settings = claims.study_of(task.run) if _is_own(task, paper) else None, task.config.ors
    return {
        "experiments": own_bundle.experiments(study, with_designs=not settings.from_paper) if study else [],
        "repeats": claims.repeats_for(study, settings.repeats),
        "scored": bool(study and study.inputs.goal.evaluation),
        "timing_tolerance": f"{settings.timing_tolerance:.0%}",
    }


class _Author:
    """Every call opens with the same message, so the paper is read once where prompts are cached."""

    def __init__(self, task: Task, paper: str, text: str, template: Template, warnings: list[str]) -> None:
        self._model, self._temperature = task.model("rubric_gen"), task.config.ors.rubric_temperature
        self._template, self._warnings, self._quotes = template, warnings, Quotes(paper)
        room = int(self._model.room * 0.85)
        if len(text) > room:
            warnings.append("the paper does not fit the model's context, so the rubric leaves out its middle")
        told = {"fine_categories": FINE_CATEGORIES, "template": template} | _circumstances(task, paper)
        prompt = "rubric_audit.md" if template.audits else "rubric.md"
        self.opening: Message = system(render(prompt, paper=shorten(text, room), **told))

    async def in_one_pass(self, target: int) -> tuple[Head, list[TaskNode | None]]:
        prompt = "\n\n".join([self.opening["content"], render("rubric_outline.md", target=target, whole=True)])
        whole = await self._model.ask(
            "rubric",
            prompt,
            WholeRubric,
            check=self._check,
            temperature=self._temperature,
            max_tokens=4000 + 250 * target,
        )
        return whole, self._groups(whole)

    async def _outline(self, target: int) -> RubricOutline:
        """An audit runs nothing, so its template leaves nothing to ask."""
        fixed = [DraftArea(requirements=one.requirements, weight=one.weight) for one in self._template.top_level_axes]
        if self._template.audits:
            return RubricOutline(requirements="The paper says what a reader needs to repeat its work.", areas=fixed)
        prompt = [self.opening, user(render("rubric_outline.md", target=target, whole=False, areas=fixed))]
        outline = await self._model.ask("outline", prompt, RubricOutline, temperature=self._temperature)
        return outline.model_copy(update={"areas": fixed or outline.areas})

    async def in_two_passes(self, target: int) -> tuple[Head, list[TaskNode | None]]:
        outline = await self._outline(target)
        turns = asyncio.Semaphore(BRANCHES_AT_ONCE)

        async def branch(number: int, area: DraftArea) -> RubricBranch:
            budget = min(area.leaves, target) if area.leaves > 0 else max(8, target // len(outline.areas))
            asked = {"areas": outline.areas, "area": area, "budget": budget, "audit": self._template.audits}
            prompt = [self.opening, user(render("rubric_branch.md", **asked))]
            async with turns:
                try:
                    return await self._model.ask(
                        f"branch{number}", prompt, RubricBranch,
                        check=self._check, temperature=self._temperature, max_tokens=4000 + 250 * budget,
                    )  # fmt: skip
                except BadReply as error:
                    raise BadReply(f"no rubric was written for {one_line(area.requirements, 80)!r}: {error}") from None

        try:
            async with asyncio.TaskGroup() as group:
                written = [group.create_task(branch(number, area)) for number, area in enumerate(outline.areas)]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        pairs = zip(outline.areas, written, strict=True)
        return outline, [self.group(area.requirements, area.weight, self._groups(one.result())) for area, one in pairs]

    def _check(self, branch: RubricBranch) -> None:
        """A few doubtful quotes are left for the audit to flag."""
        drafts = [leaf for group in branch.groups for leaf in group.leaves if leaf.is_usable]
        if not drafts:
            raise ValueError("it has no leaf with both a requirement and a quote")
        wrong = [leaf.quote for leaf in drafts if not self._quotes.found(self._quotes.with_backslashes(leaf.quote))]
        if len(wrong) * 2 > len(drafts):
            examples = "; ".join(repr(one_line(quote, 80)) for quote in wrong[:5])
            raise ValueError(f"{len(wrong)} quotes are not in the paper, so copy them exactly: {examples}")

    def _groups(self, branch: RubricBranch) -> list[TaskNode | None]:
        return [self.group(one.requirements, one.weight, list(map(self._leaf, one.leaves))) for one in branch.groups]

    def group(self, requirements: str, weight: int, children: list[TaskNode | None]) -> TaskNode | None:
        kept = [child for child in children if child]
        if len(kept) < 2:
            return kept[0].model_copy(update={"weight": weight}) if kept else None
        return TaskNode(id="", requirements=self._quotes.with_backslashes(requirements), weight=weight, sub_tasks=kept)

    def _leaf(self, draft: DraftLeaf) -> TaskNode | None:
        where, restore = f"leaf {one_line(draft.requirements, 40)!r}", self._quotes.with_backslashes
        if not draft.is_usable:
            self._warnings.append(f"{where} is dropped: its requirement or its quote is too short")
            return None
        return TaskNode(
            id="",
            requirements=restore(draft.requirements),
            weight=draft.weight,
            sub_tasks=[],
            rationale_from_paper=Rationale(section=restore(draft.section), quote=restore(draft.quote)),
            **({"reproduces": draft.number} if draft.number else {}),
            **tree.repaired_categories(draft.model_dump(), where, self._warnings),
        )


def _numbered(node: TaskNode, node_id: uuid.UUID) -> TaskNode:
    """Ids follow from the paper and the place in the tree, so a second delivery writes the same rubric."""
    children = [_numbered(child, uuid.uuid5(node_id, str(place))) for place, child in enumerate(node.sub_tasks)]
    return node.model_copy(update={"id": str(node_id), "sub_tasks": children})


def _balanced(root: TaskNode, warnings: list[str]) -> TaskNode:
    """Give each category its share of the score. Within a category, the model's proportions stay."""
    shares = tree.shares(root)
    held = dict.fromkeys(CATEGORY_SHARES, 0.0)
    for leaf in root.leaves:
        held[leaf.category] += shares[leaf.id]
    if not held[RESULTS]:
        warnings.append("the rubric has no Result Analysis leaf, so its score says nothing about the paper's results")

    def due(node: TaskNode) -> float:
        if node.sub_tasks:
            return sum(map(due, node.sub_tasks))
        return shares[node.id] * CATEGORY_SHARES[node.category] / held[node.category]

    def reweighed(node: TaskNode, weight: int) -> TaskNode:
        weights = [max(1, round(100 * due(child) / due(node))) for child in node.sub_tasks]
        pairs = zip(node.sub_tasks, weights, strict=True)
        children = [reweighed(child, one // math.gcd(*weights)) for child, one in pairs]
        return node.model_copy(update={"weight": weight, "sub_tasks": children})

    return reweighed(root, 1)


def _contract(head: Head, paper: str) -> ReproduceContract:
    """A file is expected only if the paper names it: nobody could guess any other name."""
    named, expected = paper.replace("\\_", "_"), []
    for name in head.expected_artifacts:
        try:
            expected += [relative_path(name)] if name in named else []
        except BadInput:
            continue  # not a path in the sandbox
    contract = ReproduceContract(
        script_path="reproduce.sh",
        max_runtime_sec=min(max(head.max_runtime_sec, 600), 43200),
        expected_artifacts=sorted(set(expected) - {"reproduce.sh"}),
    )
    if head.execution_profile:
        contract.execution_profile = ExecutionProfile(**head.execution_profile.model_dump(exclude_none=True))
    return contract
