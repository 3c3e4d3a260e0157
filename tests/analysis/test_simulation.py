"""Do the intervals, the verdict and the decision keep their promises? Run with -s to see some figures.

`benchmarks/simulations.py` tries the later tests' claims in many more settings.
"""

from functools import cache
from math import prod

import numpy
import pytest

from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.stats.paired import difference
from assay.stats.proportions import pass_all
from tests.analysis.simulation import (
    Tools,
    alarms,
    cost_holds,
    have_a_winner,
    shortlist_holds,
    shortlists,
    winners_while_growing,
)
from tests.reports.runs import run_of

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
    return have_a_winner(chance.binomial(trials, numpy.stack(ease, axis=1)) == trials).mean()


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


@pytest.mark.parametrize(("tools", "tasks"), [(2, 200), (6, 30), (6, 200)])
def test_the_best_tool_is_shortlisted_and_the_bounds_hold_and_a_weak_tool_is_ruled_out(tools, tasks):
    chance = numpy.random.default_rng(0)
    listed, bounded, _ = shortlist_holds(chance, 1000, Tools([1] + [0.95] * (tools - 1)), tasks, TRIALS)
    assert (listed >= 0.95, bounded >= 0.93) == (True, True)
    _, bounded, ruled_out = shortlist_holds(chance, 1000, Tools([2] + [-1] * (tools - 1)), tasks, TRIALS)
    assert (ruled_out >= 0.9, 0.93 <= bounded < 1) == (True, True)


def test_the_report_gives_what_is_simulated():
    chance = numpy.random.default_rng(0)
    passed = chance.random((8, 4, 40)) < Tools([1, 1, 0, -1]).rates(chance, 8, 40)
    for run, listed, bounds in zip(passed, *shortlists(passed), strict=True):
        words = {
            name: ["FP"[each] for each in marks] for name, marks in zip("abcd", run.tolist(), strict=True)
        }
        found = {bound.tool: bound.behind for bound in compare(pool([run_of(words)])).decision.bounds}
        simulated = {name: max(bounds[at], 1 / 40) for at, name in enumerate("abcd") if listed[at]}
        assert simulated.items() <= found.items()
        assert len(found) == max(2, len(simulated))


@pytest.mark.parametrize("sigma", [1, 1.5])
def test_cost_intervals_cover_a_long_tail(sigma):
    for held in cost_holds(numpy.random.default_rng(0), 600, tasks=30, skill=0, sigma=sigma):
        assert 0.93 <= held <= 0.99


@pytest.mark.parametrize("tools", [Tools([0, 0], 0, 1.6), Tools([0, 0], 3, 0.5, opposed=True)])
def test_growing_a_run_five_times_seldom_gives_a_false_winner(tools):
    sizes = [(tasks, 1) for tasks in (30, 44, 64, 94, 137, 200)]
    assert 0 < winners_while_growing(numpy.random.default_rng(0), 1500, tools, sizes) <= 0.05


def test_compare_seldom_raises_a_false_alarm_and_finds_a_real_drop():
    chance = numpy.random.default_rng(0)
    assert 0 < alarms(chance, 2000, Tools([1, 1, 1]), 30, TRIALS) <= 0.05
    assert alarms(chance, 200, Tools([1, 1]), TASKS, TRIALS, drop=1.5) >= 0.95
