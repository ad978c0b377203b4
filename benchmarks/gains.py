"""How much of the gain on offer the real search policy keeps, beside a keep-or-revert loop. No job runs.

python -m benchmarks.gains [SEEDS]

Both get the same stream of changes, the same time for each, and the same slots. Every figure is of the true value of
the final node, which neither sees.
"""

import heapq
import itertools
import math
import random
import sys
from dataclasses import dataclass
from statistics import fmean

from ari_orchestrator.search import policy
from ari_orchestrator.studies.conclude import conclude
from ari_orchestrator.studies.design import closing_designs
from ari_shared.config.run import RunConfig
from ari_shared.contracts import events
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.nodes import Merge
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.science.state import RunState
from ari_shared.science.trials import schedule
from ari_shared.science.weighing import Remeasure
from benchmarks.figures import at_least, at_most, figure, table

CONTRACT = MetricContract(key="x")
TIME = MetricContract(key="seconds", higher_is_better=False)
RECIPE = Recipe(command="measure", snapshot=None)
SIZES = [(50, 4), (50, 16), (200, 4), (200, 16)]
CONFLICTS = 0.2
JOB = 0.3
"""The time of a measurement. A node takes from 0.5 to 1.5, and so does a merge by the agent."""
CHEAP_JOB = 0.005
A_MINUTE = {"created_at": "2000-01-01T00:00:00", "completed_at": "2000-01-01T00:01:00"}


@dataclass
class Landscape:
    """A program is a set of changes. One in three helps, one does nothing and one harms, by 1 on average."""

    seed: int
    noise: float = 0
    effect: float = 1
    interaction: float = 0
    """The chance that two changes interact, either way."""
    better_approach: bool = False
    """The first draft starts 4 lower, and its changes are worth three times as much. Later ones only start lower."""
    drift: float = 0
    """With this, the metric is a time, a unit of value saves 3% of it, and the machine's speed varies by so many."""
    stalls: float = 0
    """The chance that a timing takes 1.7 times as long. With this, measuring is cheap beside an experiment."""

    def __post_init__(self):
        self._known = {}

    def chance(self, *key):
        return random.Random(f"{self.seed} {key}")

    def _draw(self, key, draw):
        if key not in self._known:
            self._known[key] = draw(self.chance(key))
        return self._known[key]

    def worth(self, change):
        return self.effect * self._draw(change, lambda dice: dice.choice([1, 0, -1]) * dice.lognormvariate(-0.125, 0.5))

    def value(self, program):
        drafts = sorted(-one for one in program if one < 0)
        changes = sorted(one for one in program if one > 0)
        total = sum(map(self.worth, changes)) * (3 if drafts == [1] else 1) - 4 * len(drafts)
        for pair in itertools.combinations(changes, 2) if self.interaction else ():
            total += self._draw(pair, lambda dice: dice.gauss(0, 1) * (dice.random() < self.interaction))
        return total

    def measure(self, program, *key):
        return self.value(program) + (self.chance("noise", *key).gauss(0, self.noise) if self.noise else 0)

    def duration(self, number):
        return self.chance("time", number).uniform(0.5, 1.5)

    def offered(self, nodes):
        return sum(max(self.worth(change), 0) for change in range(1, nodes))


def keep_or_revert(land, nodes, slots):
    """Each experiment starts from the best so far, and replaces it if it measures better."""
    best, best_seen, running, now, drafts = frozenset(), land.measure((), 0), [], 0, itertools.count(1)
    for number in range(1, nodes + slots):
        if number < nodes:
            afresh = land.better_approach and number % 5 == 0
            program = frozenset([-next(drafts)]) if afresh else best | {number}
            heapq.heappush(running, (now + land.duration(number), number, program))
        if running and (len(running) == slots or number >= nodes - 1):
            now, done, program = heapq.heappop(running)
            if (seen := land.measure(program, done)) > best_seen:
                best, best_seen = program, seen
    return land.value(best)


