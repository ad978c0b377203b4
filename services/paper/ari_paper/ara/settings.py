"""Why each setting and kept change is there, and how much the metric depends on it, as far as the run shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ari_paper.ara.material import Material
from ari_paper.ear.text import exact
from ari_shared.contracts.designs import Factor
from ari_shared.science.analysis import Analysis
from ari_shared.science.kept import KeptChange

NEVER_VARIED = "unknown"


@dataclass(frozen=True)
class Setting:
    name: str
    value: str
    rationale: str
    change: float | None
    """What varying it did to the metric, as a share of its value."""
    basis: str
    source: str
    tried: tuple[str, ...] = ()

    @property
    def sensitivity(self) -> str:
        return NEVER_VARIED if self.change is None else _graded(self.change)


@dataclass(frozen=True)
class Heuristic:
    kept: KeptChange
    change: float
    basis: str

    @property
    def sensitivity(self) -> str:
        return _graded(self.change)


def _graded(change: float) -> str:
    return "high" if change >= 0.2 else "medium" if change >= 0.05 else "low"


def _spread(values: Iterable[float]) -> float:
    """From the least to the greatest, as a share of the largest in size."""
    found = list(values)
    return (max(found) - min(found)) / (max(map(abs, found)) or 1)


def heuristics_of(m: Material) -> Iterator[Heuristic]:
    """By leaving each out of the winner where that was done, or else by what it added when it was kept."""
    ablation = next((one for one in m.designs if one.design.purpose == "ablation"), None)
    for kept in [] if m.is_study else m.study.kept:
        arm = ablation.arm(kept.left_out) if ablation else None
        if ablation and arm and arm.estimate and (whole := ablation.control.estimate):
            values = whole.mean, arm.estimate.mean
            restoring = " and restoring the code that it replaced" if kept.replaces else ""
            how = f"Leaving it out of the winner{restoring}, over {arm.estimate.n} seeds,"
        else:
            values = kept.value_before, kept.value_after
            how = f"Adding it, by {kept.how},"
        yield Heuristic(kept, _spread(values), f"{how} took {m.metric.key} from {' to '.join(map(m.amount, values))}.")


def parameters_of(m: Material) -> Iterator[Setting]:
    """A factor of a design is a parameter that was varied on purpose."""
    factors = {
        factor.name: _of_factor(m, one, factor)
        for one in m.designs
        for factor in one.design.factors
        if not any(level.recipe for level in factor.levels)
    }
    yield from factors.values()
    if not m.is_study:
        yield from (_of_search(m, name) for name in m.configurations[m.best.id].params if name not in factors)


def _of_factor(m: Material, analysis: Analysis, factor: Factor) -> Setting:
    samples = {name: analysis.table.sample(analysis.metric, {factor.name: name}) for name in factor.names}
    means = {name: sum(sample.values()) / len(sample) for name, sample in samples.items() if sample}
    role = "its treatment, whose first level is the control" if factor is analysis.design.treatment else "a condition"
    basis = f"Mean {analysis.metric}: " + ", ".join(f"{mean:.6g} with {name}" for name, mean in means.items()) + "."
    change = _spread(means.values()) if len(means) > 1 else None
    name = analysis.design.name
    return Setting(factor.name, ", ".join(factor.names), f"The design {name} varies it as {role}.", change, basis, name)


def _of_search(m: Material, name: str) -> Setting:
    """Nodes that differ from the winner in no other parameter tell most."""
    own, key = m.configurations[m.best.id].params, m.metric.key
    having = [one for one in m.context.configurations if name in one.params]
    others = [one for one in having if one.params[name] != own[name]]
    alone = [one for one in others if one.params | {name: own[name]} == own]
    values = [value for one in alone or others if (value := one.value(key)) is not None]
    if values and (best := m.value(m.best)) is not None:
        change, aside = _spread([best, *values]), "code" if alone else "code and other parameters"
        basis = f"Nodes with other values gave {key} from {m.amount(min(values))} to {m.amount(max(values))}, "
        basis += f"against {m.amount(best)}. Their {aside} may differ too."
    else:
        change, basis = None, f"Every node that reports it has this value ({len(having)} of them)."
    line = [m.configurations[node.id] for node in m.study.nodes.line(m.best) if node.id in m.configurations]
    earlier = [at for at, one in enumerate(line) if one.params.get(name) != own[name]]
    setter = m.study.nodes.origin(m.study.nodes[line[earlier[-1] + 1 if earlier else 0].node_id])
    if setter is m.baseline:
        rationale = "The baseline has this value, and no kept change altered it."
    else:
        rationale = f"{m.name(setter)} set it: {m.account(setter)}"
    tried = tuple(dict.fromkeys(exact(one.params[name]) for one in having))
    return Setting(name, exact(own[name]), rationale, change, basis, f"params of {m.best.id}", tried)


def protocol_of(m: Material) -> Iterator[Setting]:
    """The seeds and the level of each design, and the data that decided."""
    for analysis in m.study.results:
        design, found = analysis.design, [arm.estimate for arm in analysis.arms if arm.estimate]
        noise = max((one.sd / (abs(one.mean) or 1) for one in found), default=None)
        basis = (
            "No level was measured twice."
            if noise is None
            else f"The standard deviation is at most {noise:.1%} of the mean."
        )
        cut = len(design.seeds) < design.seeds_wanted
        why = "Every cell runs on the same seeds, so comparisons are paired." + " Time allowed no more." * cut
        yield Setting(f"Seeds of {design.name}", str(len(design.seeds)), why, noise, basis, design.name)
        tested = [
            one.p_adjusted for one in analysis.conclusion.comparisons if one.declared and one.p_adjusted is not None
        ]
        if tested:
            close = sum(design.alpha / 5 <= p < 2 * design.alpha for p in tested)
            basis = (
                f"{close} of its {len(tested)} declared comparisons would change between a fifth and twice that level."
            )
            why = "It bounds the chance of any false finding among the declared comparisons."
            yield Setting(
                f"Significance level of {design.name}", str(design.alpha), why, close / len(tested), basis, design.name
            )
    if (test := m.study.held_out) and (sealed := m.study.inputs.test) and (last := test.arms[-1]).estimate:
        node = m.study.nodes[last.node_id]
        values = [m.value(node) or 0, last.estimate.mean]
        basis = f"{m.name(node)} gave {m.amount(values[0])} in the search, and {m.amount(values[1])} on the test data."
        how = sealed.set_aside.in_words if sealed.set_aside else "the goal names the test files"
        why = f"A search can fit its own data, so the winner is judged on other data: {how}."
        yield Setting("Test data", ", ".join(sealed.names[:20]), why, _spread(values), basis, test.design.name)
