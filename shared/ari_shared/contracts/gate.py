"""Claims, their anchors in a paper, and the gate's report on them."""

from typing import Any, Literal

from pydantic import Field, JsonValue

from ari_shared.base.operations import Data, Operation, Request, unless_default
from ari_shared.config.gate import Mode, Scope
from ari_shared.contracts.designs import Contrast
from ari_shared.contracts.evaluation import MetricContract

Phase = Literal["draft", "final"]


def report_file(phase: Phase) -> str:
    return f"evaluation/claim_evidence_hard_gate_{phase}.json"


class Operand(Data):
    node_id: str
    metric_path: str
    """`measurements.<name>` (or `scores`, `params`, `metrics`), a bare name, `confirmed.p_value`, or
    `confirmed.<name>.mean|sd|low|high|n|min|max|ties|failed`. An item of a series is `measurements.<name>.<index>`.
    With a `contrast`, it is `compared.effect|low|high|n|p|p_adjusted|speedup|efficiency`,
    `compared.ratio.mean|low|high`, or a count of its conditions, `compared.lower|higher|cells`."""
    design: str | None = unless_default(None)
    """The id of the design that `confirmed` and `compared` read. Unset: the confirmation."""
    levels: dict[str, str] | None = unless_default(None)
    """For `confirmed`: the cells, with other factors pooled. Unset: the level that is the node."""
    contrast: Contrast | None = unless_default(None)
    environment: dict[str, JsonValue] | None = None


class Assertion(Data):
    """How one number follows from measurements. The gate recomputes it, and never trusts `value` or `tolerance`."""

    id: str
    claim_id: str = ""
    metric: str = ""
    value: float | None = None
    formula: str = "identity"
    """A name from `ari_shared.science.formulas`."""
    operands: dict[str, Operand] = {}
    """By role: `value`, or `baseline` and `proposed`."""
    tolerance: dict[str, float] | float = {"absolute": 0.0, "relative": 0.0}
    text_span: str | None = None
    unit: str | None = None
    cross_environment: bool | None = None
    aggregation: dict[str, JsonValue] | None = None


class Printed(Data):
    """The part of `manuscript.json` that says what the anchors of ARI's own paper stand for. It holds no value."""

    assertions: list[Assertion] = []
    cells: dict[str, list[str]] = {}
    """By the claim in a table cell's anchor, the labels of its row and its column."""
    names: list[str] = []
    """Those of methods and conditions that have a number in them."""

    def beside(self, earlier: "Printed") -> "Printed":
        assertions = {one.id: one for one in earlier.assertions + self.assertions}
        names = sorted({*earlier.names, *self.names})
        return Printed(assertions=list(assertions.values()), cells=earlier.cells | self.cells, names=names)


class Briefing(Printed):
    """With what its writer was told that no other file holds, and that its auditor is told too."""

    notes: str = ""
    """The user's `paper_context`."""
    profile: str = ""
    """Of a repository's baseline, by function."""


class Support(Data):
    nodes: list[str] = []
    results: list[Operand] = []
    figures: list[str] = []
    artifacts: list[JsonValue] = []


class Claim(Data):
    id: str
    text: str = ""
    section: str = ""
    status: Literal["draft", "supported", "unsupported", "rejected"] = "draft"
    supported_by: Support = Field(default_factory=Support)
    numeric_assertions: list[Assertion] = []
    risk: JsonValue = None


class Placed(Data):
    """Where something stands in the LaTeX source. Lines and columns count from 1."""

    file: str | None = None
    """Unset: the manuscript itself. Else a file that it inputs."""
    line: int | None = None
    column: int | None = None
    text: str | None = None
    """The source text at that place, exactly, so that it can be wrapped in a mark: `94.2\\%`, `\\SI{3}{ms}`."""
    section: str | None = None


