"""A run as a person reads it: what the dashboard and `report.html` show."""

from typing import Literal

from pydantic import Field, JsonValue

from ari_shared.base.operations import Data, Request
from ari_shared.contracts.api import RunInfo, RunOptions
from ari_shared.contracts.builds import LatexError
from ari_shared.contracts.confirmation import NodeReruns
from ari_shared.contracts.costs import CostSummary
from ari_shared.contracts.gate import Finding, GateReport, VerifiedNumber
from ari_shared.contracts.ideas import Ideas
from ari_shared.contracts.jobs import Receipt
from ari_shared.contracts.memory import Memory
from ari_shared.contracts.nodes import TreeNode
from ari_shared.contracts.ors import Grade, ReproducibilityReport
from ari_shared.contracts.publishing import PublishRecord
from ari_shared.contracts.review import FigureReviews, ReviewReport, SemanticReview
from ari_shared.contracts.rounds import AnsweredReview


class NodeBrief(Data):
    id: str
    parents: list[str] = []
    parent_id: str | None
    status: str
    label: str
    name: str
    valid: bool
    value: float | None
    """Of the primary metric. None unless the measurement is valid and the checkpoint names that metric."""
    flags: int
    pruned: bool = False
    pruned_at: str | None = None
    """The node that must be unpruned to bring it back."""
    favoured: bool = False
    is_head: bool = False
    """It is the best combination that the search has found, onto which gains are merged."""
    completed_at: str = ""
    usd_so_far: float = 0
    """What the whole run had spent when this node finished."""
    tokens_so_far: int = 0


class StageBrief(Data):
    name: str
    status: str
    """A stage's status; `pending` before it starts, and `interrupted` if its run ended in it."""
    message: str = ""
    after: list[str] = []
    """The stages that it waits for directly."""
    seconds: float | None = None


class Reruns(Data):
    node_id: str
    values: list[float]
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    beats_baseline: bool = False
    is_control: bool = False


class ReviewBrief(Data):
    decision: str
    score: float | None
    venue: str
    earlier: bool = False
    """It is about an earlier version of the text."""


class Remeasured(Data):
    node_id: str
    old: float | None
    new: float | None
    problem: str = ""


class ReplayBrief(Data):
    original_cost: CostSummary
    nodes: list[Remeasured]
    """Of the primary metric. Empty until the replay has ended."""


class Overview(Data):
    run: RunInfo
    goal: str
    working_seconds: float
    """Time spent running, without the gaps between a stop and a resumption."""
    nodes: list[NodeBrief]
    reruns: list[Reruns]
    """The baseline's, then the finalists', then the controls'."""
    stages: list[StageBrief]
    ideas: Ideas
    chosen_idea: int | None = None
    """Its place in `ideas`, once it is chosen."""
    refusals: dict[str, str] = {}
    """By action, why an order would be refused now. That of `extend` is about nodes, not the budget."""
    decisions: list[dict[str, JsonValue]]
    """The choice of the first idea, then each decision on whether to stay with it, as in `lineage_decisions.jsonl`."""
    child_run_ids: list[str]
    advice: list[str]
    review: ReviewBrief | None
    replay: ReplayBrief | None = None
    has_scorer: bool
    """The user's own scorer, and not the experiment, gave the values."""
    has_manuscript: bool
    published: dict[str, PublishRecord | None]
    """By artifact, for those that exist."""


class SourceFile(Data):
    path: str
    size: int
    change: Literal["added", "modified", "deleted", "unchanged"]
    """Against the parent."""
    text: str | None = None
    """None for a binary or large file."""
    diff: str = ""


class ToolUse(Data):
    name: str
    arguments: dict[str, JsonValue]
    result: str | None
    """None while the tool is at work."""
    job_ids: list[str] = []


class Exchange(Data):
    text: str
    tools: list[ToolUse]


class Score(Data):
    axis: str
    value: float
    rationale: str = ""


class JobBrief(Data):
    job_id: str
    role: str
    """The job's purpose, `rerun` or `replay`."""
    command: str
    state: str
    seconds: float


class NodeDetail(Data):
    node: TreeNode
    reason: str
    """The evaluator's."""
    scores: list[Score]
    files: list[SourceFile]
    """As they were measured, if they were."""
    files_left_out: int = 0
    jobs: list[JobBrief]
    reruns: NodeReruns | None
    transcript: list[Exchange]
    memory: list[Memory]


class JobDetail(Data):
    receipt: Receipt
    stdout: str
    """A long log keeps its beginning and its end."""
    stderr: str
    logs_match: bool
    """The logs still have the hashes that the receipt names."""


class Span(Data):
    text: str
    style: Literal["", "bold", "italic", "code", "math"] = ""
    mark: int | None = None
    """An index into the paper's `marks`."""
    formula: int | None = None
    """An index into the paper's `formulas`."""


class Block(Data):
    kind: Literal["title", "heading", "subheading", "paragraph", "item", "caption", "formula", "code", "table", "image"]
    spans: list[Span] = []
    rows: list[list[list[Span]]] = []
    """A table's cells."""
    file: str | None = None
    """An image's path in the checkpoint."""


class TracedJob(Data):
    job_id: str
    label: str
    """Which trial it is: its levels and seed."""
    value: float | None


class Mark(Data):
    """A number in the paper: verified, or the subject of a finding."""

    verified: VerifiedNumber | None = None
    finding: Finding | None = None
    jobs: list[list[TracedJob]] = []
    """For each operand of `verified`. A job that printed the operand's very value comes first."""


class Paper(Data):
    blocks: list[Block]
    marks: list[Mark]
    formulas: list[str] = []
    """LaTeX for KaTeX."""
    checked: bool
    """The gate has seen the manuscript as it is now. If not, there are no marks."""
    blocked: str = ""
    """Why strict mode withholds the PDF."""
    latex_error: LatexError | None = None
    """Why the last build made no new PDF."""


class Manuscript(Data):
    text: str
    sha256: str


class ManuscriptEdit(Request):
    text: str = Field(min_length=1, max_length=2_000_000)
    base_sha256: str
    """Of the text that was edited. If the file has changed since, the edit is refused."""


class GradedTask(Data):
    requirements: str
    weight: float = 1
    score: float | None = None
    explanation: str = ""
    task_category: str | None = None
    sub_tasks: list["GradedTask"] = []


class Assessment(Data):
    """Every check of the paper. Each is unset until it has run."""

    gate: GateReport | None
    review: ReviewReport | None
    semantic: SemanticReview | None
    figures: FigureReviews | None
    reproduction: ReproducibilityReport | None
    grade: Grade | None
    rubric: GradedTask | None
    earlier: list[str] = []
    """The names of those above that are about an earlier version of the text."""
    response: list[AnsweredReview] = []
    """Each review's points, beside the experiments that answer them."""


class Choices(Data):
    """What a new run gets unless it says otherwise, and what else this user may name."""

    model: str | None
    """None: one is found when the run starts."""
    models: list[str]
    target: str
    targets: list[str]
    budget_usd: float
    nodes: int


class PreflightRequest(RunOptions):
    goal: str | None = Field(None, max_length=1_000_000)
