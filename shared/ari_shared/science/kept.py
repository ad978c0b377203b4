"""The changes that lead from the baseline to a node, one for each gain."""

import re
from dataclasses import dataclass
from statistics import median

from ari_shared.base.text import one_line
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import Settled
from ari_shared.contracts.nodes import Node
from ari_shared.science.state import RunState
from ari_shared.science.tree import is_better
from ari_shared.science.weighing import command_of, trials_of

ABLATION = "ablate"
"""The name of the design that leaves each out in turn."""


@dataclass(frozen=True)
class KeptChange:
    node: Node
    """The experiment that made it."""
    before: Node
    after: Node
    """Its diff is from `before.code` to `after.code`. Each change's `after` is the next one's `before`."""
    value_before: float
    value_after: float
    """The primary metric without and with it, as the search measured it when it was kept."""
    how: str = "one measurement of each"
    replaces: tuple[Node, ...] = ()
    """The `node`s of the earlier changes that it replaced, in part or whole. Leaving it out brings that code back."""

    @property
    def description(self) -> str:
        own = self.node.summary or self.node.original_direction or self.node.name
        return f"{own}\n{self.after.summary}" if self.after.merge and self.after.merge.needs_agent else own

    @property
    def title(self) -> str:
        """The description's first sentence, or its first line if that ends sooner."""
        return one_line(re.split(r"(?<=[.!?])\s|\n", self.description.strip(), maxsplit=1)[0], 200).rstrip(".")

    @property
    def left_out(self) -> str:
        """The level of the ablation design that lacks it."""
        return f"without_{self.node.id}"


def head_of(state: RunState) -> Node | None:
    """Where the head was pruned, the last one before it that was not."""
    cut_off = state.cut_off
    return next((state.nodes[one] for one in [state.head, *reversed(state.kept)] if one and one not in cut_off), None)


def steadiest_value(state: RunState, node: Node, metric: str) -> float | None:
    """The median of all its runs so far. Its own value is of a single one."""
    if (own := node.value(metric)) is None:
        return None
    trials = trials_of(state, node, command_of(node)).values()
    return median([value for one in trials if not one.problem and (value := one.value(metric)) is not None] or [own])


def how_measured(settled: Settled) -> str:
    if settled.left_out:
        return f"the means of the middle {settled.pairs - settled.left_out} of {settled.pairs} paired measurements"
    return f"the means of {settled.pairs} paired measurements" if settled.pairs > 1 else KeptChange.how


def kept_changes(state: RunState, baseline: Node, last: Node, contract: MetricContract) -> list[KeptChange]:
    """A step on the way that was no gain in itself is part of the next that was."""
    tree, before, changes = state.nodes, baseline, list[KeptChange]()
    line, rewritten = tree.line(last), set[str]()
    part_of: dict[str, int] = {}
    """By experiment, the place of the change that holds it."""
    for node in line[line.index(baseline) + 1 if baseline in line else 0 :]:
        part_of[tree.origin(node).id] = len(changes)
        rewritten.update(node.rewrites)
        settled = state.kept.get(node.id)
        if node is not last and not settled and not is_better(node, before, contract):
            continue
        values, how = (before.value(contract.key), node.value(contract.key)), KeptChange.how
        if settled and settled.against == before.id:
            values, how = (settled.before, settled.after), how_measured(settled)
        if values[0] is not None and values[1] is not None:
            places = {part_of.get(one) for one in rewritten}
            replaces = tuple(one.node for place, one in enumerate(changes) if place in places)
            changes.append(KeptChange(tree.origin(node), before, node, values[0], values[1], how, replaces))
            before, rewritten = node, set()
    return changes
