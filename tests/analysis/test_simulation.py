"""Do the intervals and the verdict keep their promises at 50 tasks? Run with -s to see the figures."""

from functools import cache
from math import prod

import numpy
import pytest

from assay.analysis.ranking import rank
from assay.stats.paired import difference
from assay.stats.proportions import pass_all

pytestmark = pytest.mark.extended

TASKS, TRIALS, RUNS, CONTESTS = 50, 5, 1000, 500
RATES = [tenths / 10 for tenths in range(1, 10)]
CORRELATIONS = (0.05, 0.4, 0.8)  # between two trials of one task


def beta_shape(rate: float, correlation: float) -> tuple[float, float]:
    weight = 1 / correlation - 1
    return rate * weight, (1 - rate) * weight


@cache
def estimate(passes: tuple[int, ...], k: int):
    return pass_all(passes, TRIALS, k)


def assert_covers(name: str, coverage: list[float]) -> None:
    print(f"\n{name}: mean coverage {numpy.mean(coverage):.1%}, lowest {min(coverage):.1%}")
    assert numpy.mean(coverage) >= 0.93
    assert min(coverage) >= 0.90
    assert numpy.mean(coverage) <= 0.98, "an interval that always covers says nothing"


@pytest.mark.parametrize("k", [1, 3, TRIALS])
def test_pass_rate_intervals_cover_the_truth(k):
    chance, coverage = numpy.random.default_rng(k), []
    for rate in RATES:
        for correlation in CORRELATIONS:
            a, b = beta_shape(rate, correlation)
            truth = prod((a + step) / (a + b + step) for step in range(k))  # the beta's kth moment
            runs = numpy.sort(chance.binomial(TRIALS, chance.beta(a, b, (RUNS, TASKS)))).tolist()
            found = [estimate(tuple(passes), k) for passes in runs]
            coverage.append(numpy.mean([each.low <= truth <= each.high for each in found]))
    assert_covers(f"pass^{k}", coverage)


def test_difference_intervals_cover_the_truth():
    chance, coverage = numpy.random.default_rng(0), []
    for rate in RATES:
        for rival in (0.1, 0.5, rate):
            only_a, only_b = rate * (1 - rival), rival * (1 - rate)
            runs = chance.multinomial(TASKS, [only_a, only_b, 1 - only_a - only_b], RUNS).tolist()
            found = [difference(a, b, TASKS) for a, b, _ in runs]
            coverage.append(numpy.mean([each.low <= rate - rival <= each.high for each in found]))
    assert_covers("paired difference", coverage)


def share_with_a_winner(chance, rates: list[float], trials: int) -> float:
    # Tools that find different tasks hard disagree most, so this is the hardest case for the rule.
    ease = [chance.beta(*beta_shape(rate, 0.4), (CONTESTS, TASKS)) for rate in rates]
    results = (chance.binomial(trials, numpy.stack(ease, axis=1)) == trials).tolist()
    passed = [dict(zip("abc", run, strict=False)) for run in results]
    return numpy.mean([rank(run).winner is not None for run in passed])


@pytest.mark.parametrize(("tools", "trials"), [(2, 1), (2, TRIALS), (3, TRIALS)])
def test_equal_tools_seldom_give_a_winner(tools, trials):
    chance = numpy.random.default_rng(tools + trials)
    false = [share_with_a_winner(chance, [rate] * tools, trials) for rate in RATES]
    print(
        f"\n{tools} equal tools, n = {trials}: false winner {numpy.mean(false):.2%}, highest {max(false):.1%}"
    )
    assert max(false) <= 0.05


def test_a_far_better_tool_does_win():
    found = share_with_a_winner(numpy.random.default_rng(0), [0.8, 0.3], TRIALS)
    print(f"\n0.8 against 0.3: a winner in {found:.1%}")
    assert found >= 0.9
