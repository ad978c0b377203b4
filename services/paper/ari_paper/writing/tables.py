"""A table is declared by its factors and built here, so that no label can part from its numbers."""

from collections.abc import Sequence
from itertools import product
from statistics import median_high
from typing import Literal

from ari_paper.science.facts import unit_of
from ari_paper.science.findings import answerable, hypotheses
from ari_paper.science.queries import Query, level_in
from ari_paper.writing.grid import LINES_PER_PAGE, Grid, typeset
from ari_paper.writing.markup import Renderer
from ari_paper.writing.phrases import joined, phrase
from ari_paper.writing.telling import plain, with_marks
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.base.text import suggestion
from ari_shared.contracts.designs import Levels
from ari_shared.science.analysis import Analysis
from ari_shared.science.confirmation import FACTOR
from ari_shared.science.follow_ups import held_in, topic_of
from ari_shared.science.statistics import repeats_exactly
from ari_shared.store.workspace import digest

Show = Literal["mean", "mean_sd", "mean_ci", "difference", "ratio", "efficiency", "p", "runs"]
MAX_ROWS = 144
_ESTIMATE = ("mean", "low", "high")
_METRIC, _SHOW = "\0metric", "\0show"
_QUOTIENT = "quotient"
"""Takes the place of `difference` where that is what was tested."""
_COMPARING = ("difference", _QUOTIENT, "ratio", "efficiency", "p")
_WITH_SPREAD = {"mean_sd", "mean_ci", "difference"}


class TableSpec(Data):
    name: str
    experiment: str
    metrics: list[str]
    show: list[Show]
    rows: list[str]
    """Factors. One that is neither here nor in `columns` or `where` is averaged over."""
    columns: str = ""
    """A factor."""
    where: list[str] = []
    """Such as `dataset=wine`."""
    compare: str = ""
    """The factor whose levels are compared with its first, if that is not the treatment."""


def usual_table(analysis: Analysis, name: str) -> TableSpec:
    """Each level against the control, in each condition as far as they fit."""
    design, rows, size = analysis.design, list[str](), len(analysis.arms)
    for factor in design.conditions:
        if (size := size * len(factor.levels)) <= LINES_PER_PAGE:
            rows.append(factor.name)
    if len(design.focus) > 1:  # with its means too it would run to pages
        rows = rows[:1] if size * len(design.focus) > LINES_PER_PAGE else rows
        return TableSpec(
            name=name,
            experiment=design.name,
            metrics=design.focus,
            show=["difference"],
            rows=rows,
            columns=design.treatment.name,
        )
    show: list[Show] = ["mean_ci", "difference", "p"] if len(analysis.arms) > 1 else ["mean_ci"]
    return TableSpec(name=name, experiment=design.name, metrics=design.focus or [analysis.metric], show=show, rows=rows)


