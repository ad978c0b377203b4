"""The steps before the search. The orchestrator runs them in order, once."""

from ari_orchestrator.journal import Journal
from ari_orchestrator.steering import wait_for_approval
from ari_shared import files
from ari_shared.contracts.evaluation import MAKE_METRIC_SPEC, MetricSpecRequest
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, PROBE_TARGET, EnvironmentRequest, ProbeRequest
from ari_shared.study import Study
from ari_shared.task import Task


async def set_up(task: Task, journal: Journal) -> None:
    for name, step in (("environment", _environment), ("metric_contract", _metric_contract)):
        if not journal.is_done(name):
            async with journal.stage(name) as ending:
                ending.message = await step(task, journal)


async def _environment(task: Task, journal: Journal) -> str:
    if requirements := Study(task.run).inputs.goal.requirements:
        environment = await task.call("packages", PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=requirements))
        files.write_json(task.run.file("python_environment.json"), environment)
    if len(Study(task.run).inputs.goal.text) > task.model("coding").room // 2:
        await journal.notice("the goal is long for this model's context: some prompts will leave out its middle")
    machine = await task.call("probe", PROBE_TARGET, ProbeRequest())
    files.write_json(task.run.file("machine.json"), machine)
    return f"{machine.target}: {machine.hardware.cpu_model or machine.hardware.arch}"


async def _metric_contract(task: Task, journal: Journal) -> str:
    if task.config.approve_idea:
        await wait_for_approval(journal)
    study = Study(task.run)
    if not task.run.file("metric_contract.json").exists():  # a child run keeps its parent's
        plan = f"{study.idea.title}\n{study.idea.experiment_plan}" if study.idea else ""
        request = MetricSpecRequest(plan=plan, suggested_metric=study.ideas.primary_metric)
        files.write_json(task.run.file("metric_contract.json"), await task.call("metric", MAKE_METRIC_SPEC, request))
    contract = study.contract
    criteria = {
        "primary_metric": contract.key,
        "higher_is_better": contract.higher_is_better,
        "metric_rationale": contract.rationale,
    }
    files.write_json(task.run.file("evaluation_criteria.json"), criteria)
    return f"{contract.key}, {'higher' if contract.higher_is_better else 'lower'} is better"
