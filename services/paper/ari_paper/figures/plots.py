"""A plot is declared by its factors and built here, from a design's own trials and comparisons."""

import math
import re
from collections.abc import Callable, Sequence

from ari_paper.figures.charts import Chart, Mark, Pane, Plot, Trace, Words, ends, mean_mark, needs_log
from ari_paper.figures.curves import Curve
from ari_paper.science.queries import level_in
from ari_shared.base.errors import BadInput
from ari_shared.base.text import suggestion
from ari_shared.contracts.designs import Comparison, Contrast, Factor, Levels
from ari_shared.contracts.paper import PlotSpec
from ari_shared.science.analysis import Analysis
from ari_shared.science.follow_ups import held_in, topic_of
from ari_shared.science.plans import RESOURCES
from ari_shared.science.statistics import compare, is_time
from ari_shared.science.trials import cells_of
from ari_shared.store.workspace import digest

MAX_ROWS = 30
"""More would not fit on a page. A further row of panels takes the room of three."""
MAX_LINES = 7
"""The palette's colours."""
MAX_PANES = 12
MAX_DOTS = 30
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d{1,2})?%?", re.ASCII | re.IGNORECASE)


def is_numeric(factor: Factor) -> bool:
    return len(factor.levels) > 1 and all(map(_NUMBER.fullmatch, factor.names))


def _number(level: str) -> float:
    return float(level.removesuffix("%"))


def declared(spec: PlotSpec, analyses: Sequence[Analysis], words: Words) -> Plot:
    """Raises `BadInput`, in words for the writer."""
    known = {one.design.name: one for one in analyses}
    if spec.experiment not in known:
        raise BadInput(f"there is no experiment {spec.experiment}{suggestion(spec.experiment, known)}")
    frame = _Frame(spec, known[spec.experiment], words)
    kinds = {"mean": frame.means, "difference": frame.differences, "speedup": frame.speedups, "curve": frame.curves}
    plot = kinds[spec.show]()
    if not any(ends(pane.traces) for pane in plot.chart.panes):
        raise BadInput("too few trials gave a value to draw it")
    return plot


