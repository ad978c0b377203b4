"""A table's cells, and how they are set on the page."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ari_paper.science.queries import Query
from ari_paper.writing.markup import tidy
from ari_paper.writing.phrases import phrase
from ari_paper.writing.telling import plain
from ari_shared.config.paper import Language

LINES_PER_PAGE = 40


@dataclass
class Grid:
    """A table in LaTeX, cell by cell."""

    name: str
    caption: str
    head: list[str]
    rows: list[list[str]]
    labels: int
    """How many of its columns hold words."""
    shows: list[Query] = field(default_factory=list)

    @property
    def widths(self) -> list[int]:
        """In characters, with the gap between columns."""
        return [max(len(plain(cell)) for cell in column) + 2 for column in zip(self.head, *self.rows, strict=True)]

    def text(self, most: int = 60) -> str:
        rows = (" | ".join(plain(cell).strip() for cell in row) for row in [self.head, *self.rows[:most]])
        return "\n".join([f"[[table.{self.name}]] {plain(self.caption)}", *rows, *["…"] * (len(self.rows) > most)])


def typeset(grid: Grid, language: Language, *, column: int, page: int) -> str:
    """Words wrap, and a long table goes on in another. Nothing is cut. The widths are in characters."""
    widths = grid.widths
    wraps = sum(widths) > page
    environment = "table*" if sum(widths) > column < page else "table"
    columns = "l" * grid.labels + "r" * (len(widths) - grid.labels)
    wrapped = {at: min(width, 55) for at, width in enumerate(widths[: grid.labels]) if wraps and width > 14}
    shares = {at: width / sum(wrapped.values()) for at, width in wrapped.items()}
    columns = "".join(
        f">{{\\hsize={int(100 * len(shares) * shares[at]) / 100}\\hsize}}L" if at in shares else kind
        for at, kind in enumerate(columns)
    )
    room = page - sum(width for at, width in enumerate(widths) if at not in shares)
    kind, size = ("tabularx", "{\\linewidth}") if "L" in columns else ("tabular", "")
    floats = []
    for start, rows in enumerate(_pages(grid.rows, {at: room * share for at, share in shares.items()})):
        caption = f"\\caption{{{tidy(grid.caption)}}}\n\\label{{tab:{grid.name}}}"
        lines = [
            f"\\begin{{{environment}}}[{'tbp' if '*' in environment else '!htbp'}]",
            "\\centering\\small" + "\\setlength{\\tabcolsep}{4pt}" * wraps,
            f"\\addtocounter{{table}}{{-1}}\\caption{{{phrase(language, 'continued')}}}" if start else caption,
            f"\\begin{{{kind}}}{size}{{{columns}}}",
            "\\toprule",
            _row(grid.head),
            "\\midrule",
            *_grouped(rows, grid.labels > 1 and grid.name != "search"),
            "\\bottomrule",
            f"\\end{{{kind}}}",
            f"\\end{{{environment}}}",
        ]
        floats.append("\n".join(lines))
    return "\n\n".join(floats)


def _pages(rows: list[list[str]], widths: dict[int, float]) -> list[list[list[str]]]:
    """`widths` are those of the columns that wrap, whose lines break short of the edge."""
    pages, used = [list[list[str]]()], 0
    for row in rows:
        lines = max([1, *(math.ceil(len(plain(row[at])) / max(width - 5, 6)) for at, width in widths.items())])
        if used + lines > LINES_PER_PAGE and pages[-1]:
            pages, used = [*pages, []], 0
        pages[-1].append(row)
        used += lines
    return pages


def _row(cells: list[str]) -> str:
    return re.sub(r"\n\{\} (?=&|\\\\)", "\n", tidy(" & ".join(cells) + " \\\\"))


def _grouped(rows: list[list[str]], has_groups: bool) -> Iterator[str]:
    for at, row in enumerate(rows):
        if at and has_groups and row[0] != rows[at - 1][0]:
            yield "\\addlinespace"
        yield _row(row)
