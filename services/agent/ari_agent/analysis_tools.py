"""The benchmark tools. They read the episode's files, so that no number passes through the model on its way in."""

import io
import math
import threading

from ari_shared.agentkit.react import Observation, Tool, Use, threaded_tool
from ari_shared.base.errors import BadInput
from ari_shared.base.tables import Table, column, number, numbers, read_table
from ari_shared.base.text import one_line
from ari_shared.contracts.tools import AnalyzeResults, Plot, StatisticalTest
from ari_shared.store.snapshots import relative_path

MAX_BYTES = 16 * 2**20
MAX_COLUMNS = 40
MAX_POINTS = 20_000
MAX_CATEGORIES = 60
_MATPLOTLIB = threading.Lock()  # it is not thread-safe


def analysis_tools() -> list[Tool]:
    return [
        threaded_tool("analyze_results", AnalyzeResults, _analyze),
        threaded_tool("plot", Plot, _plot),
        threaded_tool("statistical_test", StatisticalTest, _compare),
    ]


def _table(use: Use, path: str) -> Table:
    return read_table(path, use.task.run.snapshots.read(use.episode.snapshot, path, MAX_BYTES))


def _analyze(use: Use, given: AnalyzeResults) -> Observation:
    table = _table(use, given.path)
    if given.group_by:
        groups, grouped = column(table, given.group_by), Table()
        for name, cells in table.items():
            for group, cell in zip(groups, cells, strict=False) if name != given.group_by else ():
                grouped.setdefault(f"{name} [{given.group_by}={group}]", []).append(cell)
        table = grouped
    lines = [f"{one_line(name, 100)}: {_summary(cells)}" for name, cells in list(table.items())[:MAX_COLUMNS]]
    more = [f"and {len(table) - MAX_COLUMNS} more"] if len(table) > MAX_COLUMNS else []
    return Observation(text="\n".join(lines + more) or f"{given.path} holds no values")


def _summary(cells: list[object]) -> str:
    import numpy

    values = numpy.array(numbers(cells))
    if not values.size:
        distinct = list(dict.fromkeys(map(str, cells)))
        return f"{len(cells)} values, {len(distinct)} distinct: {one_line(', '.join(distinct[:8]), 120)}"
    facts = {"mean": values.mean()} | ({"sd": values.std(ddof=1)} if values.size > 1 else {})
    facts |= {"min": values.min(), "median": numpy.median(values), "max": values.max()}
    left_out = f" ({len(cells) - values.size} missing or not finite)" if values.size < len(cells) else ""
    return f"n={values.size} {' '.join(f'{name}={value:.6g}' for name, value in facts.items())}{left_out}"


def _pairs(first: list[object], second: list[object]) -> tuple[list[float], list[float]]:
    """The rows in which both are numbers."""
    if len(first) != len(second):
        raise BadInput(f"the columns cannot be paired: they have {len(first)} and {len(second)} rows")
    rows = [(a, b) for a, b in zip(map(number, first), map(number, second), strict=True) if None not in (a, b)]
    return numbers(a for a, _ in rows), numbers(b for _, b in rows)


def _compare(use: Use, given: StatisticalTest) -> Observation:
    import numpy
    from scipy import stats

    first, second = (column(_table(use, one.partition(":")[0]), one.partition(":")[2]) for one in (given.a, given.b))
    paired = given.test in ("paired", "wilcoxon")
    a, b = map(numpy.array, _pairs(first, second) if paired else (numbers(first), numbers(second)))
    if min(a.size, b.size) < 2:
        raise BadInput(f"each sample needs two numbers or more; these have {a.size} and {b.size}")
    spread = numpy.ptp(a - b) if paired else max(numpy.ptp(a), numpy.ptp(b))
    if spread == 0:
        raise BadInput(f"nothing varies, so no test applies; the means are {a.mean():.6g} and {b.mean():.6g}")
    tests = {"paired": stats.ttest_rel, "mannwhitney": stats.mannwhitneyu, "wilcoxon": stats.wilcoxon}
    result = stats.ttest_ind(a, b, equal_var=False) if given.test == "welch" else tests[given.test](a, b)
    difference = f"mean a - b = {a.mean() - b.mean():.6g}"
    if given.test in ("welch", "paired"):
        low, high = result.confidence_interval()
        scale = (a - b).std(ddof=1) if paired else math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
        difference += f" (95% interval {low:.6g} to {high:.6g}), Cohen's d = {(a.mean() - b.mean()) / scale:.3g}"
    verdict = f"{given.test}: statistic = {result.statistic:.6g}, two-sided p = {result.pvalue:.4g}"
    return Observation(text=f"a: {_summary(list(a))}\nb: {_summary(list(b))}\n{difference}\n{verdict}")


def _plot(use: Use, given: Plot) -> Observation:
    table, output = _table(use, given.path), relative_path(given.output)
    form = output.rpartition(".")[2].lower()
    if form not in ("png", "pdf", "svg"):
        raise BadInput("the output must end in .png, .pdf or .svg")
    series = {name: column(table, name) for name in given.y[:12] or [""]}
    if empty := [name for name, cells in series.items() if not numbers(cells)]:
        raise BadInput(f"the column {empty[0]} holds no numbers")
    rows = len(next(iter(series.values())))
    try:
        with _MATPLOTLIB:
            image = _draw(given, column(table, given.x) if given.x else list(range(rows)), series, form)
    except (ValueError, OverflowError, IndexError) as error:
        raise BadInput(f"these columns cannot be drawn: {one_line(str(error))}") from error
    return Observation(
        text=f"wrote {output}", snapshot=use.task.run.snapshots.put(use.episode.snapshot, {output: image})
    )


def _draw(given: Plot, x: list[object], series: Table, form: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    named = given.kind == "bar" or not numbers(x)
    if given.kind not in ("hist", "box") and len(x) > (limit := MAX_CATEGORIES if named else MAX_POINTS):
        raise BadInput(f"{len(x):,} rows are too many for this plot (at most {limit:,}); try hist or box")
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(6, 4), layout="constrained")
        axes, width = figure.subplots(), 0.8 / len(series)
        for place, (name, cells) in enumerate(series.items()):
            if given.kind == "hist":
                axes.hist(numbers(cells), bins=30, alpha=0.6, label=name)
            elif given.kind == "box":
                axes.boxplot(numbers(cells), positions=[place], tick_labels=[name])
            else:
                across, up = _pairs(list(range(len(x))) if named else x, cells)
                if given.kind == "bar":
                    axes.bar([at - 0.4 + width * (place + 0.5) for at in across], up, width, label=name)
                else:
                    axes.plot(across, up, "o" if given.kind == "scatter" else ".-", label=name)
                if named:
                    axes.set_xticks(range(len(x)), [one_line(str(cell), 20) for cell in x], rotation=30, ha="right")
        values = ", ".join(series)
        axes.set_xlabel(values if given.kind == "hist" else given.x)
        axes.set_ylabel("count" if given.kind == "hist" else values)
        if len(series) > 1 and given.kind != "box":
            axes.legend()
        figure.savefig(image := io.BytesIO(), format=form, dpi=150)
    return image.getvalue()