class Search:
    """What `search/loop.py` does, with a landscape in place of the model and the jobs."""

    def __init__(self, land, nodes, slots):
        self.land, self.slots, self.state, self.contract = land, slots, RunState(), TIME if land.drift else CONTRACT
        self.config = RunConfig.model_validate({"bfts": {"max_total_nodes": nodes, "max_parallel_nodes": slots}})
        self.programs, self.measurements, self._running, self._measuring = {}, 0, [], set()
        self._now, self._order, self._drafts = 0, itertools.count(), itertools.count(1)
        while True:
            while move := policy.next_move(
                self.state, self.config.bfts, self.contract, self._measuring, free=len(self._running) < slots
            ):
                self._make(move)
            if not self._running:
                break
            self._now, _, happened, key = heapq.heappop(self._running)
            self._measuring.discard(key)
            for event in happened:
                self.state.apply(event)
        assert not self.state.waiting and self.state.experiments == nodes

    @property
    def value(self):
        return self.land.value(self.programs[self.state.head])

    def confirms_a_gain(self):
        design = closing_designs(self.state, CONTRACT, self.config)[0]
        trials = [self._trial(*cell.values(), seed, levels=cell) for cell, seed in schedule(design)]
        return conclude(design, trials, CONTRACT).gain

    def _make(self, move):
        number = self.state.experiments
        match move:
            case events.Settled():
                self.state.apply(move)
            case Remeasure():
                self._measuring.add(move.key)
                seeds = range(move.seed, move.seed + move.turns)
                trials = [self._trial(one.node.id, seed) for seed in seeds for one in (move, move.beside) if one]
                seconds = (CHEAP_JOB if self.land.stalls else JOB) * len(trials)
                self._after(seconds, [events.Remeasured(trial=trial) for trial in trials], move.key)
            case policy.Combine(onto, source, base):
                ours, theirs, was = (self.programs[node.id] for node in (onto, source, base))
                conflicts = ["file"] * (self.land.chance("conflict", len(self.state.nodes)).random() < CONFLICTS)
                merge = Merge(base=base.id, snapshot="", command=RECIPE.command, conflicts=conflicts)
                program, seconds = (ours - (was - theirs)) | (theirs - was), self.land.duration(-number)
                self._start([onto, source], program, seconds if conflicts else JOB, "other", merge)
            case policy.Expand([]):
                self._start([], frozenset(), 1, "draft")
            case policy.Expand([parent, *_], True) if self.land.better_approach:
                self._start([parent], frozenset([-next(self._drafts)]), self.land.duration(number), "draft")
            case policy.Expand([parent, *_]):
                self._start([parent], self.programs[parent.id] | {number}, self.land.duration(number), "improve")

    def _start(self, parents, program, seconds, label, merge=None):
        name = f"n{len(self.state.nodes)}"
        self.programs[name] = program
        self.state.apply(events.NodeStarted(node_id=name, parents=[one.id for one in parents], merge=merge))
        ended = {"status": "success", "has_real_data": True, "label": label, "measurement": self._trial(name, 0)}
        ended |= A_MINUTE if self.land.stalls else {}
        self._after(seconds, [events.NodeFinished(node=self.state.nodes[name].model_copy(update=ended), waits=True)])

    def _trial(self, name, seed, **more):
        self.measurements += 1
        value = self.land.measure(self.programs[name], name, seed)
        if self.land.drift:
            value = math.exp(-0.03 * (value + self.land.chance("speed", self._now).gauss(0, self.land.drift)))
            value *= 1.7 if self.land.chance("stall", name, seed).random() < self.land.stalls else 1
        return Trial(recipe=RECIPE, node_id=name, seed=seed, job_id="", measurements={self.contract.key: value}, **more)

    def _after(self, seconds, happened, key=None):
        heapq.heappush(self._running, (self._now + seconds, next(self._order), happened, key))


def compare(seeds, nodes, slots, **kind):
    """The mean gains of the search, of the loop and on offer, and the measurements that the search took a node."""
    lands = [Landscape(seed, **kind) for seed in range(seeds)]
    searches = [Search(land, nodes, slots) for land in lands]
    return (
        fmean(search.value for search in searches),
        fmean(keep_or_revert(land, nodes, slots) for land in lands),
        fmean(land.offered(nodes) for land in lands),
        fmean(search.measurements for search in searches) / nodes,
    )


def overtakes(seeds, nodes, slots):
    """How often the better approach that starts out worse ends as the head."""
    searches = (Search(Landscape(seed, noise=0.5, better_approach=True), nodes, slots) for seed in range(seeds))
    return fmean(-1 in one.programs[one.state.head] for one in searches)


def false_gains(seeds, nodes=30, slots=4):
    return fmean(Search(Landscape(seed, noise=1, effect=0), nodes, slots).confirms_a_gain() for seed in range(seeds))


def measure(seeds=12):
    for nodes, slots in SIZES:
        size, count = f"{nodes} nodes, {slots} slots", max(seeds * 50 // nodes, 1)
        for name, noise, target in (("no noise", 0, 90), ("noise", 0.5, 85)):
            ours, loop, offered, taken = compare(count, nodes, slots, noise=noise)
            yield at_least(f"Gain kept, {size}, {name}", 100 * ours / offered, "%", target)
            yield figure("  by keep-or-revert", 100 * loop / offered, "%")
            yield at_most("  measurements a node", taken, "", 3)
        for name, kind in (
            ("changes interact", {"interaction": 0.1}),
            ("best starts worse", {"better_approach": True}),
        ):
            ours, loop, *_ = compare(count, nodes, slots, noise=0.5, **kind)
            yield at_least(f"Gain against keep-or-revert, {size}, {name}", ours / loop, "×", 1)
        yield figure("  the better approach is the head", 100 * overtakes(2 * count, nodes, slots), "%")
        ours, _, offered, taken = compare(count, nodes, slots, noise=0.25, drift=4)
        yield figure(f"Gain kept, {size}, timed on a drifting machine", 100 * ours / offered, "%")
    ours, _, offered, taken = compare(4 * seeds, 13, 4, noise=0.5, drift=4, stalls=0.2)
    yield at_least("Gain kept, 13 nodes, timed cheaply on a machine that stalls", 100 * ours / offered, "%", 85)
    yield figure("  measurements a node", taken, "")
    yield at_most("Pure noise called a gain", 100 * false_gains(20 * seeds), "%", 5)


if __name__ == "__main__":
    print(table(measure(*map(int, sys.argv[1:]))))
