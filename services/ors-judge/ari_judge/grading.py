"""Phase 2: hand out a rubric's leaves, test the judge on the controls, and add up the verdicts."""

import asyncio
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ari_judge import audit, evidence, figures, first_release, papers, report, rubrics, submissions, tree
from ari_judge.first_release import Outcomes
from ari_judge.strategy import strategy
from ari_judge.submissions import Case
from ari_judge.vocabulary import CATEGORIES, DEVELOPMENT, RESULTS
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line
from ari_shared.contracts.ors import (
    GRADE_WITH_SIMPLEJUDGE,
    Controls,
    Grade,
    GradeRequest,
    LeafGrade,
    ReproducibilityReport,
)
from ari_shared.contracts.ors_leaves import GRADE_LEAVES, Criterion, Dossier, LeafOutcome, LeavesRequest
from ari_shared.contracts.ors_rubrics import TaskNode
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.workspace import Run

CONTROL_LIMIT = 0.05
MAX_INVALID_SHARE = 0.2
IN_FLIGHT = 32
LEAVES_PER_CALL = 25
MAX_REPLY_BYTES = 900_000


@handles(GRADE_WITH_SIMPLEJUDGE, holds_slot=False)
async def grade_with_simplejudge(task: Task, request: GradeRequest) -> Grade:
    loaded = None if request.rubric is None else rubrics.load(request.rubric)
    is_whole = loaded and request.paper_text is not None and (request.submission or loaded.audits)
    if task.envelope.run_id is None and not is_whole:
        raise BadInput("give paper_text, rubric and submission, or name a run that holds them")
    loaded = loaded or rubrics.of_run(task.run)
    graded = None
    if strategy(task).no_rubric or loaded is None:
        grade = Grade(skipped_reason=strategy(task).no_rubric or "there is no rubric to grade by")
    else:
        grade, graded = await _grade(task, request, loaded)
    if request.rubric is None and request.submission is None and request.paper_text is None:
        _save(task.run, grade, graded)
    if len(grade.model_dump_json().encode()) > MAX_REPLY_BYTES:
        grade.warnings.append("leaf_grades is too large for a reply; in a run, ors_grade.json holds it")
        grade.leaf_grades = []
    return grade


async def _grade(task: Task, request: GradeRequest, loaded: rubrics.Loaded) -> tuple[Grade, dict[str, Any]]:
    paper = papers.of_run(task.run) if request.paper_text is None else request.paper_text
    case = await asyncio.to_thread(_case, task, request, paper, audits=loaded.audits)
    grade = Grade(
        rubric_sha256=loaded.sha256,
        judge_model=task.model("judge").facts.name,
        code_only=request.code_only,
        paper_audit=loaded.audits,
        tested=case.tested,
        excluded_leaves=audit.excluded_leaves(loaded.root),
        warnings=loaded.warnings[:50] + _warnings(loaded, paper, case),
    )
    counted = [leaf for leaf in loaded.root.leaves if leaf.id not in grade.excluded_leaves]
    wanted = {leaf.id for leaf in counted if not request.code_only or leaf.category == DEVELOPMENT}
    if (root := tree.pruned(loaded.root, wanted)) is None:
        raise BadInput("the rubric has no Code Development leaf, so code alone cannot be graded")
    if case.is_empty:
        grade.degraded, grade.degraded_reason = True, "the sandbox holds no files"
        case.lost = dict.fromkeys(CATEGORIES, "there is no submission")

    panel = _Panel(task, root, asyncio.Semaphore(IN_FLIGHT), first_release.recorded(task, root, case))
    open_leaves = [leaf for leaf in root.leaves if not (case.ruling(leaf) or case.agreement(leaf))]
    if case.tested == "bundle":  # the authors' own code, under a rubric whose leaves each stand alone
        case.dossier.paper = papers.passages(case.dossier.paper, [_quote(leaf) for leaf in open_leaves])
    asked, started = {leaf.id for leaf in open_leaves}, time.monotonic()
    runs = request.n_runs or task.config.ors.judge_runs
    outcomes = await panel.judge("leaves", case, asked, runs or 1)
    for step in () if runs else ("second", "third"):
        unsure = {leaf for leaf, each in outcomes.items() if _is_open(each)}
        for leaf, more in (await panel.judge(step, case, unsure, 1)).items():
            outcomes[leaf] += more
    grade.n_runs = max(map(len, outcomes.values()), default=runs or 1)
    grade.elapsed_sec = round(time.monotonic() - started, 3)
    _add_up(grade, root, case, outcomes)
    if asked and not request.skip_negative_control:
        grade.negative_control = await panel.controls(case.dossier, _earned(outcomes))
    if reason := _void_reason(grade, len(asked)):
        grade.void_reason, grade.ors_score, grade.raw_score = reason, None, None
    by_id = {leaf.id: leaf for leaf in grade.leaf_grades}
    return grade, _graded_tree(root, by_id) | ({"void_reason": reason} if reason else {})


