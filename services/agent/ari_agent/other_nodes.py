"""What other nodes changed, for an agent to read."""

from pydantic import Field

from ari_shared.agentkit import showing
from ari_shared.agentkit.react import Use
from ari_shared.base.errors import NotFound
from ari_shared.base.operations import Data
from ari_shared.base.text import one_line, readable, shorten
from ari_shared.contracts.agent import Merging
from ari_shared.contracts.nodes import Node
from ari_shared.store.merging import clashes_in
from ari_shared.store.snapshots import Snapshots
from ari_shared.store.study import Study

LISTED = 20
SHORT_DIFFS = 4000


class ReadNodeDiff(Data):
    """Read what a finished node changed. Without `node_id`, list the nodes, latest first."""

    node_id: str = ""
    page: int = Field(0, ge=0)


def read_node_diff(use: Use, given: ReadNodeDiff) -> str:
    study, room = Study(use.task.run), min(8000, use.task.model("coding").room // 5)
    finished = {node.id: node for node in reversed(study.nodes.values()) if node.status != "running"}
    if not given.node_id:
        lines = [_headline(study, node) for node in finished.values() if not node.merge]
        pages = ["\n".join(lines[at : at + LISTED]) for at in range(0, len(lines), LISTED)]
    elif node := finished.get(given.node_id):
        store = study.run.snapshots
        change = showing.change(store, study.inherited(node), store.entries(node.code), "", room, room // 2)
        pages = [f"{_headline(study, node)}\n{page}" for page in change.pages or ["It changed no file."]]
    else:
        raise NotFound(f"no finished node is called {given.node_id}; leave out node_id to list them")
    more = f"\n[Continue at page {given.page + 1}.]" if given.page + 1 < len(pages) else ""
    return pages[given.page] + more if given.page < len(pages) else "(nothing there)"


def _headline(study: Study, node: Node) -> str:
    value = node.value(study.contract.key)
    outcome = "no valid result" if value is None else f"{study.contract.key} = {value:.6g}"
    return f"{node.id}: {one_line(node.summary or node.name, 160)} -> {outcome}"


def both_changes(store: Snapshots, merging: Merging, room: int) -> str:
    """The lines that clash. Also both diffs, unless they are long and those lines are all that is left to settle."""
    sides, parts = (merging.base, merging.ours, merging.theirs), list[str]()
    clashes = {name: clashes_in(store, name, *sides) for name in merging.conflicts}
    for name, found in clashes.items():
        for was, ours, theirs in (map(readable, one) for one in found):
            parts.append(f"In {name}, these lines:\n{was}are in your files:\n{ours}and in the second change:\n{theirs}")
    diffs = [_diff(store, merging, side, room // 2) for side in sides[1:]]
    if not (clashes and all(clashes.values())) or sum(map(len, diffs)) <= SHORT_DIFFS:
        parts += [f"The first:\n{diffs[0]}\n", f"The second:\n{diffs[1]}"]
    return shorten("\n".join(parts), 2 * room)


def _diff(store: Snapshots, merging: Merging, side: str | None, room: int) -> str:
    """Files in conflict come first."""
    before, after = store.entries(merging.base), store.entries(side)
    change = showing.change(store, before, after, " ".join(merging.conflicts), room, room // 4)
    cut = ["[The diff goes on beyond the room here.]"] if len(change.pages) > 1 else []
    return "\n".join([change.summary or "No file changed.", *change.pages[:1], *cut])
