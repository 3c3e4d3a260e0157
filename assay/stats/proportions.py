"""Intervals for shares, and for pass rates from repeated trials.

The task is the unit of a pass rate, because trials of one task are correlated.
"""

from collections.abc import Sequence
from math import comb, fsum, sqrt
from statistics import NormalDist, fmean

from assay.records.scores import Estimate

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def wilson(count: int, total: int) -> Estimate:
    if not 0 <= count <= total or total == 0:
        raise ValueError(f"{count} of {total} is not a proportion")
    return score_interval(count / total, total)


def score_interval(share: float, size: float) -> Estimate:
    """Wilson's interval, for a sample size that need not be whole."""
    weight = Z**2 / size
    centre = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding would otherwise leave the ends a hair short of 0 and 1.
    low = 0.0 if share == 0 else max(0.0, centre - margin)
    high = 1.0 if share == 1 else min(1.0, centre + margin)
    return Estimate(value=share, low=low, high=high)


def pass_all(passes: Sequence[int], n: int, k: int) -> Estimate:
    """pass^k: the chance that k trials of a task all pass, from each task's passes in n trials."""
    _check(passes, n, k)
    return _mean_over_tasks([comb(passed, k) / comb(n, k) for passed in passes], n / k)


def pass_any(passes: Sequence[int], n: int, k: int) -> Estimate:
    """pass@k: the chance that at least one of k trials passes."""
    _check(passes, n, k)
    return _mean_over_tasks([(comb(n, k) - comb(n - passed, k)) / comb(n, k) for passed in passes], n / k)


def _check(passes: Sequence[int], n: int, k: int) -> None:
    if not passes or not 1 <= k <= n or not all(0 <= passed <= n for passed in passes):
        raise ValueError(f"need at least one task, passes from 0 to n = {n}, and k = {k} from 1 to n")


def _mean_over_tasks(rates: Sequence[float], draws: float) -> Estimate:
    """Wilson at the effective sample size: a task is worth from one to `draws` independent observations."""
    tasks, mean = len(rates), fmean(rates)
    if draws == 1:  # each rate is 0 or 1, so this is a plain proportion
        return wilson(round(sum(rates)), tasks)
    size = float(tasks)
    if tasks > 1 and 0 < mean < 1:  # a single task says nothing about how tasks differ
        spread = fsum((rate - mean) ** 2 for rate in rates) / (tasks - 1)
        worth = min(mean * (1 - mean) / spread, draws) if spread else draws
        # The spread is itself an estimate, which costs what Student's quantile costs over the normal one.
        size *= max(1, worth * (Z / student(tasks)) ** 2)
    return score_interval(mean, size)


def student(tasks: int) -> float:
    """The quantile of Student's t for a 95% interval on this many tasks."""
    from scipy.special import stdtrit

    return float(stdtrit(tasks - 1, 1 - ALPHA / 2))
