"""The journal's entries. Everything that the orchestrator knows of a run is a fold over these."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from ari_shared.base.operations import Data, Request, unless_default
from ari_shared.base.text import now
from ari_shared.contracts.designs import Design, Plan, Progress, Verdict
from ari_shared.contracts.nodes import Merge, Node, TreeNode
from ari_shared.contracts.rounds import Round
from ari_shared.contracts.trials import Trial

RunStatus = Literal["created", "running", "paused", "waiting", "interrupted", "stopped", "done", "failed", "blocked"]
StageStatus = Literal["running", "done", "skipped", "failed", "blocked", "interrupted"]
RESUME = "the run is resumed"
"""For `Notice.until`."""


class _Event(Data):
    ts: str = Field(default_factory=now)


class StatusChanged(_Event):
    type: Literal["status"] = "status"
    status: RunStatus
    """`waiting` means that the run needs its user."""
    message: str = ""


class Notice(_Event):
    type: Literal["notice"] = "notice"
    message: str
    until: str = unless_default("")
    """It lapses when the stage of this name runs again, or at `RESUME`. Without either, it holds for good."""


class StageChanged(_Event):
    """A step of the run: `survey`, `search`, `confirm` and so on, or a stage of the workflow."""

    type: Literal["stage"] = "stage"
    stage: str
    status: StageStatus
    message: str = ""
    fingerprint: str = ""
    """Of the stage's inputs, to tell later whether it must run again."""
    progress: Progress | None = unless_default(None)
    """Of a design's trials, while they run."""


class NodeStarted(_Event):
    """Its parents were chosen. Its direction is not known yet."""

    type: Literal["node_started"] = "node_started"
    node_id: str
    parents: list[str] = []
    is_user_baseline: bool = False
    merge: Merge | None = unless_default(None)


class NodePlanned(_Event):
    type: Literal["node_planned"] = "node_planned"
    node_id: str
    label: str
    raw_label: str
    direction: str
    parents: list[str] = unless_default([])
    """Where the planner named others."""


class NodeFinished(_Event):
    type: Literal["node_finished"] = "node_finished"
    node: Node
    waits: bool = unless_default(False)
    """It is yet to be settled."""


class Remeasured(_Event):
    """A node was measured again, for a close call."""

    type: Literal["remeasured"] = "remeasured"
    trial: Trial


class Settled(_Event):
    """What became of a finished node."""

    type: Literal["settled"] = "settled"
    node_id: str
    outcome: Literal["kept", "matures", "dropped", "broken", "void"]
    """`kept`: it is the head. `matures`: it leads an approach that is behind the head. The last two are for merges:
    one that did not work, and one onto something that was not kept."""
    approach: str = ""
    """That which it now leads, named by its first node."""
    against: str | None = None
    before: float | None = None
    after: float | None = None
    """The means of the primary metric over `pairs` seeds, for `against` and for the node."""
    pairs: int = 0
    left_out: int = 0
    """How many of those pairs the means leave out: of cheap timings, the most extreme quarter at either end."""
    reopens: list[str] = []
    """Nodes that wait again."""


class StudyPlanned(_Event):
    """Its hypotheses are on record before a harness is built."""

    type: Literal["study_planned"] = "study_planned"
    plan: Plan


class DesignDeclared(_Event):
    """Before any of its trials runs."""

    type: Literal["design_declared"] = "design_declared"
    design: Design


class DesignConcluded(_Event):
    """Its trials and its whole conclusion are in the checkpoint."""

    type: Literal["design_concluded"] = "design_concluded"
    design_id: str
    verdicts: dict[str, Verdict]
    """By hypothesis."""
    chosen: str | None = None


class Steering(Request):
    """A user's order to a run."""

    action: Literal["pause", "continue", "stop", "advise", "prune", "unprune", "favour", "merge", "approve", "extend"]
    text: str = Field("", max_length=4000)
    node_id: str | None = None
    other_node_id: str | None = unless_default(None)
    """For `merge`."""
    idea_index: int | None = Field(None, ge=0)
    nodes: int = Field(0, ge=0)
    """For `extend`: how many more nodes."""
    budget_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    """For `extend`: the new total."""
    budget_tokens: int | None = Field(None, ge=0)

    @property
    def details(self) -> str:
        amounts = {"nodes": self.nodes or None, "USD": self.budget_usd, "tokens": self.budget_tokens}
        named = [f"{amount:,} {unit}" for unit, amount in amounts.items() if amount is not None]
        return ", ".join(filter(None, [self.text, self.node_id, self.other_node_id, *named]))


class Steered(_Event):
    type: Literal["steered"] = "steered"
    id: str
    order: Steering


class Experiments(Request):
    """What a stage of the workflow may ask for, under `requested_experiments` in its result."""

    designs: list[Design] = []
    nodes: list[str] = []
    """For each further node of the search, what it is to try."""
    round: Round | None = unless_default(None)
    """A review whose experiments have yet to be built."""


class Requested(_Event):
    type: Literal["requested"] = "requested"
    id: str
    stage: str
    experiments: Experiments


class LineageDecided(_Event):
    type: Literal["lineage"] = "lineage"
    record: dict[str, JsonValue]
    """A line of `lineage_decisions.jsonl`."""
    finished_nodes: int
    """How many nodes had finished when it was made."""
    child_run_id: str | None = None
    idea_index: int | None = None
    nodes_given: int = 0
    """The share of this run's nodes that the child run got."""
    terminates: bool = False


class ShownStart(NodeStarted):
    parent_id: str | None
    """The first of its parents."""


class ShownFinish(NodeFinished):
    node: TreeNode


_Others = (
    StatusChanged | Notice | StageChanged | NodePlanned | DesignDeclared | DesignConcluded | Steered | LineageDecided
    | Requested | StudyPlanned | Remeasured | Settled
)  # fmt: skip
Event = Annotated[_Others | NodeStarted | NodeFinished, Field(discriminator="type")]
ShownEvent = Annotated[_Others | ShownStart | ShownFinish, Field(discriminator="type")]
"""An event as the API shows it, with what can be derived from the earlier ones spelled out."""
