"""When a search stagnates: try another idea in a child run, carry on, or stop."""

import asyncio
import time
from itertools import islice
from typing import Any, Literal, Self

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import last_owner
from ari_orchestrator.runs.steering import relay_pauses
from ari_orchestrator.runs.watching import first_of
from ari_orchestrator.search import frontier
from ari_orchestrator.search.child_runs import create_child
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadReply, BudgetSpent
from ari_shared.base.operations import Data, Nothing
from ari_shared.base.prompts import templates
from ari_shared.base.text import now
from ari_shared.config.search import LineageConfig
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import RESUME, LineageDecided
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.review import DESCRIBE_RUBRIC
from ari_shared.contracts.runs import DRIVE_RUN, DriveRun
from ari_shared.runtime.task import Task
from ari_shared.science.kept import head_of
from ari_shared.science.state import RunState
from ari_shared.science.tree import best_of, ranked
from ari_shared.store import layout
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study

render = templates(__file__)
MIN_CHILD_NODES = 2
SHOWN_NODES = 8
BAD_LUCK = 0.02
PASSED_OVER = (
    "the search has stalled. You chose its idea, so no other is tried unasked: "
    'read idea.json, and name one with `ari steer RUN "advice"`'
)


class LineageDecision(Data):
    action: Literal["continue", "switch_to_idea", "fanout", "terminate"]
    target_idea_index: int | None = None
    disable_generate_ideas: bool = False
    rationale: str = ""


def is_stagnant(state: RunState, config: LineageConfig, contract: MetricContract) -> bool:
    """Flat scores over a full window, and longer without a gain than the run's luck so far would explain."""
    latest = (node for node in reversed(state.nodes.values()) if node.status != "running" and not node.merge)
    window = list(islice(latest, config.stagnation_window))
    scores = [node.score for node in window]
    if len(window) < config.stagnation_window or max(scores) - min(scores) >= config.stagnation_threshold:
        return False
    if state.waiting or any(node.merge and node.status == "running" for node in state.nodes.values()):
        return False
    finished = [*window, *latest][::-1]
    leaders = [state.nodes[one] for one in [*state.kept, *state.approaches]] or ranked(finished, contract)[:1]
    gains = {state.nodes.origin(node).id for node in leaders if node.id in state.kept or not _founds(node, state)}
    last = max((place for place, node in enumerate(finished) if node.id in gains), default=0)
    dry, rate = len(finished) - 1 - last, max(len(gains) - 1, 0) / (last + config.stagnation_window)
    return dry >= config.stagnation_window - 1 and (not rate or (1 - rate) ** dry < BAD_LUCK)


def _founds(node: Node, state: RunState) -> bool:
    return state.approaches.get(node.id) == node.id


