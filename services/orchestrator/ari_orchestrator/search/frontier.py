"""Which node gets the next child. Plain functions; no model is called."""

import math
from collections import Counter
from statistics import fmean

from ari_shared.config.search import SearchConfig
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.nodes import Label, Node
from ari_shared.science.kept import head_of
from ari_shared.science.state import RunState
from ari_shared.science.tree import Tree, standing
from ari_shared.science.weighing import cheap_turns

DIVERSITY_BONUS = 0.05
DIVERSITY_WINDOW = 20
CLOSING_SHARE = 0.2
EXPLORING_TURN = 5
"""One node in so many goes to another approach than the head's."""
HEADS_TURN = 4
"""While another approach is catching up, the head gets one node in so many."""
PACE_NODES = 30
HOPE, HOPED_NODES = 3, 3
"""It is credited with so many experiments that each gained so many times as much as the head's do."""
PATIENCE = 8
"""Another approach is given up after so many experiments in a row without a gain."""
GRACE = 3
"""Until it has made so many gains, it need not show that it could catch up."""
STARTING_POINTS = 8


def candidates(state: RunState, config: SearchConfig, contract: MetricContract) -> tuple[list[Node], bool]:
    """The nodes that the next child may have as its parent, best first, and whether it is to start afresh."""
    tree, cut_off, head = state.nodes, state.cut_off, head_of(state)
    labels = Counter(tree[node_id].label for node_id in state.finished[-DIVERSITY_WINDOW:])

    def usable(node_ids: list[str]) -> list[Node]:
        return [tree[one] for one in node_ids if one not in cut_off and _is_open(tree[one], tree, config, head)]

    def by_score(nodes: list[Node]) -> list[Node]:
        def rank(node: Node) -> tuple[float, float]:
            score = frontier_score(node, tree, config, diversity_bonus(node, labels), len(tree) - 1 + len(nodes))
            return score, standing(node, contract)

        return sorted(nodes, key=rank, reverse=True)

    owed = [tree[one] for one in sorted(state.owed - cut_off) if tree[one].status != "running"]
    if favoured := owed or usable(sorted(state.favoured)):
        return by_score(favoured), False
    if head is None or not usable([head.id]):
        return sorted(by_score(usable(list(tree))), key=lambda node: -standing(node, contract)), False
    tips = [tree[one] for one in state.tips.values() if one != head.id and one not in cut_off]
    others = [one for one in tips if is_within_depth(one, tree, config) and _tries(one, tree) < PATIENCE]
    rising = [one for one in others if _catches_up(one, head, state, config, contract)]
    if rising and state.experiments % HEADS_TURN:
        return by_score(rising), False
    if state.experiments % EXPLORING_TURN or is_closing(state, config):
        return [head], False
    if young := [one for one in others if len(_tips_before(one, state)) <= GRACE]:
        return by_score(young), False
    if _is_exploring(state):
        return [head], False
    return by_score(usable([head.id, *(one for one in list(state.kept)[-STARTING_POINTS:] if one != head.id)])), True


def _tips_before(tip: Node, state: RunState) -> list[Node]:
    """Those that have led its approach, ending with itself."""
    approach = state.approaches[tip.id]
    return [state.nodes[one] for one, its in state.approaches.items() if its == approach]


def _catches_up(tip: Node, head: Node, state: RunState, config: SearchConfig, contract: MetricContract) -> bool:
    """With the nodes that are left, it would get further than the head.

    Until it is well tried it is given hope, if the run has the nodes to try it.
    """
    own, heads = (_gains(one, state, contract) for one in (tip, head))
    pace, left = fmean(heads or [0]), nodes_left(state, config)
    hope = HOPE if left > PATIENCE else 1
    lead = fmean([*own, *[hope * pace] * HOPED_NODES]) - pace
    return lead > 0 and lead * left > standing(head, contract) - standing(tip, contract)


def _gains(tip: Node, state: RunState, contract: MetricContract) -> list[float]:
    """Of its approach's latest experiments."""
    return [
        max(standing(child, contract) - standing(node, contract), 0)
        for node in _tips_before(tip, state)[-PACE_NODES:]
        for child in state.nodes.children(node)
        if not child.merge and child.status != "running" and child.label != "draft"
    ][-PACE_NODES:]


def _is_exploring(state: RunState) -> bool:
    """The node of an earlier turn is still under way, and may yet start an approach."""
    experiments = [node for node in state.nodes.values() if not node.merge]
    return any(node.status == "running" for node in experiments[EXPLORING_TURN::EXPLORING_TURN])


def unfinished(state: RunState) -> list[str]:
    """The nodes that were started and are still wanted."""
    settled, cut_off = state.settled, state.cut_off
    unsettled = [one for one in state.nodes if one not in settled]
    return [one for one in unsettled if state.nodes[one].status == "running" and one not in cut_off]


def can_grow(state: RunState, config: SearchConfig, contract: MetricContract) -> bool:
    if state.waiting or state.merges_wanted or state.head in state.cut_off:
        return True
    if state.terminated or nodes_left(state, config) <= 0:
        return False
    return not state.nodes or bool(candidates(state, config, contract)[0])


def _size(state: RunState, config: SearchConfig) -> int:
    return config.max_total_nodes + state.extra_nodes


def nodes_left(state: RunState, config: SearchConfig) -> int:
    return _size(state, config) - state.experiments


def held_back(state: RunState) -> int:
    """Where nodes are scarcer than the machine's time, the last ones wait for the results that they should build on."""
    return len(unfinished(state)) + len(state.waiting) if cheap_turns(state) else 0


def is_closing(state: RunState, config: SearchConfig) -> bool:
    """The last nodes go to the result that the paper will report, since no new approach could catch up."""
    return nodes_left(state, config) <= max(GRACE, CLOSING_SHARE * _size(state, config))


def is_within_depth(node: Node, tree: Tree, config: SearchConfig) -> bool:
    return config.max_depth is None or tree.depth(node) < config.max_depth


def _is_open(node: Node, tree: Tree, config: SearchConfig, head: Node | None) -> bool:
    if node.status not in ("success", "failed") or node.sterile or not is_within_depth(node, tree, config):
        return False
    # Until the root's children finish it is the only parent there is, so it may fill every slot.
    limit = max(config.max_expansions_per_node, 0 if node.parents else config.max_parallel_nodes)
    return node is head or _tries(node, tree) < limit


def _tries(node: Node, tree: Tree) -> int:
    return sum(not child.merge for child in tree.children(node))


def diversity_bonus(node: Node, recent_labels: Counter[Label]) -> float:
    if recent_labels and 2 * recent_labels[node.label] <= max(recent_labels.values()):
        return DIVERSITY_BONUS
    return 0


def frontier_score(node: Node, tree: Tree, config: SearchConfig, bonus: float, visits: int) -> float:
    match config.frontier_score:
        case "scientific_only":
            return node.score
        case "scientific_plus_diversity":
            return node.score + bonus
        case "depth_penalized":
            return node.score + bonus - config.depth_penalty_lambda * tree.depth(node)
        case "ucb_like":
            return node.score + bonus + config.ucb_c * math.sqrt(math.log(visits) / (len(tree.children(node)) + 1))
