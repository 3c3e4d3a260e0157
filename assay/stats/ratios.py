"""The interval of a ratio of sums over tasks, such as the cost of a solved task."""

from collections.abc import Sequence
from math import inf

from assay.stats.proportions import ALPHA

RESAMPLES = 2000
FEWEST_TASKS = 5


def ratio_interval(amounts: Sequence[float], counts: Sequence[int]) -> tuple[float, float] | None:
    """A percentile interval for sum(amounts) / sum(counts), or None when there is too little to resample.

    The upper end is infinite when resamples with no count at all are too common to ignore.
    """
    if len(amounts) < FEWEST_TASKS or not any(counts):
        return None
    import numpy

    chance = numpy.random.default_rng(0)  # one run always gives one report
    amount, count = numpy.array(amounts), numpy.array(counts)
    ratios = []
    for _ in range(RESAMPLES):
        drawn = chance.integers(len(amounts), size=len(amounts))
        total = count[drawn].sum()
        ratios.append(float(amount[drawn].sum() / total) if total else inf)
    ratios.sort()
    tail = round(RESAMPLES * ALPHA / 2)
    return ratios[tail - 1], ratios[-tail]
