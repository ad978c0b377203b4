"""The five memory tools. Any node or ancestors that the model names beyond these arguments are ignored."""

from collections.abc import Sequence

from ari_agent.memory.context import experiment_context
from ari_agent.memory.scope import NodeMemory
from ari_shared.agentkit.react import Observation, Tool, Use, tool
from ari_shared.base.text import shorten
from ari_shared.contracts.memory import Memory
from ari_shared.contracts.tools import (
    MAX_ENTRY_CHARS,
    AddMemory,
    ClearNodeMemory,
    GetExperimentContext,
    GetNodeMemory,
    SearchMemory,
)
from ari_shared.store.study import Study


def memory_tools(memory: NodeMemory) -> list[Tool]:
    def listing(entries: Sequence[Memory]) -> Observation:
        limit = memory.config.entry_chars or MAX_ENTRY_CHARS
        lines = [f"[{entry.node_id}] {shorten(entry.text, limit)}" for entry in entries]
        return Observation(text="\n".join(lines) or "(nothing)")

    async def add(use: Use, given: AddMemory) -> Observation:
        await memory.add(use.task, given.text, given.model_dump(mode="json")["metadata"])
        return Observation(text="saved")

    async def search(use: Use, given: SearchMemory) -> Observation:
        return listing(await memory.search(use.task, given.query, min(max(given.limit, 1), memory.config.search_limit)))

    async def get(_: Use, given: GetNodeMemory) -> Observation:
        return listing(memory.get(given.node_id or memory.node_id))

    async def clear(_: Use, given: ClearNodeMemory) -> Observation:
        return Observation(text=f"erased {await memory.clear()} of this node's own")

    async def context(use: Use, given: GetExperimentContext) -> Observation:
        return Observation(text=experiment_context(Study(use.task.run)))

    return [
        tool("add_memory", AddMemory, add),
        tool("search_memory", SearchMemory, search),
        tool("get_node_memory", GetNodeMemory, get),
        tool("clear_node_memory", ClearNodeMemory, clear),
        tool("get_experiment_context", GetExperimentContext, context),
    ]
