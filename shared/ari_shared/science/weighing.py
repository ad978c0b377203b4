"""Whether one node beats another, given the noise that the run has seen so far. Nothing here runs a job."""

import math
import zlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from statistics import fmean

from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.trials import Trial
from ari_shared.science.contract_checks import is_time_or_rate
from ari_shared.science.state import RunState
from ari_shared.science.statistics import repeats_exactly
from ari_shared.science.tree import Tree

FIRST_SEED = 1001
"""Well clear of those of the designs, which must be fresh."""
NOISE_NODES = 24
TURNS_AT_ONCE, FEWEST_TURNS, TURNS = 4, 12, 36
"""Cheap timings are taken so many pairs at a time, up to a limit between the other two."""
CHEAP = 8
"""Measuring is cheap when an experiment takes so many times as long."""
BEYOND_DRIFT = math.log(2)
"""No change in the machine's speed explains a gain of this size, or a loss."""
PAIRS = 4
"""The most for any other close call."""
CLEAR_GAIN, CLEAR_LOSS, LIKELY_GAIN = 1.4, 0.7, 0.3
"""In standard errors. A lost gain is gone for good, while a needless change costs little and is ablated later."""


@dataclass(frozen=True)
class Remeasure:
    node: Node
    seed: int
    like: Node
    """The node whose command it is measured by."""
    beside: "Remeasure | None" = None
    """The two are timed in turns, on so many seeds from `seed` on."""
    turns: int = 1

    @property
    def key(self) -> tuple[str, int, str]:
        return self.node.id, self.seed, command_of(self.like)


@dataclass(frozen=True)
class Noise:
    sd: float
    """Of the difference between two nodes on one seed."""
    freedom: int
    shared: float
    """The part of a node's variance that comes from the seed, and so is the same for another node."""


