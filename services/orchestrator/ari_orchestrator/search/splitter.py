"""Divides the rows of tables between search/ and test/, as plan.json says. Every row keeps its bytes."""

# This file is the program of a job, and needs only Python.
from __future__ import annotations

import csv
import json
import math
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

TEST_SHARE = 1 / 3
MIN_ROWS = 10
"""On each side."""
SAMPLE = 200
UTF_16 = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
"""In any other encoding, line ends and delimiters are ASCII's, and other bytes pass through."""


@dataclass
class Table:
    name: str
    encoding: str
    head: str
    """What both sides begin with: the header, and any title or comments above it."""
    rows: list[str]
    columns: dict[str, list[str]]
    """Only those that the plan names."""


def fit(lines: list[str], delimiter: str) -> int:
    """How many of the first rows it cuts into the same number of fields."""
    widths = Counter(len(fields) for fields in csv.reader(lines[:SAMPLE], delimiter=delimiter) if len(fields) > 1)
    return max(widths.values(), default=0)


def records(lines: list[str], name: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's text and fields. A quoted field may span lines."""
    if not name.lower().endswith((".csv", ".tsv")):
        yield from ((line, line.split()) for line in lines)
        return
    reader, start = csv.reader(lines, delimiter=max("\t;,|", key=lambda one: fit(lines, one))), 0
    for fields in reader:
        yield "".join(lines[start : reader.line_num]), fields
        start = reader.line_num


def above(found: list[tuple[str, list[str]]], header: bool) -> int:
    """How many rows come before the header or the data. A title fills one field, in a table that has more."""
    usual = Counter(len(row) for _, row in found[:SAMPLE] if row).most_common(1)[0][0]
    for at, (text, row) in enumerate(found):
        is_title = header and (text.lower().startswith("sep=") or (usual > 1 and not any(row[1:])))
        is_comment = text.startswith("#") and not (header and len(row) == usual)
        if not (is_title or is_comment or not "".join(row).strip()):
            return at
    return 0


def read(name: str, header: bool, wanted: list[str]) -> Table:
    with Path(name).open("rb") as raw:
        encoding = UTF_16.get(raw.read(2), "utf-8")
    with Path(name).open(encoding=encoding, errors="surrogateescape", newline="") as file:
        lines = file.readlines()
    lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else "\n"
    head, lines[0] = "\ufeff" * lines[0].startswith("\ufeff"), lines[0].removeprefix("\ufeff")
    found, is_json = list(records(lines, name)), name.lower().endswith(".jsonl")
    start = 0 if is_json else above(found, header) + header
    head += "".join(text for text, _ in found[:start])
    names = [one.strip('" ') for one in found[start - 1][1]] if header and start else []
    found = [(text, row) for text, row in found[start:] if "".join(row).strip()]
    if is_json:
        parsed = [json.loads(text) for text, _ in found]
    else:
        parsed = [{one: value for one, value in zip(names, row, strict=False) if one in wanted} for _, row in found]
    columns = {one: [str(row.get(one, "")).strip() for row in parsed] for one in wanted if parsed and one in parsed[0]}
    return Table(name, encoding, head, [text for text, _ in found], columns)


def identities(table: Table, key: str | None) -> list[str]:
    if key and key not in table.columns:
        sys.exit(f"{table.name} has no column {key}")
    return table.columns[key] if key else list(map(str, range(len(table.rows))))


def column(tables: list[Table], key: str | None, name: str | None) -> dict[str, str]:
    """By row, from whichever table has it."""
    if not name:
        return {}
    if (table := next((one for one in tables if name in one.columns), None)) is None:
        sys.exit(f"no table has a column {name}")
    return dict(zip(identities(table, key), table.columns[name], strict=True))


def moment(text: str) -> float:
    """Other forms, such as 01/02/2020, leave the order in doubt."""
    try:
        value = float(text)
    except ValueError:
        try:
            when = datetime.fromisoformat(text + "-01" * (len(text) == len("2020-01")))
        except ValueError:
            value = math.nan
        else:
            value = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    if math.isnan(value):
        sys.exit("a time is neither a number nor an ISO 8601 date")
    return value


def by_time(times: dict[str, float], groups: dict[str, str]) -> tuple[set[str], set[str]]:
    """The later rows of a group that the search has seen go to neither side."""
    cut = sorted(times.values())[-math.ceil(TEST_SHARE * len(times))]
    search = {row for row, time in times.items() if time < cut}
    seen = {groups[row] for row in search} if groups else set()
    return search, {row for row in times.keys() - search if groups.get(row) not in seen}


def at_random(rows: list[str], groups: dict[str, str], targets: dict[str, str]) -> tuple[set[str], set[str]]:
    """The first row stays with the search, since the model was shown each file's first line."""
    units = groups or {row: row for row in rows}
    sizes = Counter(units.values())
    order = random.Random(0).sample(list(sizes)[1:], len(sizes) - 1)
    if not groups:
        order.sort(key=lambda row: targets.get(row, ""))
    chosen, passed, taken = set[str](), 0, 0
    for unit in order:
        passed += sizes[unit]
        # Groups are taken from the front of the order, since keeping pace with the rows would favour small ones.
        if (taken < TEST_SHARE * len(rows)) if groups else (taken + 1 / 2 <= TEST_SHARE * passed):
            chosen.add(unit)
            taken += sizes[unit]
    test = {row for row in rows if units[row] in chosen}
    return set(rows) - test, test


def main(plan: dict[str, Any]) -> None:
    csv.field_size_limit(2**31 - 1)
    key, grouping = plan["key"], [plan["group"]] if isinstance(plan["group"], str) else plan["group"] or []
    wanted = [*grouping, *(plan[role] for role in ("key", "target", "time") if plan[role])]
    tables = [read(one["name"], one["header"], wanted) for one in plan["files"]]
    rows = list(dict.fromkeys(identities(tables[0], key)))
    if any(set(identities(table, key)) != set(rows) for table in tables):
        sys.exit("the files do not have the same rows")
    times, targets = (column(tables, key, plan[role]) for role in ("time", "target"))
    parts = [column(tables, key, name) for name in grouping if name]
    groups = {row: "\0".join(part[row] for part in parts) for row in rows} if parts else {}
    if len(rows) < 2 * MIN_ROWS:
        sys.exit("there are too few rows")
    moments = {row: moment(text) for row, text in times.items()}
    search, test = by_time(moments, groups) if moments else at_random(rows, groups, targets)
    if min(len(search), len(test)) < MIN_ROWS:
        sys.exit(f"one side would have fewer than {MIN_ROWS} rows")
    for side, chosen in (("search", search), ("test", test)):
        for table in tables:
            kept = (text for row, text in zip(identities(table, key), table.rows, strict=True) if row in chosen)
            (path := Path(".split", side, table.name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes("".join([table.head, *kept]).encode(table.encoding, "surrogateescape"))
    counts = {"search_rows": len(search), "test_rows": len(test), "dropped_rows": len(rows) - len(search | test)}
    sys.stdout.write(json.dumps(counts))


if __name__ == "__main__":
    main(json.loads(Path(".split/plan.json").read_bytes()))