class Tables:
    def __init__(self, renderer: Renderer, *, column: int, page: int) -> None:
        """The widths are in characters."""
        self._renderer, self._teller, self._column, self._page = renderer, renderer.teller, column, page
        self._results, self._context = self._teller.results, self._teller.context
        self.cells: dict[str, list[str]] = {}
        """By the claim in a cell's anchor, the labels that belong to it. The gate holds its row and column to them."""

    def by_metric(self, spec: TableSpec) -> list[Grid]:
        """One table, unless its metrics would go down the page and make it long. Then each has its own."""
        whole = self.declared(spec)
        is_long = len(whole.rows) > LINES_PER_PAGE // 2 or self._heading(_SHOW) in whole.head
        if not is_long or whole.head[0] != self._heading(_METRIC):
            return [whole]
        names = [spec.name, *(f"{spec.name}_{at}" for at in range(2, len(spec.metrics) + 1))]
        parts = ({"name": name, "metrics": [metric]} for name, metric in zip(names, spec.metrics, strict=True))
        return [self.declared(spec.model_copy(update=part)) for part in parts]

    def declared(self, spec: TableSpec) -> Grid:
        """Raises `BadInput`, in words for the writer. What is too wide for the page goes down it instead."""
        analyses = {one.design.name: one for one in self._results.analyses}
        if spec.experiment not in analyses:
            raise BadInput(f"there is no experiment {spec.experiment}{suggestion(spec.experiment, analyses)}")
        analysis = analyses[spec.experiment]
        where = held_in(analysis.design) | dict(level_in(self._context, analysis, word) for word in spec.where)
        axes = {one.name: one.names for one in analysis.design.factors if one.name not in where}
        rows, across = (
            [name for name in dict.fromkeys(spec.rows) if name not in where],
            [spec.columns] if spec.columns and spec.columns not in [*spec.rows, *where] else [],
        )
        if unknown := [*({*rows, *across} - axes.keys()), *(set(spec.metrics) - set(analysis.table.metrics))]:
            raise BadInput(f"{unknown[0]} is no metric or free factor of {spec.experiment}")
        compared = next(
            (one for one in analysis.design.conditions if one.name == spec.compare), analysis.design.treatment
        )
        rows += [name for name in [compared.name] if name in axes and name not in rows + across]
        axes |= {_METRIC: list(dict.fromkeys(spec.metrics)) or [analysis.metric]}
        tested = (one for one in analysis.conclusion.comparisons if one.metric in axes[_METRIC] and not one.exact)
        on_logs = {one.metric for one in tested if one.on_logs}
        instead = {"difference": [_QUOTIENT, *["difference"] * (on_logs != set(axes[_METRIC]))]} if on_logs else {}
        if instead and analysis.design.purpose in ("ablation", "review") and not compared.levels[0].resources:
            instead["ratio"] = [_QUOTIENT]  # a gain over the winner would read upside down
        shows = [one for show in spec.show for one in instead.get(show, [show])]
        axes |= {_SHOW: list(dict.fromkeys(shows)) or ["mean_ci"]}
        across += [_METRIC, _SHOW]
        whole = Query(analysis, "", compared.name, "", compared.names[0], where)
        while True:
            grid = self._grid(spec.name, whole, axes, rows, across)
            if self._fits(grid) or not (movable := [name for name in across if len(axes[name]) > 1]):
                return grid
            if rows == [compared.name] and movable == [_METRIC]:
                turned = self._grid(spec.name, whole, axes, [_METRIC], [compared.name, _SHOW])
                if self._fits(turned):
                    return turned
            moved = _METRIC if _METRIC in movable else movable[0]
            if moved == _SHOW and "mean_ci" in axes[_SHOW] and {"difference", _QUOTIENT} & set(axes[_SHOW]):
                # The comparison keeps its interval.
                axes[_SHOW] = list(dict.fromkeys(show.replace("mean_ci", "mean") for show in axes[_SHOW]))
                continue
            across.remove(moved)
            rows = [moved, *rows] if moved == _METRIC else [*rows, moved]

    def _fits(self, grid: Grid) -> bool:
        return sum(min(width, 18) if at < grid.labels else width for at, width in enumerate(grid.widths)) <= self._page

    def _grid(self, name: str, whole: Query, axes: dict[str, list[str]], rows: list[str], across: list[str]) -> Grid:
        where, treatment = whole.where, whole.factor

        def points(names: list[str]) -> list[Levels]:
            return [dict(zip(names, one, strict=True)) for one in product(*(axes[axis] for axis in names))]

        def query(point: Levels) -> Query:
            held = where | {factor: level for factor, level in point.items() if factor not in (_METRIC, _SHOW)}
            against = whole.against if point[_SHOW] in _COMPARING else ""
            return Query(whole.analysis, point[_METRIC], treatment, held.pop(treatment), against, held)

        down, columns = points(rows), []
        if len(down) > MAX_ROWS:
            raise BadInput(f"it would have {len(down)} rows; hold or average over a factor")
        first = (_SHOW, _METRIC) if axes[_SHOW][0] in _COMPARING else (_METRIC, _SHOW)  # a difference must say so
        named = [axis for axis in first if axis in across]
        for point in points(across):
            varied = [axis for axis in across if len(axes[axis]) > 1] or named[:1]
            if _METRIC in varied and point.get(_SHOW) in _COMPARING and _SHOW not in varied:
                varied.append(_SHOW)  # or a metric's name would head what is not its value
            heading = ", ".join(self._labels({axis: point[axis] for axis in varied}))
            asked = [(query(row | point), (row | point)[_SHOW]) for row in down]
            places = self._places([one for one, _ in asked]) if _METRIC in across and _SHOW in across else None
            cells = []
            for row, (one, show) in zip(down, asked, strict=True):
                labels = [self._label(*pair) for pair in (where | row | point).items()]
                is_quotient = show == "difference" and _QUOTIENT in axes[_SHOW] and self._is_on_logs(one)
                cells.append("--" if is_quotient else self._cell(one, show, self._claim([heading, *labels]), places))
            if set(cells) != {"--"}:
                columns.append((heading, cells, [one for one, _ in asked]))
        if not columns:
            raise BadInput("too few trials gave a value to fill it")
        head = [self._heading(axis) for axis in rows]
        body = [
            [*(self._label(*pair) for pair in row.items()), *(cells[at] for _, cells, _ in columns)]
            for at, row in enumerate(down)
            if any(cells[at] != "--" for _, cells, _ in columns)
            or (row.get(treatment) != whole.against and _SHOW not in row)
        ]
        shown = [one for _, _, queries in columns for one in queries]
        caption = self._caption(shown, whole, axes[_METRIC], axes[_SHOW])
        return Grid(name, caption, head + [heading for heading, _, _ in columns], body, len(rows), shown)

    def _labels(self, point: Levels) -> list[str]:
        """A quotient has no unit."""
        bare = {_METRIC} if point.get(_SHOW) in (_QUOTIENT, "ratio", "efficiency", "p") else set()
        return [
            with_marks(self._context.readable(word)) if axis in bare else self._label(axis, word)
            for axis, word in point.items()
        ]

    def _is_on_logs(self, query: Query) -> bool:
        is_answered = query.level != query.against and any(answerable(self._results, [query]))
        return is_answered and self._results.comparison(query).on_logs

    def _places(self, queries: list[Query]) -> int | None:
        """A column of a study is printed to one place. A close finish in a contest keeps each value's own."""
        found = list(answerable(self._results, [one for one in queries if one.level != one.against]))
        is_contest = bool(found) and found[0].level in self._context.handles
        return None if is_contest or not found else median_high(map(self._results.places, found))

    def _cell(self, query: Query, show: str, claim: str, places: int | None) -> str:
        results = self._results
        if query.level == query.against or not any(answerable(results, [query])):
            return "--"

        def part(name: str) -> str:
            fact = results.compared(query, name, places) if query.against else results.value(query, name, places)
            return self._teller.printed(fact, with_unit=False, claim=claim)

        if show == "p":
            if not results.is_declared(query) or results.comparison(query).exact:
                return "--"
            relation, p = self._teller.p_value(query, claim)
            return _bold(f"$<${p}" if relation == "<" else p, results.way(query))
        if show == _QUOTIENT:
            if not (found := results.comparison(query).ratio):
                return "--"
            mean, low, high = (self._teller.printed(results.ratio(query, one), claim=claim) for one in _ESTIMATE)
            return _bold(f"{mean} [{low}, {high}]", not found.low <= 1 <= found.high)
        if show in ("ratio", "efficiency") and (scaled := results.scaled(query, show.replace("ratio", "speedup"))):
            return self._teller.printed(scaled, claim=claim)
        if show in ("ratio", "efficiency"):
            if show == "efficiency" or min(results.estimate(one).mean for one in (query, query.control)) <= 0:
                return "--"
            formula = "relative_speedup" if self._context.better.get(query.metric) == -1 else "relative_gain"
            return self._teller.printed(results.relative(query, formula), claim=claim)
        if show == "difference":
            cell = part("effect") + ("" if results.comparison(query).exact else f" [{part('low')}, {part('high')}]")
            return _bold(cell, results.way(query) or results.leans(query))
        if show in ("mean", "runs") or repeats_exactly(results.values(query)):
            return part("n" if show == "runs" else "mean")
        return (
            f"{part('mean')} $\\pm$ {part('sd')}"
            if show == "mean_sd"
            else f"{part('mean')} [{part('low')}, {part('high')}]"
        )

    def _caption(self, shown: list[Query], whole: Query, metrics: list[str], shows: list[str]) -> str:
        query, teller, context = shown[0], self._teller, self._context
        assert query.analysis
        design, compared = query.analysis.design, [one for one in shown if one.against and one.level != one.against]
        ways = {context.better.get(metric, 0) for metric in metrics}
        is_declared = {self._results.is_declared(one) for one in answerable(self._results, compared)}
        tested = (one for one in answerable(self._results, compared) if not self._results.comparison(one).exact)
        has_p = any(map(self._results.is_declared, tested))
        filled = [one for one in shown if one.level != one.against]
        has_spreads = bool(_WITH_SPREAD & set(shows)) and _WITH_SPREAD.issuperset(set(shows) - {"p", "runs"})
        caption = self._say(
            "table_caption",
            shows=[show for show in shows if show != "p" or has_p],
            better=ways.pop() if len(ways) == 1 else 0,
            design=design,
            topic=topic_of(design),
            is_selection=design.purpose == "confirmation"
            and design.split != "test"
            and len(design.treatment.levels) > 2,
            declared=is_declared,
            exact=has_spreads and any(map(self._is_exact, answerable(self._results, filled))),
            supplied=context.supplied,
        )
        names = [
            self._with_unit(metric, context.called(metric) if at else context.readable(metric))
            for at, metric in enumerate(metrics)
        ]
        return caption.format(
            metrics=joined(teller.language, names),
            where=teller.conditions(whole.where)
            + teller.data(query) * (not topic_of(design))
            + teller.averaged(query.pooled),
            control=with_marks(context.called(whole.against, whole.factor)),
            seeds=with_marks(str(len(design.seeds))),
        )

    def _is_exact(self, query: Query) -> bool:
        return self._results.comparison(query).exact if query.against else repeats_exactly(self._results.values(query))

    def predictions(self) -> Grid | None:
        """The comparisons that were declared for the hypotheses."""
        rows, shown = [], []
        for analysis, hypothesis in hypotheses(self._results):
            for prediction in hypothesis.predictions:
                query = Query.of(analysis, prediction)
                sides = (self._label(query.factor, level) for level in (query.level, query.against))
                labels = [
                    with_marks(hypothesis.id),
                    " $-$ ".join(sides),
                    self._condition(query),
                    self._label(_METRIC, query.metric),
                ]
                cells = (
                    self._cell(query, show, self._claim([*labels, self._label(_SHOW, show)]), None)
                    for show in ("difference", "p")
                )
                rows.append([*labels, *cells])
                shown.append(query)
        head = ["", *(self._say(f"column_{name}") for name in ("comparison", "condition", "metric", "difference", "p"))]
        kept = [at for at in range(len(head)) if any(row[at] != "--" for row in rows) or at == 4]
        body = [[row[at] for at in kept] for row in rows]
        labels_kept = sum(at < 4 for at in kept)
        return (
            Grid("hypotheses", self._say("hypotheses_table"), [head[at] for at in kept], body, labels_kept, shown)
            if rows
            else None
        )

    def _condition(self, query: Query) -> str:
        def written(factor: str, level: str) -> str:
            other = (query.minus_where or query.where).get(factor, level)
            return " $-$ ".join(self._label(factor, one) for one in dict.fromkeys((level, other)))

        return ", ".join(written(*pair) for pair in query.where.items()) or "--"

    def search(self, descriptions: dict[str, str]) -> Grid:
        """`descriptions` is markup, by configuration."""
        context, rows = self._context, []
        shown = [context.by_id[id] for id in descriptions]
        varying = [name for name in context.other_metrics if len({one.value(name) for one in shown}) > 1]
        metrics = [context.metric.key, *varying[:1]]
        metrics = metrics if sum(len(context.called(one)) for one in metrics) < self._page / 3 else metrics[:1]
        headings = [self._label(_METRIC, metric) for metric in metrics]
        for one in shown:
            parent = self._label("", one.parent) if one.parent else "--"
            row = [self._label("", one.id), parent, self._renderer.inline(descriptions[one.id])]
            for metric, heading in zip(metrics, headings, strict=True):
                fact = None if one.value(metric) is None else self._results.value(Query(None, metric, "", one.node_id))
                claim = self._claim([*row[:3], heading])
                row.append(self._teller.printed(fact, with_unit=False, claim=claim) if fact else "--")
            rows.append(row)
        head = [self._say(f"column_{name}") for name in ("method", "parent", "change")]
        is_cut = len(shown) < len(context.configurations)
        return Grid("search", self._say("search_table", c=context, is_cut=is_cut), head + headings, rows, 3)

    def latex(self, grid: Grid) -> str:
        return typeset(grid, self._teller.language, column=self._column, page=self._page)

    def _say(self, name: str, /, **values: object) -> str:
        return phrase(self._teller.language, name, **values)

    def _with_unit(self, metric: str, name: str) -> str:
        unit = unit_of(self._context, metric)
        return with_marks(f"{name} ({unit})" if unit and unit.lower() != name.lower() else name)

    def _heading(self, axis: str) -> str:
        words = {_METRIC: "column_metric", FACTOR: "column_method"}
        return self._say(words[axis]) if axis in words else "" if axis == _SHOW else self._label("", axis)

    def _label(self, axis: str, word: str) -> str:
        if axis == _SHOW:
            return self._say(f"column_{word}")
        return (
            self._with_unit(word, self._context.readable(word))
            if axis == _METRIC
            else with_marks(self._context.readable(word, axis))
        )

    def _claim(self, labels: Sequence[str]) -> str:
        words = sorted({plain(label).strip() for label in labels} - {"--"})
        claim = f"Ct{digest(repr(words))[:8]}"
        self.cells[claim] = words
        return claim


def _bold(latex: str, is_bold: int) -> str:
    return f"{{\\bfseries\\boldmath {latex}}}" if is_bold else latex
