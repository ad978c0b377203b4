"""From a results file to configurations: one for each row, with its settings and its measurements."""

import re
import statistics
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path

from ari_orchestrator.importing import meanings
from ari_shared.base import tables
from ari_shared.base.delimited import DecimalMark, is_missing
from ari_shared.base.errors import BadInput
from ari_shared.base.text import decode, one_line, suggestion
from ari_shared.contracts.trials import Results
from ari_shared.science.reported import is_number

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", *tables.WORKBOOKS)
MAX_FILE_BYTES = 16 * 2**20
MAX_ROWS = 20_000
MAX_COLUMNS = 200
MAX_CONFIGURATIONS = 500
NAME_COLUMNS = (
    *("name", "config", "configuration", "variant", "method", "label", "algorithm", "model", "experiment", "run_name"),
    *("名前", "手法", "名称", "方法", "commit"),
)
_REPEAT_COLUMNS = ("seed", "random_seed", "fold", "repeat", "rep", "replicate", "trial", "run")
_INDEX_COLUMNS = ("0", "index", "unnamed_0")
_SETTINGS = ("params", "parameters", "config")
_SECTIONS = (*_SETTINGS, "measurements", "metrics", "means")
_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]{1,20})[)\]]")


@dataclass(frozen=True)
class Layout:
    """What the user says of a file's columns."""

    name: str | None = None
    params: list[str] = field(default_factory=list)
    average: bool = False
    decimal: DecimalMark | None = None
    sheet: str | None = None
    metric: str | None = None


@dataclass
class Row:
    name: str
    results: Results
    failure: str = ""
    seed: str = ""
    owner: str = ""
    """Where each configuration or run has a file of its own: its subfolder, or else the file's name."""
    is_seeded: bool = False
    """It is one run of several, so it is no configuration even if nothing names it."""
    repeats: list["Row"] = field(default_factory=list)
    """In a study: its trials, whose settings are the levels of the other factors."""


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    """By column, why it is taken as a setting though it holds numbers."""
    treatment: str | None = None
    """The column that names the rows. Once they are gathered, only a study has one."""


def plain_name(title: str) -> str:
    """`Run time (ms)` is the metric `run_time`."""
    return _name_and_unit(title)[0]


