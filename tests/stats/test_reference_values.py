import pytest

from assay.stats.paired import difference, holm, mcnemar
from assay.stats.proportions import pass_all, pass_any, wilson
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
    assert (interval.low, interval.high) == (0, 1)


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
