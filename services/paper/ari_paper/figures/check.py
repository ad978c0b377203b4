"""Is what a model's figure shows what was measured? An axis is held to the one quantity that its label names."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ari_paper.figures.charts import Words
from ari_paper.science.context import Configuration, Context
from ari_paper.science.numbers import NUMBER, Settings, numbers_in
from ari_shared.base.operations import Data
from ari_shared.contracts.paper import Panel, Series

MIXED = "Value"
"""The label of an axis that several metrics share. Each series then names its own."""
_COMPARISONS: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "ratio": ("relative to baseline", lambda base, value: value / base),
    "factor": ("factor below baseline", lambda base, value: base / value),
    "percent": ("change from baseline (%)", lambda base, value: 100 * (value - base) / abs(base)),
    "difference": ("difference from baseline", lambda base, value: value - base),
}
Pool = Callable[[Configuration], list[float]]


class Drawn(Data):
    panels: list[Panel]
    words: list[str]
    inches: float | None = None
    """Its width."""


def axis_labels(context: Context) -> dict[str, dict[str, str]]:
    """By metric, the label of each quantity that may be drawn."""
    words, found = Words(context), {}
    for metric in dict.fromkeys(name for one in context.configurations for name in one.measurements):
        compared = {kind: f"{words.name(metric)}, {label}" for kind, (label, _) in _COMPARISONS.items()}
        found[metric] = {"value": words.axis(metric)}
        if metric == context.metric.key:
            found[metric] |= compared | {"gap": words.axis(metric, "gap to best")}
    return found


def problems_in(drawn: Drawn, context: Context, *, is_diagram: bool = False) -> list[str]:
    checker = _Checker(context, drawn.panels)
    problems = [problem for panel in drawn.panels for problem in checker.problems(panel)]
    if not is_diagram and not any(panel.series for panel in drawn.panels):
        problems.append("it plots no data")
    pools = [] if is_diagram else checker.pools.values()
    measured = [value for pool in pools for one in context.configurations for value in pool(one)]
    settings, own = Settings(context), {*checker.pools, *checker.names.values()}
    for text in (text for text in drawn.words if _plain(text) not in own):
        unknown = [number for number in settings.reported(text) if not _rounds_from(number, measured)]
        problems += [f"its text {text!r} holds {number}, which was not measured" for number in unknown]
    return list(dict.fromkeys(problems))[:6]


class _Checker:
    def __init__(self, context: Context, panels: list[Panel]) -> None:
        self._context, self._panels, words = context, panels, Words(context)
        self.names = {one.id: _plain(words.name(one.id)) for one in context.configurations}
        self.pools: dict[str, Pool] = {
            _plain(label): partial(_values, context, metric, kind)
            for metric, labels in axis_labels(context).items()
            for kind, label in labels.items()
        }

    def problems(self, panel: Panel) -> Iterator[str]:
        # Panels that share an axis label it once.
        x_label = panel.x_label or next((one.x_label for one in self._panels if one.x_label), "")
        y_label = panel.y_label or next((one.y_label for one in self._panels if one.y_label), "")
        is_across = panel.y_is_named and not panel.x_is_named
        label, other = (x_label, y_label) if is_across else (y_label, x_label)
        if not (other or panel.x_is_named or panel.y_is_named):
            yield "the x axis has no label"
        for series in (part for one in panel.series for part in (self._by_metric(one) if label == MIXED else [one])):
            pool = self.pools.get(_longest_in(series.label, self.pools) if label == MIXED else _plain(label))
            if series.kind.startswith("unchecked"):
                yield f"it draws a {series.kind.split()[1]}; only lines, points, bars, intervals and bands are checked"
            elif pool is None:
                yield f"its values stand on an axis labelled {label!r}, which is none of data['labels']"
            elif problem := self._problem(series, panel, pool, self.pools.get(_plain(other))):
                yield problem

    def _by_metric(self, series: Series) -> list[Series]:
        """Where the ticks name metrics, as of the rivals that one program scored, each point is a series of its own."""
        if not series.names or not all(_longest_in(tick, self.pools) for tick in series.names):
            return [series]
        points = zip(series.x, series.y, series.names, strict=True)
        whose = _longest_in(series.label, self.names.values())
        return [Series(kind=series.kind, label=tick, x=[x], y=[y], names=[whose]) for x, y, tick in points]

    def _problem(self, series: Series, panel: Panel, pool: Pool, other: Pool | None) -> str:
        context, is_across = self._context, panel.y_is_named and not panel.x_is_named
        if series.kind.startswith("level"):
            level = series.y[0] if series.kind == "level_y" else series.x[0]
            is_known = _among(level, [0, 1, *(value for one in context.configurations for value in pool(one))])
            return "" if is_known else f"a line is drawn at {level:g}, which was not measured"
        for index, point in enumerate(zip(series.x, series.y, strict=True)):
            at, value = reversed(point) if is_across else point
            tick = series.names[index] if series.names else ""
            owners = self._owners(tick, series, panel)
            if not owners:
                return f"{tick!r} names no configuration: use their `name`, on the axis or in the legend"
            fitting = (one for one in owners if _is_measured(value, pool(one), one, series.kind))
            if not any(series.names or self._is_place(at, one, other) for one in fitting):
                whose = f" of {owners[0].id}" if len(owners) == 1 else ""
                return f"the point ({at:g}, {value:g}) of the {series.label or series.kind} is no measurement{whose}"
        return ""

    def _owners(self, tick: str, series: Series, panel: Panel) -> list[Configuration]:
        """The configuration under whose name a point stands; else those with the setting that its tick gives."""
        everyone = self._context.configurations
        known = {name: id for id, name in self.names.items()} | {id: id for id in self.names}
        for text in (tick, series.label, panel.title):
            if name := _longest_in(text, known):
                return [self._context.by_id[known[name]]]
        if not tick or any(_longest_in(one.label, known) for one in panel.series if series.kind == "interval"):
            return everyone
        return [one for one in everyone if _plain(tick) in {_plain(str(value)) for value in one.params.values()}]

    def _is_place(self, at: float, one: Configuration, pool: Pool | None) -> bool:
        """Under a metric's label, x is that metric. Otherwise it is a count or a setting."""
        if pool:
            return _among(at, pool(one))
        lists = [one.reruns, *(values for values in one.measurements.values() if isinstance(values, list))]
        is_count = at.is_integer() and 0 <= at <= max(self._context.node_count, *map(len, lists))
        return is_count or _among(at, [*numbers_in([one.params, one.measurements]), *self._context.constants])


