"""Sorting a review's points, and planning the experiments that some of them need."""

import re
from typing import Literal

from pydantic import Field

from ari_evaluator.strategy import strategy
from ari_shared.agentkit import arms, source_map
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data, Nothing
from ari_shared.base.prompts import templates
from ari_shared.base.text import one_line
from ari_shared.contracts.designs import Design
from ari_shared.contracts.review import ReviewReport
from ari_shared.contracts.rounds import SORT_REVIEW, FollowUp, Point, Round, RoundRequest, SortedReview
from ari_shared.prose.numbers import scan_text
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.science import follow_ups, plans
from ari_shared.store import layout
from ari_shared.store.journal import current_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.study import Study

render = templates(__file__)
PER_ROUND = 3
MAX_CELLS = 200
_WORD = r"^[a-z][a-z0-9_]{0,39}$"


class Varied(Data):
    name: str = Field(pattern=r"^[\w-]+$")
    levels: list[str] = Field(min_length=1)


class Measured(Data):
    name: str = Field(min_length=1)
    meaning: str = ""


class Proposed(Data):
    name: str = Field(pattern=_WORD)
    method: str = ""
    extends: str = ""
    factors: list[Varied] = []
    metrics: list[Measured] = []
    seeds: int = Field(0, ge=0, le=50)
    worth: int = Field(3, ge=1, le=5)
    effort: int = Field(2, ge=1, le=5)


class SortedPoint(Data):
    issue: int | None = None
    text: str = ""
    kind: Literal["evidence", "writing", "cannot"]
    answer: str = ""
    experiment: str = ""


class PointSorting(Data):
    experiments: list[Proposed] = []
    points: list[SortedPoint] = []


@handles(SORT_REVIEW)
async def sort_review(task: Task, _: Nothing) -> SortedReview:
    study, report = Study(task.run), task.run.read_optional(layout.REVIEW, ReviewReport)
    if reason := strategy(task).no_review:
        return SortedReview(skipped_reason=reason)
    if report is None or not report.decision:
        return SortedReview(skipped_reason="there is no review")
    if study.meta.supplied or (basis := _basis(study)) is None:
        return SortedReview(skipped_reason="the run has no program to experiment with")
    earlier = current_state(task.run).rounds
    # Writing the paper anew for some other reason does not undo a round, so the same text is not sorted twice.
    if not (found := next((one for one in earlier if one.text_version == report.text_version), None)):
        found = await task.once("round", Round, lambda: _sorted(task, study, basis, report, earlier))
    files.write_json(task.run.file(layout.REVIEW_POINTS), SortedReview(round=found))
    is_new = found.granted and found.number > len(earlier)
    return SortedReview(round=found, requested_experiments=RoundRequest(round=found if is_new else None))


def _basis(study: Study) -> Design | None:
    """What the run has measured, for a follow-up to vary."""
    if study.plan and not study.plan.follows_search:
        return study.answer.design if study.answer else None
    if not (study.has_nodes and study.best and study.baseline and study.best.measurement):
        return None
    runs = len(study.selection.design.seeds) if study.selection else 0
    return follow_ups.contest_of(study.best, study.baseline, study.contract, runs)