class _Frame:
    """Which factor goes where. The treatment is never averaged over."""

    def __init__(self, spec: PlotSpec, analysis: Analysis, words: Words) -> None:
        self._spec, self._analysis, self._words, self._design = spec, analysis, words, analysis.design
        self._y, treatment = spec.y or analysis.metric, analysis.design.treatment
        self._where = held_in(self._design) | dict(level_in(words.context, analysis, word) for word in spec.where)
        self._against = level_in(words.context, analysis, f"{treatment.name}={spec.against or treatment.names[0]}")[1]
        free = {one.name: one.names for one in analysis.design.factors if one.name not in self._where}
        x, series, panels = "" if spec.show == "curve" else spec.x or treatment.name, spec.series, spec.panels
        if treatment.name in free and treatment.name not in (x, series, *panels):
            series, panels = (series, [*panels, treatment.name]) if series else (treatment.name, panels)
        placed = list(filter(None, [x, series, *panels]))
        if wrong := [name for name in placed if name not in free or placed.count(name) > 1]:
            raise BadInput(f"`x`, `series` and `panels` take different factors among {', '.join(free)}, not {wrong[0]}")
        if spec.show != "curve" and self._y not in analysis.table.metrics:
            raise BadInput(f"{self._y} is no metric of {spec.experiment}{suggestion(self._y, analysis.table.metrics)}")
        if spec.show == "difference" and treatment.name in free:
            free[treatment.name].remove(self._against)
        self._is_along = bool(x) and is_numeric(self._factor(x))
        self._x, self._series, self._panels, self._free = x, series, panels, free
        self._levels = sorted(free[x], key=_number) if self._is_along else free.get(x, [])[:MAX_ROWS]
        self._lines = free.get(series, [""])[:MAX_LINES]
        self._pooled = [name for name in free if name not in placed and len(free[name]) > 1]
        cells = cells_of([self._factor(name) for name in panels])
        self._cells = [cell for cell in cells if all(level in free[name] for name, level in cell.items())]
        # The last factor's levels stand side by side, so that the panels form its grid.
        self._across = len(free[panels[-1]]) if panels and 2 <= len(free[panels[-1]]) <= 4 else 3
        rows = 0 if self._is_along else min(len(self._levels) * (1 + len(self._lines) // 3), MAX_ROWS)
        panes = len(self._cells) * (3 if spec.show == "speedup" else 1)
        if panes > MAX_PANES or math.ceil(panes / self._across) * (rows + 3) > MAX_ROWS + 3:
            raise BadInput(f"its {panes} panels would not fit on a page; hold or average over a factor")

    def _factor(self, name: str) -> Factor:
        return next(one for one in self._design.factors if one.name == name)

    def means(self) -> Plot:
        has_dots = not (self._series or self._is_along) and len(self._design.seeds) <= MAX_DOTS
        panes = self._panes(self._words.axis(self._y), lambda where: self._means(where, has_dots=has_dots))
        return self._plot(panes, dots=has_dots)

    def _means(self, where: Levels, *, has_dots: bool = False) -> list[Mark]:
        samples = {at: list(self._analysis.table.sample(self._y, cell).values()) for at, cell in self._points(where)}
        return [mean_mark(at, values, has_dots=has_dots) for at, values in samples.items() if values]

    def differences(self) -> Plot:
        treatment = self._design.treatment.name
        if self._where.get(treatment) == self._against:
            raise BadInput(f"it would compare {self._against} with itself")
        values = self._analysis.table.values(self._y, self._where | {treatment: self._against})
        as_ratio = is_time(self._design, self._y) and min(values, default=0) > 0

        def marks(where: Levels) -> list[Mark]:
            found = {at: self._compared(cell, treatment, self._against) for at, cell in self._points(where)}
            if as_ratio:
                ratios = {at: one.ratio for at, one in found.items() if one.ratio}
                return [Mark(at=at, value=one.mean, low=one.low, high=one.high) for at, one in ratios.items()]
            effects = ((at, one, one.effect) for at, one in found.items() if one.effect is not None)
            return [Mark(at=at, value=effect, low=one.low, high=one.high) for at, one, effect in effects]

        label = f"{self._words.name(self._y)}, ratio" if as_ratio else self._words.axis(self._y, "difference")
        panes = self._panes(label, marks)
        for pane in panes:
            pane.reference, pane.log_value = float(as_ratio), as_ratio
        control = self._words.context.called(self._against, treatment)
        return self._plot(panes, ratio=as_ratio, control=control, ablation=self._design.purpose == "ablation")

    def _compared(self, cell: Levels, factor: str, against: str) -> Comparison:
        held = {name: level for name, level in cell.items() if name != factor}
        contrast = Contrast(metric=self._y, factor=factor, level=cell[factor], against=against, where=held)
        return compare(self._analysis.table, contrast)

    def speedups(self) -> Plot:
        """A time's ratio is turned over, and a speed's is not."""
        better = self._words.context.better.get(self._y) or (1 if self._design.higher_is_better.get(self._y) else -1)
        least = _number(self._levels[0]) if self._is_along else 0
        if not (least > 0 and is_time(self._design, self._y) and self._x.lower() in RESOURCES):
            raise BadInput(
                f"`speedup` shows how a time scales with {', '.join(RESOURCES)}; to compare programs, use `difference`"
            )

        def marks(where: Levels, per_unit: bool) -> list[Mark]:
            found = [Mark(at=least, value=1)]
            for at, cell in self._points(where)[1:]:
                if (ratio := self._compared(cell, self._x, self._levels[0]).ratio) and ratio.low > 0:
                    share = least / at if per_unit else 1
                    low, value, high = sorted(share * one**better for one in (ratio.low, ratio.mean, ratio.high))
                    found.append(Mark(at=at, value=value, low=low, high=high))
            return found

        means = self._panes(self._words.axis(self._y), self._means)
        speedups = self._panes("Speed-up", lambda where: marks(where, per_unit=False))
        efficiencies = self._panes("Efficiency", lambda where: marks(where, per_unit=True))
        for speedup, efficiency in zip(speedups, efficiencies, strict=True):
            ideal = [Mark(at=at, value=at / least) for at in speedup.ticks]
            speedup.traces.append(Trace(label="Ideal", style="guide", marks=ideal))
            speedup.log_value, efficiency.reference, self._across = speedup.log_at, 1, 3
        return self._plot([pane for row in zip(means, speedups, efficiencies, strict=True) for pane in row])

    def curves(self) -> Plot:
        curve, spec, called = Curve(self._analysis, self._spec), self._spec, self._words.context.called
        panes = self._panes(self._words.axis(spec.y), curve.marks)
        for pane in panes:
            pane.at_label, pane.diagonal = self._words.axis(curve.x), spec.diagonal
            pane.log_value &= not spec.diagonal
        is_sparse = any(mark.hollow for pane in panes for trace in pane.traces for mark in trace.marks)
        grid = called(curve.grid) if curve.grid != curve.x else ""
        about = {"grid": grid, "weight": spec.weight and called(spec.weight), "diagonal": spec.diagonal}
        return self._plot(panes, along=called(curve.x), sparse=is_sparse, better=0, **about)

    def _points(self, where: Levels) -> list[tuple[float, Levels]]:
        """Each level of x, at its number or in its row. A level that failed keeps its row, which stays empty."""
        places = (_number(level) if self._is_along else row for row, level in enumerate(self._levels))
        return [(at, where | {self._x: level}) for at, level in zip(places, self._levels, strict=True)]

    def _panes(self, label: str, marks: Callable[[Levels], list[Mark]]) -> list[Pane]:
        words, series, panes = self._words, self._series, []
        ticks = list(map(_number, self._levels)) if self._is_along else []
        doubles = len(ticks) > 2 and ticks[0] > 0 and ticks[-1] - ticks[-2] > 1.5 * (ticks[1] - ticks[0])
        for cell in self._cells:
            traces = [
                Trace(
                    label=line and words.name(line, series),
                    colour=self._factor(series).names.index(line) if series else 0,
                    style="line" if self._x else "band",
                    marks=marks(self._where | cell | ({series: line} if series else {})),
                )
                for line in self._lines
            ]
            pane = Pane(title=words.condition(cell), value_label=label, traces=traces, ticks=ticks, log_at=doubles)
            pane.at_label = words.factor_axis(self._factor(self._x)) if ticks else ""
            panes.append(pane)
        is_log = all(needs_log(ends(pane.traces)) for pane in panes)
        for pane in panes:
            pane.log_value = is_log
        return panes

    def _plot(self, panes: list[Pane], **about: object) -> Plot:
        spec, design, context = self._spec, self._design, self._words.context
        rows = [] if self._is_along else [self._words.name(level, self._x) for level in self._levels]
        shown = {self._x: self._levels, self._series: self._lines}
        common = {
            "along": context.called(self._x) if self._is_along else "",
            "where": [context.called(level, factor) for factor, level in self._where.items()],
            "pooled": list(map(context.called, self._pooled)),
            "panels": list(map(context.called, self._panels)) if len(self._cells) > 1 else [],
            "own_scale": len(self._cells) > 1 and not spec.diagonal,
            "cut": any(len(levels) < len(self._free[name]) for name, levels in shown.items() if name),
            "test": design.split == "test",
            "development": context.has_test_data and design.purpose != "review",
            "topic": topic_of(design),
        }
        caption = self._words.caption(spec.show, self._y, **common | about)
        placed = (spec.table, self._x or spec.x, self._series, self._panels, sorted(self._where.items()), self._against)
        name = f"{design.name}.{spec.show}.{self._y}.{digest(repr((placed, spec.weight, spec.diagonal)), 6)}"
        return Plot(name, Chart(panes=panes, rows=rows, across=self._across), caption)
