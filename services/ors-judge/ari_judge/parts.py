"""A design's means and effects, in a form that can be taken from its own trials or from a reproduction's."""

import math
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from ari_shared.contracts.designs import Contrast, Levels
from ari_shared.contracts.gate import Operand
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import sides
from ari_shared.science.trials import Table
from ari_shared.store.study import Study

LAST_BITS = 1e-6
"""Values that are closer than this share differ only in how they were added up."""


@dataclass(frozen=True)
class Part:
    analysis: Analysis
    metric: str
    levels: Levels
    contrast: Contrast | None = None
    is_ratio: bool = False

    @property
    def name(self) -> str:
        one, words = self.contrast, list(self.levels.values())
        if one:
            words = [f"{one.level} {'over' if self.is_ratio else 'minus'} {one.against}", *one.where.values()]
            words += [] if one.minus_where is None else ["less that of", *one.minus_where.values()]
        return f"{self.analysis.design.name} ({', '.join(words)})"

    def values(self, table: Table) -> list[float]:
        """One for each seed. Their mean is the statistic, also where that is a geometric mean."""
        if self.contrast is None:
            return list(table.sample(self.metric, self.levels).values())
        ours, theirs = sides(table, self.contrast, _log if self.is_ratio else float)
        differences = [one for seed in ours if seed in theirs and math.isfinite(one := ours[seed] - theirs[seed])]
        if not (self.is_ratio and differences):
            return differences
        centre = fmean(differences)
        return [math.exp(centre) * (1 + one - centre) for one in differences]

    def is_repeated_in(self, table: Table) -> bool:
        """The table holds some of the recorded seeds, and on each the recorded value."""
        again, recorded = self.values(table), self.values(Table(table.design, self.analysis.trials))
        same = map(partial(math.isclose, rel_tol=LAST_BITS), again, recorded)
        return 0 < len(again) == len(recorded) and all(same)


def _log(value: float) -> float:
    return math.log(value) if value > 0 else math.nan


def part_of(study: Study, operand: Operand) -> Part | None:
    """None for what the reruns of the baseline and the best node give, and for what no rerun can."""
    section, _, path = operand.metric_path.partition(".")
    analysis = study.analyses.get(operand.design) if operand.design else study.confirmation
    if analysis not in study.results or analysis is None:
        return None
    factor = analysis.design.treatment.name
    if section == "compared" and path in ("effect", "ratio.mean"):
        usual = Contrast(metric=analysis.metric, factor=factor, level=operand.node_id, against=analysis.control.name)
        contrast = operand.contrast or usual
        return Part(analysis, contrast.metric, {}, contrast, is_ratio=path != "effect")
    levels = operand.levels or {factor: operand.node_id}
    shipped = [{factor: node.id} for node in (study.baseline, study.best) if node]
    if section != "confirmed" or not path.endswith(".mean") or (analysis is study.selection and levels in shipped):
        return None
    return Part(analysis, path.removesuffix(".mean"), levels)
