"""One node's experiment: the prompt, the loop, and what came of it."""

import asyncio

from ari_agent.emit import NOT_MEASURED, Emitter, left_by_trials
from ari_agent.memory.context import ancestors_context, experiment_context
from ari_agent.memory.scope import NodeMemory
from ari_agent.other_nodes import both_changes
from ari_agent.small_model import try_afresh
from ari_agent.strategy import strategy
from ari_agent.toolbox import node_tools
from ari_shared.agentkit import profiling, showing, source_map
from ari_shared.agentkit.measuring import experiment_datasets
from ari_shared.agentkit.protection import Protection
from ari_shared.agentkit.react import Episode, react
from ari_shared.agentkit.scoring import Scoring
from ari_shared.agentkit.workbench import Workbench
from ari_shared.base.prompts import templates
from ari_shared.base.text import shorten
from ari_shared.contracts.agent import RUN_NODE, NodeWork, RunNode
from ari_shared.contracts.trials import Trial
from ari_shared.model.client import Model
from ari_shared.model.messages import Message, system, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store.study import Study

render = templates(__file__)
REPLY_TOKENS = 16_000


@handles(RUN_NODE)
async def run_node(task: Task, request: RunNode) -> NodeWork:
    study, model, limits = Study(task.run), task.model("coding"), task.config.bfts
    bench = Workbench(experiment_datasets(study), study.environment.id if study.environment else None)
    episode = Episode(request.snapshot, limits.max_react_steps, limits.timeout_per_node)
    if not (strategy(task).uses_tools or study.inputs.repository):  # a program written afresh mends no repository
        await try_afresh(task, study, request, bench, episode)
    else:
        memory = NodeMemory(task, request.ancestor_ids)
        opening = await _opening(task, study, request, model, memory)
        # What a merge brought counts as the node's own change.
        before = request.merging.ours if request.merging else request.snapshot
        tools = await node_tools(task, Emitter(study, request.outputs), bench, memory, before)
        await react(task, model, opening, tools, episode, max_tokens=REPLY_TOKENS)
    work = NodeWork(snapshot=episode.snapshot, trace_log=episode.trace_log, job_ids=episode.job_ids)
    if episode.result:
        work.measurement = Trial.model_validate(episode.result["measurement"])
        work.summary = str(episode.result["summary"])
    else:
        work.problem = _why_unmeasured(episode)
    # The children of a failed node start from these files.
    needed = task.run.snapshots.entries(work.measurement.recipe.snapshot if work.measurement else None)
    stale = {*await asyncio.to_thread(left_by_trials, study, episode), *request.outputs} - needed.keys()
    if study.inputs.repository:
        stale |= await asyncio.to_thread(Protection(study).ignored, episode.snapshot)
    work.snapshot = await asyncio.to_thread(
        task.run.snapshots.keep, episode.snapshot, lambda name, _: name not in stale
    )
    return work


def _why_unmeasured(episode: Episode) -> str:
    """The details are for whoever debugs it; the paper quotes the last line."""
    seen = episode.history[-1][1].text if episode.history else ""
    fault = seen.partition("\n")[0].removeprefix(NOT_MEASURED) if seen.startswith(NOT_MEASURED) else ""
    lines = [f"no measurement, because {episode.ended}", shorten(seen, 400) if fault else "", fault]
    return "\n".join(filter(None, lines))


async def _opening(task: Task, study: Study, request: RunNode, model: Model, memory: NodeMemory) -> list[Message]:
    """The system message is the same for every node of a run, so that providers can cache it."""
    store = task.run.snapshots
    entries, command = store.entries(request.snapshot), request.parent_command
    change = showing.change(store, study.given_files, entries, command, model.room // 3, min(6000, model.room // 12))
    merging = request.merging if request.merging and (request.merging.conflicts or request.merging.problem) else None
    in_diff = change.whole if len(change.pages) == 1 and not merging else set()
    entries = {} if study.inputs.repository else entries  # the system message has its map
    names = showing.named([f"{name} ({entries[name].size:,} B)" for name in showing.in_order(entries, command)])
    # The root is shown the user's data too; later nodes have their ancestors' code for reading it.
    others = {
        name: entry
        for name, entry in entries.items()
        if name not in in_diff and (not request.ancestor_ids or showing.is_program(name, entry, command))
    }
    room = min(12_000, model.room // 6)
    mends = merging or request.label == "debug"
    hot = "" if mends else await profiling.hot_spots(task, study, request.snapshot, room, request.direction)
    brief = render(
        "node_task.md",
        request=request,
        fixed_command=bool(study.inputs.repository),
        remembered=await ancestors_context(task, memory, request.direction, model.room // 6),
        change=change,
        to_merge=both_changes(store, merging, model.room // 3) if merging else "",
        files="the repository's" if study.inputs.repository else names,
        code=showing.listing(store, others, room, command),
        hot=hot,
    )
    terms = {"study": study, "config": task.config, "idea": experiment_context(study, with_setup=False)}
    if study.inputs.repository:
        overview = await asyncio.to_thread(source_map.overview, study, min(24_000, model.room // 4))
        rules = render("repository_system.md", **terms, protection=Protection(study), overview=overview)
    else:
        rules = render("node_system.md", **terms, scoring=Scoring(study))
    return [system(rules), user(brief)]
