"""The designs that answer a review. They are exploratory, never see test data, and choose no winner."""

from ari_shared.contracts.designs import Design, Factor, Level, Levels
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.nodes import Node
from ari_shared.science import plans
from ari_shared.science.contract_checks import is_time_or_rate

FIRST_SEED, SEEDS_EACH = 2001, 1000
"""Lower seeds chose the winner, or gave the results that the reviewer has read. Each follow-up has its own."""
USUAL_SEEDS = 10


def build_stage(name: str) -> str:
    return f"build_{name}"


def topic_of(design: Design) -> str:
    """What tells a follow-up's tables and figures from the others'. A number in it would pass for a result."""
    words = [word for word in design.name.split("_") if word.isalpha()]
    return " ".join(words) if design.purpose == "review" else ""


def held_in(design: Design) -> Levels:
    """The conditions that a follow-up narrows to one level. Whatever reports it must name them."""
    narrowed = {one.name: one.names[0] for one in design.conditions if len(one.levels) == 1}
    return narrowed if design.purpose == "review" else {}


def seeds(count: int, place: int = 0) -> list[int]:
    """`place` is how many follow-ups were proposed before."""
    return [FIRST_SEED + place * SEEDS_EACH + at for at in range(count)]


def contest_of(best: Node, baseline: Node, contract: MetricContract, runs: int) -> Design:
    """A search's result as a design, which a follow-up varies. Its levels are `best` and `baseline`."""
    nodes = {plans.BEST: best} | ({plans.BASELINE: baseline} if baseline.id != best.id else {})
    is_timed = is_time_or_rate(contract)
    design = Design(
        name="review",
        fingerprint="planned",
        purpose="review",
        treatment=Factor(name=plans.PROGRAM, levels=[Level(name=word, node_id=one.id) for word, one in nodes.items()]),
        node_id=best.id,
        seeds=seeds(runs or USUAL_SEEDS),
        metrics=[contract.key],
        test="paired_log_t" if is_timed else "paired_t",
        higher_is_better={contract.key: contract.higher_is_better},
        expected_seconds=max(one.measurement.seconds if one.measurement else 0 for one in nodes.values()),
    )
    design.control.role = "control"
    return plans.with_timings(design, [])


def varied(basis: Design, name: str, levels: dict[str, list[str]], metrics: list[str], runs: int, place: int) -> Design:
    """The control is always among the levels. A condition that is not named keeps all of its own."""
    asked = {one.name: one.names for one in basis.conditions} | levels
    treated = [basis.control.name, *asked.pop(basis.treatment.name, basis.treatment.names)]
    known, factors = {one.name: one for one in basis.factors}, []
    for factor, names in {basis.treatment.name: treated, **asked}.items():
        old = {level.name: level for level in known[factor].levels} if factor in known else {}
        new = plans.factor_of(factor, list(dict.fromkeys(names)))
        factors.append(Factor(name=factor, levels=[old.get(level.name, level) for level in new.levels]))
    changes = {
        "name": name,
        "purpose": "review",
        "confirmatory": False,
        "split": "search",
        "treatment": factors[0],
        "conditions": factors[1:],
        "seeds": seeds(max(runs or len(basis.seeds), plans.MIN_SEEDS), place),
        "metrics": list(dict.fromkeys([*basis.metrics, *metrics])),
        "focus": metrics,
        "hypotheses": [],
    }
    return plans.with_timings(Design.model_validate(dict(basis) | changes), [])


def levels_to_build(basis: Design, design: Design) -> list[str]:
    """In a new condition, or for a new metric, every level needs new code. Otherwise only the new ones do."""
    known = {one.name: set(one.names) for one in basis.factors}
    is_new = any(not known.get(one.name, set()).issuperset(one.names) for one in design.conditions)
    if is_new or design.metrics != basis.metrics:
        return design.treatment.names
    return [name for name in design.treatment.names if name not in known[basis.treatment.name]]
