from itertools import product
from operator import mul

import pytest

from assay.stats.paired import difference, growth_factor, holm, mcnemar, sign_flip
from assay.stats.proportions import pass_all, pass_any, score_interval, wilson
from assay.stats.ratios import ratio_interval


@pytest.mark.parametrize(
    ("count", "total", "low", "high"),
    [(0, 10, 0, 0.2775328), (7, 10, 0.3967781, 0.8922087), (213, 1847, 0.1015470, 0.1306941)],
)
def test_wilson(count, total, low, high):
    interval = wilson(count, total)
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=5e-8)


def test_mcnemar():
    assert mcnemar(12, 3) == mcnemar(3, 12) == pytest.approx(0.03515625, rel=1e-12)
    assert mcnemar(0, 0) == 1


def test_holm():
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


def test_three_passes_in_five():
    assert pass_all([3], 5, 2).value == pytest.approx(0.3)
    assert pass_any([3], 5, 2).value == pytest.approx(0.9)


def test_one_task_says_nothing_about_other_tasks():
    interval = pass_any([3], 5, 1)
    assert interval == score_interval(0.6, size=1)


def test_tools_that_never_differ_are_not_proved_equal():
    interval = difference(0, 0, 20)
    assert interval.low < -0.1 < 0.1 < interval.high


def test_a_cost_has_no_interval_without_enough_to_resample():
    assert ratio_interval([1.0] * 4, [1] * 4) is None
    assert ratio_interval([1.0] * 20, [0] * 20) is None
    assert ratio_interval([1.0] * 20, [1] + [0] * 19)[1] == float("inf")


@pytest.mark.parametrize(
    "impossible",
    [lambda: wilson(0, 0), lambda: wilson(3, 2), lambda: pass_all([6], 5, 1), lambda: pass_any([1], 5, 6)],
)
def test_impossible_counts_are_refused(impossible):
    with pytest.raises(ValueError, match=r"proportion|need at least"):
        impossible()


def test_a_cost_that_hardly_varies_has_a_narrow_interval():
    assert ratio_interval([0.1] * 20, [5] * 20) == pytest.approx((0.02, 0.02))
    assert ratio_interval([0.0] * 20, [1] * 20) == (0, 0)
    low, high = ratio_interval([1.0] * 20, [0] + [1] * 19)
    assert 0.9 < low < 20 / 19 < high < 1.5


@pytest.mark.parametrize("tasks", [1, 2, 6, 40])
def test_repeats_never_widen_an_interval(tasks):
    for solved in range(tasks + 1):
        passes = [5] * solved + [0] * (tasks - solved)
        assert pass_any(passes, 5, 1) == pass_all(passes, 5, 5)
        for mixed in ([4, *passes], [1, 2, *passes]):
            once = pass_any(mixed, 5, 1)
            plain = score_interval(once.value, len(mixed))
            assert pass_all(mixed, 5, 5).low <= plain.low <= once.low < once.high <= plain.high


def test_the_sign_flip_test_agrees_with_trying_every_sign():
    changes = [-10, 3, 0, -2, -2, 1, -7]
    sums = [sum(map(mul, signs, changes)) for signs in product((1, -1), repeat=len(changes))]
    assert sign_flip(changes) == 2 * sum(each <= sum(changes) for each in sums) / len(sums)
    assert sign_flip([0, 0]) == 1


def test_any_number_of_growths_spend_one_point_of_error():
    assert growth_factor(0) == 1
    assert 0.0099 < sum(0.05 / growth_factor(growth) for growth in range(1, 1000)) < 0.01
