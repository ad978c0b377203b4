"""Reviews of the paper and its figures. They advise; only the claim gate blocks."""

from typing import Literal

from pydantic import ConfigDict, Field, JsonValue

from ari_shared.base.operations import Data, Nothing, Operation, Request, unless_default
from ari_shared.contracts.checks import Checks, CheckSetup

FIGURE_THRESHOLD = 0.7
SEMANTIC_FILES = {
    "draft": "evaluation/evidence_grounded_semantic_review.json",
    "post_refine": "evaluation/evidence_grounded_semantic_review_post_refine.json",
}


class LineageThresholds(Data):
    """A venue's overrides of the `lineage_decision` block."""

    stagnation_window: int | None = Field(None, ge=1)
    stagnation_threshold: float | None = Field(None, ge=0)
    min_nodes_before_decision: int | None = Field(None, ge=0)
    rate_limit_per_run: int | None = Field(None, ge=0)


class RubricSummary(Data):
    id: str
    venue: str
    domain: str = ""
    version: str = ""
    description: str = ""
    author_hint: str = ""
    """What the venue expects of a paper, for its writer."""
    lineage_thresholds: LineageThresholds = Field(default_factory=LineageThresholds)


class RubricList(Data):
    rubrics: list[RubricSummary]


class ReviewPaper(Request):
    paper_text: str | None = None
    """The paper, as plain text or LaTeX. Unset: the run's draft."""
    rubric_id: str | None = None
    """Unset, like the rest: as configured."""
    num_reviews_ensemble: int | None = Field(None, ge=1, le=16)
    num_reflections: int | None = Field(None, ge=0, le=16)
    fewshot_mode: Literal["static", "dynamic"] | None = None


class ScoredDimension(Data):
    name: str
    value: float | None
    scale: tuple[int, int]


class Review(Data):
    """Each text section of the rubric is a further field."""

    model_config = ConfigDict(extra="allow")

    scores: dict[str, float | None] = {}
    score_dimensions: list[ScoredDimension] = []
    overall_score: float | None = None
    score: float | None = None
    """The same as `overall_score`."""
    decision: str = ""
    confidence: float | None = None
    issues: list[str] = []
    recommendations: list[str] = []
    figure_caption_issues: list[str] = []
    reflection_trace: list[dict[str, JsonValue]] = []


class ReviewReport(Review):
    """`review_report.json`. With several reviewers, the top level is the Area Chair's."""

    version: int = 1
    rubric_id: str = ""
    rubric_version: str = ""
    rubric_hash: str = ""
    venue: str = ""
    text_version: str = unless_default("")
    """Of the text that it is about."""
    verdict: str = ""
    """The same as `decision`."""
    feedback: str = ""
    citation_ok: bool | None = None
    """Whether every citation resolves. Null when the paper came without its bibliography."""
    n: int = 0
    fewshot_sources: list[dict[str, str]] = []
    pdf_text_snippet: str = ""
    captions_found: list[str] = []
    ensemble_reviews: list[Review] = []
    meta_review: Review | None = None
    skipped_reason: str = ""


class SemanticReviewRequest(Request):
    phase: Literal["draft", "post_refine"] = "draft"


class SemanticWarning(Data):
    type: Literal[
        "overclaim", "overgeneralization", "unsupported_claim", "interpretation", "visual_semantics", "method_mismatch"
    ]
    section: str = ""
    message: str


class Revision(Data):
    section: str = ""
    """The title of the section to change. Empty: wherever it applies."""
    instruction: str
    source: Literal["claim_gate", "semantic_review", "paper_review", "figure_review"] = "semantic_review"
    line: int | None = None
    """In `full_paper.tex`, for a finding of the gate."""


class SemanticReview(Data):
    """`evaluation/evidence_grounded_semantic_review[_post_refine].json`."""

    version: int = 1
    stage: str = "evidence_grounded_semantic_review"
    phase: str = "draft"
    status: Literal["ok", "revise", "skipped"] = "skipped"
    scores: dict[str, float] = {}
    warnings: list[SemanticWarning] = []
    suggested_revisions: list[Revision] = []
    detected_overclaim_count: int = 0
    resolved_overclaim_count: int = 0
    score_delta: float | None = None
    detected_overclaim_count_prev: int | None = None
    paper_sha256: str = ""
    text_version: str = unless_default("")
    """Of the text that it is about."""
    skipped_reason: str = ""

    @property
    def revisions(self) -> list[Revision]:
        """A warning about a section with no suggested revision stands for one."""
        covered = {one.section for one in self.suggested_revisions}
        bare = [Revision(section=one.section, instruction=one.message) for one in self.warnings]
        return [*self.suggested_revisions, *(one for one in bare if one.section not in covered)]


class ReviewFigure(Request):
    image_path: str | None = None
    """A PNG or PDF in the checkpoint."""
    image_base64: str | None = None
    """A PNG or PDF, for callers with no workspace."""
    caption: str = ""
    context: str = ""


class ReviewTable(ReviewFigure):
    latex: str | None = None
    """The table's source, in place of an image."""


class FigureReview(Data):
    figure: str = ""
    """Its file's name without the suffix, such as `fig_1`."""
    score: float | None = None
    """From 0 to 1."""
    issues: list[str] = []
    suggestions: list[str] = []
    skipped_reason: str = ""


class FigureReviews(Data):
    """`vlm_review.json`."""

    version: int = 1
    score: float | None = None
    """That of the worst figure."""
    figures: list[FigureReview] = []
    feedback: str = ""
    """What to change, by figure. The workflow passes it back as `{{vlm_feedback}}`."""
    skipped_reason: str = ""


class MergedReviews(Data):
    """`review_merge_log.json`: all that the refiner is asked to change, the gate's findings first."""

    version: int = 1
    suggested_revisions: list[Revision] = []
    sources: dict[str, str] = {}
    """By review: `merged`, `missing`, or why it was skipped."""


LIST_RUBRICS = Operation("evaluator", "list_rubrics", Nothing, RubricList, "List the venue rubrics.")
CHECK_RUBRIC = Operation("evaluator", "check_rubric", CheckSetup, Checks, "Try to read the rubric.", public=False)
DESCRIBE_RUBRIC = Operation(
    "evaluator", "describe_rubric", Nothing, RubricSummary, "Describe the configured rubric.", public=False
)
REVIEW_PAPER = Operation(
    "evaluator", "review_compiled_paper", ReviewPaper, ReviewReport, "Review a paper by a venue's rubric."
)
SEMANTIC_REVIEW = Operation(
    "evaluator",
    "evidence_grounded_semantic_review",
    SemanticReviewRequest,
    SemanticReview,
    "Compare what a run's paper says with its measurements and code.",
)
REVIEW_FIGURE = Operation("evaluator", "review_figure", ReviewFigure, FigureReview, "Look at a figure.")
REVIEW_TABLE = Operation("evaluator", "review_table", ReviewTable, FigureReview, "Look at a table.")
REVIEW_FIGURES = Operation(
    "evaluator", "review_figures_all", Nothing, FigureReviews, "Look at each figure of a run.", public=False
)
MERGE_REVIEWS = Operation(
    "evaluator", "merge_reviews", Nothing, MergedReviews, "Gather a run's reviews into one list of revisions."
)
