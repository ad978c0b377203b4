"""What the user gave a run, frozen at launch as `inputs.json`."""

import re
from typing import Self

from pydantic import model_validator

from ari_shared.base.operations import Data, unless_default
from ari_shared.contracts.held_out import SetAside
from ari_shared.contracts.repositories import Source


class UserCommand(Data):
    """The `## Baseline` or `## Evaluation` section of a goal."""

    command: str
    files: list[str] = []


class Repository(Data):
    """The `## Repository` section."""

    path: str
    """A checkout, from the goal's folder, or a git URL."""
    ref: str | None = None
    measure: str | None = None
    check: str | None = None
    protected: list[str] = []


class StatedFactor(Data):
    name: str
    levels: list[str]


class StatedDesign(Data):
    """A `## Design` section in which every factor is a line such as `- method: plain, pruned`."""

    command: str | None = None
    factors: list[StatedFactor]
    seeds: int | None = None
    treatment: str | None = None
    """The name of a factor, if the goal says which."""
    control: str | None = None
    """A level of the treatment, if the goal says which."""


class StatedHypothesis(Data):
    id: str
    text: str


class Goal(Data):
    """What `experiment.md` asks for. It is read once, at launch; later code asks these fields."""

    text: str
    """As it was written: for models, and for showing."""
    title: str
    provided_files: list[str] = []
    requirements: list[str] = []
    metric_names: list[str] = []
    metric_keyword: str | None = None
    higher_is_better: bool | None = None
    min_expected_metric: float | None = None
    required_workflow: str = ""
    rules: str = ""
    baseline: UserCommand | None = None
    evaluation: UserCommand | None = None
    partition: str | None = None
    max_cpus: int | None = None
    wants_batch: bool = False
    correctness: str | None = None
    """An expression that every measurement must satisfy."""
    language: str | None = None
    """The programming language that it asks for."""
    notices: list[str] = []
    """What the user should hear about how it was read."""
    repository: Repository | None = unless_default(None)
    test_files: list[str] = unless_default([])
    answers: list[str] = unless_default([])
    """Files that only the scorer may read, beside those of `evaluation`."""
    design: StatedDesign | None = unless_default(None)
    hypotheses: list[StatedHypothesis] = unless_default([])
    is_question: bool = unless_default(False)
    """It asks for a comparison, not for a winner. Without `design`, the design is in its prose."""
    environment: str | None = unless_default(None)
    """The path of a virtual or conda environment that the user has."""
    inferred: list[str] = unless_default([])
    """The fields that a model read from its prose. The others were stated."""

    @model_validator(mode="after")
    def _with_its_language(self) -> Self:
        """Here, so that a goal which was stored without one gets it too."""
        if "language" not in self.model_fields_set and re.search(r"\bin C(?![\w+#-])", self.text):
            self.language = "C"
        return self

    @property
    def named_metric(self) -> str | None:
        return self.metric_keyword or next(iter(self.metric_names), None)


class Dataset(Data):
    """A large file or folder: hashed once, mounted read-only, never copied."""

    name: str
    source: str
    """An absolute path, or one relative to the checkpoint."""
    sha256: str
    size: int
    is_folder: bool = False


class FileSet(Data):
    snapshot: str | None = None
    datasets: list[Dataset] = []

    @property
    def dataset_names(self) -> list[str]:
        return [dataset.name for dataset in self.datasets]


class HeldOut(Data):
    """Test data, which only final trials are given."""

    names: list[str]
    """The files and folders that it stands in for, as jobs call them."""
    given: FileSet
    """What the measuring command gets."""
    scorer: FileSet
    set_aside: SetAside | None = None
    """How ARI made it, if the goal named none."""


class Inputs(Data):
    version: int = 1
    goal: Goal
    provided: FileSet
    """Reaches every node."""
    baseline: FileSet | None = None
    """The user's starting code."""
    scorer: FileSet | None = None
    """Seen only by the scorer's job."""
    repository: Source | None = unless_default(None)
    """Where `baseline` came from, if the goal names a repository."""
    test: HeldOut | None = unless_default(None)

    @property
    def file_sets(self) -> list[FileSet]:
        tests = (self.test.given, self.test.scorer) if self.test else ()
        return [one for one in (self.provided, self.baseline, self.scorer, *tests) if one]


class RunMeta(Data):
    """`meta.json`."""

    run_id: str
    created_at: str = ""
    owner: str | None = None
    parent_run_id: str | None = None
    parent_node_id: str | None = None
    """The node of the parent run whose memory, with its ancestors', this run may read."""
    recursion_depth: int = 0
    inherit_idea_index: int | None = None
    disable_generate_ideas: bool = False
    """A child run that only tries the idea which it was given."""
    parent_terminated: bool = False
    parent_terminated_rationale: str = ""
    replay_of: str | None = None
    supplied: bool = False
    """The results were imported, not measured by ARI."""
    imported_from: str | None = None
    """The id of the ARI 0.9 run that they came from."""
