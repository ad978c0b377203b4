"""Building the one program that runs a design's trials."""

import asyncio
from dataclasses import dataclass, replace

from ari_agent.emit import NOT_MEASURED, Emitter
from ari_agent.memory.scope import NodeMemory
from ari_agent.node import REPLY_TOKENS
from ari_agent.toolbox import node_tools
from ari_shared.agentkit import source_map
from ari_shared.agentkit.arms import code_of_arms
from ari_shared.agentkit.measuring import experiment_datasets
from ari_shared.agentkit.react import Episode, Observation, Use, react
from ari_shared.agentkit.workbench import Workbench
from ari_shared.base.prompts import templates
from ari_shared.contracts.designs import Design
from ari_shared.contracts.jobs import Resources
from ari_shared.contracts.studies import BUILD_HARNESS, BuildHarness, Harness
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.model.messages import system, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.science.plans import require_placeholders, where_in_words
from ari_shared.science.trials import covering, recipe_for
from ari_shared.store.results import rows_of
from ari_shared.store.study import Study

render = templates(__file__)


@dataclass(frozen=True, kw_only=True)
class _EveryLevel(Emitter):
    design: Design
    required: list[str]
    """The metrics that every level must give."""

    async def emit(self, use: Use, command: str, summary: str, resources: Resources | None = None) -> Observation:
        asked = resources.model_dump(exclude_defaults=True) if resources else {}
        recipe = Recipe(command=command, snapshot=None, resources=asked, captions=dict(self.captions))
        design = self.design.model_copy(update={"recipe": recipe})
        require_placeholders(command, design.factors)
        seen, tried = Observation(text="It runs at every level."), list[Trial]()
        for place, cell in enumerate(covering(design)):
            filled, part = recipe_for(design, cell), Use(use.task.part(f"cell{place}"), use.episode)
            one = await super().emit(part, filled.command, summary, Resources.model_validate(filled.resources))
            seen.seconds, seen.job_ids = seen.seconds + one.seconds, [*seen.job_ids, *one.job_ids]
            if one.text.startswith(NOT_MEASURED) or not one.result:
                return seen.model_copy(update={"text": f"{one.text}\nThat was at {where_in_words(cell)}."})
            tried.append(Trial.model_validate(one.result["measurement"]).model_copy(update={"levels": cell}))
            if missing := [name for name in self.required if tried[-1].value(name) is None]:
                fault = f"no finite number for {', '.join(missing)} at {where_in_words(cell)}"
                return seen.model_copy(update={"text": f"{NOT_MEASURED}{fault}"})
        if lone := await asyncio.to_thread(self._lone_rows, tried):
            fault = f"{lone} is one row, which a paper can neither plot nor quote: give its values beside the metrics"
            return seen.model_copy(update={"text": f"{NOT_MEASURED}{fault}"})
        # A level that needs a file which an earlier job made was measured with it, so the fullest set serves all.
        store = self.study.run.snapshots
        recipe.snapshot = max((one.recipe.snapshot for one in tried), key=lambda one: len(store.entries(one)))
        built = Harness(snapshot=recipe.snapshot, measurement=tried[0], summary=summary, recipe=recipe, tried=tried)
        return seen.model_copy(update={"result": built.model_dump(mode="json"), "final": True})

    def _lone_rows(self, tried: list[Trial]) -> str:
        """A table that has one row at every level."""
        tables = [rows_of(self.study.run, self.study.receipt(one.job_id)) for one in tried if not one.scorer_job_id]
        return next((name for own in tables for name in own if all(len(one.get(name, ())) == 1 for one in tables)), "")


def _files(study: Study, request: BuildHarness, room: int) -> str:
    command = request.extension.recipe.command if request.extension else ""
    own = code_of_arms(
        study, [("Your files", Recipe(command=command, snapshot=request.snapshot))], min(30_000, room // 4)
    )
    if study.inputs.repository is None:
        return own
    return f"{own}\n\n## The repository\n{source_map.overview(study, min(12_000, room // 6), with_harness=not command)}"


@handles(BUILD_HARNESS)
async def build_harness(task: Task, request: BuildHarness) -> Harness:
    study, model, limits = Study(task.run), task.model("coding"), task.config.bfts
    extension = request.extension
    plan = extension.plan if extension else study.plan
    assert plan
    bench = Workbench(experiment_datasets(study), study.environment.id if study.environment else None)
    episode = Episode(request.snapshot, limits.max_react_steps, limits.timeout_per_node)
    order = f"Mend the harness in these files: {request.objection}" if request.objection else "Build the harness."
    files = await asyncio.to_thread(_files, study, request, model.room)
    opening = [system(render("harness.md", study=study, plan=plan, extension=extension, config=task.config))]
    opening.append(user(f"{order}\n\n{files}"))
    emitter = _EveryLevel(study, design=plan.design, required=plan.design.metrics)
    if extension:  # a new method may have nothing that another metric counts
        emitter = replace(emitter, required=plan.design.metrics[:1], captions=extension.recipe.captions)
    tools = await node_tools(task, emitter, bench, NodeMemory(task, []), request.snapshot, own_command=True)
    await react(task, model, opening, tools, episode, max_tokens=REPLY_TOKENS)
    if episode.result:
        built = Harness.model_validate(episode.result)
    else:
        last = next(reversed(episode.trace_log), "it called no tool")
        built = Harness(snapshot=episode.snapshot, problem=f"no harness ran, because {episode.ended} ({last})")
    built.trace_log, built.job_ids = episode.trace_log, episode.job_ids
    return built
