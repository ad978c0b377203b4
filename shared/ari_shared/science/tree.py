"""A run's nodes as a graph, and which of them is better. A node stores only its parents; the rest is derived here."""

from collections.abc import Iterable

from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import Event, NodeFinished, NodeStarted, ShownEvent, ShownFinish, ShownStart
from ari_shared.contracts.nodes import Node, TreeNode


class Tree(dict[str, Node]):
    """Nodes by id, in order of creation, so parents come before their children. Change it only with `put`."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._children: dict[str, tuple[str, ...]] = {}
        self._depths: dict[str, int] = {}
        for node in nodes:
            self.put(node)

    def put(self, node: Node) -> None:
        """Adds a node, or replaces it with a later state of itself. An unknown parent is a `KeyError`."""
        if (earlier := self.get(node.id)) is None or earlier.parents != node.parents:
            self.pop(node.id, None)  # its new parents may be younger than it is
            for parent in earlier.parents if earlier else ():
                self._children[parent] = tuple(one for one in self._children[parent] if one != node.id)
            self._depths[node.id] = max((self._depths[parent] + 1 for parent in node.parents), default=0)
            for parent in node.parents:
                self._children[parent] = (*self._children.get(parent, ()), node.id)
        self[node.id] = node

    def copy(self) -> "Tree":
        tree = Tree()
        tree.update(self)
        tree._children, tree._depths = dict(self._children), dict(self._depths)
        return tree

    def parent(self, node: Node) -> Node | None:
        """The one that it is compared with: for a merge, the first."""
        return self[node.parents[0]] if node.parents else None

    def line(self, node: Node) -> list[Node]:
        """From a root to the node by first parents, so each differs from the one before by one change."""
        found = [node]
        while parent := self.parent(found[-1]):
            found.append(parent)
        return found[::-1]

    def origin(self, node: Node) -> Node:
        """The experiment whose change a merge brings; any other node is its own."""
        while node.merge:
            node = self[node.parents[1]]
        return node

    def children(self, node: Node) -> list[Node]:
        return [self[child] for child in self._children.get(node.id, ())]

    def depth(self, node: Node) -> int:
        """The longest way to a root."""
        return self._depths[node.id]

    def ancestors(self, node: Node) -> list[Node]:
        """Through all parents, each once, from the root down."""
        found = dict.fromkeys(node.parents)
        pending = list(found)
        while pending:
            fresh = [parent for parent in self[pending.pop()].parents if parent not in found]
            found.update(dict.fromkeys(fresh))
            pending += fresh
        return [self[one] for one in sorted(found, key=self._depths.__getitem__)]

    def lineage(self, node: Node) -> list[Node]:
        return [*self.ancestors(node), node]

    def changes_in(self, node: Node) -> set[str]:
        """The experiments that went into its code. A merge takes only what its second parent has beyond its base."""
        found: dict[str, set[str]] = {}
        for one in self.lineage(node):
            own, *others = [found[parent] for parent in one.parents] or [set()]
            found[one.id] = own | (others[0] - found[one.merge.base]) if one.merge else own.union(*others, [one.id])
        return found[node.id]

    def with_descendants(self, ids: Iterable[str]) -> set[str]:
        found, pending = set[str](), list(ids)
        while pending:
            if (one := pending.pop()) not in found:
                found.add(one)
                pending += self._children.get(one, ())
        return found

    def exported(self, node: Node) -> TreeNode:
        reserved = {
            "_scientific_score": node.score,
            "_axis_scores": node.axis_scores,
            "_comparison_found": float(node.comparison_found),
            "_sterile": node.sterile,
        }
        taken = node.measurement if node.has_real_data else None
        sections = {"_params_dict": taken.params, "_measurements_dict": taken.measurements} if taken else {}
        return TreeNode.model_construct(
            **dict(node),
            parent_id=next(iter(node.parents), None),
            children=list(self._children.get(node.id, ())),
            ancestor_ids=[one.id for one in self.ancestors(node)],
            depth=self.depth(node),
            metrics={**node.values, **sections, **{name: value for name, value in reserved.items() if value}},
        )


def shown(event: Event, tree: Tree) -> ShownEvent:
    """An event as the API shows it. Pass each of a journal's events in turn, with a tree that starts empty."""
    if isinstance(event, NodeStarted):
        tree.put(Node(id=event.node_id, parents=event.parents))
        return ShownStart(**dict(event), parent_id=next(iter(event.parents), None))
    if isinstance(event, NodeFinished):
        tree.put(event.node)  # the planner may have given it other parents
        return ShownFinish(ts=event.ts, node=tree.exported(event.node))
    return event


def standing(node: Node, contract: MetricContract) -> float:
    """What every comparison of nodes goes by. Larger is better, and any valid value beats none."""
    value = node.value(contract.key)
    return float("-inf") if value is None else contract.standing(value)


def is_better(node: Node, other: Node, contract: MetricContract) -> bool:
    """Matching a result does not beat it, whatever a model thinks of the two."""
    return standing(node, contract) > standing(other, contract)


def ranked(nodes: Iterable[Node], contract: MetricContract) -> list[Node]:
    """The valid nodes, best first. Equals keep their order, so a method stays ahead of variants that only match it."""
    valid = [node for node in nodes if node.value(contract.key) is not None]
    return sorted(valid, key=lambda node: -standing(node, contract))


def best_of(nodes: Iterable[Node], contract: MetricContract) -> Node | None:
    return next(iter(ranked(nodes, contract)), None)


def baseline_of(nodes: Iterable[Node], contract: MetricContract) -> Node | None:
    """The user's own, else the first that worked; never simply the worst."""
    working = [node for node in nodes if node.value(contract.key) is not None]
    return min(working, key=lambda node: (not node.is_user_baseline, node.completed_at or ""), default=None)