async def _sorted(task: Task, study: Study, basis: Design, report: ReviewReport, earlier: list[Round]) -> Round:
    model, number = task.model("review"), len(earlier) + 1
    room = min(12_000, model.room // 4)
    if basis.recipe:
        code = arms.code_of_arms(study, arms.arms_of(basis), room)
    else:
        code = source_map.code_of(study, study.best, room)
    sections = {name: text for name, text in (report.model_extra or {}).items() if isinstance(text, str)}
    terms = {"study": study, "basis": basis, "config": task.config, "code": code, "most": PER_ROUND}
    share, has_money = _share(task, number)
    closed = _why_no_round(task, report.overall_score or 0, earlier, has_money=has_money)
    terms |= {"closed": closed, "allowance": _allowance(task, basis), "built": _built(study, basis)}
    prompt = render("points.md", **terms, issues=report.issues, sections=sections)

    def check(said: PointSorting) -> None:
        _points(said, report.issues, number)
        _ranked(task, study, said, basis, earlier)

    said = await model.ask("points", prompt, PointSorting, check=check, temperature=0.2)
    found = Round(
        number=number,
        text_version=report.text_version,
        score=report.overall_score,
        decision=report.decision,
        points=_points(said, report.issues, number),
        follow_ups=_ranked(task, study, said, basis, earlier),
        budget_share=share,
    )
    for one in found.follow_ups:
        one.passed_over = closed or one.passed_over
    return found


def _name(number: int, proposed: str) -> str:
    return f"review{number}_{proposed}"


def _points(said: PointSorting, issues: list[str], number: int) -> list[Point]:
    """An issue keeps the reviewer's own words, and none can be left out."""
    listed, points = dict(enumerate(issues, 1)), []
    if missing := listed.keys() - {one.issue for one in said.points}:
        raise ValueError(f"no point has the issue {min(missing)}")
    for one in said.points:
        if one.kind == "evidence" and one.experiment not in {proposed.name for proposed in said.experiments}:
            raise ValueError("a point that needs evidence must name one of `experiments`")
        if not (text := one_line(listed.get(one.issue or 0, one.text), 1000)):
            raise ValueError("a point needs an `issue` or a `text`")
        # Only trials may give the response a number.
        wordy = [part for part in re.split(r"(?<=[.!?])\s+", one_line(one.answer, 600)) if not scan_text(part)]
        experiment = _name(number, one.experiment) if one.kind == "evidence" else ""
        points.append(Point(text=text, kind=one.kind, answer=" ".join(wordy), experiment=experiment))
    return points


def _built(study: Study, basis: Design) -> dict[str, FollowUp]:
    """By name, the follow-ups that ran new code, on a copy of the same program."""
    ran = {one.design.name for one in study.results if one.design.node_id == basis.node_id}
    return {
        one.design.name: one for each in study.rounds for one in each.granted if one.built and one.design.name in ran
    }


def _ranked(task: Task, study: Study, said: PointSorting, basis: Design, earlier: list[Round]) -> list[FollowUp]:
    """By worth over cost."""
    wanted = {one.experiment for one in said.points if one.kind == "evidence"}
    proposals = {one.name: one for one in said.experiments if one.name in wanted}.values()
    allowance = _allowance(task, basis)
    number, before, built = len(earlier) + 1, sum(len(one.follow_ups) for one in earlier), _built(study, basis)
    found = [(one, _follow_up(one, basis, number, place, built)) for place, one in enumerate(proposals, before)]

    def value(pair: tuple[Proposed, FollowUp]) -> float:
        proposed, design = pair[0], pair[1].design
        return proposed.worth / (proposed.effort + 5 * _seconds(design, len(design.seeds)) / allowance)

    ranked, granted = [one for _, one in sorted(found, key=value, reverse=True)], list[FollowUp]()
    for one in ranked:
        if len(granted) == PER_ROUND:
            one.passed_over = "other experiments were worth more for their cost"
        elif sum(_seconds(each.design, plans.MIN_SEEDS) for each in [*granted, one]) > allowance:
            one.passed_over = "its trials would take longer than ARI_CONFIRM_SECONDS allows a round"
        else:
            granted.append(one)
    trials = [plans.cell_count(one.design) * len(one.design.seeds) for one in granted]
    for one, count in zip(granted, trials, strict=True):
        one.seconds = allowance * count / sum(trials)
    return ranked


def _allowance(task: Task, basis: Design) -> float:
    """A round's trials get as long as a confirmation's, or as the study's took."""
    return max(task.config.confirmation.max_seconds, _seconds(basis, len(basis.seeds)))


def _seconds(design: Design, seeds: int) -> float:
    return plans.cell_count(design) * seeds * design.expected_seconds


def _follow_up(proposed: Proposed, basis: Design, number: int, place: int, earlier: dict[str, FollowUp]) -> FollowUp:
    if proposed.extends and proposed.extends not in earlier:
        raise ValueError(f"`extends` must be empty{''.join(f', or {name}' for name in earlier)}")
    known = {name: meaning for one in earlier.values() for name, meaning in one.meanings.items()}
    levels = {one.name: one.levels for one in proposed.factors}
    new = (one for one in proposed.metrics if one.name not in basis.metrics)
    meanings = {one.name: known.get(one.name, one.meaning) for one in new}  # a paper has one meaning for a name
    metrics = list(dict.fromkeys(one.name for one in proposed.metrics))
    if odd := [name for name, meaning in meanings.items() if not (meaning and re.match(_WORD, name))]:
        raise ValueError(f"the new metric {odd[0]} needs a name in snake_case, and a `meaning`")
    if taken := levels.keys() & {"seed", "job", "node", *basis.metrics, *meanings}:
        raise ValueError(f"a factor cannot be called {min(taken)}")
    try:
        design = follow_ups.varied(basis, _name(number, proposed.name), levels, metrics, proposed.seeds, place)
    except BadInput as error:
        raise ValueError(str(error)) from error
    if len(design.treatment.levels) < 2:
        raise ValueError(f"{proposed.name} needs a level of {basis.treatment.name} to compare with the control")
    if plans.cell_count(design) > max(MAX_CELLS, plans.cell_count(basis)):
        raise ValueError(f"{proposed.name} has too many combinations of levels")
    built = follow_ups.levels_to_build(basis, design)
    method = proposed.method
    if proposed.extends:
        method += f"\nAlready in the files, and not to be changed: {earlier[proposed.extends].method}"
    if built and not method.strip():
        raise ValueError(f"{proposed.name} needs a `method` that says what its new levels or metrics are")
    return FollowUp(design=design, method=method, meanings=meanings, built=built, extends=proposed.extends)


def _share(task: Task, drafts: int) -> tuple[float, bool]:
    """Twice what a draft and its reviews cost is kept: to write it again, and then to refine and reproduce it."""
    budget, spent = task.config.budget, ledger_of(task.payer or task.run).summary()
    own = ledger_of(task.run).summary().by_purpose
    paper = [own[purpose] for purpose in ("writing", "reviews") if purpose in own]

    def part(usd: float, tokens: int) -> float:
        return max(usd / budget.usd if budget.usd else 0, tokens / budget.tokens if budget.tokens else 0)

    draft = part(sum(one.cost_usd for one in paper), sum(one.tokens for one in paper)) / drafts
    share = task.envelope.budget_share - 2 * draft
    return share, part(spent.total_cost_usd, spent.total_tokens) < share


def _why_no_round(task: Task, score: float, earlier: list[Round], *, has_money: bool) -> str:
    if task.run.file(f"{layout.EDITABLE_PAPER}/{layout.PAPER_TEX}").exists():
        return "the paper had already been handed to its author"
    if len(earlier) >= task.config.budget.review_rounds:
        return "ARI_REVIEW_ROUNDS allows no further round"
    if earlier and score <= (earlier[-1].score or 0):
        return "the last round of experiments did not raise the score"
    return "" if has_money else "the budget has no room to write the paper again"
