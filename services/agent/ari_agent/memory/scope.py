"""A node's view of memory. It writes only its own, and reads only its own and its ancestors'."""

import asyncio
import logging
from collections.abc import Sequence
from functools import cached_property

from pydantic import JsonValue

from ari_agent.memory.embeddings import Embedder
from ari_agent.memory.letta import Letta, LettaDown
from ari_agent.ranking import bm25, fuse
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base import files
from ari_shared.base.errors import BadInput, BadReply, BudgetSpent, NotFound
from ari_shared.base.operations import Data
from ari_shared.base.text import suggestion
from ari_shared.contracts.memory import RESULT_SUMMARY, Memory
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study

log = logging.getLogger(__name__)


class Inherited(Data):
    """`memory/inherited.json`: the run and node of each ancestor in earlier runs, oldest first."""

    version: int = 1
    chain: list[tuple[str, str]] = []


def inherited_chain(task: Task, study: Study) -> list[tuple[str, str]]:
    """Worked out once a run, since it takes reading the parent's whole tree."""
    if known := study.run.read_optional(f"{layout.MEMORY}/inherited.json", Inherited):
        return known.chain
    parent_id, node_id = study.meta.parent_run_id, study.meta.parent_node_id
    if not (parent_id and node_id and (run := task.runtime.workspace.relative(parent_id))):
        return []
    parent = Study(run)
    if node_id not in parent.nodes:
        log.warning("node %s of run %s is not there, so its memory is not inherited", node_id, parent_id)
        return []
    own = [(parent_id, one.id) for one in parent.nodes.lineage(parent.nodes[node_id])]
    inherited = Inherited(chain=[*inherited_chain(task, parent), *own])
    files.write_json(study.run.file(f"{layout.MEMORY}/inherited.json"), inherited)
    return inherited.chain


class NodeMemory:
    """The node is the task's and the ancestors are the tree's. Nothing that a model says can widen either."""

    def __init__(self, task: Task, ancestor_ids: Sequence[str]) -> None:
        if task.node_id is None:
            raise BadInput("memory belongs to a node, and this task has none")
        self.node_id, self.config = task.node_id, task.config.memory
        self._task, self._ancestor_ids = task, ancestor_ids
        self.store = MemoryStore.open(task.run, self.config)

    @classmethod
    def in_tree(cls, task: Task) -> "NodeMemory":
        nodes, node_id = Study(task.run).nodes, task.node_id or ""
        if node_id not in nodes:
            raise NotFound(f"{task.run.id} has no node {node_id or 'with a result'}{suggestion(node_id, nodes)}")
        return cls(task, [one.id for one in nodes.ancestors(nodes[node_id])])

    @cached_property
    def of_ancestors(self) -> list[Memory]:
        """From the root down. Ancestors have finished, so theirs no longer changes."""
        workspace, chain = self._task.runtime.workspace, inherited_chain(self._task, Study(self._task.run))
        runs = {run_id: workspace.relative(run_id) for run_id in dict(chain)}
        earlier = [MemoryStore.open(run, self.config).of(node_id) for one, node_id in chain if (run := runs[one])]
        return [entry for entries in [*earlier, *map(self.store.of, self._ancestor_ids)] for entry in entries]

    def readable(self) -> list[Memory]:
        return [*self.of_ancestors, *self.store.of(self.node_id)]

    async def add(self, task: Task, text: str, metadata: dict[str, JsonValue]) -> Memory:
        if metadata.get("type") == RESULT_SUMMARY:  # descendants take those as measured
            metadata = metadata | {"type": "note"}
        entry = await asyncio.to_thread(self.store.add, self.node_id, task.id, text, metadata)
        await self._tell_letta(stored=[entry])
        return entry

    def get(self, node_id: str) -> list[Memory]:
        entries = [entry for entry in self.readable() if entry.node_id == node_id]
        if not entries and node_id not in (self.node_id, *self._ancestor_ids):
            self.store.log("refused", self.node_id, [], node_id)
            raise BadInput("only this node's memory and its ancestors' can be read")
        self.store.log("read", self.node_id, entries)
        return entries

    async def clear(self) -> int:
        entries = self.store.of(self.node_id)
        self.store.remove(entries)
        self.store.log("clear", self.node_id, entries)
        await self._tell_letta(removed=entries)
        return len(entries)

    async def search(self, task: Task, query: str, limit: int, among: Sequence[Memory] | None = None) -> list[Memory]:
        entries = self.readable() if among is None else among
        rankings = [bm25(query, [entry.text for entry in entries])]
        if entries and query.strip():
            rankings += await self._by_meaning(task, query, entries)
        found = [entries[at] for at in fuse(rankings)[:limit]]
        self.store.log("search", self.node_id, found, query)
        return found

    async def _by_meaning(self, task: Task, query: str, entries: Sequence[Memory]) -> list[list[int]]:
        try:
            if self.config.backend == "letta":
                return [await (await Letta.open(task)).rank(query, entries)]
            if self.config.embedding_model:
                embedder = Embedder(task, self.config.embedding_model)
                return [await embedder.rank(query, [entry.text for entry in entries])]
        except (LettaDown, BadReply, BudgetSpent) as error:
            log.warning("memory is ranked by words alone: %s", error)
        return []

    async def _tell_letta(self, stored: Sequence[Memory] = (), removed: Sequence[Memory] = ()) -> None:
        if self.config.backend != "letta":
            return
        try:
            letta = await Letta.open(self._task)
            await letta.store(stored)
            await letta.forget([entry.id for entry in removed])
        except LettaDown as error:
            log.warning("%s; the change is in the checkpoint, and reaches Letta later", error)