def _plain(text: str) -> str:
    return " ".join(text.replace("\\$", "$").lower().split())


def _longest_in(text: str, names: Iterable[str]) -> str:
    found = (name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", _plain(text)))
    return max(found, key=len, default="")


def _values(context: Context, metric: str, kind: str, one: Configuration) -> list[float]:
    values = _measured(context, metric, one)
    if kind == "gap":
        return [abs(context.top - value) for value in values]
    if kind not in _COMPARISONS:
        return values
    baseline = context.by_id[context.baseline]
    bases = [baseline.value(metric), baseline.estimates[metric].mean if metric in baseline.estimates else None]
    usable = [(base, value) for base in bases if base is not None for value in values]
    divisor = {"factor": 1, "ratio": 0, "percent": 0}.get(kind)
    return [_COMPARISONS[kind][1](*pair) for pair in usable if divisor is None or pair[divisor]]


def _measured(context: Context, metric: str, one: Configuration) -> list[float]:
    """Its measurements and reruns, their mean and median, and the ends of the usual error bars."""
    taken, values = list(numbers_in(one.measurements.get(metric))), list[float]()
    for sample in (taken, one.reruns if metric == context.metric.key else []):
        values += sample
        if len(sample) > 1:
            values += [
                statistics.median(sample),
                *_bars(statistics.fmean(sample), statistics.stdev(sample), len(sample)),
            ]
    if found := one.estimates.get(metric):
        values += [found.low, found.high, *_bars(found.mean, found.sd, found.n)]
    return values


def _bars(mean: float, sd: float, n: int) -> list[float]:
    return [mean + sign * half for half in (0, sd, sd / math.sqrt(n)) for sign in (1, -1)]


def _is_measured(value: float, pool: list[float], one: Configuration, kind: str) -> bool:
    """An error bar may also be what the program itself reported, such as a standard deviation or a quantile."""
    if _among(value, pool):
        return True
    own = list(numbers_in(one.measurements)) if kind in ("interval", "band") else []
    return _among(value, own) or any(_among(abs(value - centre), own) for centre in pool)


def _among(value: float, pool: Iterable[float]) -> bool:
    return any(math.isclose(value, known, rel_tol=1e-6, abs_tol=1e-12) for known in pool)


def _rounds_from(text: str, measured: list[float]) -> bool:
    found = NUMBER.search(text)
    if found is None:  # "tenfold"
        return False
    step = 10.0 ** (min(int(found["exponent"] or 0), 300) - len(found["fraction"] or ""))
    stated = float(found["number"].replace(",", ""))
    return any(abs(stated - abs(value) * scale) <= step * 0.500001 for value in measured for scale in (1, 100, 1e3))