class Finding(Placed):
    type: str
    message: str
    """Complete in itself, with the stated and the true value; only the place is left out."""
    claim_id: str | None = None
    numeric_id: str | None = None
    reported: float | None = None
    """The stated value."""
    recomputed: float | None = None
    """The true value."""
    formula: str | None = None
    tolerance: dict[str, float] | None = None
    value: float | None = None
    classified_as: str | None = None
    config_id: str | None = None
    """`*` for the whole run."""
    metric: str | None = None
    invariant: str | None = None
    expr: str | None = None
    provenance: str | None = None
    claim: str | None = None
    missing: list[str] | None = None
    sentence: str | None = None
    """The words around it."""

    def describe(self) -> str:
        place = f"{self.file} " if self.file else ""
        return f"{place}line {self.line}: {self.message}" if self.line else self.message


class MeasuredOperand(Operand):
    role: str
    value: float
    job_ids: list[str] = []
    """The jobs whose output holds the value: one, or all the reruns. Empty where results were supplied."""


class VerifiedNumber(Placed):
    printed: str
    """As a reader sees it, with its unit: `41.5 GB/s`."""
    reported: float
    recomputed: float
    unit: str = ""
    claim_id: str
    numeric_id: str
    anchor: str
    """`CLAIM:C1:NC1`."""
    repeated: bool = False
    """It has no anchor of its own, and repeats a number that has."""
    metric: str
    formula: str
    operands: list[MeasuredOperand]
    sentence: str = ""

    @property
    def job_ids(self) -> list[str]:
        return [job for operand in self.operands for job in operand.job_ids]


class GateReport(Data):
    """`evaluation/claim_evidence_hard_gate_<phase>.json`."""

    version: int = 1
    gate: Literal["claim_evidence_hard_gate"] = "claim_evidence_hard_gate"
    phase: Phase
    policy: Mode
    comparison_scope: Scope = "any"
    status: Literal["passed", "warn", "failed"]
    should_block: bool
    fit_for_strict: bool = False
    """Strict mode finds nothing that blocks, whichever mode this was."""
    read_to_end: bool = True
    """False when something is unclosed or missing. That blocks in `warn` mode too."""
    errors: list[Finding] = []
    warnings: list[Finding] = []
    metrics: dict[str, int | float] = {}
    verified: list[VerifiedNumber] = []
    evidence: Literal["receipts", "results.json", "inline"] = "results.json"
    """Where the true values were read."""
    manuscript_sha256: str = ""
    """From `ari_shared.store.clearance.manuscript_digest`."""
    included: dict[str, str] = {}
    """The same for each file that the manuscript inputs, and for its bibliography."""
    truncated: bool = False
    """The lists were cut to fit in a reply. The file is never cut."""


class GateRequest(Request):
    phase: Phase = "final"
    mode: Mode | None = None
    """Unset: the run's policy; with no run, `strict`."""
    paper: str | None = None
    """LaTeX to check instead of the run's manuscript. Then nothing is written, and a block is only reported."""
    results: dict[str, dict[str, Any]] | None = None
    """To check `paper` without a run: by the name that anchors use (`cfg1`), that configuration's `results.json`."""
    contract: MetricContract | None = None
    """With `results`: the metric contract."""
    assertions: list[Assertion] = []
    """With `results`: what anchors without `formula=` refer to. A `node_id` is a key of `results`."""
    references: list[str] | None = None
    """With `results`: the keys that may be cited. Unset: citations are not checked."""


class LinkRequest(Request):
    phase: Phase = "draft"


class Linked(Data):
    file: str
    """`paper_claim_links.json`, or `paper_claim_links_final.json`."""
    counts: dict[str, int]


CLAIM_GATE = Operation(
    "evaluator", "claim_evidence_hard_gate", GateRequest, GateReport, "Check a paper's numbers against its results."
)
LINK_PAPER_CLAIMS = Operation(
    "evaluator", "link_paper_claims", LinkRequest, Linked, "List a paper's anchors and numbers, and what they refer to."
)
