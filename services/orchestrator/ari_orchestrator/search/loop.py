"""The search loop: a slot that falls free is filled at once."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress

from ari_orchestrator.accounts.fair_share import node_slots
from ari_orchestrator.exports.views import ViewWriter
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.search import frontier
from ari_orchestrator.search.baseline import root_id
from ari_orchestrator.search.combining import combined, remeasure
from ari_orchestrator.search.expansion import expand
from ari_orchestrator.search.lineage import Lineage
from ari_orchestrator.search.policy import Combine, Expand, next_move
from ari_orchestrator.search.proposal import choose_parent
from ari_shared.base.errors import BudgetSpent
from ari_shared.contracts.events import NodeStarted, Settled
from ari_shared.contracts.nodes import Node
from ari_shared.runtime.task import Task
from ari_shared.science.weighing import Remeasure
from ari_shared.store.study import Study
from ari_shared.store.workspace import digest

NARROW_SLOTS = 8


async def search(task: Task, journal: Journal, lineage: Lineage) -> None:
    loop = _Search(task, journal, lineage)
    async with journal.stage("search") as ending:
        try:
            ending.message = await loop.run()
        finally:
            await loop.cancel()


class _Search:
    def __init__(self, task: Task, journal: Journal, lineage: Lineage) -> None:
        self._task, self._journal, self._lineage = task, journal, lineage
        self._state, self._study = journal.state, Study(task.run, journal.state.nodes)
        self._views = ViewWriter(task.run, journal.state)
        self._running: set[asyncio.Task[None]] = set()
        self._planning = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._measuring: set[object] = set()
        self._out_of_budget = ""
        self._begun: dict[str, asyncio.Task[None]] = {}
        """By node, its work in this search."""

    async def run(self) -> str:
        """Returns why the search ended."""
        while True:
            self._journal.changed.clear()
            self._reap()
            await self._drop_pruned()
            if not self._state.paused:
                await self._lineage.consider()
            await self._fill()
            views_due = self._views.refresh()
            if not self._running and not self._state.paused:
                break
            with suppress(TimeoutError):
                async with asyncio.timeout(views_due):
                    await self._journal.changed.wait()
        if self._out_of_budget:
            early = f"the search ended early, to leave money for the paper: {self._out_of_budget}"
            await self._journal.notice(early, until="search")
            return self._out_of_budget
        if self._state.terminated:
            return "ended by a lineage decision"
        merges = f" and {self._state.merges} merges" if self._state.merges else ""
        return f"{self._state.experiments} nodes{merges}" + (
            "; none is left to expand" if self._lineage.nodes_left > 0 else ""
        )

    def _reap(self) -> None:
        for finished in [one for one in self._running if one.done()]:
            self._running.remove(finished)
            try:
                finished.result()
            except BudgetSpent as error:
                self._out_of_budget = str(error)  # the node stays unfinished, for `ari extend`

    async def _drop_pruned(self) -> None:
        """They stay unfinished, and carry on from their records if the branch is put back."""
        dropped = [self._begun.pop(one) for one in self._state.cut_off & self._begun.keys()]
        dropped = [one for one in dropped if one.cancel()]
        self._running.difference_update(dropped)
        await asyncio.gather(*dropped, return_exceptions=True)

    async def _fill(self) -> None:
        slots, state = await node_slots(self._task), self._state
        while True:
            free = len(self._running) < slots and not state.paused
            if free and (node_id := self._resumable()):
                self._expand(node_id, slots)
                continue
            match next_move(state, self._task.config.bfts, self._study.contract, self._measuring, free=free):
                case Settled() as settled:
                    await self._journal.append(settled)
                case Remeasure() as move:
                    self._measuring.add(move.key)
                    self._spawn(self._remeasure(move))
                case Combine() as move:
                    merge = await asyncio.to_thread(combined, self._study, move)
                    event = NodeStarted(node_id=self._new_id(), parents=[move.onto.id, move.source.id], merge=merge)
                    await self._journal.append(event)
                    self._expand(event.node_id, slots)
                case Expand() as move if not self._out_of_budget:
                    self._expand(await self._start_node(move.parents), slots, afresh=move.afresh)
                case _:
                    return

    def _resumable(self) -> str | None:
        """Merges go on when the money has run out."""
        waiting = (self._state.nodes[one] for one in frontier.unfinished(self._state) if one not in self._begun)
        return next((node.id for node in waiting if node.merge or not self._out_of_budget), None)

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        working = asyncio.create_task(work)
        working.add_done_callback(lambda _: self._journal.changed.set())
        self._running.add(working)
        return working

    def _expand(self, node_id: str, slots: int, *, afresh: bool = False) -> None:
        # Each plan should see the last one, but in a wide search only some can afford to wait for it.
        lane = len(self._state.nodes) % -(-slots // NARROW_SLOTS)
        planning = asyncio.Lock() if self._state.nodes[node_id].merge else self._planning[lane]
        scoped = self._task.scoped(node_id, node_id=node_id)
        self._begun[node_id] = self._spawn(expand(scoped, self._journal, self._study, planning, afresh=afresh))

    async def _remeasure(self, move: Remeasure) -> None:
        await remeasure(self._task, self._journal, self._study, move)
        self._measuring.remove(move.key)

    def _new_id(self) -> str:
        node_id = f"node_{digest(f'{self._task.run.identity}/{len(self._state.nodes)}', 8)}"
        while node_id in self._state.nodes:
            node_id = f"node_{digest(node_id, 8)}"
        return node_id

    async def _start_node(self, parents: list[Node]) -> str:
        if parents:
            node_id = self._new_id()
            parent = await choose_parent(self._task.scoped(node_id, node_id=node_id), self._study, parents)
            event = NodeStarted(node_id=node_id, parents=[parent.id])
        else:
            event = NodeStarted(node_id=root_id(self._study), is_user_baseline=self._study.inputs.baseline is not None)
        await self._journal.append(event)
        return event.node_id

    async def cancel(self) -> None:
        for working in self._running:
            working.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