def _case(task: Task, request: GradeRequest, paper: str, *, audits: bool) -> Case:
    if audits:
        case = submissions.paper_alone(paper)
    elif request.submission is None:
        case = submissions.of_run(task.run, paper, task.model("judge").room)
    else:
        case = submissions.inline(paper, request.submission)
    settings = task.config.ors
    if request.paper_text is None and settings.show_figures and task.model("judge").facts.sees_images:
        case.dossier.figures = figures.of_run(task.run, settings.max_figures, case.results)
        if case.tested == "bundle" and not any(figures.DRAWN in name for name in case.dossier.figures):
            case.dossier.figures = {}  # its rubric asks for numbers, and there is no new figure to hold against them
    return case


def _warnings(loaded: rubrics.Loaded, paper: str, case: Case) -> list[str]:
    found = []
    if loaded.document.get("paper_sha256") not in (None, rubrics.sha256_of(paper)):
        found.append("the rubric was written for another text of the paper")
    if not loaded.audits and all(leaf.category != RESULTS for leaf in loaded.root.leaves):
        found.append("the rubric has no Result Analysis leaf, so its score says nothing about the paper's results")
    if names := evidence.addressing_the_judge(case.dossier):
        found.append(f"text that addresses the judge was treated as evidence only: {', '.join(names[:5])}")
    return found


@dataclass(frozen=True)
class _Panel:
    task: Task
    root: TaskNode
    in_flight: asyncio.Semaphore
    paid_for: dict[str, Outcomes]

    async def judge(self, name: str, case: Case, asked: Collection[str], runs: int) -> Outcomes:
        known = {leaf: each for leaf, each in self.paid_for.get(name, {}).items() if leaf in asked}
        if not (asked := set(asked) - known.keys()):
            return known
        dossier: Dossier | str = case.dossier
        if self.task.envelope.run_id:
            stored = await asyncio.to_thread(self.task.run.snapshots.store, case.dossier.model_dump_json().encode())
            dossier = stored.sha256
        placed = [(leaf, above) for leaf, above in tree.placed_leaves(self.root) if leaf.id in asked]
        placed.sort(key=lambda pair: pair[0].category)  # neighbours then share the longest prefix
        criteria = {leaf.id: _criterion(leaf, above) for leaf, above in placed}
        batches = list(_batches(criteria, evidence.criteria_room(self.task.model("judge").room)))
        calls = [(f"{name}-{number}-{run}", batch) for number, batch in enumerate(batches) for run in range(runs)]
        outcomes: Outcomes = {leaf: [] for leaf in criteria}

        async def ask(step: str, batch: list[str]) -> list[LeafOutcome]:
            leaves = [criteria[leaf] for leaf in batch]
            request = LeavesRequest(dossier=dossier, leaves=leaves, is_one_of_many=len(calls) > 1)
            async with self.in_flight:
                return (await self.task.call(step, GRADE_LEAVES, request)).outcomes

        async with asyncio.TaskGroup() as group:
            answers = [group.create_task(ask(*call)) for call in calls]
        for (_, batch), answer in zip(calls, answers, strict=True):
            for leaf, outcome in zip(batch, answer.result(), strict=True):
                outcomes[leaf].append(outcome)
        return known | outcomes

    async def controls(self, real: Dossier, earned: Collection[str]) -> Controls:
        """How much of the score a worthless submission gets too. The empty one is tried where the other passed."""
        empty, boilerplate = submissions.controls(real)
        nothing = {leaf.id: 0.0 for leaf in self.root.leaves}
        passed = _earned(await self.judge("idle", boilerplate, earned, 1))
        still_open = {leaf.id for leaf in self.root.leaves if leaf.id in passed and not empty.ruling(leaf)}
        passed_empty = _earned(await self.judge("nothing", empty, still_open, 1))
        scores = [tree.score(self.root, nothing | dict.fromkeys(one, 1.0)) for one in (passed_empty, passed)]
        return Controls(empty=scores[0], boilerplate=scores[1], passed=max(scores) < CONTROL_LIMIT)


def _is_open(outcomes: list[LeafOutcome]) -> bool:
    """One sure verdict settles a leaf, and so do two that agree."""
    said = [one for one in outcomes if one.passed is not None]
    return len({one.passed for one in said}) != 1 or (len(said) == 1 and said[0].close_call)


def _earned(outcomes: Outcomes) -> set[str]:
    return {leaf for leaf, each in outcomes.items() if _mean(each)}


def _quote(leaf: TaskNode) -> str:
    return leaf.rationale_from_paper.quote if leaf.rationale_from_paper else ""


def _criterion(leaf: TaskNode, above: tuple[TaskNode, ...]) -> Criterion:
    context = [one_line(node.requirements, 300) for node in above[1:]]  # the root says only that all is reproduced
    return Criterion(requirements=leaf.requirements, category=leaf.category, context=context, quote=_quote(leaf))


