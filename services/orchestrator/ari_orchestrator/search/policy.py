"""What a search does next, as a pure function of its journal. `loop.py` carries the moves out.

A node that beats its parent is merged onto the head, and kept if it helps there too. Merges form a train: each is
made onto the one before, in the hope that that will be kept, so they are measured side by side. One that the agent
must make runs beside the train, and joins it when it is done.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ari_orchestrator.search import frontier
from ari_shared.config.search import SearchConfig
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import Settled
from ari_shared.contracts.nodes import Node
from ari_shared.science import weighing
from ari_shared.science.contract_checks import is_time_or_rate
from ari_shared.science.kept import head_of
from ari_shared.science.state import RunState
from ari_shared.science.tree import baseline_of, best_of, is_better
from ari_shared.science.weighing import Pairs, Remeasure, common_ancestor, reference

MEASUREMENTS_PER_NODE = 3
Outcome = Literal["kept", "matures", "dropped", "broken", "void"]


@dataclass(frozen=True)
class Combine:
    """Merge the change from `base` to `source` onto `onto`."""

    onto: Node
    source: Node
    base: Node
    problem: str = ""
    ordered: bool = False


@dataclass(frozen=True)
class Expand:
    parents: list[Node]
    """To choose from, best first. There are none for the root."""
    afresh: bool = False
    """It is the turn of a different approach."""


Move = Settled | Remeasure | Combine | Expand


def next_move(
    state: RunState, config: SearchConfig, contract: MetricContract, measuring: Collection[object], *, free: bool
) -> Move | None:
    """`measuring` has the keys of the reruns under way. Without a `free` slot, nodes are only settled."""
    for move in _Policy(state, config, contract, measuring).moves():
        if isinstance(move, Settled) or (free and not (isinstance(move, Remeasure) and move.key in measuring)):
            return move
    if not free or state.terminated or frontier.nodes_left(state, config) <= frontier.held_back(state):
        return None
    parents, afresh = frontier.candidates(state, config, contract)
    return Expand(parents, afresh) if parents or not state.nodes else None


class _Policy:
    def __init__(
        self, state: RunState, config: SearchConfig, contract: MetricContract, measuring: Collection[object]
    ) -> None:
        self._state, self._tree, self._contract, self._measuring = state, state.nodes, contract, measuring
        self._cut_off, self._left = state.cut_off, max(frontier.nodes_left(state, config), 0)
        self._noise: weighing.Noise | None = None
        self._held: set[str] = set()
        self._is_closing = frontier.is_closing(state, config)
        self._turns = weighing.cheap_turns(state) if is_time_or_rate(contract) else 0

    def moves(self) -> Iterator[Move]:
        state = self._state
        if state.head is None or state.head in self._cut_off:
            yield from self._find_head()
        for node in (self._tree[one] for one in sorted(self._cut_off)):
            if node.merge and node.status == "running" and self._is_pending(node):  # it will not finish
                yield Settled(node_id=node.id, outcome="void", reopens=[] if node.merge.ordered else node.parents[1:])
        for node_id in state.waiting:
            yield from self._settle(self._tree[node_id])
        for onto, source in ((self._tree[one], self._tree[other]) for one, other in state.merges_wanted[:1]):
            yield Combine(onto, source, common_ancestor(self._tree, onto, source), ordered=True)

    def _find_head(self) -> Iterator[Settled]:
        """At first, or when it was pruned. The gains that were merged onto a pruned one are merged again."""
        state, tree = self._state, self._tree
        usable = [node for node in tree.values() if node.id not in self._cut_off]
        settled = [node for node in usable if node.id not in state.waiting]
        first = best_of(settled, self._contract) or baseline_of(usable, self._contract)
        if head := head_of(state) or first:
            lost = [tree.origin(tree[one]).id for one in state.kept if one in self._cut_off]
            reopens = [one for one in lost if one not in self._cut_off]
            yield Settled(
                node_id=head.id, outcome="kept", approach=state.approaches.get(head.id, head.id), reopens=reopens
            )

    def _settle(self, node: Node) -> Iterator[Move]:
        state, tree = self._state, self._tree
        if node.merge and not node.merge.ordered and node.id not in state.approaches:
            onto = tree[node.parents[0]]
            if self._is_pending(onto):
                if _is_car(node, state) and node.has_real_data and onto.has_real_data:
                    yield from (move for move in self._settle_car(node, onto) if isinstance(move, Remeasure))
                return
            if not onto.has_real_data or node.id in self._cut_off or (_is_car(node, state) and not self._leads(onto)):
                yield Settled(node_id=node.id, outcome="void", reopens=node.parents[1:])
                return
            if _is_car(node, state) and node.has_real_data:
                yield from self._settle_car(node, onto)
                return
        if not node.has_real_data or node.id in self._cut_off or state.head is None:
            if node.merge and not (node.merge.needs_agent or node.merge.ordered or node.sterile):
                yield Settled(node_id=node.id, outcome="broken", reopens=node.parents[1:])
            else:
                yield self._settled(node, "dropped")
        else:
            yield from self._settle_step(node, tree[state.head])

    def _settle_car(self, node: Node, onto: Node) -> Iterator[Move]:
        source = self._tree[node.parents[1]]
        base = reference(self._tree, source)
        found = self._pairs(node, onto)
        yield from self._decide(node, onto, found, self._weigh(found, own=self._pairs(source, base) if base else None))

    def _settle_step(self, node: Node, head: Node) -> Iterator[Move]:
        state, base, tip = self._state, reference(self._tree, node), self._tip(node)
        merges = [one for one in self._tree.children(node) if _brings(one, node) and one.id not in self._cut_off]
        last = state.settled[merges[-1].id].outcome if merges and merges[-1].id in state.settled else None
        if base is None or node is tip or (merges and last not in ("broken", "void")):
            # No merge is left to try, so it has to win by itself. That gives up what the other has gained.
            rival = head if node is tip else tip
            found = self._pairs(node, rival)
            yield from self._decide(node, rival, found, self._weigh(found, bar=0.5))
            return
        found = self._pairs(node, base)
        # A small gain shows better on the faster head, so a cheap timing is judged there.
        better = self._weigh(found, screening=base is not tip)
        rear = self._rear(tip) if better else tip
        if not better or (base is tip and rear is tip):
            yield from self._decide(node, base, found, better)
        elif tip.id in self._held or (rear is not tip and (node.merge or (rear.merge and rear.merge.needs_agent))):
            # What the agent merged has the train to itself, so that it need not be merged by hand a third time.
            self._held.add(tip.id)
        else:
            yield Combine(rear, node, base, (merges[-1].error_log or "it failed") if last == "broken" else "")

    def _decide(self, node: Node, other: Node, found: Pairs, better: bool | None) -> Iterator[Move]:
        state = self._state
        if better is None:
            yield from (replace(one, turns=weighing.TURNS_AT_ONCE) if self._turns else one for one in found.missing)
        elif not better:
            founds = node.label == "draft" and not (node.merge or found.failed or node.id in state.approaches)
            yield self._settled(node, "matures" if founds else "dropped", other, found, node.id if founds else "")
        elif other.id != state.head:
            settled = self._settled(node, "matures", other, found, self._approach(node))
            yield settled.model_copy(update={"reopens": [node.id]})  # to be held against the head
        elif missing := self._baseline_under(node):
            yield missing
        else:
            yield self._settled(node, "kept", other, found, self._approach(node))

    def _baseline_under(self, node: Node) -> Remeasure | None:
        baseline = self._tree[next(iter(self._state.kept))]
        known = weighing.trials_of(self._state, baseline, weighing.command_of(node))
        return Remeasure(baseline, 0, node) if not known and weighing.needs_yardstick(baseline, node) else None

    def _settled(
        self, node: Node, outcome: Outcome, other: Node | None = None, found: Pairs | None = None, approach: str = ""
    ) -> Settled:
        settled = Settled(node_id=node.id, outcome=outcome, approach=approach)
        if other and found and found.gains:
            settled.against, settled.pairs = other.id, len(found.gains)
            settled.left_out = 2 * (settled.pairs // 4) if self._turns else 0
            settled.before, settled.after = found.means(settled.left_out)
        if node.merge and not node.merge.ordered and node.id not in self._state.approaches:
            source = self._tree[node.parents[1]]
            if is_better(source, node if approach else self._tip(node), self._contract):
                settled.reopens = [source.id]
        return settled

    def _pairs(self, node: Node, other: Node) -> Pairs:
        return weighing.pairs(self._state, node, other, self._contract)

    def _weigh(self, found: Pairs, own: Pairs | None = None, bar: float = 0, *, screening: bool = False) -> bool | None:
        if not found.tried:
            return None
        # A pair that is under way is paid for.
        under_way = any(one.key in self._measuring for one in found.missing)
        if self._turns and under_way:
            return None
        if self._turns:
            return weighing.is_no_loss(found) if screening else weighing.verdict_in_turns(found, self._turns, bar)
        noise = self._noise = self._noise or weighing.noise(self._state, self._contract)
        jobs = sum(2 if one.beside else 1 for one in found.missing)
        final = found.tried >= weighing.PAIRS or not self._can_afford(jobs)
        if found.tried == 1 and found.gain > 0 and not (final or noise.sd) and self._doubts_exactness(noise):
            return None
        return None if under_way and final else weighing.verdict(found, noise, final=final, own=own, bar=bar)

    def _doubts_exactness(self, noise: weighing.Noise) -> bool:
        """Two values may agree by chance, and a later change may bring noise with it.

        Near the end that is left to the confirmation, since a rerun there would keep the other slots waiting.
        """
        later = 0 if self._is_closing else len(self._state.kept) // 6
        return noise.freedom < min(2 + later, weighing.NOISE_NODES // 4)

    def _can_afford(self, reruns: int) -> bool:
        """The first calls, from which the noise is learned, may borrow. Room is left for the merges to come."""
        state = self._state
        spent = state.merges + sum(map(len, state.reruns.values())) + len(self._measuring)
        unsettled = len(state.waiting) + len(state.nodes) - len(state.finished)
        allowed = (MEASUREMENTS_PER_NODE - 1) * (state.experiments + min(self._left, 4))
        return spent + reruns + 1.5 * unsettled <= allowed

    def _approach(self, node: Node) -> str:
        approaches, found = self._state.approaches, node
        while found.id not in approaches and (parent := self._tree.parent(found)):
            found = parent
        approach = approaches.get(found.id)
        is_open = approach and self._state.tips[approach] not in self._cut_off
        return approach if approach and is_open else approaches[self._state.head or ""]

    def _tip(self, node: Node) -> Node:
        return self._tree[self._state.tips[self._approach(node)]]

    def _leads(self, node: Node) -> bool:
        return self._state.tips.get(self._state.approaches.get(node.id, "")) == node.id

    def _is_pending(self, node: Node) -> bool:
        return node.merge is not None and node.id not in self._state.settled

    def _rear(self, tip: Node) -> Node:
        """The last merge of the train that stands on it, or itself."""
        for child in self._tree.children(tip):
            on_train = child.parents[0] == tip.id and _is_car(child, self._state) and self._is_pending(child)
            if on_train and child.id not in self._cut_off and child.status != "failed":
                return self._rear(child)
        return tip


def _brings(merge: Node, source: Node) -> bool:
    return merge.merge is not None and not merge.merge.ordered and merge.parents[1] == source.id


def _is_car(node: Node, state: RunState) -> bool:
    if node.merge is None or node.merge.ordered:
        return False
    return not node.merge.needs_agent or state.nodes[node.parents[1]].merge is not None
