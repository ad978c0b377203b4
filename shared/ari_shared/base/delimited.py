"""CSV as people and spreadsheets save it. Raises ValueError, naming the line, where a file could mean two things."""

import csv
import io
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from typing import Literal, NamedTuple

DecimalMark = Literal["point", "comma"]
_DELIMITERS = "\t;,|"
"""A tie goes to the earlier one, since commas also stand inside numbers."""
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"})
_NUMBERS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[-+]?(([1-9]\d{0,2}([, '’]\d{3})+|\d+)(\.\d+)?|\.\d+)([eE][-+]?\d+)?"),
    "comma": re.compile(r"[-+]?(([1-9]\d{0,2}([. '’]\d{3})+|\d+)(,\d+)?|,\d+)([eE][-+]?\d+)?"),
}
# With no space before it, only a known unit is one: `7B` and `3a` are names.
_WITH_UNIT = re.compile(r"(.{0,40}\d)(\s?%|\s[^\W\d][\w/]{0,11}|[mnuµμ]?s|sec|min|h|[x×]|[kKMGT]i?B(?:/s)?|[kMG]Hz)")
_WITH_SPREAD = re.compile(r"(.{1,40}?)\s*(?:±|\+/?-|\$?\\pm\$?)\s*(.{1,40})")
_RULE = re.compile(r"[ :|]*---[-: ]*\|[-:| ]*")
"""What Markdown puts below a table's header."""
_SAMPLE_LINES = 200


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_header_beside_an_index(self) -> bool:
        """pandas leaves the index's name blank."""
        return len(self.cells) > 1 and not self.cells[0] and all(self.cells[1:]) and _is_note(self)


def is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _MISSING)


def read_delimited(text: str, decimal: DecimalMark | None = None) -> dict[str, list[str]]:
    """Columns by name, or by place where there is no header. Numbers are rewritten as Python spells them."""
    stated = re.match(r"sep=(.)\n", text, re.I)
    text = text[stated.end() - 1 :] if stated else text
    delimiter = stated[1] if stated else max(_DELIMITERS, key=lambda one: _fit(text, one))
    rows = _rows(text, delimiter)
    if not rows:
        return {}
    names, rows = _split(rows, delimiter)
    columns = {name: [(row.line, "".join(row.cells[at : at + 1])) for row in rows] for at, name in names.items()}
    columns = dict(_with_unit(*part) for name, cells in columns.items() for part in _with_spread(name, cells))
    marks = {name: _marks(cells) for name, cells in columns.items()}
    elsewhere = {mark for found in marks.values() for mark in found}
    usual = next(iter(elsewhere)) if len(elsewhere) == 1 else None
    table = {}
    for name, cells in columns.items():
        if len(marks[name]) > 1:
            raise ValueError(f"the column {name} mixes decimal marks: {' but '.join(marks[name].values())}")
        mark = next(iter(marks[name]), decimal or usual)
        table[name] = [cell if _unit(cell) else _plain(line, cell, mark, delimiter) for line, cell in cells]
    return table


def _rows(text: str, delimiter: str) -> list[_Row]:
    """Without blank rows. A quote mark must not swallow rows: lines that are whole rows by themselves stay rows."""
    lines, rows, done = text.split("\n"), list[_Row](), 0
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        spanned = {at + 1: lines[at] for at in range(done, reader.line_num) if lines[at].strip()}
        alone = [_row(at, _alone(line, delimiter)) for at, line in spanned.items()] if len(spanned) > 1 else []
        if alone and rows and all(len(row.cells) == len(rows[-1].cells) for row in alone):
            rows += alone
        elif alone and "".join(spanned.values()).count('"') % 2:
            raise ValueError(f"a quote on line {done + 1} is never closed")
        elif any(cell.strip() for cell in cells) and not _RULE.fullmatch("".join(spanned.values())):
            rows.append(_row(reader.line_num, cells))
        done = reader.line_num
    return rows


def _alone(line: str, delimiter: str) -> list[str]:
    return line.split(delimiter) if line.count('"') % 2 else next(csv.reader([line], delimiter=delimiter))


def _row(line: int, cells: list[str]) -> _Row:
    """Without Markdown's bold, in which a best value is often set."""
    return _Row(line, [re.sub(r"^\*\*(.+?)\*\*", r"\1", cell.strip()) for cell in cells])


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    lines = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    widths = Counter[int]()
    with suppress(csv.Error):  # the delimiter that wins is read again, and its error is reported then
        widths.update(len(cells) for cells in csv.reader(lines, delimiter=delimiter) if len(cells) > 1)
    return max(widths.values(), default=0)


def _split(rows: list[_Row], delimiter: str) -> tuple[dict[int, str], list[_Row]]:
    """The column names by place, and the data: what lies between any title rows and any notes."""
    widths = Counter(row.filled for row in rows if row.filled > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    start = next(
        at
        for at, row in enumerate(rows)
        if row.filled + row.is_header_beside_an_index >= usual or _is_header(row, rows[at + 1 : at + 2])
    )
    header, data = rows[start], rows[start + 1 :]
    if all(_readings(cell) for cell in header.cells if cell):
        if start and delimiter == "," and len(header.cells) == 2 and header.cells[1].isdecimal():
            raise ValueError(
                f"line {header.line}: {','.join(header.cells)} may be two columns or one number with a decimal comma; "
                "name every column, or use decimal points"
            )
        return {at: str(at) for at in range(max(len(row.cells) for row in rows[start:]))}, rows[start:]
    data = [row for row in data if row.cells != header.cells and not (row.cells[0][:1] == "#" and _is_note(row))]
    while usual > 1 and data and data[-1].filled == 1 and _is_note(data[-1]):
        data.pop()
    if wide := next((row for row in data if any(row.cells[len(header.cells) :])), None):
        raise ValueError(
            f"line {wide.line} has {len(wide.cells)} cells, but the header on line {header.line} has "
            f"{len(header.cells)}; put quotes around a cell that holds {delimiter!r}"
        )
    used = {at for row in [header, *data] for at, cell in enumerate(row.cells) if cell}
    names = {at: " ".join(header.cells[at].removeprefix("# ").split()) or str(at) for at in sorted(used)}
    if len(data) > 1 and not data[0].cells[0] and _is_note(data[0]) and not _is_note(data[1]):  # a row of units
        units = {at: cell.strip("()[]") for at, cell in enumerate(data.pop(0).cells) if not is_missing(cell)}
        names |= {at: f"{names[at]} ({unit})" for at, unit in units.items()}
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise ValueError(f"line {header.line} names two columns {twice[0]}")
    return names, data


def _is_header(row: _Row, following: list[_Row]) -> bool:
    """One with fewer names than the data has cells: an unnamed index column, or numbers cut at their commas."""
    words = row.filled > 1 and not any(map(_readings, row.cells))
    return words and any(_readings(cell) for one in following if one.filled > 2 for cell in one.cells)


def _is_note(row: _Row) -> bool:
    return not any(map(_readings, row.cells))


def _unit(cell: str) -> str:
    found = _WITH_UNIT.fullmatch(cell)
    return found[2].strip() if found and _readings(found[1]) else ""


def _with_spread(name: str, cells: list[tuple[int, str]]) -> list[tuple[str, list[tuple[int, str]]]]:
    """`0.5 ± 0.1` is a value, and a spread that gets a column of its own."""
    values, spreads = [], []
    for line, cell in cells:
        found = _WITH_SPREAD.fullmatch(cell)
        value, spread = found.groups() if found and (_readings(found[1]) or _unit(found[1])) else (cell, "")
        unit = _unit(value) or _unit(spread)
        values.append((line, f"{value} {unit}" if unit and not _unit(value) else value))
        spreads.append((line, f"{spread} {unit}" if unit and spread and not _unit(spread) else spread))
    return [(name, values), (f"spread of {name}", spreads)] if any(cell for _, cell in spreads) else [(name, cells)]


def _with_unit(name: str, cells: list[tuple[int, str]]) -> tuple[str, list[tuple[int, str]]]:
    """A unit that stands beside every number of a column moves to its name."""
    units = {_unit(cell) for _, cell in cells if not is_missing(cell)}
    if len(units) != 1 or not (unit := units.pop()):
        return name, cells
    named = name if name.endswith((f"({unit})", f"[{unit}]")) else f"{name} ({unit})"
    return named, [(line, cell.removesuffix(unit).strip() if _unit(cell) else cell) for line, cell in cells]


def _readings(cell: str) -> dict[DecimalMark, str]:
    """The cell as Python spells numbers, under each decimal mark that makes a number of it."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").removesuffix("%").strip()
    return {
        mark: re.sub(r"[, '’]" if mark == "point" else r"[. '’]", "", text).replace(",", ".")
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }


def _marks(cells: list[tuple[int, str]]) -> dict[DecimalMark, str]:
    """Each mark that some cell of a column needs, with that cell."""
    found: dict[DecimalMark, str] = {}
    for line, cell in cells:
        if len(readings := _readings(cell)) == 1:
            found.setdefault(next(iter(readings)), f"{cell} on line {line}")
    return found


def _plain(line: int, cell: str, mark: DecimalMark | None, delimiter: str) -> str:
    readings = _readings(cell)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), cell)
    if mark is None and ("," in cell or delimiter == ";"):
        raise ValueError(f"line {line}: {cell} may be {' or '.join(readings.values())}, and no other cell tells which")
    return readings[mark or "point"]
