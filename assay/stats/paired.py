"""Two sets of results on the same tasks. Only the tasks on which they differ tell them apart."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist

from assay.records.scores import Estimate
from assay.stats.proportions import ALPHA, Z

FEWEST_DECISIVE_TASKS = 6  # with fewer, even all against none is not significant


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
    centre, error = _bonett_price(only_a, only_b, tasks)
    low, high = max(-1, centre - Z * error), min(1, centre + Z * error)
    return Estimate(value=(only_a - only_b) / tasks, low=low, high=high)


def rules_out(only_rival: int, only_tool: int, rivals: int) -> bool:
    """Whether this rival shows that the tool is not the best.

    The test is exact and one-sided, and the rivals share the error, so the best tool survives them all
    in at least 95% of runs.
    """
    return only_rival > only_tool and mcnemar(only_rival, only_tool) / 2 <= ALPHA / rivals


def largest_gap(only_rival: int, only_tool: int, tasks: int, rivals: int) -> float:
    """The most by which the rival's pass rate may exceed the tool's.

    Only gaps to the best tool matter, and there are `rivals` of those. They share the error, so that
    every tool's bound holds at once. Half a task is added because counts are whole.
    """
    centre, error = _bonett_price(only_rival, only_tool, tasks)
    quantile = NormalDist().inv_cdf(1 - ALPHA / rivals)
    return min(1, max(0, centre + quantile * error + 0.5 / tasks))


def _bonett_price(only_a: int, only_b: int, tasks: int) -> tuple[float, float]:
    a, b = (only_a + 1) / (tasks + 2), (only_b + 1) / (tasks + 2)
    return a - b, sqrt((a + b - (a - b) ** 2) / (tasks + 2))


def growth_factor(growths: int) -> int:
    """What p-values are multiplied by once a run has grown, as each size was a chance of a false winner.

    Growth g is tested at 1% / (g (g + 1)), so any number of them add at most 1% to the first verdict's error.
    """
    return max(1, 5 * growths * (growths + 1))


def sign_flip(changes: Sequence[int]) -> float:
    """The exact p-value of a fall: twice the chance of a sum this low, if each sign were a coin's toss.

    It is doubled as McNemar's is, so that a change is held to one standard whichever way it goes.
    """
    import numpy

    chances = numpy.ones(1)  # of each total of the rises
    for size in sorted(abs(change) for change in changes if change):
        padding = numpy.zeros(size)
        chances = (numpy.concatenate([chances, padding]) + numpy.concatenate([padding, chances])) / 2
    return min(1.0, 2 * float(chances[: sum(change for change in changes if change > 0) + 1].sum()))
