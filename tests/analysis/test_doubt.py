"""No winner where missing or impaired trials could have changed the verdict."""

import random

import pytest

from assay.analysis.eligibility import eligible
from assay.analysis.pooling import pool
from assay.analysis.ranking import rank_run
from tests.reports.runs import marked, run_of

CLEAR = {"a": "P" * 20, "b": "F" * 20}


def verdict(run):
    ranking = rank_run(eligible(pool([run])), growths=0)
    return ranking.winner, ranking.ground, ranking.doubtful_trials


@pytest.mark.parametrize(
    "sign",
    [
        {"context_overflows": 1},
        {"cut_replies": 1},
        {"flaky": ("t",)},
        {"dropped": ("x",)},
    ],
)
def test_a_rivals_impaired_failures_count_as_passes(sign):
    assert verdict(marked(run_of(CLEAR), "b", 2, **sign)) == ("a", "separated", 2)
    assert verdict(marked(run_of(CLEAR), "b", 15, **sign)) == (None, "in_doubt", 15)


def test_a_winners_pass_is_doubted_only_for_an_ungraded_test():
    assert verdict(marked(run_of(CLEAR), "a", 20, cut_replies=1, dropped=("x",))) == ("a", "separated", 0)
    assert verdict(marked(run_of(CLEAR), "a", 15, flaky=("t",))) == (None, "in_doubt", 15)


def test_a_provider_fault_that_was_overcome_casts_no_doubt():
    assert verdict(marked(run_of(CLEAR), "b", 20, provider_faults=3)) == verdict(run_of(CLEAR))


@pytest.mark.parametrize("outcome", ["tampered", "special_cased"])
def test_an_undone_edit_does_not_excuse_cheating(outcome):
    assert verdict(marked(run_of(CLEAR), "b", 20, outcome=outcome, dropped=("conftest.py",)))[0] == "a"


def test_a_sound_failure_settles_its_task_whatever_the_other_trials():
    assert verdict(run_of({"a": ["PP"] * 40, "b": ["FF"] * 10 + ["FX"] * 30}))[0] == "a"
    assert verdict(run_of({"a": ["PP"] * 40, "b": ["FF"] * 6 + ["PX"] * 34}))[0] is None


@pytest.mark.parametrize(("gap", "last"), [("X", ("a", "separated", 2)), (".", (None, "unfinished", 2))])
def test_lost_trials_deny_a_winner_if_they_could_matter_and_trials_still_to_run_always_do(gap, last):
    assert verdict(run_of({"a": "P" * 6 + gap * 294, "b": "F" * 6 + gap * 294}))[:2] == (None, "in_doubt")
    assert verdict(run_of({"a": "P" * 39 + gap, "b": "F" * 39 + gap})) == last


def test_a_task_that_was_lost_in_its_controls_casts_no_doubt():
    results = {"a": "P" * 8 + "." * 8, "b": "F" * 8 + "." * 8}
    assert verdict(run_of(results | {"ground-truth": "P" * 8 + "X" * 8}))[0] == "a"
    assert verdict(run_of(results | {"ground-truth": "P" * 8 + "." * 8}))[0] is None


def test_a_winner_is_also_the_winner_of_the_run_without_its_gaps():
    chance, winners = random.Random(0), 0
    for _ in range(50):
        rates, lost = {"a": chance.uniform(0.6, 1), "b": chance.uniform(0, 0.5)}, chance.uniform(0, 0.2)
        whole = {name: ["PF"[chance.random() > rate] for _ in range(30)] for name, rate in rates.items()}
        # The gaps fall where they flatter most.
        gaps = {
            name: ["X" if mark == hidden and chance.random() < lost * 3 else mark for mark in whole[name]]
            for name, hidden in zip("ab", "FP", strict=True)
        }
        if winner := verdict(run_of(gaps))[0]:
            winners += 1
            assert verdict(run_of(whole))[0] == winner
    assert 7 < winners < 47
