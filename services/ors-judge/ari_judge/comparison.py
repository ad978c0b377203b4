"""The check with no model: is each claimed number where an honest rerun would put it?"""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ari_judge.claims import MAIN_RESULT, Claim, Source
from ari_judge.parts import LAST_BITS
from ari_shared.base.errors import BadInput
from ari_shared.contracts.ors import NumberCheck, ReproductionVerdict
from ari_shared.science.formulas import apply_formula

FALSE_ALARMS = 0.005
"""The chance that an honest rerun fails on any of a paper's numbers."""
LEAST_TOLERANCE = 0.001
"""Room for another machine's floating point."""
TOO_FAR = 0.2
"""A value that is further off than this is no reproduction, however wide the noise makes the interval."""
DRIFTED = f"it moved by over {TOO_FAR:.0%}, as the other node's did, so only their ratio is confirmed"
REPEATED = "each seed that was run again gave its recorded value"
_KEEP_SIGN = ("identity", "relative_speedup", "relative_gain", "ratio_percent")
Reruns = Mapping[str, Sequence[Mapping[str, float]]]
"""By node id, each run's values. A node that the script does not rerun is absent."""


def compare(
    claims: Sequence[Claim], reruns: Reruns, timing_tolerance: float, repeated: Collection[tuple[str, str]] = ()
) -> list[NumberCheck]:
    """`repeated` has the sources, by name and metric, that gave their recorded values again seed by seed."""
    tested = {(one.node_id, one.metric) for claim in claims for one in claim.sources if one.node_id in reruns}
    alpha = FALSE_ALARMS / max(sum(metric is not None for _, metric in tested), 1)
    sources = [source for claim in claims for source in claim.sources]
    rows = [_compare(claim, reruns, alpha, timing_tolerance) for claim in claims]
    for claim, row in zip(claims, rows, strict=True):
        if row.status == "match" and all((one.node_id, one.metric) in repeated for one in claim.sources):
            row.note = REPEATED  # however far the mean of a few seeds is from that of all
        elif row.status == "match" and (doubt := _doubt(claim, row, sources, reruns)):
            row.status, row.note = "inconclusive", doubt
    return rows


def _compare(claim: Claim, reruns: Reruns, alpha: float, timing_tolerance: float) -> NumberCheck:
    row = NumberCheck(
        id=claim.id,
        metric=claim.metric,
        label=claim.label or f"{claim.metric} of {claim.sources[0].node_id}",
        formula=claim.formula,
        node_ids=[source.node_id for source in claim.sources],
        printed=claim.printed,
        claimed=claim.value,
        status="not_checked",
    )
    if any(source.metric is None for source in claim.sources):
        return row.model_copy(update={"note": "it is a setting, or describes the confirmation's own runs"})
    if absent := [node for node in row.node_ids if node not in reruns]:
        return row.model_copy(update={"note": f"reproduce.sh does not rerun {absent[0]}"})
    row.headline = claim.headline
    samples = [_values(source, reruns) for source in claim.sources]
    pairs = list(zip(claim.sources, samples, strict=True))
    if lost := next((source for source, values in pairs if not values), None):
        return row.model_copy(update={"status": "missing", "note": f"no {lost.metric} was reported for {lost.node_id}"})
    rerun = [replace(source, value=statistics.fmean(values)) for source, values in pairs]
    margins = [_margin(source, values, alpha, timing_tolerance) for source, values in pairs]
    try:
        row.low, row.high = _interval(claim, margins)
        row.reproduced = _value(claim, rerun)
    except BadInput as error:
        return row.model_copy(update={"status": "mismatch", "note": str(error)})
    row.status = "match" if row.low <= row.reproduced <= row.high else "mismatch"
    if row.status == "mismatch" and claim.value:
        row.note = f"{100 * abs(row.reproduced / claim.value - 1):.2g}% off"
    return row


def _doubt(claim: Claim, row: NumberCheck, everything: Sequence[Source], reruns: Reruns) -> str:
    """Why a value that noise cannot refute does not confirm the paper either."""
    for source in claim.sources:
        if node := _caught_up(source, reruns):
            return f"the rerun of {source.node_id} is no better than {node}, which the paper's runs put behind it"
    assert row.reproduced is not None
    if (gap := abs(row.reproduced - claim.value)) <= claim.rounding:
        return ""
    if any(_has_shifted(source, reruns) for source in claim.sources):
        return "it rests on a value that was the same in each of the paper's runs, and is another now"
    if any(_is_far(source, everything, reruns) for source in claim.sources):
        return f"its measurements moved by over {TOO_FAR:.0%}, and are too noisy to tell whether that is chance"
    return DRIFTED if len(claim.sources) == 1 and gap > TOO_FAR * abs(claim.value) + claim.rounding else ""


def _has_shifted(source: Source, reruns: Reruns) -> bool:
    """Another machine may explain that, but so may a worse result, and the digits that were printed did not repeat."""
    is_steady = source.noise is not None and source.noise.sd <= LAST_BITS / 100 * abs(source.value)
    return is_steady and not math.isclose(statistics.fmean(_values(source, reruns)), source.value, rel_tol=LAST_BITS)


