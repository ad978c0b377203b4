"""What the programs were measured on, as a paper may state it: the data's sizes, the user's harness and its check.

A description holds names of columns, types and counts, and never a cell.
"""

import csv
import io
import json
import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

from ari_shared.base.delimited import is_missing
from ari_shared.base.tables import number
from ari_shared.base.text import one_line, readable
from ari_shared.contracts.designs import Design, Levels
from ari_shared.science.analysis import Analysis
from ari_shared.science.declared_settings import CODE_SUFFIXES, constants_in
from ari_shared.science.listed import listed_in
from ari_shared.store import node_files
from ari_shared.store.results import job_output
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study

MAX_FILES, MAX_COLUMNS, MAX_PATHS = 12, 30, 16
_DATA = (*node_files.DATA_SUFFIXES, ".txt")
_JSON_KINDS = {dict: "objects", list: "lists", str: "strings", bool: "booleans", type(None): "nulls"}


@dataclass
class Shape:
    text: str
    sizes: set[int]
    """Of the whole: its rows and columns, or its items."""
    details: set[int] = field(default_factory=set)


class Workload:
    def __init__(self, study: Study) -> None:
        self._study, self._store = study, study.run.snapshots

    @cached_property
    def harness(self) -> dict[str, str]:
        """The user's programs that the baseline's command names."""
        stated = self._study.inputs.goal.baseline
        words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", stated.command if stated else "")}
        words |= {f"{word.replace('.', '/')}.py" for word in words}
        given = self._study.given_files
        names = sorted(name for name in words & given.keys() if name.endswith(CODE_SUFFIXES))
        return {name: node_files.text_of(self._store, given[name]) or "" for name in names}

    @cached_property
    def check(self) -> str:
        """The last lines that a repository's check printed of the reported program, such as `245 passed`."""
        taken = self._study.best.measurement if self._study.best else None
        if not taken or not taken.check_job_id:
            return ""
        ends = []
        for stream in ("stdout", "stderr"):  # unittest reports on the second
            lines = job_output(self._study.run, taken.check_job_id, stream).strip().splitlines()[-3:]
            ends += [
                re.sub(r" in [\d.]+ ?s.*", "", line).strip("= ")
                for line in lines
                if re.match(r"[= ]*\w+\b(?![./])", line)
            ]
        return one_line("; ".join(ends))

    @cached_property
    def comparisons(self) -> dict[str, str]:
        """By kept change, a command that its engineer ran on the files before it and after, with the same output."""
        study, found = self._study, {}
        for node in (study.nodes.origin(one.node) for one in study.kept if study.inputs.repository):
            receipts = [study.receipt(id) for id in node.job_ids if study.run.has_receipt(id)]
            for before, after in pairwise(receipts):
                is_same = (before.request.command, before.stdout_sha256) == (after.request.command, after.stdout_sha256)
                is_final = (
                    before.request.snapshot
                    == study.nodes[node.parents[0]].bequest
                    != after.request.snapshot
                    == node.code
                )
                if is_same and is_final and before.state == after.state == "completed":
                    found[node.id] = after.request.command
        return found

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """By file. Of a repository's data, only what its harness names."""
        study, test = self._study, self._study.inputs.test
        code = "\n".join([study.inputs.goal.text, *self.harness.values()])
        given = study.given_files.items()
        entries = {name: one for name, one in given if name not in study.repository_files or name in code}
        found = dict(self._described(entries))
        if test and study.looks:
            found |= {
                f"{name} (test data)": one for name, one in self._described(self._store.entries(test.given.snapshot))
            }
        for one in study.inputs.provided.datasets[:MAX_FILES]:
            found[one.name] = Shape(f"{round(one.size / 1e6):,} MB", {round(one.size / 1e6)})
        for analysis in study.results:
            shape = _of_trials(analysis)
            if shape.text and shape not in found.values():
                found[f"Recorded by the trials of {analysis.design.name}"] = shape
        return found

    @property
    def sizes(self) -> set[int]:
        found = {size for shape in self.shapes.values() for size in shape.sizes}
        if aside := self._study.inputs.test and self._study.inputs.test.set_aside:
            parts = [aside.search_rows, aside.test_rows, aside.dropped_rows]
            found |= {*parts, sum(parts)} - {0}
        return found

    @property
    def details(self) -> set[float]:
        """The other numbers of the data, and those in the check's verdict and in the code that measured."""
        designs = (one.design for one in self._study.results if one.design.purpose in ("study", "review"))
        entries = {entry for design in designs for entry in self._own_code(design)}
        texts = [self.check, *self.harness.values(), *self.comparisons.values()]
        texts += [node_files.text_of(self._store, one) or "" for one in entries]
        counts = {count for shape in self.shapes.values() for count in shape.details}
        counts.update(*self.listed.values())
        return counts | {value for text in texts for value in constants_in(text)}

    @cached_property
    def listed(self) -> dict[str, list[int]]:
        """By noun, how many the code that measured lists."""
        entries = {entry for one in self._study.results for entry in self._own_code(one.design)}
        return listed_in([*self.harness.values(), *(node_files.text_of(self._store, one) or "" for one in entries)])

    def _own_code(self, design: Design) -> Iterator[Entry]:
        """What was written for it."""
        for recipe in filter(None, [design.recipe, *(level.recipe for level in design.treatment.levels)]):
            for name, entry in self._study.own(self._store.entries(recipe.snapshot)).items():
                if name.endswith(CODE_SUFFIXES) and name.rpartition("/")[2] in recipe.command:
                    yield entry

    def _described(self, entries: dict[str, Entry]) -> Iterator[tuple[str, Shape]]:
        names = (name for name, one in entries.items() if name.endswith(_DATA) and not node_files.is_source(name, one))
        for name in sorted(names)[:MAX_FILES]:
            if entries[name].size <= node_files.LARGE_BYTES and self._store.has(entries[name]):
                yield name, shape_of(name, readable(self._store.object_path(entries[name].sha256).read_bytes()))


