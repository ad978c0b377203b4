"""A folder of the user's: code, and results in one table or in one file for each configuration or run."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ari_orchestrator.importing import seeds
from ari_orchestrator.importing.rows import SUFFIXES, Layout, Row, Sheet, gather, plain_name, read_sheet
from ari_orchestrator.importing.study import as_study
from ari_orchestrator.importing.supplied import Supplied, SuppliedNode, as_measured, choose_metric
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.text import one_line, read_text, suggestion
from ari_shared.contracts.inputs import Goal
from ari_shared.contracts.nodes import Node
from ari_shared.science.goal import MAX_GOAL_BYTES, parse_description
from ari_shared.store import node_files
from ari_shared.store.workspace import digest

MAX_FILES = 5000
_LEFT_BY_TOOLS = ("CMakeCache.txt", "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "meson-private")
_RESULTS = re.compile(r"result|metric|score|benchmark|結果|结果", re.I)
_CONTENTS = re.compile(r"(?<![^\W_])(?:results?|metrics|config|args|history)(?![^\W_])(?!.*/)", re.I)
"""In the name of one run's file: what it holds, which is no part of the method's name."""


@dataclass(frozen=True)
class Choices:
    """What the user says on the command line. It beats the goal."""

    goal: Path | None = None
    results: Path | None = None
    metric: str | None = None
    higher_is_better: bool | None = None
    baseline: str | None = None
    layout: Layout = field(default_factory=Layout)


def read_folder(folder: Path, choices: Choices) -> Supplied:
    if not folder.is_dir():
        raise NotFound(f"{folder} is not a folder; name the one that holds the code and the results")
    notices: list[str] = []
    found, goal = files_in(folder, notices), _goal(folder, choices.goal, notices)
    named, higher = choices.metric or goal.named_metric, choices.higher_is_better
    layout = replace(choices.layout, metric=named)
    sources = _result_files(folder, found, choices.results, layout)
    sheet = _read(folder, sources, layout)
    if doubt := sheet.doubts.get(plain_name(named)) if named else next(iter(sheet.doubts.values()), None):
        raise BadInput(doubt)
    notices += [f"{name} is taken as a setting: {doubt}" for name, doubt in sheet.doubts.items()]
    measured = list(dict.fromkeys(name for row in sheet.rows for name in row.results.measurements))
    measured = [name for name in measured if any(row.results.value(name) is not None for row in sheet.rows)]
    if higher is None and plain_name(named or "") == plain_name(goal.named_metric or ""):
        higher = goal.higher_is_better
    contract = choose_metric(measured, named, higher)
    contract.unit = sheet.units.get(contract.key, "")
    contract.expected_metrics = [name for name in map(plain_name, goal.metric_names) if name in measured]
    baseline = _baseline(sheet.rows, contract.key, choices, notices)
    nodes: list[SuppliedNode] = []
    owners = {*sources, *map(_home, sheet.rows)}
    for row in [baseline, *(row for row in sheet.rows if row is not baseline)]:
        node = _node(row, contract.key, nodes[0].node if nodes else None)
        nodes.append(SuppliedNode(node, _files_of(row, found, owners)))
    kept = {f"supplied/{path.relative_to(folder) if owner else path.name}": path for owner, path in sources.items()}
    supplied = Supplied(goal, contract, nodes, list(dict.fromkeys(notices + sheet.notices)), kept)
    if sheet.treatment:
        supplied.design, supplied.trials = as_study(
            sheet.treatment, sheet.rows, [one.node for one in nodes], contract.key
        )
        factors = " × ".join(f"{len(one.levels)} {one.name}" for one in supplied.design.factors)
        supplied.notices.append(
            f"this is a study of {factors} on {len(supplied.design.seeds)} seeds; a value is a mean"
        )
    return supplied


def files_in(folder: Path, notices: list[str]) -> dict[str, Path]:
    """By relative name. Hidden files, where keys live, stay behind; so do links, built files and other runs."""
    found = {}
    for place, folders, names in os.walk(folder):
        inside = Path(place).relative_to(folder)
        folders[:] = sorted(name for name in folders if _is_the_users(Path(place, name)))
        for name in sorted(name for name in names if name[0] != "." and name.isprintable()):
            path = Path(place, name)
            if node_files.is_secret(name):
                notices.append(f"{inside / name} is left out: it is named like a file of keys")
            elif path.is_symlink() or not path.is_file():
                notices.append(f"{inside / name} is left out: it is not a plain file")
            elif path.stat().st_size > node_files.LARGE_BYTES:
                notices.append(f"{inside / name} is left out: it is larger than {node_files.LARGE_BYTES >> 20} MiB")
            else:
                found[str(inside / name)] = path
        if len(found) > MAX_FILES:
            raise BadInput(f"{folder} holds more than {MAX_FILES:,} files; import a folder with only code and results")
    return found


def _is_the_users(folder: Path) -> bool:
    hidden = folder.name.startswith((".", "__pycache__")) or not folder.name.isprintable()
    ours = folder.name == "checkpoints" or (folder.name == "workspace" and (folder / "checkpoints").is_dir())
    is_built = any(os.path.exists(folder / name) for name in _LEFT_BY_TOOLS)
    return not (hidden or ours or is_built or node_files.is_a_tools(f"{folder.name}/file"))


def _goal(folder: Path, named: Path | None, notices: list[str]) -> Goal:
    beside = {path.name.lower(): path for path in folder.iterdir() if path.is_file()}
    if path := named or beside.get("experiment.md") or beside.get("readme.md"):
        return parse_description(read_text(path, MAX_GOAL_BYTES))
    notices.append("there is no experiment.md or README.md, so the writer knows only the code and the numbers")
    return Goal(text=f"# {folder.resolve().name}\n", title=folder.resolve().name)


def _result_files(folder: Path, found: dict[str, Path], named: Path | None, layout: Layout) -> dict[str, Path]:
    """By the subfolder or the run that each is about; the empty name stands for one table about them all."""
    if named and (path := next((path for path in (folder / named, named) if path.is_file()), None)):
        return {"": path}
    groups: dict[str, dict[str, Path]] = {}
    for name in (Path(name) for name in found if name.lower().endswith(SUFFIXES) and "~$" not in name):
        key, owner = name.name if len(name.parts) == 1 else f"*/{name.name}", name.parent
        if seeds.SEED.search(name.stem) and not (named and named.name == name.name):
            word = _CONTENTS.search(name.stem)
            key, owner = f"*/{word[0] if word else ''}*seed*{name.suffix}", name.with_suffix("")
        groups.setdefault(key, {})[str(owner)] = folder / name
    groups = {key: {"": next(iter(files.values()))} if len(files) == 1 else files for key, files in groups.items()}
    if named:
        if f"*/{named.name}" not in groups:
            raise NotFound(f"there is no {named} in {folder}{suggestion(str(named), found)}")
        return groups[f"*/{named.name}"]
    if not groups:
        raise NotFound(f"{folder} holds no CSV or JSON file or workbook of results; name one with --results")
    likely = list(groups)
    if len(likely) > 1:
        likely = [key for key in likely if _may_hold_metric(groups[key], layout)] or likely
    likely = [key for key in likely if any(_RESULTS.search(path.name) for path in groups[key].values())] or likely
    likely = [key for key in likely if "/" not in key] or likely
    if len(likely) > 1:
        raise BadInput(
            f"say with --results which file holds the results: {one_line(', '.join(likely), 300)}. "
            "If each is one run's, name them like sgd_seed0.json"
        )
    return groups[likely[0]]


def _may_hold_metric(files: dict[str, Path], layout: Layout) -> bool:
    owner, path = next(iter(files.items()))
    try:
        sheet = read_sheet(path, replace(layout, params=[]), of_one=owner or None)
    except BadInput:
        return True  # so that it is offered, or its fault is reported, and no other file stands in unseen
    return (
        plain_name(layout.metric) in sheet.units if layout.metric else any(r.results.measurements for r in sheet.rows)
    )


def _read(folder: Path, sources: dict[str, Path], layout: Layout) -> Sheet:
    """Many files are gathered as the one table of all their rows would be."""
    settings = set(map(plain_name, layout.params))
    whole = _rows(sources, layout, named_by_place=True)
    seeds.take_from_names(whole.rows, settings)
    is_unnamed = len(sources) > 1 and len({row.name for row in whole.rows}) == 1
    if is_unnamed and (column := layout.name or seeds.naming_column(whole.rows)):
        whole = _rows(sources, replace(layout, name=column), named_by_place=False)
        seeds.take_from_names(whole.rows, settings)
    seeds.drop_summaries(whole)
    seeds.drop_stamps(whole.rows, settings)
    known = {name for row in whole.rows for name in row.results.params} | whole.units.keys()
    if unknown := [name for name in layout.params if plain_name(name) not in known]:
        raise BadInput(f"no results file has the column {unknown[0]}{suggestion(plain_name(unknown[0]), known)}")
    gather(sources.get("", folder), whole, layout.average)
    return whole


def _rows(sources: dict[str, Path], layout: Layout, *, named_by_place: bool) -> Sheet:
    whole = Sheet()
    for owner, path in sources.items():
        name = seeds.without(_CONTENTS, owner) if seeds.SEED.search(path.stem) else owner
        sheet = read_sheet(path, layout, of_one=name if name and named_by_place else None)
        if unlike := [name for name, unit in sheet.units.items() if whole.units.setdefault(name, unit) != unit]:
            raise BadInput(f"{path} gives {unlike[0]} in another unit than the files before it")
        whole.rows += [replace(row, owner=owner) for row in sheet.rows]
        whole.notices += sheet.notices
        whole.doubts |= sheet.doubts
        whole.treatment = sheet.treatment
    return whole


def _baseline(every: list[Row], metric: str, choices: Choices, notices: list[str]) -> Row:
    wanted = (choices.baseline or "baseline").casefold()
    rows = [row for row in every if row.results.value(metric) is not None]
    called = [row for row in every if wanted in (row.name.casefold(), Path(row.name).name.casefold())]
    if match := next((row for row in called if row in rows), None):
        return match
    if called:
        raise BadInput(
            f"{called[0].name} has no {metric}, so nothing can be compared with it; --baseline names another"
        )
    if choices.baseline:
        near = suggestion(choices.baseline, [row.name for row in rows])
        raise BadInput(f"no configuration with a result is called {choices.baseline}{near}")
    notices += [f"the baseline is the first configuration, {rows[0].name}; --baseline names another"] * (len(rows) > 1)
    return rows[0]


def _node(row: Row, metric: str, baseline: Node | None) -> Node:
    valid = row.results.value(metric) is not None
    return Node(
        id=f"node_{digest(row.name, 8)}",
        parents=[baseline.id] if baseline else [],
        label="other" if baseline else "draft",
        name=row.name,
        status="success" if valid else "failed",
        has_real_data=valid,
        measurement=as_measured(row.results),
        error_log=None if valid else row.failure or f"no {metric} was supplied",
        is_user_baseline=baseline is None,
    )


def _home(row: Row) -> str:
    """`sgd`, for the runs in `sgd/seed0` and `sgd/seed1`."""
    return row.name if row.owner.startswith(f"{row.name}/") else row.owner


def _files_of(row: Row, found: dict[str, Path], owners: set[str]) -> dict[str, Path]:
    """The files that belong to no one configuration, under those of its own subfolder, under its first run's."""
    files: dict[str, Path] = {}
    for prefix in dict.fromkeys(place and f"{place}/" for place in ("", _home(row), row.owner)):
        inner = tuple(f"{one}/" for one in owners if one and one.startswith(prefix))
        own = (name for name in found if name.startswith(prefix) and not name.startswith(inner))
        files |= {name.removeprefix(prefix): found[name] for name in own}
    return files