class Lineage:
    """Makes a run's lineage decisions, and drives the child runs that they start."""

    def __init__(self, task: Task, journal: Journal) -> None:
        self._task, self._journal, self._state = task, journal, journal.state
        self._children: list[asyncio.Task[None]] = []
        self._considered = self._state.finished_experiments
        self._of_venue: dict[str, Any] | None = None

    async def __aenter__(self) -> Self:
        for decision in self._state.decisions:
            self._drive(decision)
        return self

    async def __aexit__(self, *_: object) -> None:
        for child in self._children:
            child.cancel()
        await asyncio.gather(*self._children, return_exceptions=True)

    async def wait_for_children(self) -> None:
        for child in self._children:
            await asyncio.shield(child)  # an order may end the wait, but not the child

    @property
    def nodes_left(self) -> int:
        return frontier.nodes_left(self._state, self._task.config.bfts)

    def _best(self, study: Study) -> Node | None:
        return head_of(self._state) or best_of(self._state.nodes.values(), study.contract)

    async def consider(self) -> None:
        finished, config = self._state.finished_experiments, self._task.config.lineage_decision
        if finished == self._considered or config.mode == "off" or self._state.waiting:
            return
        self._considered, study, config = finished, Study(self._task.run), await self._config()
        acted = [one for one in self._state.decisions if one.child_run_id or one.terminates]
        if finished < config.min_nodes_before_decision or len(acted) >= config.rate_limit_per_run:
            return
        if self.nodes_left <= 0 or self._state.terminated:
            return
        stagnant = is_stagnant(self._state, config, study.contract)
        # After a decision, a whole new window must be flat before the next one.
        cooling = any(finished - one.finished_nodes < config.stagnation_window for one in self._state.decisions[-1:])
        if config.mode == "stagnation_rule" and (cooling or not stagnant):
            return
        facts = self._facts(study, config)
        choices = (
            {one["index"]: one["overall_score"] for one in facts["alternatives"]} if self._can_branch(study) else {}
        )
        if choices and self._state.approval:
            if stagnant:
                await self._journal.notice(PASSED_OVER)
            choices = {}
        decision = await self._decide(study, facts, choices, pivot=stagnant and not cooling)
        await self._carry_out(study, decision, facts, len(acted))

    async def _config(self) -> LineageConfig:
        """The venue's rubric may override the thresholds."""
        if self._of_venue is None:
            venue = (await self._task.call("rubric", DESCRIBE_RUBRIC, Nothing())).lineage_thresholds
            self._of_venue = venue.model_dump(exclude_none=True)
        return self._task.config.lineage_decision.model_copy(update=self._of_venue)

    def _can_branch(self, study: Study) -> bool:
        return (
            study.meta.recursion_depth < self._task.config.lineage_decision.max_recursion_depth
            and self.nodes_left // 2 >= MIN_CHILD_NODES
        )

    def _facts(self, study: Study, config: LineageConfig) -> dict[str, Any]:
        used, nodes = {0, *(one.idea_index for one in self._state.decisions)}, self._state.nodes
        best = self._best(study)
        return {
            "active_idea_title": study.idea.title if study.idea else "",
            "active_idea_index": 0,
            "nodes_explored": self._state.finished_experiments,
            "budget_remaining": self.nodes_left,
            "best_axis_scores": best.axis_scores if best else {},
            "recent_composite_scores": [nodes[one].score for one in self._state.finished[-config.stagnation_window :]],
            "alternatives": [
                {"index": index, "title": idea.title, "overall_score": idea.overall_score}
                for index, idea in enumerate(study.ideas.ideas)
                if index not in used
            ],
            "venue_constraints_present": True,
            "ancestor_thread_present": study.meta.parent_run_id is not None,
        }

    async def _decide(
        self, study: Study, facts: dict[str, Any], choices: dict[int, float], *, pivot: bool
    ) -> LineageDecision:
        if pivot and choices:
            return LineageDecision(
                action="switch_to_idea",
                target_idea_index=max(choices, key=choices.__getitem__),
                disable_generate_ideas=True,
                rationale="The scores are flat; trying the strongest unused idea.",
            )
        best = list(filter(None, [self._best(study)]))
        latest = [self._state.nodes[one] for one in self._state.finished[-SHOWN_NODES:]]
        prompt = render("lineage.md", study=study, state=facts, best=best, latest=latest, can_branch=bool(choices))
        try:
            decision = await self._task.model("lineage").ask(f"after{self._considered}", prompt, LineageDecision)
        except (BadReply, BudgetSpent) as error:
            return LineageDecision(action="continue", rationale=f"No decision: {error}")
        if decision.action in ("switch_to_idea", "fanout") and decision.target_idea_index not in choices:
            return LineageDecision(action="continue", rationale="The model named an idea that is not available.")
        return decision

    async def _carry_out(self, study: Study, decision: LineageDecision, facts: dict[str, Any], acted: int) -> None:
        config, run = self._task.config, self._task.run
        event = LineageDecided(record={}, finished_nodes=self._considered, terminates=decision.action == "terminate")
        if decision.action in ("switch_to_idea", "fanout") and (index := decision.target_idea_index):
            nodes, best = self.nodes_left // 2, self._best(study)
            try:
                child = create_child(
                    self._task,
                    index,
                    nodes,
                    best.id if best else None,
                    self._state.advice,
                    new_ideas=not decision.disable_generate_ideas,
                )
                event.child_run_id, event.idea_index, event.nodes_given = child.id, index, nodes
            except OSError as error:
                await self._journal.notice(f"a child run could not be started: {error}")
        if event.terminates:
            changes = {"parent_terminated": True, "parent_terminated_rationale": decision.rationale}
            files.write_json(run.file(layout.META), study.meta.model_copy(update=changes))
        event.record = {
            "ts": time.time(),
            "ts_iso": now(),
            "trigger": config.lineage_decision.mode,
            "executed": bool(event.child_run_id or event.terminates),
            "state": facts,
            "decision": decision.model_dump(),
            "extra": {
                "stop_requested": event.terminates,
                "actions_taken_so_far": acted,
                "rate_limit": (await self._config()).rate_limit_per_run,
            },
        }
        await self._journal.append(event)
        files.append_line(run.file(layout.LINEAGE_DECISIONS), event.record)
        self._drive(event)

    def _drive(self, decision: LineageDecided) -> None:
        if decision.child_run_id and (child := self._task.runtime.workspace.relative(decision.child_run_id)):
            self._children.append(asyncio.create_task(self._drive_child(child.id)))

    async def _drive_child(self, child_id: str) -> None:
        """A child's paper may use half of the reserve; the rest stays for this run's."""
        runtime, share = self._task.runtime, 1 - self._task.config.budget.paper_reserve / 2
        owner = last_owner(runtime.workspace.run(child_id))
        task_id = owner.task_id if owner and owner.task_id else f"drive/parent{self._journal.epoch}"
        try:
            driving = runtime.call(DRIVE_RUN, DriveRun(), task_id=task_id, run_id=child_id, budget_share=share)
            outcome = await first_of(driving, relay_pauses(self._state, runtime.workspace.run(child_id)))
            assert outcome, "the relay ends only by raising"
            ending = f"the child run {child_id} is {outcome.status}. {outcome.message}"
            await self._journal.notice(ending.strip(), until=RESUME)
        except AriError as error:
            await self._journal.notice(f"the child run {child_id} could not be driven: {error}", until=RESUME)
            return
        stages = read_state(runtime.workspace.run(child_id)).stages.values()
        if outcome.status == "failed" and any(stage.status == "running" for stage in stages):
            raise AriError(f"the child run {child_id} is unfinished: {outcome.message}")  # a resume drives it again