def _name_and_unit(title: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", title).strip()
    with_unit = _UNIT.fullmatch(text)
    words = re.findall(r"[^\W_]+", with_unit[1] if with_unit else text)
    return "_".join(words).lower() or "value", with_unit[2].strip() if with_unit else ""


def read_sheet(path: Path, layout: Layout, *, of_one: str | None = None) -> Sheet:
    """Its rows, not yet gathered. `of_one` names the configuration whose own file this is."""
    sheet = Sheet()
    columns, settings = _columns(path, _table(path, layout), sheet)
    settings |= columns.keys() & set(map(plain_name, layout.params))
    count = max(map(len, columns.values()), default=0)
    if not count or count > MAX_ROWS or len(columns) > MAX_COLUMNS:
        limits = f"1 to {MAX_ROWS:,} rows and at most {MAX_COLUMNS} columns"
        raise BadInput(f"{path} has {count:,} rows and {len(columns):,} columns; a results file has {limits}")
    naming = None if of_one else _naming_column(path, columns, layout)
    repeating = [name for name in _REPEAT_COLUMNS if name in columns and name != naming and name not in settings]
    seeds = [" ".join(_label(columns[name][at]).removesuffix(".0") for name in repeating) for at in range(count)]
    left_out = _summary_rows(columns, naming, seeds if repeating else [], sheet.notices)
    kept = [at for at in range(count) if at not in left_out]
    names = _names(columns, naming, kept, sheet.notices) if naming else dict.fromkeys(kept, of_one or "")
    columns = {name: cells for name, cells in columns.items() if name != naming and name not in repeating}
    candidates = [name for name in columns if name not in settings and not meanings.is_bookkeeping(name)]
    measured = {name for name in candidates if _is_numeric(path, name, columns[name], kept, sheet.doubts)}
    _doubt_metric(path, columns, kept, plain_name(layout.metric or ""), measured, sheet)
    sheet.treatment, is_seeded = naming, "seed" in repeating and len(set(seeds)) > 1
    for at in kept:
        cells = {name: column[at] for name, column in columns.items()}
        failure = one_line(meanings.failure_in(cells, measured), 200)
        results = _results(cells, measured)
        results = Results(params=results.params) if failure else results
        sheet.rows.append(Row(names[at], results, failure, seeds[at], is_seeded=is_seeded))
        if failure:
            sheet.notices.append(f"data row {at + 1} ({names[at]}) counts as failed, since its {failure}")
    return sheet


def gather(place: Path, sheet: Sheet, average: bool) -> None:
    """Leaves one row for each configuration, or for each level of a study's treatment."""
    if not average and (levels := _levels(sheet.rows)):
        free = (name for name in ("method", "configuration") if name not in sheet.rows[0].results.params)
        sheet.rows, sheet.treatment = levels, sheet.treatment or next(free, "folder")
    else:
        sheet.rows, sheet.treatment = _distinct(place, sheet.rows, average, sheet.notices), None


def _doubt_metric(
    path: Path, columns: tables.Table, kept: list[int], metric: str, measured: set[str], sheet: Sheet
) -> None:
    """Its column must hold numbers, and no column beside it may give each row another unit or quantity."""
    given = {name: [cells[at] for at in kept if not is_missing(cells[at])] for name, cells in columns.items()}
    if given.get(metric) and not tables.numbers(given[metric]) and isinstance(given[metric][0], str):
        sheet.doubts[metric] = (
            f"{path}: {metric} is {one_line(repr(given[metric][0]), 40)}, not a number. Give the whole column one "
            "unit, and write a spread as 0.5 ± 0.1"
        )
    for name in (name for name in given if name not in measured):
        is_unit = name in ("unit", "units", f"{metric}_unit") or (name == "time_unit" and "time" in metric)
        kinds = list(dict.fromkeys(map(_label, given[name])))
        if len(kinds) > 1 and (is_unit or (name in ("metric", "variable") and metric == "value")):
            sheet.doubts[metric] = (
                f"{path}: the rows differ in {name} ({one_line(', '.join(kinds), 60)}), so their {metric} cannot be "
                "compared. Give each result a column of its own, in one unit"
            )


def _summary_rows(columns: tables.Table, naming: str | None, seeds: list[str], notices: list[str]) -> set[int]:
    values = [cells for name, cells in columns.items() if name != naming and tables.numbers(cells)]
    labels = list(map(_label, columns[naming])) if naming else []
    found = {at: labels[at] for at in meanings.summaries(labels, values)} if labels else {}
    found |= {at: seed for at, seed in enumerate(seeds) if meanings.names_a_statistic(seed)}
    notices += [f"data row {at + 1} ({found[at]}) sums up the others and is left out" for at in sorted(found)]
    return set(found)


def _names(columns: tables.Table, naming: str, kept: list[int], notices: list[str]) -> dict[int, str]:
    """A spreadsheet keeps the text of merged cells in the first of them. Such columns of words lead the table."""
    leading = takewhile(lambda name: not tables.numbers(columns[name]), columns)
    for name in dict.fromkeys([naming, *leading]):
        cells = columns[name]
        for above, at in pairwise(kept):
            if _label(cells[above]) and not _label(cells[at]):
                cells[at] = cells[above]
                notices.append(f"an empty {name} is read as that of the row above, as in merged cells")
    return {at: _label(columns[naming][at]) for at in kept}


def _levels(rows: list[Row]) -> list[Row]:
    """The treatment's levels, if several share several seeds. A factor is a setting whose levels recur on each seed."""
    seeds = {row.seed for row in rows}
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.name, []).append(row)
    shared = seeds.intersection(*({row.seed for row in group} for group in groups.values()))
    if len(groups) < 2 or len(shared) < 2 or len(groups) > MAX_CONFIGURATIONS:
        return []

    def is_factor(name: str) -> bool:
        seen = {(str(row.results.params.get(name)), row.name, row.seed) for row in rows}
        return len(seen) > len({(row.name, row.seed) for row in rows}) and len(seen) >= 2 * len(
            {one[0] for one in seen}
        )

    factors = [name for name in dict.fromkeys(name for row in rows for name in row.results.params) if is_factor(name)]
    factors = [name for name in factors if not meanings.is_bookkeeping(name) and not meanings.is_status(name)]
    for row in rows:
        row.results.params = {name: row.results.params.get(name, "none") for name in factors}
    means = {name: _mean([row.results for row in group]).measurements for name, group in groups.items()}
    return [
        Row(name, Results(measurements=means[name]), owner=group[0].owner, repeats=group)
        for name, group in groups.items()
    ]


