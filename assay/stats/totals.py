"""The range of a total that is yet to be spent, from amounts that may have a long tail."""

from collections.abc import Sequence
from math import inf, sqrt
from statistics import fmean

MISS = 0.05  # on each side
_DRAWS = 2000
# The large unseen amount is the larger of two multiples, which were chosen by simulation.
_TIMES_THE_MOST = 3
_TIMES_THE_MEAN, _MOST_TIMES_THE_MEAN = 5, 25  # the first is multiplied by the root of the number seen


def total_range(amounts: Sequence[float], count: int, ceiling: float = inf) -> tuple[float, float]:
    """For the sum of `count` more amounts like these, none of which is likely to pass `ceiling`.

    This is a Bayesian bootstrap with one unseen amount added, as in Gaffke's bound: a small one for the
    lower end, and a very large one for the upper. So few amounts give a wide range, even if all are alike.
    """
    import numpy

    chance = numpy.random.default_rng(0)  # the same trials always give the same forecast
    most = max(amounts)
    rare = fmean(amounts) * min(_TIMES_THE_MEAN * sqrt(len(amounts)), _MOST_TIMES_THE_MEAN)
    unseen = max(most, min(ceiling, max(rare, _TIMES_THE_MOST * most)))
    counts = chance.multinomial(count, chance.dirichlet(numpy.ones(len(amounts) + 1), _DRAWS))
    seen = counts[:, 1:] @ numpy.sort(amounts)
    low, high = (seen + counts[:, 0] * each for each in (min(amounts) / _TIMES_THE_MOST, unseen))
    return float(numpy.quantile(low, MISS)), float(numpy.quantile(high, 1 - MISS))
