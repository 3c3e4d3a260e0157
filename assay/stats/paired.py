"""Two tools on the same tasks. Only the tasks that one passed and the other failed tell them apart."""

from collections.abc import Sequence
from math import sqrt

from assay.records.scores import Estimate
from assay.stats.proportions import Z


def mcnemar(only_a: float, only_b: float) -> float:
    """The exact two-sided p-value. Counts may be fractions, for projecting to a larger suite."""
    from scipy.special import betainc

    fewer, more = sorted((only_a, only_b))
    if more == fewer:
        return 1.0
    # The binomial's lower tail, written as the incomplete beta function.
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def difference(only_a: int, only_b: int, tasks: int) -> Estimate:
    """A's pass rate less B's, with Bonett and Price's interval, which stays open when no task differs."""
    a, b = (only_a + 1) / (tasks + 2), (only_b + 1) / (tasks + 2)
    margin = Z * sqrt((a + b - (a - b) ** 2) / (tasks + 2))
    return Estimate(value=(only_a - only_b) / tasks, low=max(-1, a - b - margin), high=min(1, a - b + margin))