def _batches(criteria: dict[str, Criterion], room: int) -> Iterator[list[str]]:
    batch, used = list[str](), 0
    for leaf, criterion in criteria.items():
        size = len(criterion.requirements) + sum(map(len, criterion.context))
        if batch and (len(batch) == LEAVES_PER_CALL or used + size > room):
            yield batch
            batch, used = [], 0
        batch.append(leaf)
        used += size
    if batch:
        yield batch


def _mean(outcomes: list[LeafOutcome]) -> float:
    return fmean([one.passed for one in outcomes if one.passed is not None] or [0])


def _leaf_grade(leaf: TaskNode, outcomes: list[LeafOutcome], case: Case) -> LeafGrade:
    valid, agreement = [one for one in outcomes if one.passed is not None], case.agreement(leaf)
    ruling, mean = case.ruling(leaf) or agreement, 1.0 if agreement else _mean(outcomes)
    telling = [one for one in valid if one.passed == (mean >= 0.5)] or outcomes  # one that agrees with the majority
    return LeafGrade(
        id=leaf.id,
        requirements=leaf.requirements,
        weight=leaf.weight,
        task_category=leaf.category,
        passed_runs=1 if agreement else sum(bool(one.passed) for one in valid),
        n_runs=len(outcomes) or 1,
        invalid_runs=len(outcomes) - len(valid),
        mean_score=mean,
        explanation=ruling or telling[0].explanation,
        decided_by="rule" if ruling else "judge" if valid else "invalid",
    )


def _add_up(grade: Grade, root: TaskNode, case: Case, outcomes: Outcomes) -> None:
    leaves = root.leaves
    grade.leaf_grades = [_leaf_grade(leaf, outcomes.get(leaf.id, []), case) for leaf in leaves]
    means = {leaf.id: leaf.mean_score for leaf in grade.leaf_grades}
    grade.ors_score, grade.raw_score = tree.score(root, means), tree.raw_score(means)
    for run in range(grade.n_runs):
        said = {leaf: each[run].passed for leaf, each in outcomes.items() if run < len(each)}
        verdicts = {leaf: float(passed) for leaf, passed in said.items() if passed is not None}
        grade.run_scores.append(tree.score(root, means | verdicts))
    grade.spread = max(grade.run_scores) - min(grade.run_scores)
    shares = tree.shares(root)
    for category in CATEGORIES:
        own = {leaf.id: shares[leaf.id] for leaf in leaves if leaf.category == category}
        if sum(own.values()):
            grade.by_category[category] = fmean([means[leaf] for leaf in own], list(own.values()))
    grade.invalid_replies = sum(leaf.invalid_runs for leaf in grade.leaf_grades)
    grade.reasons = list(dict.fromkeys(filter(None, map(case.ruling, leaves))))


def _void_reason(grade: Grade, asked: int) -> str:
    if (controls := grade.negative_control) and not controls.passed:
        return (
            f"the judge failed the negative controls: it gave {controls.empty:.2f} to an empty folder and "
            f"{controls.boilerplate:.2f} to a script that does nothing; set ARI_MODEL_JUDGE to a stricter model"
        )
    if (unjudged := sum(leaf.decided_by == "invalid" for leaf in grade.leaf_grades)) > MAX_INVALID_SHARE * asked:
        return f"the judge gave no usable reply for {unjudged} of {asked} leaves; set ARI_MODEL_JUDGE to another model"
    return ""


def _graded_tree(node: TaskNode, grades: dict[str, LeafGrade]) -> dict[str, Any]:
    """In PaperBench's form for a graded tree."""
    leaf = None if node.sub_tasks else grades[node.id]
    return {
        "id": node.id,
        "requirements": node.requirements,
        "weight": node.weight,
        "score": tree.score(node, {one.id: grades[one.id].mean_score for one in node.leaves}),
        "valid_score": leaf is None or leaf.decided_by != "invalid",
        "task_category": leaf.task_category if leaf else None,
        "explanation": leaf.explanation if leaf else "",
        "judge_metadata": None,
        "sub_tasks": [_graded_tree(child, grades) for child in node.sub_tasks],
    }


def _save(run: Run, grade: Grade, graded: dict[str, Any] | None) -> None:
    files.write_json(run.file(layout.ORS_GRADE), grade)
    if graded:
        files.write_json(run.file(layout.ORS_GRADED_TREE), graded)
    else:
        run.file(layout.ORS_GRADED_TREE).unlink(missing_ok=True)
    if checked := run.read_optional(layout.REPRODUCIBILITY, ReproducibilityReport):
        in_part = "only the code was graded" if grade.code_only else ""
        in_part = f"only the paper's description was audited; see {layout.ORS_GRADE}" if grade.paper_audit else in_part
        checked.ors_score = None if in_part else grade.ors_score
        checked.ors_note = grade.skipped_reason or grade.void_reason or in_part or "; ".join(grade.reasons[:3])
        report.save(run, checked)
