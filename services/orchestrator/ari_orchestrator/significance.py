"""Whether a gain is more than noise."""

from collections.abc import Sequence

from ari_shared.significance import welch_p

MIN_RUNS = 3


def compare(
    baseline: Sequence[float], finalists: Sequence[Sequence[float]], alpha: float
) -> list[tuple[float | None, bool]]:
    """Each finalist's p-value, and whether it beats the baseline after Bonferroni's correction. Higher is better."""
    chances = [welch_p(one, baseline) if min(len(one), len(baseline)) >= 2 else None for one in finalists]
    return [(chance, chance is not None and chance < alpha / len(finalists)) for chance in chances]


def affordable_runs(planned: int, seconds_per_round: float, max_seconds: float) -> int:
    return min(planned, max(MIN_RUNS, int(max_seconds / max(seconds_per_round, 1e-3))))
