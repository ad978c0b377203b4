"""The nodes of the search."""

from typing import Any, Literal

from pydantic import Field

from ari_shared.base.operations import Data, unless_default
from ari_shared.contracts.trials import Trial

Label = Literal["draft", "improve", "debug", "ablation", "validation", "other"]
Status = Literal["pending", "running", "success", "failed", "abandoned"]


class Whereabouts(Data):
    """The machine that measured a node."""

    executor: str = ""
    hostname: str = ""
    slurm_job_id: str = ""
    slurm_partition: str = ""
    slurm_nodelist: str = ""
    cpu_info: dict[str, Any] = {}
    mem_total_kb: int | None = None
    compilers: dict[str, str] = {}

    @property
    def environment(self) -> dict[str, str]:
        """What must be equal for two timings to be compared."""
        cpu = self.cpu_info
        return {"executor": self.executor, "cpu_model": cpu.get("model", ""), "arch": cpu.get("arch", "")}


class Merge(Data):
    """The files of two parents, put together with no model."""

    base: str
    """The node from which the second parent's change is taken."""
    snapshot: str
    command: str
    conflicts: list[str] = []
    """Where the changes clash in these files, they are as the first parent has them."""
    problem: str = ""
    """Why an earlier merge of the same change did not work."""
    ordered: bool = False
    """The user asked for it."""

    @property
    def needs_agent(self) -> bool:
        return bool(self.conflicts or self.problem)


class Node(Data):
    """One experiment, as the journal holds it. `science.tree.Tree` derives its ancestors, children and depth."""

    id: str
    parents: list[str] = []
    """None for a root, one for a step, two for a merge."""
    merge: Merge | None = unless_default(None)
    """Set where it only combines its parents. Then it is no experiment, and does not count against the nodes."""
    is_user_baseline: bool = False
    status: Status = "pending"
    created_at: str = ""
    completed_at: str | None = ""
    trace_id: str | None = None

    label: Label = "draft"
    raw_label: str | None = ""
    name: str = ""
    original_direction: str | None = None

    summary: str = ""
    """What the agent says that it did."""
    rewrites: list[str] = unless_default([])
    """The experiments before it whose changes it replaced, in part or whole, in its first parent's code."""
    trace_log: list[str] = []
    job_ids: list[str] = []
    snapshot: str | None = None
    """Its files when the agent finished."""
    artifacts: list[Any] = []
    measurement: Trial | None = None
    """The one place of its values."""
    hearsay: bool = False
    """It was imported with values that no results file holds, so the gate verifies none of them."""
    ran_on: Whereabouts | None = None
    """Only for an imported node. Another's is in its receipt."""

    has_real_data: bool = False
    """A job measured the primary metric, and the evaluator holds the measurement valid."""
    sterile: bool = False
    """It changed neither a file nor the command."""
    eval_summary: str | None = ""
    error_log: str | None = None
    flags: list[str] = []
    """Doubts about the measurement, in words."""
    score: float = 0
    """The evaluator's opinion, from 0 to 1. It steers the search, and never says which result is better."""
    axis_scores: dict[str, float] = {}
    axis_rationales: dict[str, str] = {}
    comparison_found: bool = False

    @property
    def code(self) -> str | None:
        """The snapshot that was measured, which holds no outputs; failing that, the agent's last."""
        return self.measurement.recipe.snapshot if self.measurement else self.snapshot

    @property
    def bequest(self) -> str | None:
        """The snapshot that its children start from. A failure is mended from where the agent left it."""
        return self.code if self.has_real_data else self.snapshot

    @property
    def values(self) -> dict[str, float]:
        """Its single numbers, if they are valid."""
        measured = self.measurement.measurements if self.measurement and self.has_real_data else {}
        return {name: value for name, value in measured.items() if not isinstance(value, list)}

    def value(self, metric: str) -> float | None:
        return self.measurement.value(metric) if self.measurement and self.has_real_data else None


class TreeNode(Node):
    """A node as `tree.json` and the API show it, with what can be derived spelled out."""

    parent_id: str | None = None
    children: list[str] = []
    ancestor_ids: list[str] = []
    depth: int = 0
    metrics: dict[str, Any] = {}
    """The measurements, and reserved keys such as `_scientific_score`."""
    retry_count: int = 0
    node_report_path: str | None = None


class TreeFile(Data):
    """`tree.json`."""

    run_id: str = ""
    experiment_file: str = "experiment.md"
    experiment_file_sha256: str = ""
    experiment_file_len: int = 0
    created_at: str = ""
    nodes: list[TreeNode]


class FilesChanged(Data):
    added: list[dict[str, str]] = []
    modified: list[dict[str, str]] = []
    deleted: list[str] = []
    inherited_unchanged: list[dict[str, str]] = []

    @property
    def written(self) -> list[str]:
        return [file["path"] for file in self.added + self.modified]


class SelfAssessment(Data):
    succeeded: bool = False
    headline: str = ""
    concerns: list[str] = []


class NodeReport(Whereabouts):
    """`node_report.json`, in each node's directory."""

    schema_version: int = 1
    node_id: str
    parents: list[str] = []
    parent_id: str | None = None
    ancestor_ids: list[str] = []
    label: str
    raw_label: str | None = ""
    original_direction: str | None = None
    depth: int
    status: str
    started_at: str | None = ""
    completed_at: str | None = ""
    metrics: dict[str, Any]
    files_changed: FilesChanged
    artifacts: list[dict[str, Any]]
    self_assessment: SelfAssessment = Field(default_factory=SelfAssessment)
    next_steps_hints: list[str] = []
    what_was_done: str = ""
    delta_vs_parent: str = ""
    build_command: str = ""
    run_command: str = ""
    evaluator_reason: str = ""
    trace_log_summary: str = ""
    migration_source: Literal["fresh", "auto"] = "fresh"
    job_ids: list[str] = []
    trace_id: str | None = None
