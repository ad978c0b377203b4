"""What the whole tree has shown, for the planner. Its size does not grow with the tree."""

from collections.abc import Container, Mapping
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
REPLACED = "What helped, but has since been replaced in part or whole: go by the head's code"
OTHER_APPROACHES = "Other approaches, which are behind the head"
NO_HELP = "What did not help: do not repeat it"
FAILED = "What failed"
UNDER_WAY = "What is being tried now: do not repeat it"
_SHARES = {HELPED: 9, REPLACED: 3, OTHER_APPROACHES: 3, NO_HELP: 10, FAILED: 2, UNDER_WAY: 9}


def digest(state: RunState, lines: int) -> list[Section]:
    tree = state.nodes
    line = tree.line(tree[state.head]) if state.head else []
    gains = {tree.origin(node).id: node for node in [*(tree[one] for one in state.approaches), *line]}
    rewriters = {one: tree.origin(node).id for node in line for one in node.rewrites}
    found = _sorted(state, rewriters)
    sections = []
    for title, nodes in found.items():
        shown = nodes[-max(1, lines * _SHARES[title] // sum(_SHARES.values())) :]
        notes = [
            (node, _note(state, node, why=True) if title == NO_HELP else _fate(state, node, gains, rewriters))
            for node in shown
        ]
        sections.append(Section(title, notes, len(nodes) - len(shown)))
    return sections


def _sorted(state: RunState, rewritten: Container[str]) -> dict[str, list[Node]]:
    """By section. An experiment that was no gain itself, but went into one, is told as part of that."""
    tree, cut_off = state.nodes, state.cut_off
    in_head = tree.changes_in(tree[state.head]) if state.head else set()
    in_tips = in_head.union(*(tree.changes_in(tree[one]) for one in state.tips.values() if one not in cut_off))
    have_led = {tree.origin(tree[one]).id for one in state.approaches}
    unsettled = (node for one, node in tree.items() if one not in state.settled)
    under_way = {*state.waiting, *(tree.origin(node).id for node in unsettled if node.merge)}
    found: dict[str, list[Node]] = {title: [] for title in _SHARES}
    for one, node in tree.items():
        if node.merge or not node.name or (not node.parents and node.has_real_data):
            continue
        if one in cut_off:
            found[NO_HELP].append(node)
        elif node.status == "running" or one in under_way:
            found[UNDER_WAY].append(node)
        elif one in have_led and one in in_head:
            found[REPLACED if one in rewritten else HELPED].append(node)
        elif one in have_led:
            found[OTHER_APPROACHES if one in in_tips else REPLACED].append(node)
        elif one not in in_tips:
            found[NO_HELP if node.has_real_data else FAILED].append(node)
    return found


def _fate(state: RunState, node: Node, gains: Mapping[str, Node], rewriters: Mapping[str, str]) -> str:
    """The node's direction tells what was planned, which a merge or a later change may have altered."""
    gain = gains.get(node.id, node)
    parts = [_note(state, gain, why=False)]
    while gain.merge and not gain.merge.needs_agent:
        gain = state.nodes[gain.parents[1]]
    if gain.merge:
        parts.append(one_line(gain.summary, 400))
    if node.id in rewriters:
        parts.append(f"{rewriters[node.id]} replaced some or all of it")
    return ". ".join(filter(None, parts))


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
