"""The tables, built from facts. Every cell has its anchor."""

from ari_paper.science.context import TABLE_ROWS, Configuration
from ari_paper.science.facts import single_name, unit_of
from ari_paper.writing.escape import escape
from ari_paper.writing.markup import Renderer, printed, tidy
from ari_paper.writing.statements import Statements

OTHER_COLUMNS = 2
HEADING_CHARS = 30


class Tables:
    def __init__(self, statements: Statements, renderer: Renderer, *, wide: bool) -> None:
        self._statements, self._renderer, self._context = statements, renderer, statements.context
        self._environment = "table*" if wide else "table"

    def confirmation(self) -> str:
        key, compared = self._context.metric.key, self._statements.has_tests
        head = [self._word(f"column_{name}") for name in ("configuration", "mean", "interval", "sd", "runs")]
        rows = []
        for one in self._context.confirmed:
            mean, low, high, sd = (self._cell(f"{one.id}.{key}.{name}") for name in ("mean", "low", "high", "sd"))
            row = [
                self._name(one),
                mean,
                self._word("no_spread") if one.is_exact else f"[{low}, {high}]",
                sd,
                self._cell(f"{one.id}.n"),
            ]
            rows.append(row + [self._cell(f"{one.id}.p")] * compared)
        return self._table("confirmation", "tabular", "lrcrr" + "r" * compared, head + ["$p$"] * compared, rows)

    def search(self) -> str:
        context = self._context
        shown = context.shown(TABLE_ROWS)
        varying = sorted(context.other_metrics, key=lambda name: len({one.value(name) for one in shown}) == 1)
        metrics = [context.metric.key]
        for name in varying:  # long headings would leave the descriptions no room
            if len(metrics) <= OTHER_COLUMNS and len("".join(map(self._heading, [*metrics, name]))) <= HEADING_CHARS:
                metrics.append(name)
        head = [self._word(f"column_{name}") for name in ("configuration", "parent", "change")]
        head += [self._heading(name) for name in metrics]
        rows = [
            [self._name(one), one.parent or "--", self._renderer.inline(self._statements.describe(one))]
            + [self._cell(single_name(one.id, name)) for name in metrics]
            for one in shown
        ]
        return self._table("search", "tabularx", "llL" + "r" * len(metrics), head, rows)

    def _word(self, name: str) -> str:
        return escape(self._statements.say(name))

    def _heading(self, metric: str) -> str:
        unit = unit_of(self._context, metric)
        return escape(f"{metric} ({unit})" if unit and unit != metric else metric)

    def _name(self, one: Configuration) -> str:
        role = {self._context.best: "selected", self._context.baseline: "baseline"}.get(one.id)
        return f"{one.id} ({self._word(role)})" if role else one.id

    def _cell(self, name: str) -> str:
        return printed(self._context.fact[name], with_unit=False) if name in self._context.fact else "--"

    def _table(self, name: str, kind: str, columns: str, head: list[str], rows: list[list[str]]) -> str:
        lines = [
            f"\\begin{{{self._environment}}}[htbp]",
            "\\centering\\small",
            f"\\caption{{{self._renderer.inline(self._statements.say(f'{name}_table'))}}}",
            f"\\label{{tab:{name}}}",
            f"\\begin{{{kind}}}" + ("{\\linewidth}" if kind == "tabularx" else "") + f"{{{columns}}}",
            "\\toprule",
            " & ".join(head) + " \\\\",
            "\\midrule",
            *(tidy(" & ".join(row) + " \\\\") for row in rows),
            "\\bottomrule",
            f"\\end{{{kind}}}",
            f"\\end{{{self._environment}}}",
        ]
        return "\n".join(lines).replace("\n{} &", "\n&").replace("\n{} \\\\", "\n\\\\")
