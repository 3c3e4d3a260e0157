"""Pass rates from repeated trials. The task is the unit, because trials of one task are correlated."""

from collections.abc import Sequence
from math import comb
from statistics import fmean, variance

from assay.records.estimate import Estimate
from assay.stats.proportions import ALPHA, score_interval, wilson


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
    if tasks == 1:  # says nothing about how tasks differ
        return Estimate(value=mean, low=0, high=1)
    from scipy.special import stdtrit

    if mean in (0, 1):
        worth = 1.0
    else:
        spread = variance(rates)
        worth = min(max(mean * (1 - mean) / spread, 1), draws) if spread else draws
    return score_interval(mean, tasks * worth, float(stdtrit(tasks - 1, 1 - ALPHA / 2)))
