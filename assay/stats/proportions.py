"""Intervals for a share of independent things, such as commits or tasks."""

from math import sqrt
from statistics import NormalDist

from assay.records.estimate import Estimate

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def wilson(count: int, total: int) -> Estimate:
    if not 0 <= count <= total or total == 0:
        raise ValueError(f"{count} of {total} is not a proportion")
    return score_interval(count / total, total)


def score_interval(share: float, size: float, quantile: float = Z) -> Estimate:
    """Wilson's interval, for a sample size that need not be whole."""
    weight = quantile**2 / size
    centre = (share + weight / 2) / (1 + weight)
    reach = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding would otherwise leave the ends a hair short of 0 and 1.
    low = 0.0 if share == 0 else max(0.0, centre - reach)
    high = 1.0 if share == 1 else min(1.0, centre + reach)
    return Estimate(value=share, low=low, high=high)
