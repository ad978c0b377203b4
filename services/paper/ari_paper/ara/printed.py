"""What the finished paper prints. It is read from the LaTeX, so that a person's edits count."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.text import read_text
from ari_shared.contracts.literature import Reference, References
from ari_shared.latex.sources import references_in, run_reader
from ari_shared.store import layout
from ari_shared.store.workspace import Run


@dataclass(frozen=True)
class PrintedTable:
    number: int
    label: str
    caption: str
    rows: list[list[str]]


class PrintedPaper:
    """Everything is empty for a run that has no paper yet."""

    def __init__(self, run: Run) -> None:
        from ari_shared.latex.typeset import Typeset  # pylatexenc is slow to import

        self._run = run
        self.source = read_text(run.file(layout.PAPER_TEX)) if run.file(layout.PAPER_TEX).exists() else ""
        self._paper = paper = Typeset(self.source, run_reader(run))
        self._figures = [one for one in paper.floats if one.kind == "figure"]
        self.title, self.authors = " ".join(paper.lines_of("title")), paper.lines_of("author")
        sections = pairwise([*paper.document.sections, (paper.at, "")])
        abstracts = (paper.words(range(start, end)) for (start, name), (end, _) in sections if name == "abstract")
        self.abstract = next(abstracts, "").removeprefix("Abstract ")

    def figure_number(self, figure_id: str) -> int | None:
        shown = [mark.at for mark in self._paper.document.graphics if PurePosixPath(mark.value).stem == figure_id]
        return next((one.number for one in self._figures if any(at in one.body for at in shown)), None)

    def figure_caption(self, number: int) -> str:
        return next((self._paper.words(one.caption) for one in self._figures if one.number == number), "")

    def tables(self) -> list[PrintedTable]:
        """One that continues on another page is given whole."""
        paper, found = self._paper, list[PrintedTable]()
        for one in (one for one in paper.floats if one.kind == "table"):
            grids = (range(table.start, table.end) for table in paper.document.tables if table.start in one.body)
            if rows := [[paper.words(cell) for cell in row] for row in paper.rows(next(grids, range(0)))]:
                label, width = re.sub(r"\W+", "_", one.label.removeprefix("tab:"), flags=re.ASCII), max(map(len, rows))
                rows = [row + [""] * (width - len(row)) for row in rows]
                if found and (found[-1].number, found[-1].rows[0]) == (one.number, rows[0]):
                    found[-1].rows.extend(rows[1:])
                else:
                    found.append(PrintedTable(one.number, label[:40], paper.words(one.caption), rows))
        return found

    def citations(self) -> list[Reference]:
        """In order of first mention. One that a person added is read from `refs.bib`."""
        keys = [key for key in self._paper.cited if key != "*"]
        lists = (self._run.read_optional(name, References) for name in (layout.SURVEY, layout.RELATED_REFS))
        known = {paper.key: paper for found in lists if found for paper in found.papers}
        if keys - known.keys():
            with suppress(BadInput, NotFound):  # its keys are still listed, as unknown
                known = references_in(read_text(self._run.file(layout.BIBLIOGRAPHY))) | known
        return [known.get(key) or Reference(key=key, title=key, source="unknown") for key in keys]
