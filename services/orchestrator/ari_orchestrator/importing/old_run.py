"""A run of ARI 0.9 as supplied results. Its checkpoint is only read."""

import re
from pathlib import Path

import psutil

from ari_orchestrator.importing.folder import Choices, files_in
from ari_orchestrator.importing.supplied import Supplied, SuppliedNode, as_measured, choose_metric
from ari_shared.base import tables
from ari_shared.base.errors import BadInput, Conflict
from ari_shared.base.operations import Data
from ari_shared.base.text import read_text, suggestion
from ari_shared.contracts.ideas import Ideas
from ari_shared.contracts.inputs import Goal
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.trials import Results
from ari_shared.science.goal import MAX_GOAL_BYTES, parse_description
from ari_shared.store import layout
from ari_shared.store.migrations import read_old_tree
from ari_shared.store.results import MAX_RESULTS_BYTES, read_results
from ari_shared.store.workspace import Run


class _Criteria(Data):
    """What three of its files each may say of the metric."""

    key: str | None = None
    primary_metric: str | None = None
    higher_is_better: bool | None = None


class _Exported(Data):
    experiment_goal: str = ""


def read_old_run(run: Run, choices: Choices) -> Supplied:
    if _is_live(run):
        raise Conflict(f"ARI 0.9 is still working on {run.id}; if it is not, delete {run.file(layout.PID)}")
    goal = parse_description(read_text(choices.goal, MAX_GOAL_BYTES)) if choices.goal else _goal_of(run)
    notices: list[str] = []
    supplied = [_supplied(run, node, notices) for node in read_old_tree(run).values()]
    nodes = [one.node for one in supplied]
    measured = [name for node in nodes for name in node.values]
    if not measured:
        raise BadInput(f"no node of {run.id} has a result; start again with `ari run {run.file(layout.GOAL)}`")
    metric, higher = _metric_of(run, goal, nodes)
    if choices.higher_is_better is not None or choices.metric not in (None, metric):
        higher = choices.higher_is_better
    contract = choose_metric(list(dict.fromkeys(measured)), choices.metric or metric, higher)
    if choices.baseline and choices.baseline not in (ids := [node.id for node in nodes]):
        raise BadInput(f"{run.id} has no node {choices.baseline}{suggestion(choices.baseline, ids)}")
    for node in nodes:
        node.is_user_baseline = node.id == choices.baseline
        node.has_real_data = node.value(contract.key) is not None
    if bare := [one.node.id for one in supplied if one.node.has_real_data and one.node.hearsay]:
        notices.append(f"{len(bare)} nodes, such as {bare[0]}, have no results.json: the gate cannot verify them")
    return Supplied(goal, contract, supplied, notices, _ideas(run, notices), imported_from=run.id)


def _supplied(run: Run, node: Node, notices: list[str]) -> SuppliedNode:
    """What a node's program wrote beats the tree's metrics, which a model may have copied out."""
    found = files_in(run.node_dir(node.id), notices)
    results = _results(found["results.json"], notices) if "results.json" in found else None
    if results:
        node.measurement, node.hearsay = as_measured(results), False
    if node.status in ("pending", "running"):
        node.status, node.has_real_data = "abandoned", False
    return SuppliedNode(node, found)


def _results(path: Path, notices: list[str]) -> Results | None:
    try:
        data = tables.parse_json(read_text(path, MAX_RESULTS_BYTES))
        results = read_results(data) if isinstance(data, dict) else Results()
    except (BadInput, ValueError, RecursionError) as error:
        notices.append(f"{path.parent.name}/results.json is left out: {error}")
        return None
    return results if results.measurements else None


def _ideas(run: Run, notices: list[str]) -> dict[str, Path]:
    try:
        return {layout.IDEAS: run.file(layout.IDEAS)} if run.read_optional(layout.IDEAS, Ideas) else {}
    except BadInput as error:
        notices.append(f"the ideas are left out: {error}")
        return {}


def _is_live(run: Run) -> bool:
    """Whether the process that 0.9 noted in the checkpoint exists on this machine."""
    path = run.file(layout.PID)
    noted = re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*", read_text(path)) if path.is_file() else None
    return noted is not None and psutil.pid_exists(int(noted[1]))


def _goal_of(run: Run) -> Goal:
    """A goal that 0.9 accepted is never refused: where its conventions are faulty, it is only prose."""
    if run.file(layout.GOAL).is_file():
        text = read_text(run.file(layout.GOAL))
    else:
        text = (run.read_optional(layout.NODES_TREE, _Exported) or _Exported()).experiment_goal
    try:
        return parse_description(text)
    except BadInput:
        return Goal(text=text or run.id, title=run.id)


def _metric_of(run: Run, goal: Goal, nodes: list[Node]) -> tuple[str | None, bool | None]:
    """The primary metric and whether higher is better, each only where the checkpoint says so."""
    names = (layout.EVALUATION_CRITERIA, layout.METRIC_CONTRACT, layout.IDEAS)
    stated = [found for name in names if (found := run.read_optional(name, _Criteria))]
    stated.append(_Criteria(key=goal.named_metric, higher_is_better=goal.higher_is_better))
    measured = {_bare(name): name for node in nodes for name in node.values}
    matches = [(measured.get(_bare(one.key or one.primary_metric or "")), one.higher_is_better) for one in stated]
    metric = next((name for name, _ in matches if name), None)
    return metric, next((higher for name, higher in matches if name == metric and higher is not None), None)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
