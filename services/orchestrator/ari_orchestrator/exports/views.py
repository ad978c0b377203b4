"""The checkpoint files of the brief. They are views: each can be rebuilt from the journal and the ledger."""

import hashlib
import time

from pydantic import JsonValue

from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base import files
from ari_shared.base.operations import Data
from ari_shared.config.run import RunConfig
from ari_shared.contracts.nodes import Node, TreeFile, TreeNode
from ari_shared.science.state import RunState
from ari_shared.science.tree import Tree
from ari_shared.store import layout
from ari_shared.store.ledger import ledger_of
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

_RESULT_FIELDS = {"artifacts", "metrics", "has_real_data", "eval_summary", "status", "error_log"}


def exported_node(run: Run, tree: Tree, node: Node) -> TreeNode:
    path = f"experiments/{run.id}/{node.id}/{layout.NODE_REPORT}" if node.status != "running" else None
    return tree.exported(node).model_copy(update={"node_report_path": path})


def exported_nodes(run: Run, tree: Tree) -> list[TreeNode]:
    return [exported_node(run, tree, node) for node in tree.values()]


def write_views(run: Run, state: RunState, *, searching: bool) -> None:
    files.write_json(run.file(layout.COST_SUMMARY), ledger_of(run).summary(), durable=False)
    if not state.nodes:
        return
    study, nodes = Study(run), exported_nodes(run, state.nodes)
    if not searching:
        nodes = [node.model_copy(update={"status": "pending"}) if node.status == "running" else node for node in nodes]
    goal = study.inputs.goal.text
    tree = TreeFile(
        run_id=run.id,
        experiment_file_sha256=hashlib.sha256(goal.encode()).hexdigest()[:16],
        experiment_file_len=len(goal),
        created_at=study.meta.created_at,
        nodes=nodes,
    )
    results = {node.id: node.model_dump(include=_RESULT_FIELDS) for node in nodes}
    exported = nodes if searching else _with_memory(run, nodes)
    for name, document in {layout.TREE: tree, layout.NODES_TREE: {"experiment_goal": goal, "nodes": exported}}.items():
        if searching or not _is_current(run, name, document):
            files.write_json(run.file(name), document, durable=False)
    files.write_json(run.file(layout.ALL_RESULTS), {"run_id": run.id, "nodes": results}, durable=False)


class _Listed(Data):
    """All that can change in a node's entry, since a finished node stays as it is."""

    id: str
    status: str
    name: str = ""
    memory: JsonValue = None


class _Listing(Data):
    nodes: list[_Listed]


def _is_current(run: Run, name: str, document: object) -> bool:
    """A stage runs again when the bytes that it reads change, so a newer ARI or a renamed run leaves them."""
    return run.read_if_sound(name, _Listing) == _Listing.model_validate(document, from_attributes=True)


def _with_memory(run: Run, nodes: list[TreeNode]) -> list[dict[str, object]]:
    """Whenever the search is at rest, its memory is backed up too."""
    memory = MemoryStore.open(run, (read_run_config(run) or RunConfig()).memory)
    memory.backup()
    return [node.model_dump(by_alias=True) | {"memory": memory.exported(node.id)} for node in nodes]


def _lag_seconds(nodes: int) -> float:
    """1 s up to 15 nodes, 10 s at 50, and 10 minutes from 400. Whatever must be current reads the journal."""
    return min(max(1, nodes**2 / 250), 600)


class ViewWriter:
    """Rewrites the views during a search: less often as the tree grows, so that a node's cost does not grow."""

    def __init__(self, run: Run, state: RunState) -> None:
        self._run, self._state = run, state
        self._events_shown = 0
        self._due = time.monotonic() + _lag_seconds(len(state.nodes)) / 20  # a resumed search gets to work first

    def refresh(self) -> float | None:
        """If the views are left behind, returns the seconds after which to call again."""
        events, wait = self._state.event_count, self._due - time.monotonic()
        if events == self._events_shown:
            return None
        if wait > 0:
            return wait
        write_views(self._run, self._state, searching=True)
        self._events_shown, self._due = events, time.monotonic() + _lag_seconds(len(self._state.nodes))
        return None
