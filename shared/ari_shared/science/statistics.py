"""From trials to estimates, comparisons and verdicts. A design is concluded here, and the gate recomputes here.

The seed is the unit: every cell runs on the same seeds, so levels are compared seed by seed, and conditions are
averaged within a seed before they are pooled. docs/architecture.md lists the steps to add a test.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from ari_shared.contracts.designs import (
    Answer,
    Comparison,
    Conclusion,
    Contrast,
    Design,
    Estimate,
    Hypothesis,
    Levels,
    Prediction,
    Summary,
    TestName,
    Verdict,
)
from ari_shared.contracts.trials import Trial
from ari_shared.science.trials import Sample, Table, cells_of

ROUNDING = 1e-8


def repeats_exactly(values: Sequence[float]) -> bool:
    """They differ by no more than arithmetic does, so an interval or a test would describe rounding errors."""
    return len(values) > 1 and math.isclose(min(values), max(values), rel_tol=ROUNDING)


def count_at_best(values: Sequence[float], higher_is_better: bool) -> int:
    """How many are as good as the best of them, which says how reliably a search finds it."""
    best = (max if higher_is_better else min)(values, default=0)
    return sum(repeats_exactly([value, best]) for value in values)


@cache
def _t95(n: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(n - 1, 0.975))


def estimate(values: Sequence[float]) -> Estimate:
    """`statistics.stdev` works in fractions, which is too slow for thousands of cells."""
    mean = values[0] if min(values) == max(values) else fmean(values)
    sd = math.dist(values, [mean] * len(values)) / math.sqrt(len(values) - 1)
    half = _t95(len(values)) * sd / math.sqrt(len(values))
    return Estimate(mean=mean, sd=sd, low=mean - half, high=mean + half, n=len(values))


def _differences(ours: Sample, theirs: Sample) -> list[float]:
    return [value - theirs[seed] for seed, value in ours.items() if seed in theirs]


def _paired_t(ours: Sample, theirs: Sample) -> float:
    """Two-sided."""
    from scipy.special import stdtr

    found = estimate(_differences(ours, theirs))
    if not found.sd:
        return 0.0 if found.mean else 1.0
    return 2 * float(stdtr(found.n - 1, -abs(found.mean) * math.sqrt(found.n) / found.sd))


def _welch_one_sided(ours: Sample, theirs: Sample) -> float:
    """What ARI 1 confirmed with, and so what the gate recomputes for its papers."""
    from scipy.stats import ttest_ind_from_stats

    one, other = estimate(list(ours.values())), estimate(list(theirs.values()))
    moments = (one.mean, one.sd, one.n, other.mean, other.sd, other.n)
    return float(ttest_ind_from_stats(*moments, equal_var=False, alternative="greater").pvalue)


class Test(NamedTuple):
    name: str
    p: Callable[[Sample, Sample], float]
    """Given first the side that is predicted to be higher."""
    on_logs: bool = False
    """For times, whose noise grows with their size, where every value is positive."""
    paired: bool = True


TESTS: dict[TestName, Test] = {
    "paired_t": Test("two-sided paired t", _paired_t),
    "paired_log_t": Test("two-sided paired log-scale t", _paired_t, on_logs=True),
    "welch_one_sided": Test("one-sided Welch", _welch_one_sided, paired=False),
}


def is_time(design: Design, metric: str) -> bool:
    """Or a speed. Its effects are best read as ratios."""
    return metric in design.times or (TESTS[design.test].on_logs and metric == design.metrics[0])


def _terms(contrast: Contrast) -> tuple[list[Levels], list[Levels]]:
    """The cells that are added, and those that are subtracted."""
    level, against = {contrast.factor: contrast.level}, {contrast.factor: contrast.against}
    if contrast.minus_where is None:
        return [contrast.where | level], [contrast.where | against]
    here, there = contrast.where, contrast.minus_where
    return [here | level, there | against], [here | against, there | level]


def trials_behind(table: Table, contrast: Contrast) -> list[Trial]:
    return [trial for side in _terms(contrast) for where in side for trial in table.trials(where)]


def sides(table: Table, contrast: Contrast, scale: Callable[[float], float] = float) -> tuple[Sample, Sample]:
    def total(terms: list[Levels]) -> Sample:
        samples = [table.sample(contrast.metric, where, scale) for where in terms]
        return {seed: sum(one[seed] for one in samples) for seed in samples[0] if all(seed in one for one in samples)}

    added, subtracted = _terms(contrast)
    return total(added), total(subtracted)


def compare(table: Table, contrast: Contrast) -> Comparison:
    """As yet without a correction."""
    design, trials, test = table.design, trials_behind(table, contrast), TESTS[table.design.test]
    prediction = next((one for one in design.predictions if one.key == contrast.key), None)
    ours, theirs = sides(table, contrast)
    if test.paired:
        ours = {seed: value for seed, value in ours.items() if seed in theirs}
        theirs = {seed: theirs[seed] for seed in ours}
    differences = _differences(ours, theirs)
    found = Comparison(
        **contrast.model_dump(include=set(Contrast.model_fields)),
        n=len(differences),
        effect=fmean(differences) if differences else None,
        declared=prediction is not None,
        failed=sum(bool(trial.problem) for trial in trials),
    )
    if found.n >= 2:
        spread = estimate(differences)
        found.low, found.high = spread.low, spread.high
    if min(len(ours), len(theirs)) < 2:
        return found
    values = (trial.value(contrast.metric) for trial in trials if not trial.problem)
    logs = sides(table, contrast, math.log) if all(value is None or value > 0 for value in values) else None
    if logs and found.n >= 2:
        found.ratio = _ratio(_differences(*logs))
    is_steady = all(repeats_exactly(list(side.values())) for side in (ours, theirs))
    found.exact = is_steady or (test.paired and repeats_exactly(differences))
    means = [fmean(ours.values()), fmean(theirs.values())]
    found.on_logs = bool(found.ratio and test.on_logs and not contrast.minus_where) and is_time(design, contrast.metric)
    tested = logs if logs and found.on_logs else (ours, theirs)
    wants_lower = prediction is not None and prediction.expects == "lower"
    if repeats_exactly(means):  # rounding is no effect, however often it repeats
        found.p = 1.0
    elif found.exact and test.paired:
        found.p = 0.0
    else:
        found.p = test.p(*reversed(tested)) if wants_lower else test.p(*tested)
    return found


def _ratio(log_differences: list[float]) -> Estimate:
    """A few wild values give an interval whose end no float holds."""
    found = estimate(log_differences).model_dump(exclude={"n"})
    return Estimate(n=len(log_differences), **{name: math.exp(min(value, 700)) for name, value in found.items()})


def _correct(family: list[Comparison]) -> None:
    """Holm's method. One that could not be tested still takes its share."""
    adjusted = 0.0
    tested = sorted(((one.p, one) for one in family if one.p is not None), key=lambda pair: pair[0])
    for rank, (p, one) in enumerate(tested):
        one.p_adjusted = adjusted = min(1.0, max(adjusted, (len(family) - rank) * p))


