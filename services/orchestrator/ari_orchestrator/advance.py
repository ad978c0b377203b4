"""Taking one step after another, and dropping a step when the journal calls for a different one."""

import asyncio

from ari_orchestrator.exports.changes import write_changes, write_short_report
from ari_orchestrator.exports.reading.response import write_response
from ari_orchestrator.exports.views import write_views
from ari_orchestrator.pipeline.loading import load_saved
from ari_orchestrator.questions.harness import prepare
from ari_orchestrator.questions.planning import needs_plan, plan
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.steering import take_orders
from ari_orchestrator.runs.watching import first_of
from ari_orchestrator.search.lineage import Lineage
from ari_orchestrator.search.loop import search
from ari_orchestrator.search.setup import set_up
from ari_orchestrator.steps import Step, Terms, next_step
from ari_orchestrator.studies.execute import carry_out
from ari_orchestrator.studies.follow_up import build_next
from ari_orchestrator.workflow.runner import run_workflow
from ari_shared.base import files
from ari_shared.base.errors import AriError
from ari_shared.base.operations import Nothing
from ari_shared.base.text import one_line
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import RESUME
from ari_shared.contracts.memory import SYNC_MEMORY
from ari_shared.contracts.runs import RunOutcome
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study

REVIEW_RESERVE = 0.1


async def advance(task: Task, journal: Journal, *, paper_only: bool) -> RunOutcome:
    # The search leaves the paper its share of the budget, and some of its own to the reviewers' experiments.
    budget = task.config.budget
    own = (1 - budget.paper_reserve) * (1 - REVIEW_RESERVE if budget.review_rounds else 1)
    share = min(task.envelope.budget_share, own if _has_paper(task, journal) else 1)
    async with Lineage(task.scoped("lineage", budget_share=share), journal) as lineage:
        return await _Advance(task, journal, lineage, share, paper_only).run()


def _has_paper(task: Task, journal: Journal) -> bool:
    """A run that was started without one has it once it is begun, so that a resume finishes it."""
    if not task.config.no_paper:
        return True
    return not journal.state.stages.keys().isdisjoint(load_saved(task.run, task.config).graph.stages)


class _Advance:
    def __init__(self, task: Task, journal: Journal, lineage: Lineage, share: float, paper_only: bool) -> None:
        self._task, self._journal, self._lineage, self._share = task, journal, lineage, share
        self._state, self._began, self._paper_only = journal.state, journal.state.event_count, paper_only

    async def run(self) -> RunOutcome:
        while True:
            step = self._next()
            if step.kind == "search":  # it obeys orders as it goes, and lets its running nodes finish
                await self._search()
                continue
            outcome = await first_of(self._take(step), self._until_overtaken(step, self._state.demands))
            await self._journal.interrupt_stages()
            await take_orders(self._journal)
            if outcome and self._next() == step:
                return outcome

    def _next(self) -> Step:
        run = self._task.run
        contract = run.read_optional(layout.METRIC_CONTRACT, MetricContract)
        study = Study(run)
        inputs = study.inputs if run.file(layout.INPUTS).exists() else None
        has_plan, has_test = bool(inputs and needs_plan(inputs.goal)), bool(inputs and inputs.test)
        terms = Terms(
            self._task.config, contract, self._began, self._paper_only, study.meta.supplied, has_plan, has_test
        )
        return next_step(self._state, terms)

    async def _until_overtaken(self, step: Step, demands: int) -> None:
        """A step's own progress changes what is next too, so only orders and requests are looked at."""
        while True:
            self._journal.changed.clear()
            if self._state.demands > demands and self._next() != step:
                return
            demands = self._state.demands
            await self._journal.changed.wait()

    async def _take(self, step: Step) -> RunOutcome | None:
        match step:
            case Step("wait"):
                await asyncio.Event().wait()  # until it is overtaken
            case Step("set_up"):
                await set_up(self._task.scoped("setup", budget_share=self._share), self._journal)
            case Step("plan"):
                await plan(self._task.scoped("setup", budget_share=self._share), self._journal)
            case Step("prepare"):
                await prepare(self._task.scoped("prepare", budget_share=self._share), self._journal)
            case Step("follow_up"):
                await build_next(self._task, self._journal)
            case Step("give_up"):
                raise self._no_results()
            case Step("design", design) if design:
                await carry_out(self._task, self._journal, design)
            case Step("workflow"):
                return await self._write_up()
        return None

    async def _search(self) -> None:
        await search(self._task.scoped("search", budget_share=self._share), self._journal, self._lineage)
        write_views(self._task.run, self._state, searching=False)

    async def _sync_memory(self) -> None:
        if self._task.config.memory.backend == "letta" and not self._paper_only:
            health = await self._task.call(f"memory{len(self._state.finished)}", SYNC_MEMORY, Nothing())
            if not health.ok:
                await self._journal.notice(f"{health.detail}; the memory is in the checkpoint only", until=RESUME)

    async def _write_up(self) -> RunOutcome:
        self._task.run.file(layout.NO_REAL_DATA).unlink(missing_ok=True)
        write_views(self._task.run, self._state, searching=False)
        await self._sync_memory()
        await asyncio.to_thread(write_changes, self._task.run)
        if self._task.config.no_paper:
            await asyncio.to_thread(write_short_report, self._task.run)
        outcome = RunOutcome(status="done")
        if self._paper_only or _has_paper(self._task, self._journal):
            outcome = await run_workflow(self._task, self._journal)
            await asyncio.to_thread(write_response, self._task.run)
        await self._lineage.wait_for_children()
        return outcome

    def _no_results(self) -> AriError:
        nodes, ending = self._state.nodes, self._state.stages["search"].message
        reasons = {node.id: node.error_log or ending for node in nodes.values()}
        files.write_json(self._task.run.file(layout.NO_REAL_DATA), {"version": 1, "reasons": reasons})
        distinct = "; ".join(list(dict.fromkeys(one_line(reason, 300) for reason in reasons.values()))[:3])
        return AriError(f"none of the {len(nodes)} nodes measured anything, so there is no paper: {distinct}")