def _label(cell: object) -> str:
    """Without the colour codes that a terminal's output leaves."""
    text = re.sub(r"\x1b\[[0-9;]*m|[\0-\x08\x0e-\x1f]", "", "" if cell is None else str(cell))
    return one_line(unicodedata.normalize("NFC", text), 120)


def _table(path: Path, layout: Layout) -> tables.Table:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise BadInput(f"{path} is not one of {', '.join(SUFFIXES)}; save it as CSV")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes; import a summary of it")
    try:
        if suffix in tables.WORKBOOKS:
            return tables.read_workbook(str(path), path.read_bytes(), layout.decimal, layout.sheet)
        if suffix != ".json":
            return tables.read_table(str(path), path.read_bytes(), layout.decimal)
        return tables.from_json(_records(tables.parse_json(decode(path.read_bytes(), str(path))), layout.metric))
    except BadInput as error:
        cure = "; say --decimal point or --decimal comma" if "tells which" in str(error) else ""
        raise BadInput(f"{error}{cure}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read: {one_line(str(error))}") from error


def _records(value: object, metric: str | None) -> object:
    """A list of records, from that, one record, records by name, any of pandas' forms, or an object around a list."""
    if not isinstance(value, dict):
        return value
    if value.keys() - {"index"} == {"columns", "data"}:
        rows = [dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"]]
        return [{"index": index} | row for index, row in zip(value.get("index") or range(len(rows)), rows, strict=True)]
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(lists) > 1:
        raise ValueError("it holds several lists of records; keep the one with the results")
    if lists or all(isinstance(item, list) for item in value.values()):
        return lists[0] if lists else value
    if {*_SECTIONS} & {name.lower() for name in value} or not all(isinstance(item, dict) for item in value.values()):
        return [value]
    inner = dict.fromkeys(key for item in value.values() for key in item)
    if all(map(str.isdecimal, inner)) or plain_name(metric or "") in map(plain_name, value):
        return [{"index": key} | {name: item.get(key) for name, item in value.items()} for key in inner]
    return [{"name": name} | item for name, item in value.items()]


def _columns(path: Path, table: tables.Table, sheet: Sheet) -> tuple[tables.Table, set[str]]:
    """The columns under plain names, and those which the file itself calls settings."""
    if len({len(cells) for cells in table.values()}) > 1:
        raise BadInput(f"the lists in {path} differ in length, so they are not the columns of one table")
    columns, settings = tables.Table(), set()
    for title, cells in table.items():
        section, _, rest = title.partition(".")
        if title == "schema_version" or section[:1] == "_":
            continue
        nested = bool(rest) and section.lower() in _SECTIONS
        name, unit = _name_and_unit(rest if nested else title)
        if not columns and name in _INDEX_COLUMNS and len(table) > 1 and all(str(one).isdecimal() for one in cells):
            continue
        if name in columns and (name := plain_name(f"{name} {unit}")) in columns:
            raise BadInput(f"two columns of {path} would both be called {name}; rename one")
        columns[name], sheet.units[name] = cells, unit
        if nested and section.lower() in _SETTINGS:
            settings.add(name)
    return columns, settings


def _column(path: Path, columns: tables.Table, title: str) -> str:
    if (name := plain_name(title)) not in columns:
        raise BadInput(f"{path} has no column {title}, only {', '.join(columns)}{suggestion(name, columns)}")
    return name


def _naming_column(path: Path, columns: tables.Table, layout: Layout) -> str | None:
    if layout.name:
        return _column(path, columns, layout.name)
    first = [name for name in list(columns)[:1] if name != plain_name(layout.metric or "")]
    worded = [
        name for name in first if any(tables.number(one) is None and not is_missing(one) for one in columns[name])
    ]
    # A study's table starts with its treatment, or with the data that it is tried on.
    before_seeds = [name for name in worded if "seed" in columns and name not in ("dataset", "data", "task")]
    return next((name for name in [*NAME_COLUMNS[:5], *before_seeds, *NAME_COLUMNS, *worded] if name in columns), None)


def _is_numeric(path: Path, name: str, cells: list[object], kept: list[int], doubts: dict[str, str]) -> bool:
    """A word among numbers makes it a setting, with a doubt: dropping the word would lose a result unseen."""
    given = {at: cells[at] for at in kept if not is_missing(cells[at]) and cells[at] == cells[at]}
    others = [at for at, cell in given.items() if not is_number(tables.number(cell))]
    if len(others) == len(given):
        return not given
    others = [at for at in others if not meanings.says_failure(cells[at])]
    if others:
        doubts[name] = (
            f"{path}, data row {others[0] + 1}: {name} is {one_line(repr(cells[others[0]]), 40)}, not a number like "
            f"the rest of its column. Leave a missing value empty, put a unit in the header, or say --param {name}"
        )
    return not others


def _results(cells: dict[str, object], measured: set[str]) -> Results:
    results = Results()
    for name, cell in cells.items():
        value = tables.number(cell)
        if name in measured:
            results.measurements |= {} if value is None else {name: value}
        elif value is not None:
            results.params[name] = int(value) if value.is_integer() else value
        elif isinstance(cell, list) and cell and all(map(is_number, cell)):
            results.measurements[name] = cell
        elif isinstance(cell, str | bool) and cell != "":
            results.params[name] = one_line(cell, 200) if isinstance(cell, str) else cell
    return results


def _distinct(path: Path, rows: list[Row], average: bool, notices: list[str]) -> list[Row]:
    """Rows that share a name are told apart by their settings. Those that share both are repeats."""
    varying: dict[str, set[str]] = {}
    firsts: dict[str, Row] = {}
    for row in rows:
        own, first = row.results.params, firsts.setdefault(row.name, row).results.params
        varying.setdefault(row.name, set()).update(key for key in own | first if own.get(key) != first.get(key))
    groups: dict[str, list[Row]] = {}
    for at, row in enumerate(rows, 1):
        telling = {key for key in varying[row.name] if not (average and meanings.is_status(key))}
        apart = [f"{key}={value}" for key, value in row.results.params.items() if key in telling]
        name = ", ".join(filter(None, [row.name, *apart])) or ("results" if average or row.is_seeded else f"row {at}")
        groups.setdefault(name, []).append(row)
    repeated = [name for name, group in groups.items() if len(group) > 1]
    if repeated and not average:
        owners = one_line(", ".join(dict.fromkeys(row.owner for row in groups[repeated[0]])), 100)
        raise BadInput(
            f"{path} has {len(groups[repeated[0]])} rows for {repeated[0]}{owners and f', from {owners}'}. "
            "Say --average if they are repeats, or "
            "--param COLUMN for the setting that tells them apart"
        )
    if len(groups) > MAX_CONFIGURATIONS:
        raise BadInput(f"{path} has {len(groups):,} configurations; the limit is {MAX_CONFIGURATIONS}")
    if repeated:
        notices.append("each value is the mean of its configuration's rows")
        return [
            Row(name, _mean([row.results for row in group]), owner=group[0].owner) for name, group in groups.items()
        ]
    return [Row(name, row.results, row.failure, owner=row.owner) for name, (row,) in groups.items()]


def _mean(group: list[Results]) -> Results:
    group = [results for results in group if results.measurements] or group  # a crashed row adds nothing to it
    names = dict.fromkeys(name for results in group for name in results.measurements)
    series = {name: [value for results in group if (value := results.value(name)) is not None] for name in names}
    return Results(
        measurements={name: statistics.fmean(values) for name, values in series.items() if values},
        params=group[0].params | {"rows_averaged": len(group)},
    )
