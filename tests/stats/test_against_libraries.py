from itertools import combinations
from statistics import fmean
from unittest import mock

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from assay.stats.paired import difference, holm, mcnemar
from assay.stats.proportions import pass_all, pass_any, wilson
from assay.stats.ratios import ratio_interval

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
counts = st.integers(0, 2000)


@seeded
@given(counts, counts.filter(bool), st.booleans())
def test_wilson_agrees_with_scipy(some, others, swap):
    count = others if swap else some
    theirs = stats.binomtest(count, some + others).proportion_ci(method="wilson")
    ours = wilson(count, some + others)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-12)


@seeded
@given(st.integers(0, 300), st.integers(0, 300))
def test_mcnemar_agrees_with_statsmodels(only_a, only_b):
    theirs = their_mcnemar([[0, only_a], [only_b, 0]], exact=True).pvalue
    assert mcnemar(only_a, only_b) == pytest.approx(theirs, rel=1e-9, abs=0)


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm_agrees_with_statsmodels(p_values):
    with mock.patch("gc.collect"):  # statsmodels calls it every time, which takes seconds
        theirs = multipletests(p_values, method="holm")[1]
    assert holm(p_values) == pytest.approx(list(theirs))


@seeded
@given(st.lists(st.integers(0, 6), min_size=1, max_size=8), st.integers(1, 6))
def test_pass_rates_agree_with_trying_every_subset(passes, k):
    subsets = [subset for count in passes for subset in combinations([1] * count + [0] * (6 - count), k)]
    for estimator, rule in ((pass_all, all), (pass_any, any)):
        ours = estimator(passes, 6, k)
        assert ours.value == pytest.approx(fmean(map(rule, subsets)))
        assert 0 <= ours.low <= ours.value <= ours.high <= 1


@seeded
@given(st.lists(st.integers(0, 5), min_size=3, max_size=60))
def test_pass_at_1_is_wilson_at_the_effective_size_or_on_the_tasks_if_that_is_narrower(passes):
    rates, tasks = numpy.array(passes) / 5, len(passes)
    share = rates.mean()
    size = tasks
    if 0 < share < 1:
        size = numpy.clip(share * (1 - share) / max(stats.sem(rates) ** 2, 1e-30), tasks, 5 * tasks)
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, tasks - 1))
    effective = proportion_confint(share * size, size, alpha, method="wilson")
    plain = proportion_confint(share * tasks, tasks, method="wilson")
    theirs = max(effective[0], plain[0]), min(effective[1], plain[1])
    ours = pass_any(passes, 5, 1)
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=1e-9)


@seeded
@given(counts, counts, counts.filter(bool))
def test_a_difference_lies_in_its_interval_and_mirrors(only_a, only_b, alike):
    tasks = only_a + only_b + alike
    forward, backward = difference(only_a, only_b, tasks), difference(only_b, only_a, tasks)
    assert -1 <= forward.low <= forward.value <= forward.high <= 1
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low))


def test_on_many_tasks_with_a_short_tail_the_cost_interval_agrees_with_scipys_bootstrap():
    chance = numpy.random.default_rng(5)
    spend, solved = chance.lognormal(sigma=0.5, size=400), chance.integers(0, 6, size=400)
    theirs = stats.bootstrap(
        (spend, solved),
        lambda spend, solved, axis: spend.sum(axis) / solved.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=2000,
        random_state=chance,
    )
    assert ratio_interval(spend, solved) == pytest.approx(tuple(theirs.confidence_interval), rel=0.015)
