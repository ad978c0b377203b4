"""The steps before the search. The orchestrator runs them in order, once."""

import json
import re

from ari_orchestrator.runs import own_environment
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.steering import wait_for_approval
from ari_orchestrator.search.baseline import measure_baseline, require_working
from ari_orchestrator.search.set_aside import set_aside
from ari_shared.base import files
from ari_shared.base.errors import ENDS_EVERY_STEP, AriError
from ari_shared.base.operations import Nothing
from ari_shared.base.text import shorten
from ari_shared.contracts.evaluation import MAKE_METRIC_SPEC, MetricSpecRequest
from ari_shared.contracts.events import StageChanged
from ari_shared.contracts.ideas import GENERATE_IDEAS, PLAN_PROMOTE, SELECT_ROOT_IDEA, IdeasRequest, PromotePlan
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, PROBE_TARGET, EnvironmentRequest, ProbeRequest
from ari_shared.contracts.literature import OFFLINE, SURVEY, SurveyRequest
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.results import job_output
from ari_shared.store.study import Study

SETUP_STAGES = ("environment", "survey", "ideas", "metric_contract")


async def set_up(task: Task, journal: Journal) -> None:
    """The first of them that is not done."""
    steps = dict(zip(SETUP_STAGES, (_environment, _survey, _ideas, _metric_contract), strict=True))
    name = next(name for name in steps if not journal.state.is_done(name))
    async with journal.stage(name) as ending:
        ending.message = await steps[name](task, journal)


async def _environment(task: Task, journal: Journal) -> str:
    if Study(task.run).inputs.goal.environment:
        await own_environment.adopt(task)
    elif requirements := Study(task.run).inputs.goal.requirements:
        installed = await task.call("packages", PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=requirements))
        files.write_json(task.run.file(layout.ENVIRONMENT), installed)
    if len(Study(task.run).inputs.goal.text) > task.model("coding").room // 2:
        await journal.notice("the goal is long for this model's context: some prompts will leave out its middle")
    machine = await task.call("probe", PROBE_TARGET, ProbeRequest())
    pins = shorten(", ".join(environment.pins), 3000) if (environment := Study(task.run).environment) else ""
    if environment and environment.python:
        machine.hardware.compilers["python3"] = environment.python
        machine.summary = re.sub(r"(, )?python3 [\d.]+", "", machine.summary) + f"\npython3: {environment.python}"
    machine.summary += f"\nPython packages: {pins or 'the standard library, and any that the goal says are there'}."
    files.write_json(task.run.file(layout.MACHINE), machine)
    await set_aside(task, journal)
    await require_working(task, Study(task.run))
    return f"{machine.target}: {machine.hardware.cpu_model or machine.hardware.arch}"


async def _survey(task: Task, journal: Journal) -> str:
    if "survey" in task.config.disabled_tools:
        return "turned off"
    try:
        found = await task.call("survey", SURVEY, SurveyRequest())
    except ENDS_EVERY_STEP:
        raise
    except AriError as error:
        await journal.notice(f"the run goes on without a survey: {error}", until="survey")
        return "no papers"
    for notice in found.notices:
        if notice != OFFLINE:  # the user asked for that
            await journal.notice(notice, until="survey")
    return f"{len(found.papers) or 'no'} papers{', offline' if OFFLINE in found.notices else ''}"


async def _ideas(task: Task, journal: Journal) -> str:
    if journal.state.is_question:
        return "none: the goal's question is the idea"
    try:
        request = IdeasRequest(experiment_context=await _baseline_result(task))
        for notice in (await task.call("ideas", GENERATE_IDEAS, request)).notices:
            await journal.notice(notice, until="ideas")
        selection = await task.call("root_idea", SELECT_ROOT_IDEA, Nothing())
        if selection.record:  # always the log's first line, so writing it again is harmless
            files.write(task.run.file(layout.LINEAGE_DECISIONS), json.dumps(selection.record) + "\n")
    except ENDS_EVERY_STEP:
        raise
    except AriError as error:
        await journal.notice(f"the run goes on without new ideas: {error}", until="ideas")
    idea = Study(task.run).idea
    return idea.title if idea else "none"


async def _baseline_result(task: Task) -> str:
    if (taken := await measure_baseline(task, Study(task.run))) is None:
        return ""
    found = json.dumps(taken.measurements) if taken.measurements else job_output(task.run, taken.job_id, limit=600)
    return f"One run of the baseline took {taken.seconds:.2g} s of wall time here, and gave: {shorten(found, 600)}"


async def _metric_contract(task: Task, journal: Journal) -> str:
    chosen = await wait_for_approval(journal) if task.config.approve_idea else None
    plan = None if journal.state.is_question else await task.call("plan", PLAN_PROMOTE, PromotePlan(index=chosen))
    study = Study(task.run)
    if chosen and study.idea:
        await journal.append(StageChanged(stage="ideas", status="done", message=study.idea.title))
    if plan and not task.run.file(layout.METRIC_CONTRACT).exists():  # a child run keeps its parent's
        request = MetricSpecRequest(plan=plan.text, suggested_metric=plan.suggested_metric)
        files.write_json(task.run.file(layout.METRIC_CONTRACT), await task.call("metric", MAKE_METRIC_SPEC, request))
    contract = study.contract
    criteria = {
        "primary_metric": contract.key,
        "higher_is_better": contract.higher_is_better,
        "metric_rationale": contract.rationale,
    }
    files.write_json(task.run.file(layout.EVALUATION_CRITERIA), criteria)
    if (
        journal.state.is_question
        and journal.state.plan
        and contract.key not in journal.state.plan.design.higher_is_better
    ):
        return contract.key
    return f"{contract.key}, {'higher' if contract.higher_is_better else 'lower'} is better"