@dataclass(frozen=True)
class Pairs:
    """Two nodes on the seeds that both were measured on, by one command."""

    ours: list[float]
    theirs: list[float]
    gains: list[float]
    """Larger is better. For times and rates they are logarithms of ratios, since noise grows with those."""
    spread: list[float]
    """The node's values on that scale."""
    luck: float
    """By how much the other did better on these seeds than on all `known` that it was measured on."""
    known: int
    failed: bool
    """The node did not work when it was measured again."""
    missing: list[Remeasure]
    """What the next pair lacks."""
    tried: int
    apart: bool
    """They are timings from different moments, between which the machine's speed may have changed."""

    @property
    def gain(self) -> float:
        return fmean(self.gains) if self.gains else 0

    def means(self, left_out: int) -> tuple[float, float]:
        """Theirs and ours, without so many pairs that have the most extreme gains: half at either end."""
        order = sorted(range(len(self.gains)), key=self.gains.__getitem__)
        used = order[left_out // 2 : len(order) - left_out // 2]
        return fmean(self.theirs[one] for one in used), fmean(self.ours[one] for one in used)


def command_of(node: Node) -> str:
    return node.measurement.recipe.command if node.measurement else ""


def reference(tree: Tree, node: Node) -> Node | None:
    """The node that its change was made to: its parent, or the last before that which worked."""
    chosen = len(node.parents) > 1 and (node.merge is None or node.merge.ordered)
    found = common_ancestor(tree, *(tree[one] for one in node.parents)) if chosen else tree.parent(node)
    while found and not found.has_real_data and found.status != "running":
        found = tree.parent(found)
    return found


def common_ancestor(tree: Tree, one: Node, other: Node) -> Node:
    shared = {node.id for node in tree.lineage(other)}
    return next((node for node in reversed(tree.line(one)) if node.id in shared), tree.line(other)[0])


def needs_yardstick(node: Node, like: Node) -> bool:
    """Where the user's scorer gives the value, it is the yardstick, and the command is part of the method."""
    return command_of(node) != command_of(like) and not (like.measurement and like.measurement.scorer_job_id)


def trials_of(state: RunState, node: Node, command: str) -> dict[int, Trial]:
    """By seed."""
    trials = [*filter(None, [node.measurement]), *state.reruns.get(node.id, ())]
    return {trial.seed: trial for trial in trials if trial.recipe.command == command}


def yardstick(state: RunState, node: Node, like: Node) -> Node:
    """`like`, unless that is a program of its own, whose command cannot measure the node."""
    first = trials_of(state, node, command_of(like)).get(0)
    return like if needs_yardstick(node, like) and not (first and first.problem) else node


def pairs(state: RunState, node: Node, other: Node, contract: MetricContract) -> Pairs:
    like, key = yardstick(state, other, node), contract.key
    ours, theirs = trials_of(state, node, command_of(node)), trials_of(state, other, command_of(like))

    def values(trials: dict[int, Trial]) -> dict[int, float]:
        return {
            seed: value for seed, one in trials.items() if not one.problem and (value := one.value(key)) is not None
        }

    mine, its = values(ours), values(theirs)
    timed = _is_timed(contract.key, contract.unit)
    on_logs = timed and all(one > 0 for one in [*mine.values(), *its.values()])
    both = ours.keys() & theirs.keys()
    first = _first_turn(node, other) if timed else FIRST_SEED
    again = sum(first <= seed < first + 2 * TURNS for seed in both)
    seed = first + again if both else 0
    wanted = [(Remeasure(node, seed, node), ours), (Remeasure(other, seed, like), theirs)]
    missing = [one for one, trials in wanted if seed not in trials]
    if timed and both:
        missing = [replace(wanted[0][0], beside=wanted[1][0])]
        its = {one: value for one, value in its.items() if (first <= one < seed if again else one == 0)}
    seeds = [one for one in mine if one in its]
    a, b = ({one: _merit(value, contract, on_logs) for one, value in side.items()} for side in (mine, its))
    return Pairs(
        ours=[mine[one] for one in seeds],
        theirs=[its[one] for one in seeds],
        gains=[a[one] - b[one] for one in seeds],
        spread=[a[one] for one in seeds],
        luck=fmean([b[one] for one in seeds]) - fmean(b.values()) if seeds else 0,
        known=len(its),
        failed=len(mine) < len(ours),
        missing=missing,
        tried=again if timed and again else len(both),
        apart=timed and not again,
    )


def _first_turn(node: Node, other: Node) -> int:
    """Timings count only against those taken beside them, so each two nodes have seeds of their own."""
    return FIRST_SEED + zlib.crc32(str(sorted([node.id, other.id])).encode()) % 10**7 * 2 * TURNS


@cache
def _is_timed(key: str, unit: str) -> bool:
    return is_time_or_rate(MetricContract(key=key, unit=unit))


def _merit(value: float, contract: MetricContract, on_logs: bool) -> float:
    return contract.merit(math.log(abs(contract.standing(value)))) if on_logs else contract.standing(value)


def _squares(values: list[float]) -> float:
    return 0 if repeats_exactly(values) else math.dist(values, [fmean(values)] * len(values)) ** 2


def noise(state: RunState, contract: MetricContract) -> Noise:
    """Pooled over the latest nodes that were measured again, so it follows the machine and the method."""
    between, within, freedom = 0.0, 0.0, 0
    for node in (state.nodes[one] for one in islice(reversed(state.reruns), NOISE_NODES)):
        if (other := reference(state.nodes, node)) and len((found := pairs(state, node, other, contract)).gains) > 1:
            between, within = between + _squares(found.gains), within + _squares(found.spread)
            freedom += len(found.gains) - 1
    # An estimate from a few pairs may well be too small.
    sd = math.sqrt(between / freedom * (1 + 2 / freedom)) if freedom else math.inf
    return Noise(sd, freedom, max(1 - between / 2 / within, 0) if within else 0)


def cheap_turns(state: RunState) -> int:
    """The most pairs of timings for one close call: about an experiment's time. 0 where measuring is not cheap.

    It is cheap if the time has lately gone to the model and not to the jobs. Some seconds are allowed for starting one.
    """
    nodes = (state.nodes[one] for one in reversed(state.finished))
    working, jobs = 0.0, list[float]()
    for node in islice((one for one in nodes if one.parents and not one.merge), 5):
        if node.measurement and node.created_at and node.completed_at:
            began, ended = map(datetime.fromisoformat, (node.created_at, node.completed_at))
            working += (ended - began).total_seconds()
            jobs.append(node.measurement.seconds)
    if working <= CHEAP * (sum(jobs) + 4 * len(jobs)):
        return 0
    return min(max(int(working / max(2 * sum(jobs), 1e-3)), FEWEST_TURNS), TURNS)


def verdict_in_turns(found: Pairs, most: int, bar: float = 0) -> bool | None:
    """For cheap timings. None asks for more pairs.

    A shared machine slows some runs by far more than a small change gains, which would swamp a mean. So a pair counts
    for less the further it is beyond the usual size, and their sum is held against that of signs tossed with a coin.
    """
    if found.failed or not any(found.gains):
        return False
    if found.tried < TURNS_AT_ONCE:
        return None
    if repeats_exactly(found.gains) or min(found.gains) > BEYOND_DRIFT / 3:
        return found.gain > 0
    sizes = sorted(abs(one) for one in found.gains if one)
    usual = 2 * sizes[len(sizes) // 4]
    votes = [one / (1 + (one / usual) ** 2) for one in found.gains]
    errors = sum(votes) / math.hypot(*votes) - bar
    if found.tried >= most:
        return errors > 1.3
    if errors > 2.5:
        return True
    return False if errors < 2.6 * found.tried / most - 1.9 else None


def is_no_loss(found: Pairs) -> bool | None:
    """By a few cheap timings: it is not 1.3 standard errors behind."""
    return verdict_in_turns(found, 2 * TURNS_AT_ONCE, bar=-2.6)


def verdict(found: Pairs, noise: Noise, *, final: bool, own: Pairs | None = None, bar: float = 0) -> bool | None:
    """None for a close call, unless it is `final`.

    `own` is what a merged change gave on its own parent. It counts for little, as the head may hold the same gain.
    `bar` asks for that many more standard errors.
    """
    if found.failed or not any(found.gains):
        return False
    if found.apart:
        return found.gain > 0 if abs(found.gain) > BEYOND_DRIFT else None
    if not noise.sd or (final and not noise.freedom):
        return found.gain > 0
    if not noise.freedom:
        return None
    gain, weight = _estimate(found, noise)
    hint, its_weight = _estimate(own, noise) if own and own.gains else (0, 0)
    total = gain * weight + min(hint, 1.5 * noise.sd) * min(its_weight, 2)
    errors = total / math.sqrt(weight + min(its_weight, 2)) / noise.sd - bar
    if final:
        return errors > LIKELY_GAIN
    if errors > CLEAR_GAIN and gain > 0:
        return True
    # The bar for going on rises with each pair.
    return False if errors < 0.9 * (found.tried - 1) / (PAIRS - 1) - CLEAR_LOSS else None


def _estimate(found: Pairs, noise: Noise) -> tuple[float, float]:
    """The gain, and how many pairs it is worth. As far as seeds do not matter, all of the other's values count."""
    ours, theirs = 1 / len(found.gains), 1 / found.known
    return found.gain + (1 - noise.shared) * found.luck, 2 / (ours + theirs + noise.shared * (ours - theirs))
