"""A review's points, the experiments that answer them, and what those found."""

from typing import Literal

from pydantic import Field

from ari_shared.base.operations import Data, Nothing, Operation, unless_default
from ari_shared.contracts.designs import Design, Estimate, Levels


class Point(Data):
    text: str
    kind: Literal["evidence", "writing", "cannot"]
    answer: str = ""
    """What the text has to say, or why the point cannot be met. It holds no number."""
    experiment: str = ""
    """The name of the one that answers it."""


class FollowUp(Data):
    """An experiment that a review calls for. The run's own programs are its control, and run again beside it."""

    design: Design
    """As yet without recipes. Its levels that have a node are the search's programs."""
    method: str = ""
    """What the agent has to add to a copy of the files."""
    meanings: dict[str, str] = {}
    """By new metric."""
    built: list[str] = []
    """The levels of the treatment that run on that copy. The others run on their frozen files."""
    extends: str = unless_default("")
    """An earlier follow-up, whose code that copy starts with."""
    seconds: float = 0
    """How long its trials may take in all."""
    passed_over: str = ""
    """Why it is not run."""


class Round(Data):
    """A review, sorted."""

    number: int
    text_version: str
    score: float | None = None
    decision: str = ""
    points: list[Point] = []
    follow_ups: list[FollowUp] = []
    """The most worth for its cost first."""
    budget_share: float = 1
    """How much of the budget may be spent when they are built. The rest writes the paper again."""

    @property
    def granted(self) -> list[FollowUp]:
        return [one for one in self.follow_ups if not one.passed_over]


class RoundRequest(Data):
    round: Round | None = None


class SortedReview(Data):
    """`review_points.json`: the latest review."""

    version: int = 1
    round: Round | None = None
    requested_experiments: RoundRequest = Field(default_factory=RoundRequest)
    skipped_reason: str = ""


class Found(Data):
    """A level against the control, from the experiment's own trials."""

    metric: str
    level: str
    against: str
    where: Levels
    mean: float | None
    control_mean: float | None
    effect: float | None
    low: float | None
    high: float | None
    ratio: Estimate | None = None
    """Of a time, whose test is of this."""
    p_adjusted: float | None
    n: int
    reading: Literal["better", "worse", "higher", "lower", "the same", "unclear", "not measured"]


class ReviewExperiment(Data):
    name: str
    status: Literal["planned", "running", "done", "not_run"]
    reason: str = ""
    """Why it was not run, or why trials failed."""
    size: str
    factors: dict[str, list[str]]
    """The treatment first, and of its levels the control."""
    findings: list[Found] = []
    trials_file: str = ""
    """In the checkpoint. Each line names its job."""


class AnsweredReview(Data):
    number: int
    score: float | None
    decision: str
    points: list[Point]
    experiments: list[ReviewExperiment]


SORT_REVIEW = Operation(
    "evaluator", "sort_review", Nothing, SortedReview, "Turn a review's points into experiments.", public=False
)