def _caught_up(source: Source, reruns: Reruns) -> str | None:
    """A time is held only against one that was taken beside it."""
    for node, confirmed in source.beaten:
        beside = _values(replace(source, node_id=node), reruns)
        if source.noise and (beside or not source.is_timing):
            lead = statistics.fmean(_values(source, reruns)) - statistics.fmean(beside or [confirmed])
            if lead * (source.noise.mean - confirmed) <= 0:
                return node
    return None


def _is_far(source: Source, everything: Sequence[Source], reruns: Reruns) -> bool:
    """The nodes are run in turns, so a time that moved as another node's did shows the machine and not the method."""

    def moved(one: Source) -> float:
        return statistics.fmean(_values(one, reruns)) / one.value

    if not source.value:
        return any(_values(source, reruns))
    beside = [
        one
        for one in everything
        if source.is_timing and one.metric == source.metric and one.node_id != source.node_id
        if one.value and _values(one, reruns)
    ]
    return all(abs(moved(source) - drift) > TOO_FAR * abs(drift) for drift in (1, *map(moved, beside)))


def _values(source: Source, reruns: Reruns) -> list[float]:
    return [run[source.metric] for run in reruns.get(source.node_id, ()) if source.metric and source.metric in run]


def _margin(source: Source, values: list[float], alpha: float, timing_tolerance: float) -> float:
    """A machine drifts between sessions, which no number of repeats averages out. So that comes on top of noise."""
    if source.noise and not source.noise.sd:
        return LEAST_TOLERANCE * abs(source.value)
    drift = timing_tolerance * abs(source.value) if source.is_timing else 0
    return max(LEAST_TOLERANCE * abs(source.value), drift + _noise(source, values, alpha))


def _noise(source: Source, values: list[float], alpha: float) -> float:
    """Half of the prediction interval for the mean of the new runs. Both sides' spreads are pooled."""
    spreads = [(len(values) - 1, statistics.stdev(values))] if len(values) > 1 else []
    spreads += [(source.noise.n - 1, source.noise.sd)] if source.noise else []
    if not spreads:
        return 0
    freedom = sum(count for count, _ in spreads)
    sd = math.sqrt(sum(count * one**2 for count, one in spreads) / freedom)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - alpha / 2)) * sd * math.sqrt(1 / source.samples + 1 / len(values))


def _value(claim: Claim, sources: Sequence[Source]) -> float:
    return claim.scale * apply_formula(claim.formula, {source.role: source.value for source in sources})


def _interval(claim: Claim, margins: list[float]) -> tuple[float, float]:
    """Each source's margin is carried through the formula. Independent errors add in squares."""
    centre, below, above = _value(claim, claim.sources), list[float](), list[float]()
    for moved, margin in zip(claim.sources, margins, strict=True):
        if len(claim.sources) > 1 and moved.value:
            margin = min(margin, 0.9 * abs(moved.value))  # a divisor must not cross zero
        shifts = [
            _value(claim, [replace(one, value=one.value + step) if one is moved else one for one in claim.sources])
            - centre
            for step in (-margin, 0, margin)
        ]
        below.append(min(shifts))
        above.append(max(shifts))
    low, high = centre - math.hypot(*below), centre + math.hypot(*above)
    low, high = min(low, claim.value - claim.rounding), max(high, claim.value + claim.rounding)
    return max(low, 0) if _is_never_negative(claim) else low, high


def _is_never_negative(claim: Claim) -> bool:
    """A time or a rate, or a ratio of them, but no difference."""
    is_difference = any(one.part and one.part.contrast and not one.part.is_ratio for one in claim.sources)
    is_timed = all(one.is_timing and one.value > 0 for one in claim.sources)
    return is_timed and not is_difference and claim.formula in _KEEP_SIGN and claim.scale > 0


def failed(rows: Sequence[NumberCheck]) -> list[NumberCheck]:
    return [row for row in rows if row.status in ("mismatch", "missing")]


def describe(row: NumberCheck) -> str:
    claimed = f"{row.metric}: the {'run measured' if row.id == MAIN_RESULT else 'paper says'} {row.printed}"
    if row.reproduced is None:
        return f"{claimed}, but {row.note}"
    if row.status == "inconclusive":
        return f"{claimed}, and the rerun gave {row.reproduced:.6g}, which does not confirm it: {row.note}"
    where = "outside" if row.status == "mismatch" else "within"
    return f"{claimed}, and the rerun gave {row.reproduced:.6g}, {where} {row.low:.6g} to {row.high:.6g}" + (
        f" ({row.note})" if row.note else ""
    )


def verdict_on(rows: Sequence[NumberCheck]) -> tuple[ReproductionVerdict, str]:
    checked, wrong = [row for row in rows if row.status != "not_checked"], failed(rows)
    if not checked:
        return "inconclusive", "reproduce.sh ran and wrote results, but no number could be compared without a model"
    tally = f"{sum(row.status == 'match' for row in checked)} of {len(checked)} numbers that were checked agree"
    if headline := [row for row in wrong if row.headline]:
        return "not_reproduced", f"{tally}; {describe(headline[0])}"
    if unsure := [row for row in checked if row.headline and row.status == "inconclusive" and row.note != DRIFTED]:
        return "inconclusive", f"{tally}; {describe(unsure[0])}"
    if short := wrong + [row for row in checked if row.headline and row.note == DRIFTED]:
        return "partially_reproduced", f"{tally}; {describe(short[0])}"
    return "reproduced", tally
