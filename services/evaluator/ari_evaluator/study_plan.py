"""A goal's question as a design. The user's words win; the model fills in only what they leave open."""

from typing import Literal

from pydantic import Field

from ari_evaluator.metric_spec import users_contract
from ari_evaluator.strategy import strategy
from ari_shared.agentkit import source_map
from ari_shared.base.errors import BadInput, BadReply
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.contracts.designs import Design, Hypothesis, Levels, Plan, Prediction
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.studies import PLAN_STUDY, Planned, PlanRequest
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.science.plans import stated_plan
from ari_shared.science.trials import cells_of
from ari_shared.store.study import Study

render = templates(__file__)
REPLY_TOKENS = 8000


class Measure(Data):
    name: str
    meaning: str = ""
    unit: str = Field("", max_length=20)
    better: Literal["lower", "higher", "neither"]
    is_timing: bool = False


class Held(Data):
    factor: str
    level: str


class Expectation(Data):
    metric: str
    factor: str
    level: str
    against: str
    expects: Literal["lower", "higher", "different"]
    where: list[Held] = []
    for_each: list[str] = []
    than_where: list[Held] = []


class Reading(Data):
    id: str
    text: str = ""
    predictions: list[Expectation] = []
    needs: Literal["all", "any"] = "all"
    note: str = ""


class StudyAnalysis(Data):
    metrics: list[Measure] = Field(min_length=1)
    hypotheses: list[Reading] = []
    method: str = ""


@handles(PLAN_STUDY)
async def plan_study(task: Task, request: PlanRequest) -> Planned:
    study = Study(task.run)
    goal, small = study.inputs.goal, strategy(task).no_review
    assert goal.design
    room = task.model("eval").room // 3
    files = source_map.code_of(study, None, min(room, 30_000))
    plan = stated_plan(goal, goal.design)
    design, named = plan.design, plan.design.metrics if goal.named_metric else []
    design.metrics = list(dict.fromkeys([*named, *request.reported]))
    analysis, problem = None, "this model is too small to read it"
    if not small:
        analysis, problem = await _analysis(task, study, plan, files)
    if analysis is None and not design.metrics:
        raise BadInput(f"{problem}; add a line such as `Metric: seconds (lower is better)` to the goal")
    measures = {one.name: one for one in analysis.metrics} if analysis else {}
    design.metrics = list(dict.fromkeys([*named[:1], *measures, *design.metrics]))
    design.times = [name for name, one in measures.items() if one.is_timing]
    design.higher_is_better = {
        name: one.better == "higher" for name, one in measures.items() if one.better != "neither"
    }
    design.hypotheses = _hypotheses(design, analysis.hypotheses if analysis else [], problem)
    plan.method = analysis.method if analysis and not plan.command else ""
    plan.meanings = {name: one.meaning for name, one in measures.items() if one.meaning}
    key = design.metrics[0]
    if goal.higher_is_better is not None:
        design.higher_is_better[key] = goal.higher_is_better
    contract = MetricContract(
        key=key,
        higher_is_better=design.higher_is_better.get(key, False),
        unit=measures[key].unit if key in measures else "",
        concept=plan.meanings.get(key, ""),
    )
    return Planned(plan=plan, contract=users_contract(task, contract, goal))


async def _analysis(task: Task, study: Study, plan: Plan, files: str) -> tuple[StudyAnalysis | None, str]:
    """Also why a hypothesis may lack its reading. One that the model never gets right does not cost the others."""
    design, goal, replies = plan.design, study.inputs.goal, list[StudyAnalysis]()

    def check(reply: StudyAnalysis) -> None:
        names = [one.name for one in reply.metrics]
        if plan.command and design.metrics and (unknown := [name for name in names if name not in design.metrics]):
            raise ValueError(f"the command reports no {unknown[0]}, but {', '.join(design.metrics)}")
        if taken := {"seed", *(factor.name for factor in design.factors)}.intersection(names):
            raise ValueError(f"{min(taken)} is no metric")
        replies.append(reply)
        measured = design.model_copy(update={"metrics": [*design.metrics, *names]})
        for reading in reply.hypotheses:
            _predictions(measured, reading)
        if missing := {one.id for one in goal.hypotheses} - {one.id for one in reply.hypotheses}:
            raise ValueError(f"it leaves out {', '.join(sorted(missing))}")

    prompt = render("study_analysis.md", goal=goal, plan=plan, design=design, files=files)
    ask = task.model("eval").ask
    try:
        return await ask("analysis", prompt, StudyAnalysis, check=check, temperature=0, max_tokens=REPLY_TOKENS), ""
    except BadReply as error:
        return next(reversed(replies), None), str(error)


def _hypotheses(design: Design, readings: list[Reading], problem: str) -> list[Hypothesis]:
    """The goal's, in its words. Only where it states none do the model's count."""
    by_id = {reading.id: reading for reading in readings}
    found = design.hypotheses or [Hypothesis(id=one.id, text=one.text) for one in by_id.values()]
    for one in found:
        reading = by_id.get(one.id, Reading(id=one.id, note=problem))
        try:
            one.predictions, one.needs, one.note = _predictions(design, reading), reading.needs, reading.note
        except ValueError as error:
            one.note = str(error)
        if not one.predictions:
            one.note = f"No comparison of this design tests it: {one.note or 'the model named none'}"
    return found


def _predictions(design: Design, reading: Reading) -> list[Prediction]:
    def held(conditions: list[Held]) -> Levels:
        return {one.factor: one.level for one in conditions}

    factors, found = {factor.name: factor for factor in design.factors}, list[Prediction]()
    for one in reading.predictions:
        if one.metric not in design.metrics:
            raise ValueError(f"{reading.id} names {one.metric}, which is not one of the metrics")
        if unknown := [name for name in one.for_each if name not in factors]:
            raise ValueError(f"{reading.id} names {unknown[0]}, which is not one of the factors")
        if one.than_where and held(one.than_where) == held(one.where):
            raise ValueError(f"{reading.id} compares a condition with itself")
        common = one.model_dump(include={"metric", "factor", "level", "against", "expects"})
        for each in cells_of([factors[name] for name in one.for_each]):
            here = each | held(one.where)
            found.append(
                Prediction(**common, where=here, minus_where=here | held(one.than_where) if one.than_where else None)
            )
    for prediction in found:
        design.require_known(prediction)
    return list({(one.key, one.expects): one for one in found}.values())
