"""The tools that a node's agent is offered."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ari_agent.analysis_tools import analysis_tools
from ari_agent.cluster_tools import target_tools
from ari_agent.emit import Emitter
from ari_agent.literature.tools import web_tools
from ari_agent.memory.scope import NodeMemory
from ari_agent.memory.tools import memory_tools
from ari_agent.other_nodes import ReadNodeDiff, read_node_diff
from ari_agent.repository_tools import RepositoryTools
from ari_agent.skills import skill_tools
from ari_shared.agentkit.react import Observation, Tool, Use, threaded_tool
from ari_shared.agentkit.scoring import Scoring
from ari_shared.agentkit.workbench import Workbench
from ari_shared.runtime.task import Task
from ari_shared.store.node_files import DATA_SUFFIXES
from ari_shared.store.study import Study


async def node_tools(
    task: Task, emitter: Emitter, bench: Workbench, memory: NodeMemory, start: str | None, *, own_command: bool = False
) -> list[Tool]:
    study, scoring = emitter.study, Scoring(emitter.study)
    tools = [_guarded(tool, scoring) for tool in [*bench.tools(), *target_tools(study.machine, bench, emitter)]]
    if study.inputs.repository:
        tools = RepositoryTools(emitter, bench, start).around(tools, own_command=own_command)
    tools += [
        threaded_tool("read_node_diff", ReadNodeDiff, read_node_diff),
        *memory_tools(memory),
        *analysis_tools(),
        *(web_tools(task) if task.config.bfts.allow_web else ()),
    ]
    tools += await skill_tools(task, "bfts", taken=[tool.spec.name for tool in tools])
    idle = {name for name in _of_no_use(study, memory, start) if name not in study.inputs.goal.text}
    allowed = (tool for tool in tools if tool.spec.name not in task.config.disabled_tools)
    return [replace(tool, is_listed=tool.spec.name not in idle) for tool in allowed]


def _of_no_use(study: Study, memory: NodeMemory, start: str | None) -> Iterator[str]:
    """Settled before the first turn, since a change of tools empties the provider's cache."""
    yield from ("get_experiment_context", "get_node_memory")  # the prompt and `search_memory` give the same
    yield "run_code"  # `run_bash` does it
    yield "clear_node_memory"  # a node can correct a note by adding another
    if not memory.of_ancestors:
        yield "search_memory"
    if all(node.status == "running" for node in study.nodes.values()):
        yield "read_node_diff"
    if not any(name.endswith((*DATA_SUFFIXES, ".npy")) for name in study.run.snapshots.entries(start)):
        yield from (tool.spec.name for tool in analysis_tools())


def _guarded(tool: Tool, scoring: Scoring) -> Tool:
    """Keeps the user's data and scorer as they are, whichever tool the agent uses on them."""

    async def run(use: Use, arguments: dict[str, Any]) -> Observation:
        seen = await tool.run(use, arguments)
        return await asyncio.to_thread(_refuse_changes, use, seen, scoring) if seen.snapshot else seen

    return Tool(tool.spec, run)


def _refuse_changes(use: Use, seen: Observation, scoring: Scoring) -> Observation:
    store = use.task.run.snapshots
    before = store.entries(use.episode.snapshot)
    if not (names := scoring.tampered(before, store.entries(seen.snapshot))):
        return seen
    refusal = (
        f"error: {', '.join(names[:10])} must not change, being the user's data or the scorer's own. "
        "That change was refused; write what you derive under another name."
    )
    if not seen.job_ids:
        return Observation(text=refusal)
    others = store.keep(seen.snapshot, lambda name, _: name not in names)
    snapshot = store.put(others, {name: before[name] for name in names if name in before})
    return seen.model_copy(update={"text": f"{refusal}\n{seen.text}", "snapshot": snapshot})