def leaning(found: Comparison) -> int:
    """1 or -1 where the interval on the scale of its test lies to one side of no effect; else 0. It is uncorrected."""
    low, high = (
        (found.ratio.low - 1, found.ratio.high - 1) if found.on_logs and found.ratio else (found.low, found.high)
    )
    if low is None or high is None or found.effect is None or found.p == 1:
        return 0
    sign = (low > 0) - (high < 0)
    return sign if sign * found.effect > 0 else 0  # an outlier can turn the mean against the ratio


def direction(design: Design, found: Comparison) -> int:
    """1 or -1 where the level is clearly higher or lower, after correction; else 0."""
    if not found.effect or found.p_adjusted is None or found.p_adjusted >= design.alpha:
        return 0
    if found.on_logs and found.ratio and (found.ratio.mean > 1) != (found.effect > 0):
        return 0  # an outlier has turned the mean, which is what the paper prints
    return 1 if found.effect > 0 else -1


def disagree(design: Design, comparisons: Iterable[Comparison]) -> bool:
    """Then that is the finding, and their average is not."""
    return {1, -1} <= {direction(design, one) for one in comparisons}


def _verdict(design: Design, prediction: Prediction, found: Comparison) -> Verdict:
    if seen := direction(design, found):
        return "supported" if prediction.expects in ("different", "higher" if seen > 0 else "lower") else "refuted"
    return "refuted" if found.exact and found.p == 1 else "inconclusive"


def _answer(design: Design, hypothesis: Hypothesis, comparisons: list[Comparison]) -> Answer:
    pairs = list(zip(hypothesis.predictions, comparisons, strict=True))
    verdicts = {_verdict(design, prediction, found) for prediction, found in pairs}
    decisive: Verdict = "refuted" if hypothesis.needs == "all" else "supported"
    verdict = decisive if decisive in verdicts else verdicts.pop() if len(verdicts) == 1 else "inconclusive"
    alike: dict[tuple[object, ...], list[Comparison]] = {}
    for one in comparisons:
        alike.setdefault((one.metric, one.factor, one.level, one.against, one.minus_where is None), []).append(one)
    return Answer(hypothesis=hypothesis.id, verdict=verdict, mixed=any(disagree(design, one) for one in alike.values()))


def _summary(table: Table, metrics: list[str], level: str, where: Levels) -> Summary:
    cell = where | {table.design.treatment.name: level}
    samples = {metric: list(table.sample(metric, cell).values()) for metric in metrics}
    estimates = {metric: estimate(values) for metric, values in samples.items() if len(values) >= 2}
    problems = [trial.problem for trial in table.trials(cell) if trial.problem]
    return Summary(level=level, where=where, estimates=estimates, failed=len(problems), problem="".join(problems[:1]))


def analyse(design: Design, trials: Iterable[Trial]) -> Conclusion:
    """Every level against the control in every metric, pooled and in each condition, and whatever was predicted.

    Times are also compared along each condition that sets resources.
    """
    table, treatment = Table(design, trials), design.treatment
    metrics, conditions = table.metrics, [{}, *(cells_of(design.conditions) if design.conditions else [])]
    usual = [
        Contrast(metric=metric, factor=treatment.name, level=level, against=design.control.name, where=where)
        for metric in metrics
        for level in treatment.names[1:]
        for where in conditions
    ]
    scaled = [
        Contrast(metric=metric, factor=factor.name, level=level, against=factor.names[0], where=where)
        for factor in design.conditions
        if factor.levels[0].resources
        for metric in design.times
        for level in factor.names[1:]
        for where in cells_of([other for other in design.factors if other is not factor])
    ]
    contrasts = {one.key: one for one in [*usual, *scaled, *design.predictions]}
    found = {key: compare(table, one) for key, one in contrasts.items()}
    for declared in (True, False):
        _correct([one for one in found.values() if one.declared == declared])
    return Conclusion(
        summaries=[_summary(table, metrics, level, where) for level in treatment.names for where in conditions],
        comparisons=list(found.values()),
        answers=[_answer(design, one, [found[part.key] for part in one.predictions]) for one in design.hypotheses],
    )