def _of_trials(analysis: Analysis) -> Shape:
    """The counts, such as a split's size, that neither the seed nor the treatment changes. So they are no results."""
    design, shape = analysis.design, Shape("", set())
    if design.purpose not in ("study", "review"):
        return shape
    recorded = defaultdict[str, list[tuple[Levels, Any]]](list)
    for trial in (one for one in analysis.trials if not one.problem):
        lone_rows = [rows[0] for rows in trial.rows.values() if len(rows) == 1]
        for name, value in ChainMap[str, Any](trial.measurements, trial.params, *lone_rows).items():
            if name not in design.metrics:
                recorded[name].append((trial.levels, value))
    conditions = [one.name for one in design.conditions]
    for name, values in recorded.items():
        if not all(isinstance(value, int | float) and value > 1 and value % 1 == 0 for _, value in values):
            continue
        for factors in (some for count in range(len(conditions) + 1) for some in combinations(conditions, count)):
            counts = {(" ".join(levels[one] for one in factors), int(value)) for levels, value in values}
            if len(counts) == len(dict(counts)):
                listed = ", ".join(
                    f"{count:,} at {where}" if where else f"{count:,}" for where, count in sorted(counts)
                )
                shape.text += f"\n  {name}: {listed}"
                shape.details |= set(dict(counts).values())
                break
    return shape


def shape_of(name: str, text: str) -> Shape:
    """A file that is not plainly what its name says is described by its lines."""
    lines = [line for line in text.splitlines() if line.strip()]
    with suppress(ValueError, csv.Error, RecursionError):
        if lines and name.endswith((".csv", ".tsv")):
            stated = re.match(r"sep=(.)\r?\n", text)
            delimiter = stated[1] if stated else max("\t;,", key=lines[0].count)
            rows = csv.reader(io.StringIO(text[stated.end() if stated else 0 :]), delimiter=delimiter)
            return _of_table([row for row in rows if any(row)])
        if name.endswith((".json", ".jsonl")):
            return _of_json(json.loads(text) if name.endswith(".json") else list(map(json.loads, lines)))
    return Shape(f"{len(lines):,} lines", {len(lines)})


def _of_table(rows: list[list[str]]) -> Shape:
    first, *rest = rows
    if any(len(row) != len(first) for row in rest) or (len(first) > 1 and not any(first[1:])):
        raise ValueError("a title or a note would be counted as a row")
    has_header = all(number(cell) is None for cell in first)
    names, rows = (first, rest) if has_header else ([f"column {at + 1}" for at in range(len(first))], rows)
    lines = [f"{len(rows):,} rows of {len(names)} columns"]
    shape = Shape("", {len(rows), len(names), len(names) - 1})  # one may be the target
    columns = list(enumerate(names))
    for at, name in columns[: MAX_COLUMNS - 1] + columns[MAX_COLUMNS - 1 :][-1:]:  # the last is often the target
        cells = Counter(row[at].strip() if at < len(row) else "" for row in rows)
        values = {cell: number(cell) for cell in cells if not is_missing(cell)}
        counts = {
            "distinct": len(values),
            "zero": sum(cells[cell] for cell, value in values.items() if value == 0),
            "missing": sum(count for cell, count in cells.items() if cell not in values),
        }
        is_whole = all(value is not None and value.is_integer() for value in values.values())
        kind = "text" if None in values.values() else "integer" if is_whole else "real"
        lines.append(f"{one_line(name, 40)}: {kind}, " + ", ".join(f"{n:,} {word}" for word, n in counts.items() if n))
        shape.details |= set(counts.values())
    shape.text = "\n  ".join(lines)
    return shape


def _of_json(value: object) -> Shape:
    """How many values of each kind lie at each path. The keys of a large object may be data, so they are not named."""
    found = defaultdict[str, Counter[str]](Counter)

    def walk(one: object, path: str) -> None:
        found[path][_JSON_KINDS.get(type(one), "numbers")] += 1
        if isinstance(one, dict):
            are_fields = len(one) <= MAX_COLUMNS
            for key, item in one.items():
                walk(item, f"{path}.{key}" if are_fields else f"{path}.*")
        for item in one if isinstance(one, list) else ():
            walk(item, f"{path}[]")

    walk(value, "$")
    shown = dict(list(found.items())[1 : MAX_PATHS + 1])
    lines = (f"{path}: " + ", ".join(f"{n:,} {kind}" for kind, n in kinds.items()) for path, kinds in shown.items())
    totals = {kinds.total() for kinds in shown.values()}
    return Shape("\n  ".join(["in all", *lines]), totals, {n for kinds in shown.values() for n in kinds.values()})
