"""The memory operations, for the orchestrator and `ari memory`."""

from functools import partial

from ari_agent.memory.letta import Letta, LettaDown
from ari_agent.memory.scope import NodeMemory
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base.operations import Nothing
from ari_shared.contracts.memory import MEMORY_HEALTH, PURGE_MEMORY, RECALL, SYNC_MEMORY, Memories, MemoryHealth, Recall
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task


@handles(RECALL)
async def recall(task: Task, request: Recall) -> Memories:
    return Memories(entries=await NodeMemory.in_tree(task).search(task, request.query, request.limit))


async def _health(task: Task, _: Nothing, *, sync: bool) -> MemoryHealth:
    config = task.config.memory
    entries = MemoryStore.open(task.run, config).everything()
    ranking = f"ranked by BM25{f' and {config.embedding_model}' if config.embedding_model else ''}"
    nodes = len({entry.node_id for entry in entries})
    health = MemoryHealth(backend=config.backend, detail=ranking, entries=len(entries), nodes=nodes)
    if config.backend == "letta":
        letta = await Letta.open(task)
        try:
            health.detail = f"Letta {await letta.version()} at {letta.url}"
            if sync:
                await letta.mirror(entries)
        except LettaDown as error:
            health.ok, health.detail = False, str(error)
    return health


memory_health = handles(MEMORY_HEALTH)(partial(_health, sync=False))
sync_memory = handles(SYNC_MEMORY)(partial(_health, sync=True))


@handles(PURGE_MEMORY)
async def purge_memory(task: Task, _: Nothing) -> Nothing:
    if task.config.memory.backend == "letta":
        await (await Letta.open(task)).purge()
    return Nothing()
