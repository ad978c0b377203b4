"""What a study's comparisons say beyond its verdicts."""

from collections.abc import Iterator
from typing import Literal

from ari_shared.contracts.designs import Comparison, Contrast, Design, Disagreement, Scaling, TradeOff
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import compare, direction, leaning
from ari_shared.science.trials import Table, cells_of


def behind(analysis: Analysis, hypothesis: str) -> list[Comparison]:
    """The comparisons on which its verdict rests."""
    found = {one.key: one for one in analysis.conclusion.comparisons}
    return [
        found[one.key] for stated in analysis.design.hypotheses if stated.id == hypothesis for one in stated.predictions
    ]


def far_end(design: Design, one: Comparison) -> Literal["low", "high"]:
    """The end of its interval that lies in the predicted direction, or else further from zero."""
    stated = {each.expects for claim in design.hypotheses for each in claim.predictions if each.key == one.key}
    expects = stated.pop() if len(stated) == 1 else "different"  # rival hypotheses predict both
    return "low" if expects == "lower" or (expects == "different" and (one.effect or 0) < 0) else "high"


def could_have_missed(analysis: Analysis, hypothesis: str) -> list[tuple[Comparison, float]]:
    """Its unsettled comparisons, each with the largest predicted effect that its interval allows. Largest first."""
    design, found = analysis.design, []
    for one in behind(analysis, hypothesis):
        if one.low is not None and one.high is not None and not direction(design, one):
            found.append((one, -one.low if far_end(design, one) == "low" else one.high))
    return sorted((pair for pair in found if pair[1] > 0), key=lambda pair: -pair[1])


def tally(table: Table, contrast: Contrast) -> dict[str, int]:
    """How many of its `cells` are `lower` and `higher` by their own intervals. The gate counts them again.

    It is `mixed` only if both signs survive a correction for the number of cells.
    """
    design, others = table.design, [one for one in table.design.factors if one.name != contrast.factor]
    found = [compare(table, contrast.model_copy(update={"where": cell})) for cell in cells_of(others, contrast.where)]
    signs = list(map(leaning, found))
    firm = {leaning(one) for one in found if one.p is not None and one.p * len(found) < design.alpha}
    return {"lower": signs.count(-1), "higher": signs.count(1), "cells": len(found), "mixed": {1, -1} <= firm}


def is_against_control(design: Design, one: Comparison) -> bool:
    """Pooled, or in one whole condition."""
    is_usual = (one.factor, one.against, one.minus_where) == (design.treatment.name, design.control.name, None)
    return is_usual and len(one.where) in (0, len(design.conditions))


def _against_control(analysis: Analysis) -> Iterator[tuple[Comparison, int]]:
    """Those that are clear after correction, each with its sign."""
    for one in analysis.conclusion.comparisons:
        if is_against_control(analysis.design, one) and (sign := direction(analysis.design, one)):
            yield one, sign


def disagreements(analysis: Analysis) -> list[Disagreement]:
    """Where there is one, it is the finding, and the pooled effect is not."""
    found: dict[tuple[str, str], Disagreement] = {}
    for one, sign in _against_control(analysis):
        if one.where:
            sides = found.setdefault((one.metric, one.level), Disagreement(metric=one.metric, level=one.level))
            (sides.higher if sign > 0 else sides.lower).append(one.where)
    return [one for one in found.values() if one.higher and one.lower]


def trade_offs(analysis: Analysis) -> list[TradeOff]:
    """A level's pooled one, or failing that those of single conditions."""
    higher_is_better, found = analysis.design.higher_is_better, dict[object, TradeOff]()
    mixed = {(one.metric, one.level) for one in disagreements(analysis)}
    for one, sign in _against_control(analysis):
        if one.metric in higher_is_better and (one.where or (one.metric, one.level) not in mixed):
            sides = found.setdefault(
                (one.level, *sorted(one.where.items())), TradeOff(level=one.level, where=one.where)
            )
            (sides.gains if (sign > 0) == higher_is_better[one.metric] else sides.losses).append(one.metric)
    traded = [one for one in found.values() if one.gains and one.losses]
    pooled = {one.level for one in traded if not one.where}
    return [one for one in traded if not one.where or one.level not in pooled]


def scaling(analysis: Analysis) -> list[Scaling]:
    """For each time or rate, and each factor that sets resources, against that factor's first level."""
    design, found = analysis.design, []
    counts = {one.name: one.names[0] for one in design.factors if one.levels[0].resources}
    for one in analysis.conclusion.comparisons:
        is_against_first = counts.get(one.factor) == one.against and one.minus_where is None
        if one.metric in design.times and is_against_first and one.ratio:
            power = 1 if design.higher_is_better.get(one.metric) else -1
            low, high = sorted([one.ratio.low**power, one.ratio.high**power])
            speedup, share = one.ratio.mean**power, int(one.against) / int(one.level) if int(one.level) else 0
            named = one.model_dump(include={"metric", "factor", "level", "against", "where"})
            found.append(Scaling(**named, speedup=speedup, low=low, high=high, efficiency=speedup * share or None))
    return found
