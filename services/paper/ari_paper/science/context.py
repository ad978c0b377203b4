"""`verified_context.json`: all that the writer and the figures know of a run."""

from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from ari_shared.base.operations import Data, unless_default
from ari_shared.contracts.designs import Estimate, TestName
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.gate import Assertion
from ari_shared.contracts.ideas import Idea
from ari_shared.contracts.jobs import Hardware
from ari_shared.science.statistics import repeats_exactly
from ari_shared.store.snapshots import Entry

TABLE_ROWS = 20
Outcome = Literal["gain", "no_gain", "unsettled", "unconfirmed", "single", "study"]
"""`no_gain`: reruns found none. `unsettled`: reruns failed. `unconfirmed`: none ran. `single`: nothing to compare.
`study`: a question, which has no winner."""


class Fact(Data):
    """A value that a paper may print, and how the gate can recompute it."""

    name: str
    meaning: str
    number: str
    """As it is printed."""
    unit: str = ""
    """The metric's, `%`, `×` or none."""
    assertion: Assertion

    @property
    def printed(self) -> str:
        return self.number + (self.unit if self.unit in ("", "%", "×") else f" {self.unit}")


class Configuration(Data):
    """A node with a valid measurement."""

    id: str
    """`cfgN`, numbered in order of creation."""
    node_id: str
    rank: int
    parent: str | None
    """The nearest ancestor that is a configuration."""
    label: str
    name: str
    direction: str = ""
    what_was_done: str = ""
    holds: list[str] = unless_default([])
    """Where it combines several changes: the configurations that made them."""
    is_joined: bool = unless_default(False)
    """A merge that has all that it `holds`: no step on the way was reworked, or replaced an earlier one."""
    replaces: list[str] = unless_default([])
    """Of a change that the best has: the configurations whose changes it replaced, in part or whole."""
    params: dict[str, JsonValue] = {}
    measurements: dict[str, float | list[float]]
    flags: list[str] = []
    is_user_baseline: bool = False
    reruns: list[float] = []
    """Of the primary metric."""
    estimates: dict[str, Estimate] = {}
    was_rerun: bool = False
    only_in_selection: bool = unless_default(False)
    """It was rerun to choose the winner, but not on the test data."""
    is_control: bool = False
    is_spoiled: bool = unless_default(False)
    """Its failed reruns left a comparison unsettled."""
    beats_baseline: bool = False

    @property
    def is_exact(self) -> bool:
        """Every rerun gave the same value."""
        return repeats_exactly(self.reruns)

    def value(self, metric: str) -> float | None:
        found = self.measurements.get(metric)
        return None if isinstance(found, list) else found


class Failure(Data):
    node_id: str
    label: str
    name: str
    status: str
    reason: str


class Reruns(Data):
    runs: int
    planned: int
    alpha: float
    test: TestName = unless_default("welch_one_sided")
    finalists: int


class Context(Data):
    version: int = 1
    title: str
    goal: str
    idea: Idea | None = None
    metric: MetricContract
    other_metrics: list[str] = []
    outcome: Outcome
    baseline: str
    best: str
    """The configuration that the run stands behind."""
    configurations: list[Configuration]
    lineage: list[str]
    failures: list[Failure] = []
    node_count: int
    reruns: Reruns | None = None
    supplied: bool = False
    scored_by_user: bool = False
    command: str = ""
    hardware: list[Hardware] = []
    sources: dict[str, str] = {}
    """The measured code of the best configuration, by file name."""
    constants: list[float] = []
    """The numbers in the measured code of the configurations."""
    outputs: dict[str, Entry] = {}
    """Files that the best configuration left when it was measured."""
    facts: list[Fact] = []
    designs: list[str] = unless_default([])
    """The ids of those that stand, other than the confirmation."""
    factors: dict[str, list[str]] = unless_default({})
    """Their factors, each with those of its levels that are no configuration."""
    design_metrics: list[str] = unless_default([])
    sizes: list[float] = unless_default([])
    """Of the user's data."""
    listed: dict[str, list[int]] = unless_default({})
    """By noun, how many the measuring code lists: see `listed_in`."""
    seeds: list[int] = unless_default([])
    """How many each design has."""
    hypotheses: int = unless_default(0)
    has_test_data: bool = unless_default(False)
    packages: list[str] = unless_default([])
    """Those that the goal or the code names, each with its version."""
    links: dict[str, str] = unless_default({})
    """By factor, the word that goes before one of its levels: "on" wine."""
    names: dict[str, str] = unless_default({})
    """Filled by `naming`, for a metric, a factor, `cfgN` or `factor=level`."""
    better: dict[str, int] = unless_default({})
    """By metric, where it is known: 1 if higher is better, -1 if lower is."""

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([self.metric.key, *self.design_metrics, *self.other_metrics]))

    @cached_property
    def handles(self) -> dict[str, str]:
        """By node."""
        return {one.node_id: one.id for one in self.configurations}

    def key_of(self, word: str, factor: str = "") -> str:
        """Its key in `names`. A level needs its factor only if another factor has one of that name."""
        if word in self.handles or (not factor and word in self.names):
            return self.handles.get(word, word)
        owner = factor or next((name for name, levels in self.factors.items() if word in levels), "")
        return f"{owner}={word}" if owner else word

    def called(self, word: str, factor: str = "") -> str:
        """A metric, factor, level, node or `cfgN`, as it stands in a sentence: "the plain sieve"."""
        return self.names.get(self.key_of(word, factor)) or self.handles.get(word, word).replace("_", " ")

    def readable(self, word: str, factor: str = "") -> str:
        """As it stands in a table or on an axis: "Plain sieve"."""
        name = self.called(word, factor).removeprefix("the ")
        return name[:1].upper() + name[1:] if name.split()[0].islower() and name[0].isascii() else name

    @cached_property
    def by_id(self) -> dict[str, Configuration]:
        return {configuration.id: configuration for configuration in self.configurations}

    @cached_property
    def fact(self) -> dict[str, Fact]:
        return {fact.name: fact for fact in self.facts}

    @cached_property
    def top(self) -> float:
        """The best value of the primary metric in any run."""
        key = self.metric.key
        return max(
            (v for one in self.configurations for v in [one.value(key) or 0, *one.reruns]), key=self.metric.merit
        )

    @property
    def confirmed(self) -> list[Configuration]:
        """Those whose reruns give an interval, the baseline first."""
        found = [one for one in self.configurations if self.metric.key in one.estimates]
        return sorted(found, key=lambda one: one.id != self.baseline)

    def shown(self, most: int) -> list[Configuration]:
        """For a table or a figure, in their order. The winner's line, the baseline and all that were rerun are never
        left out. The worst, and then the best, fill it up to `most`."""
        named = {self.baseline, self.best, *self.lineage}
        named.update(one.id for one in self.configurations if one.estimates or one.was_rerun or one.only_in_selection)
        named.update(*(one.holds for one in self.configurations if one.id == self.best))
        others = [one for one in self.configurations if one.id not in named]
        others.sort(key=lambda one: (one.rank != len(self.configurations), one.rank))
        spare = max(most - sum(one.id in named for one in self.configurations), 0)
        left_out = {one.id for one in others[spare:]}
        return [one for one in self.configurations if one.id not in left_out]

    def mentioned(self, most: int) -> list[Configuration]:
        """Those that are shown, and those by which their rows describe them."""
        ids = {id for one in self.shown(most) for id in (one.id, one.parent, *one.holds)}
        return [one for one in self.configurations if one.id in ids]
