"""Which node gets the next child. Plain functions; no model is called."""

import math
from collections import Counter

from ari_orchestrator.state import RunState
from ari_shared.config.search import SearchConfig
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.nodes import Label, Node

DIVERSITY_BONUS = 0.05
DIVERSITY_WINDOW = 20


def candidates(state: RunState, config: SearchConfig, contract: MetricContract) -> list[Node]:
    """The nodes that may be expanded, best first. Ties go to the better measurement, then to the older node."""
    finished = [node for node in state.nodes.values() if node.status in ("success", "failed")]
    merits = {node.id: contract.merit(value) for node in finished if (value := node.value(contract.key)) is not None}
    leader = max(merits, key=merits.__getitem__, default=None)
    usable = [node for node in finished if _is_open(node, state, config, leader)]
    pool = [node for node in usable if node.id in state.favoured]
    pool = pool or [node for node in usable if _is_promising(node, merits)] or usable
    labels = Counter(state.nodes[node_id].label for node_id in state.finished[-DIVERSITY_WINDOW:])
    visits = max(1, len(state.nodes) - 1 + len(pool))

    def rank(node: Node) -> tuple[float, float]:
        return frontier_score(node, config, diversity_bonus(node, labels), visits), merits.get(node.id, -math.inf)

    return sorted(pool, key=rank, reverse=True)


def _is_promising(node: Node, merits: dict[str, float]) -> bool:
    """An ablation that hurt has answered its question; there is nothing in it to build on."""
    hurt = node.label == "ablation" and merits.get(node.id, math.inf) < merits.get(node.parent_id or "", -math.inf)
    return node.has_real_data and not hurt


def _is_open(node: Node, state: RunState, config: SearchConfig, leader: str | None) -> bool:
    # Until the root's children finish it is the only parent there is, so it may fill every slot.
    limit = max(config.max_expansions_per_node, 0 if node.parent_id else config.max_parallel_nodes)
    if node.depth >= config.max_depth or node.sterile or len(node.children) >= limit or state.is_pruned(node):
        return False
    # The best measurement so far is worth building on, even if the judge liked a child more.
    protected = node.id == leader or node.id in state.favoured
    return protected or not any(state.nodes[child].score > node.score for child in node.children)


def diversity_bonus(node: Node, recent_labels: Counter[Label]) -> float:
    if recent_labels and 2 * recent_labels[node.label] <= max(recent_labels.values()):
        return DIVERSITY_BONUS
    return 0


def frontier_score(node: Node, config: SearchConfig, bonus: float, visits: int) -> float:
    match config.frontier_score:
        case "scientific_only":
            return node.score
        case "scientific_plus_diversity":
            return node.score + bonus
        case "depth_penalized":
            return node.score + bonus - config.depth_penalty_lambda * node.depth
        case "ucb_like":
            return node.score + bonus + config.ucb_c * math.sqrt(math.log(visits) / (len(node.children) + 1))
