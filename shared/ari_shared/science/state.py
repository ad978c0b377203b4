"""What the journal says of a run, as plain data."""

from dataclasses import dataclass, field
from typing import cast, get_args

from ari_shared.base.text import one_line
from ari_shared.contracts import events
from ari_shared.contracts.designs import Design, Plan
from ari_shared.contracts.nodes import Label, Node
from ari_shared.contracts.rounds import FollowUp, Round
from ari_shared.contracts.trials import Trial
from ari_shared.science.follow_ups import build_stage
from ari_shared.science.tree import Tree


@dataclass
class RunState:
    status: events.RunStatus = "created"
    message: str = ""
    updated_at: str = ""
    event_count: int = 0
    nodes: Tree = field(default_factory=Tree)
    finished: list[str] = field(default_factory=list)
    """Node ids, in order of completion."""
    merges: int = 0
    """How many of the nodes are merges."""
    finished_experiments: int = 0
    """How many of the finished nodes are not."""
    head: str | None = None
    """The best combination so far. A run of ARI 1, or an imported one, has none."""
    tips: dict[str, str] = field(default_factory=dict)
    """By approach, the node that leads it. The head is one of them."""
    approaches: dict[str, str] = field(default_factory=dict)
    """By node that has led one, its approach."""
    waiting: list[str] = field(default_factory=list)
    """The finished nodes that are yet to be settled."""
    settled: dict[str, events.Settled] = field(default_factory=dict)
    """By node, the last word on it."""
    kept: dict[str, events.Settled] = field(default_factory=dict)
    """By node that has been the head, how it first became so."""
    reruns: dict[str, tuple[Trial, ...]] = field(default_factory=dict)
    """By node, for close calls."""
    stages: dict[str, events.StageChanged] = field(default_factory=dict)
    notices_in_force: list[events.Notice] = field(default_factory=list)
    decisions: list[events.LineageDecided] = field(default_factory=list)
    plan: Plan | None = None
    designs: dict[str, Design] = field(default_factory=dict)
    """By id: every one that was declared, in that order."""
    standing: dict[str, str] = field(default_factory=dict)
    """By name, the id of the design that has not been superseded."""
    conclusions: dict[str, events.DesignConcluded] = field(default_factory=dict)

    orders: set[str] = field(default_factory=set)
    paused: bool = False
    advice: list[str] = field(default_factory=list)
    pruned: set[str] = field(default_factory=set)
    favoured: set[str] = field(default_factory=set)
    owed: set[str] = field(default_factory=set)
    """The favoured nodes that have had no child since."""
    merges_wanted: list[tuple[str, str]] = field(default_factory=list)
    approval: events.Steering | None = None
    extra_nodes: int = 0
    """Added by the user or a stage, less those given to child runs."""
    terminated: bool = False

    requests: dict[str, events.Requested] = field(default_factory=dict)
    wanted: list[str] = field(default_factory=list)
    """The directions of requested nodes that have not started."""
    assigned: dict[str, str] = field(default_factory=dict)
    """By node, the requested direction that it took."""
    asked_at: int = 0
    """Where in the journal more search was last asked for."""
    reshaped_at: int = 0
    """Where a branch was last pruned or put back."""
    search_began: int = 0

    def apply(self, event: events.Event) -> None:
        self.updated_at, self.event_count = event.ts, self.event_count + 1
        match event:
            case events.StatusChanged():
                if event.status == "running" and self.status not in ("running", "paused", "waiting"):
                    self._lapse(events.RESUME)
                self.status, self.message = event.status, event.message
                self.paused = self.paused and event.status in ("running", "paused", "waiting")
            case events.Notice():
                self.notices_in_force.append(event)
            case events.StageChanged():
                self._change_stage(event)
            case events.StudyPlanned():
                self.plan = event.plan
            case events.DesignDeclared():
                self._declare(event.design)
            case events.DesignConcluded():
                self.conclusions[event.design_id] = event
            case events.Steered():
                self.orders.add(event.id)
                self._obey(event.order)
            case events.Requested():
                self._grant(event)
            case events.LineageDecided():
                self.decisions.append(event)
                self.extra_nodes -= event.nodes_given
                self.terminated = self.terminated or event.terminates
            case _:
                self._apply_to_nodes(event)

    def _change_stage(self, event: events.StageChanged) -> None:
        """A stage that failed may be found up to date, without running again."""
        had_failed = event.stage in self.stages and self.stages[event.stage].status == "failed"
        if (event.status == "running" and not event.progress) or (had_failed and event.status == "done"):
            self._lapse(event.stage)
        self.stages[event.stage] = event
        if (event.stage, event.status) == ("search", "running"):
            self.search_began = self.event_count

    def _lapse(self, occasion: str) -> None:
        self.notices_in_force = [one for one in self.notices_in_force if one.until != occasion]

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(one.message for one in self.notices_in_force))

    def _apply_to_nodes(self, event: events.Event) -> None:
        match event:
            case events.NodeStarted():
                self._start(event)
            case events.NodePlanned():
                self._plan(event)
            case events.NodeFinished():
                self.nodes.put(event.node)
                self.finished.append(event.node.id)
                self.finished_experiments += not event.node.merge
                self.waiting += [event.node.id] if event.waits else []
            case events.Remeasured():
                node_id = event.trial.node_id or ""
                self.reruns[node_id] = (*self.reruns.get(node_id, ()), event.trial)
            case events.Settled():
                self._settle(event)

    @property
    def is_question(self) -> bool:
        """Its plan is all that the run does: there is no search, and no winner."""
        return self.plan is not None and not self.plan.follows_search

    def is_concluded(self, design: Design) -> bool:
        """It stands, and its stage has ended."""
        return (
            self.is_done(design.name) and self.standing.get(design.name) == design.id and design.id in self.conclusions
        )

    @property
    def open_designs(self) -> list[Design]:
        return [self.designs[one] for one in self.standing.values() if not self.is_concluded(self.designs[one])]

    @property
    def rounds(self) -> list[Round]:
        """The reviews that led to experiments."""
        return [one.experiments.round for one in self.requests.values() if one.experiments.round]

    @property
    def follow_ups_due(self) -> list[FollowUp]:
        """Those that are neither declared nor given up."""
        granted = (wanted for one in self.rounds for wanted in one.granted)
        return [one for one in granted if not self.is_done(build_stage(one.design.name))]

    def _start(self, event: events.NodeStarted) -> None:
        node = Node(id=event.node_id, parents=event.parents, is_user_baseline=event.is_user_baseline)
        node.status, node.created_at = "running", event.ts
        node.merge = event.merge
        self.nodes.put(node)
        if event.merge:
            self.merges += 1
            if event.merge.ordered:
                self.merges_wanted = [pair for pair in self.merges_wanted if [*pair] != event.parents]
            else:
                self._stop_waiting(event.parents[1])
            return
        self.owed -= {*event.parents}
        if self.wanted:
            self.assigned[node.id] = self.wanted.pop(0)

    def _settle(self, event: events.Settled) -> None:
        self._stop_waiting(event.node_id)
        self.settled[event.node_id] = event
        if event.approach:
            self.tips[event.approach], self.approaches[event.node_id] = event.node_id, event.approach
        if event.outcome == "kept":
            self.head = event.node_id
            self.kept.setdefault(event.node_id, event)
        self.waiting = list(dict.fromkeys([*event.reopens, *self.waiting]))

    def _stop_waiting(self, node_id: str) -> None:
        self.waiting = [one for one in self.waiting if one != node_id]

    def _plan(self, event: events.NodePlanned) -> None:
        node = self.nodes[event.node_id].model_copy()  # copies of a state share their nodes
        node.parents = event.parents or node.parents
        node.label = cast(Label, event.label) if event.label in get_args(Label) else "other"
        node.raw_label, node.eval_summary = event.raw_label, event.direction
        node.original_direction = event.direction if node.parents else None
        node.name = f"{node.label}: {one_line(event.direction, 70)}"
        self.nodes.put(node)

    def _obey(self, order: events.Steering) -> None:
        match order.action:
            case "pause" | "continue":
                self.paused = order.action == "pause"
            case "advise":
                self.advice.append(order.text)
            case "prune":
                self._prune(order.node_id or "")
            case "unprune":
                self._unprune(order.node_id or "")
            case "favour":
                self.favoured.add(order.node_id or "")
                self.owed.add(order.node_id or "")
                self.pruned.discard(order.node_id or "")  # journals of ARI 1 undo a prune so
            case "merge":
                self.merges_wanted.append((order.node_id or "", order.other_node_id or ""))
                self.asked_at = self.event_count
            case "approve":
                self.approval = order
            case "extend":
                self._extend(order.nodes)

    def _prune(self, node_id: str) -> None:
        self.pruned.add(node_id)
        self.merges_wanted = [pair for pair in self.merges_wanted if self.cut_off.isdisjoint(pair)]
        self.reshaped_at = self.event_count

    def _unprune(self, node_id: str) -> None:
        """The gains that the head lost with the branch, and the nodes that were dropped unweighed, wait again."""
        before = self.cut_off
        self.pruned.discard(node_id)
        back, tree = before - self.cut_off, self.nodes
        in_head = {tree.origin(node).id for node in tree.line(tree[self.head])} if self.head else set()
        lost = [one for one in self.kept if one in back and tree.origin(tree[one]).id not in in_head]
        unweighed = [
            one
            for one, settled in self.settled.items()
            if one in back and not tree[one].merge and tree[one].has_real_data
            if settled.outcome == "dropped" and not settled.pairs
        ]
        self.waiting = list(dict.fromkeys([*self.waiting, *lost, *unweighed]))
        self.reshaped_at = self.event_count

    def _declare(self, design: Design) -> None:
        self.designs[design.id] = design
        self.standing[design.name] = design.id
        self.conclusions.pop(design.id, None)

    def _grant(self, request: events.Requested) -> None:
        self.requests[request.id] = request
        for design in request.experiments.designs:
            if design.id not in self.designs:
                self._declare(design)
        if directions := request.experiments.nodes:
            self.wanted += directions
            self._extend(len(directions))

    def _extend(self, nodes: int) -> None:
        self.asked_at = self.event_count
        self.extra_nodes += nodes
        self.terminated = self.terminated and not nodes

    def is_done(self, stage: str) -> bool:
        return stage in self.stages and self.stages[stage].status in ("done", "skipped")

    @property
    def experiments(self) -> int:
        """How many nodes count against the run's limit."""
        return len(self.nodes) - self.merges

    @property
    def demands(self) -> int:
        """How many orders and requests there have been."""
        return len(self.orders) + len(self.requests)

    @property
    def child_run_ids(self) -> list[str]:
        return [one.child_run_id for one in self.decisions if one.child_run_id]

    @property
    def pruned_at(self) -> dict[str, str]:
        """By node that is cut off, the first of the pruned nodes that it grew from."""
        pruned = [one for one in reversed(self.nodes) if one in self.pruned]
        return {one: cut for cut in pruned for one in self.nodes.with_descendants([cut])}

    @property
    def cut_off(self) -> set[str]:
        """The pruned nodes and all that grew from them."""
        return self.nodes.with_descendants(self.pruned)
