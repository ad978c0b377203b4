"""What the whole tree has shown, for the planner. Its size does not grow with the tree."""

from typing import NamedTuple

from ari_shared.base.text import one_line
from ari_shared.contracts.nodes import Node
from ari_shared.science.kept import how_measured
from ari_shared.science.state import RunState


class Section(NamedTuple):
    title: str
    nodes: list[tuple[Node, str]]
    """The latest, each with what came of it."""
    more: int


HELPED = "What helped, and is in the head"
OTHER_APPROACHES = "Other approaches, which are behind the head"
NO_HELP = "What did not help: do not repeat it"
FAILED = "What failed"
UNDER_WAY = "What is being tried now: do not repeat it"
_SHARES = {HELPED: 3, OTHER_APPROACHES: 1, NO_HELP: 4, FAILED: 1, UNDER_WAY: 3}


def digest(state: RunState, lines: int) -> list[Section]:
    tree = state.nodes
    in_head = {tree.origin(node).id: node for node in tree.line(tree[state.head])[1:]} if state.head else {}
    # One that the planner named as a second parent is part of its child's change.
    taken_up = {parent for one in in_head if len(tree[one].parents) > 1 for parent in tree[one].parents} - {*in_head}
    tips = {tree.origin(tree[one]).id for one in state.tips.values()}
    unsettled = (node for one, node in tree.items() if one not in state.settled)
    under_way = {*state.waiting, *(tree.origin(node).id for node in unsettled if node.merge)}
    found: dict[str, list[Node]] = {title: [] for title in _SHARES}
    cut_off = state.cut_off
    for one, node in tree.items():
        if node.merge or one in taken_up or not node.name or (not node.parents and node.has_real_data):
            continue
        if one in cut_off:
            found[NO_HELP].append(node)
        elif node.status == "running" or one in under_way:
            found[UNDER_WAY].append(node)
        elif not node.has_real_data:
            found[FAILED].append(node)
        else:
            found[HELPED if one in in_head else OTHER_APPROACHES if one in tips else NO_HELP].append(node)
    sections = []
    for title, nodes in found.items():
        shown = nodes[-max(1, lines * _SHARES[title] // sum(_SHARES.values())) :]
        notes = [(node, _note(state, in_head.get(node.id, node), why=title == NO_HELP)) for node in shown]
        sections.append(Section(title, notes, len(nodes) - len(shown)))
    return sections


def _note(state: RunState, node: Node, *, why: bool) -> str:
    children = state.nodes.children(node) if why else []
    merges = [one for one in children if one.merge and not one.merge.ordered and one.parents[1] == node.id]
    settled = state.kept.get(node.id) or state.settled.get(merges[-1].id if merges else node.id)
    if settled is None or settled.after is None:
        return ""
    note = f"{'on the head, ' if merges else ''}{settled.before:.6g} became {settled.after:.6g}"
    if settled.pairs > 1:
        change = f"{settled.after / settled.before - 1:+.1%}, " if settled.before and settled.before > 0 else ""
        note += f" ({change}{how_measured(settled)})"
    return f"{note}. {one_line(node.eval_summary or '', 160)}" if why else note
