"""A paper's reproducibility rubric, in PaperBench's format."""

from typing import Literal

from pydantic import Field, JsonValue

from ari_shared.base.operations import Data, Nothing, Operation, Request, unless_default

Category = Literal["Code Development", "Code Execution", "Result Analysis"]
Flag = Literal["vague_qualifier", "no_paper_evidence", "duplicate", "unverifiable"]


class Rationale(Data):
    section: str = ""
    quote: str = ""


class TaskNode(Data):
    id: str
    requirements: str
    weight: int | float
    """Relative to its siblings."""
    sub_tasks: list["TaskNode"] = []
    task_category: Category | None = None
    finegrained_task_category: str | None = None
    rationale_from_paper: Rationale | None = None
    flags: list[Flag] = []
    reproduces: str = unless_default("")
    """A number as the paper prints it, if the leaf asks only that this is reproduced."""

    @property
    def leaves(self) -> list["TaskNode"]:
        return [leaf for child in self.sub_tasks for leaf in child.leaves] or [self]

    @property
    def category(self) -> Category:
        return self.task_category or "Code Development"


class Generator(Data):
    model: str
    prompt_sha256: str
    generated_at: str
    temperature: float | None = None


class ExecutionProfile(Data):
    """What the paper's experiment needs. It is a wish: the target's limits decide."""

    kind: Literal["cpu_single", "gpu_single", "gpu_multi", "mpi", "mpi_gpu"] | None = None
    paper_max_ranks: int | None = None
    paper_max_nodes: int | None = None
    min_ranks: int = 1
    min_nodes: int = 1
    accepts_reduced_scale: bool = True
    result_aggregation: Literal["rank0_csv"] | None = None
    metric_columns: list[str] = []
    requested_nodes: int | None = None
    ntasks_per_node: int | None = None
    requested_nodelist: str | None = None
    exclude_nodes: str | None = None
    exclusive: bool = False
    constraint: str | None = None
    requested_gpus_per_task: int | None = None
    requested_gpus_per_node: int | None = None
    gpu_type: str | None = None
    memory_gb_per_node: float | None = None
    memory_gb_per_cpu: float | None = None
    cpu_bind: str | None = None
    mem_bind: str | None = None
    hint: str | None = None
    module_loads: list[str] = []
    extra_sbatch_args: list[str] = []
    """Never passed to a scheduler."""


class ReproduceContract(Data):
    script_path: Literal["reproduce.sh"] = "reproduce.sh"
    max_runtime_sec: int = Field(21600, ge=60, le=43200)
    expected_artifacts: list[str] = []
    execution_profile: ExecutionProfile | None = None


class AuditStamp(Data):
    auditor_model: str | None = None
    audited_at: str = ""
    flags_count: int = 0


class TemplateStamp(Data):
    """The venue template that a rubric was written by."""

    id: str
    version: str | int | float = "1"
    mode: Literal["agent_benchmark", "paper_audit"] = "agent_benchmark"
    """The first grades a submission. The second grades what the paper itself says."""


class Rubric(Data):
    """`ors_rubric.json`."""

    version: Literal["3"] = "3"
    paper_sha256: str
    rubric_sha256: str = ""
    generator: Generator
    reproduce_contract: ReproduceContract
    template: TemplateStamp | None = None
    audit: AuditStamp | None = None
    rubric: TaskNode


class RubricMeta(Data):
    """`ors_rubric.meta.json`."""

    rubric_path: str = ""
    rubric_sha256: str = ""
    paper_sha256: str = ""
    leaves_count: int = 0
    depth: int = 0
    category_breakdown: dict[str, int] = {}
    target_leaf_count: int = 0
    auto_computed_target: bool = False
    model: str = ""
    prompt_sha256: str = ""
    warnings: list[str] = []
    error: str | None = None
    skipped_reason: str = ""


class Audit(Data):
    audited_path: str = ""
    flags_count: int = 0
    by_flag: dict[str, int] = {}
    leaves_total: int = 0
    leaves_flagged: int = 0
    regen_recommended: bool = False
    auditor_model: str | None = None
    warnings: list[str] = []
    skipped_reason: str = ""


class RubricRequest(Request):
    paper_text: str | None = None
    """Unset: the run's paper."""
    target_leaf_count: int | None = Field(None, ge=0, le=400)
    """0 chooses by the paper's length. Unset: `ors.target_leaves`."""
    template: str | None = None
    """The id of a venue template. Unset: `ors.template`."""


class GeneratedRubric(RubricMeta):
    rubric: dict[str, JsonValue] | None = None
    """The whole of `ors_rubric.json`, for a call that belongs to no run."""


GENERATE_RUBRIC = Operation(
    "ors-judge", "generate_rubric", RubricRequest, GeneratedRubric, "Write a PaperBench rubric from a paper."
)
AUDIT_RUBRIC = Operation("ors-judge", "audit_rubric", Nothing, Audit, "Flag the weak leaves of a run's rubric.")
