"""Asking the planner what a node's next child should try."""

import asyncio
import json
import logging
from collections import Counter
from typing import get_args

from pydantic import Field

from ari_orchestrator.search import frontier
from ari_orchestrator.search.digest import digest
from ari_shared.agentkit import profiling, source_map
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base.errors import BadReply, BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.contracts.events import NodePlanned
from ari_shared.contracts.nodes import Label, Node
from ari_shared.runtime.task import Task
from ari_shared.science.kept import steadiest_value
from ari_shared.science.state import RunState
from ari_shared.store.study import Study

log = logging.getLogger(__name__)
render = templates(__file__)
DIGEST_LINES = 36
SHOWN_SIBLINGS = 8
MAP_CHARS = 32_000
"""A planner needs a repository's outline, or the code in which its time goes; the agent reads the rest."""
SHOWN_NOTES = 3
_FALLBACKS: dict[Label, str] = {
    "debug": "Find out why the parent gave no valid measurement, and mend it.",
    "improve": "Change the parent's method so that the primary metric improves.",
}


class Proposal(Data):
    label: str = Field(max_length=30)
    direction: str = Field(max_length=1500)
    parents: list[str] = []


class ShortProposal(Data):
    direction: str = Field(max_length=200)


class ParentChoice(Data):
    index: int


async def propose(task: Task, study: Study, state: RunState, node: Node, *, afresh: bool) -> NodePlanned:
    parent, model = state.nodes[node.parents[0]] if afresh else _caught_up(task, state, node), task.model("bfts")
    usual: Label = "improve" if parent.has_real_data else "debug"
    shared = {"study": study, "parent": parent, "advice": state.advice}
    try:
        if model.strategy.reads_instructions:
            around = _surroundings(task, study, state, parent, model.room)
            code = await _code(task, study, parent, model.room)
            prompt = render("propose.md", **shared, **around, code=code, afresh=afresh)
            proposal = await model.ask("propose", prompt, Proposal, max_tokens=1500)
        elif parent.has_real_data:
            siblings = [child for child in state.nodes.children(parent) if child.id != node.id][-SHOWN_SIBLINGS:]
            prompt = render("propose_small.md", **shared, siblings=siblings)
            short = await model.ask("propose", prompt, ShortProposal, max_tokens=80)
            proposal = Proposal(label=usual, direction=short.direction)
        else:
            proposal = Proposal(label="", direction="")
    except BadReply as error:
        log.warning("no proposal for %s: %s", node.id, error)
        proposal = Proposal(label="", direction="")
    if not proposal.direction.strip():
        return NodePlanned(node_id=node.id, label=usual, raw_label="", direction=_FALLBACKS[usual])
    word = proposal.label.strip().lower()
    label = word if word in get_args(Label) else "other"
    # A control belongs to the node that it was planned for.
    latest = _caught_up(task, state, node) if label == "improve" else parent
    parents = _named_parents(task, state, node, proposal.parents) or [latest.id]
    return NodePlanned(
        node_id=node.id,
        label=label,
        raw_label=proposal.label,
        direction=proposal.direction.strip(),
        parents=parents if parents != node.parents else [],
    )


def _caught_up(task: Task, state: RunState, node: Node) -> Node:
    """Its parent, or what has taken that one's place at the head of its approach while the node waited."""
    parent = state.nodes[node.parents[0]]
    tip = state.tips.get(state.approaches.get(parent.id, ""))
    if tip is None or parent.id in state.favoured or not _is_usable(task, state, tip):
        return parent
    return state.nodes[tip]


def _is_usable(task: Task, state: RunState, node_id: str) -> bool:
    if (node := state.nodes.get(node_id)) is None or node.status == "running" or node_id in state.cut_off:
        return False
    return bool(node.bequest) and frontier.is_within_depth(node, state.nodes, task.config.bfts)


def _named_parents(task: Task, state: RunState, node: Node, names: list[str]) -> list[str]:
    if node.parents[0] in state.favoured:
        return []
    return [one for one in dict.fromkeys(names) if _is_usable(task, state, one)][:2]


async def _code(task: Task, study: Study, parent: Node, room: int) -> str:
    room = min(room, MAP_CHARS) if study.inputs.repository else room
    if parent.has_real_data and (hot := await profiling.hot_spots(task, study, parent.code, room * 3 // 4)):
        return f"{await asyncio.to_thread(source_map.overview, study, room // 4)}\n\n{hot}"
    return await asyncio.to_thread(source_map.code_of, study, parent, room)


def _surroundings(task: Task, study: Study, state: RunState, parent: Node, room: int) -> dict[str, object]:
    """A bounded view of the tree, so that the prompt does not grow with it."""
    memory = MemoryStore.open(task.run, task.config.memory)
    origin = parent if parent.merge and parent.merge.needs_agent else state.nodes.origin(parent)
    measured = parent.measurement.measurements if parent.measurement and parent.has_real_data else {}
    counts = Counter(one.label for one in state.nodes.children(parent) if one.status != "running" and not one.merge)
    unplanned = sum(not state.nodes[one].name for one in frontier.unfinished(state) if not state.nodes[one].merge)
    return {
        "report": study.report(origin),
        "measured": json.loads(json.dumps(measured), parse_float=lambda text: float(f"{float(text):.6g}")),
        "notes": [entry.text for entry in memory.of(origin.id) if not entry.is_result][-SHOWN_NOTES:],
        "digest": digest(state, min(DIGEST_LINES, room // 1500)),
        "saturated": [label for label, count in counts.items() if count >= task.config.bfts.label_saturation_threshold],
        "nodes_left": frontier.nodes_left(state, task.config.bfts) + unplanned - 1,
        "value": steadiest_value(state, parent, study.contract.key),
        "head": state.nodes[state.head] if state.head else None,
    }


async def choose_parent(task: Task, study: Study, candidates: list[Node]) -> Node:
    """The formula's first choice, unless the run lets a model choose among its first few."""
    shown = candidates[:8]
    if not task.config.bfts.select_with_model or len(shown) == 1:
        return shown[0]
    try:
        choice = await task.model("bfts").ask("select", render("select.md", study=study, nodes=shown), ParentChoice)
    except (BadReply, BudgetSpent) as error:
        log.warning("the formula chooses the parent: %s", error)
        return shown[0]
    return shown[choice.index] if 0 <= choice.index < len(shown) else shown[0]
