import pytest

from assay.analysis.comparison import compare
from assay.analysis.phrases import p_value
from assay.analysis.pooling import pool
from assay.analysis.ranking import rank
from assay.records.comparison import Ground
from tests.reports.runs import run_of


def compared(**results):
    return compare(pool([run_of(results)]))


def test_disjoint_intervals_and_a_significant_test_give_a_winner():
    report = compared(weak="P" * 5 + "F" * 35, strong="P" * 35 + "F" * 5)
    assert report.winner == "strong"
    assert report.verdict.sentence.startswith(
        "strong wins: on 40 tasks, its pass^1 interval lies wholly above"
    )


def test_overlap_denies_a_winner_however_small_the_p_value():
    report = compared(a="P" * 120 + "F" * 80, b="P" * 100 + "F" * 100)
    (pair,) = report.comparisons
    assert (pair.only_a, pair.only_b, pair.intervals_overlap) == (20, 0, True)
    assert pair.p_adjusted < 1e-5
    assert (report.winner, report.verdict.ground) == (None, Ground.INTERVALS_OVERLAP)


def test_disjoint_intervals_are_not_enough():
    report = compared(a="PPPPP", b="FFFFF")
    assert (report.winner, report.verdict.ground) == (None, Ground.NOT_SIGNIFICANT)
    assert "are apart, but the paired test is inconclusive (adjusted p = 0.062)" in report.verdict.sentence
    assert "about 4 more tasks would" in report.verdict.sentence


def test_holm_counts_the_baseline_and_not_the_controls():
    assert compared(a="P" * 6, b="F" * 6).winner == "a"
    report = compared(a="P" * 6, b="F" * 6, naive="F" * 6)
    assert [pair.p_adjusted for pair in report.comparisons] == pytest.approx([3 / 32, 3 / 32, 1])
    assert report.winner is None


def test_a_winner_must_beat_every_rival():
    report = compared(a="P" * 38 + "FF", b="P" * 36 + "FFFF", naive="F" * 40)
    assert report.winner is None
    assert "intervals of a and b overlap" in report.verdict.sentence


def test_the_baseline_can_win():
    assert compared(a="F" * 20, naive="P" * 20).winner == "naive"


def test_one_failed_trial_loses_the_task():
    steady, flaky = compared(steady=["PPP"] * 20, flaky=["PPF"] * 20).tools[:2]
    assert (steady.pass_all.value, flaky.pass_all.value) == (1, 0)
    assert flaky.pass_at_1.value == pytest.approx(2 / 3)


def test_a_tie_promises_no_number_of_tasks():
    verdict = compared(a="PPFF", b="FFPP").verdict
    assert (verdict.ground, verdict.more_tasks) == (Ground.TIED, None)


@pytest.mark.parametrize("words", [("PPPFF", "PPFFF"), ("PPPPPPFFFF", "FFFFFPPPPF", "PFFFFFFFFF")])
def test_the_tasks_asked_for_settle_it_and_far_fewer_do_not(words):
    def ranked(copies):
        passed = {
            name: [mark == "P" for mark in word] * copies for name, word in zip("abc", words, strict=False)
        }
        return rank(passed, growths=copies > 1)

    copies = 1 + -(-ranked(1).more_tasks // len(words[0]))
    assert ranked(copies).winner == "a"
    assert ranked(int(copies * 0.85)).winner is None


def test_a_p_value_just_over_the_threshold_does_not_read_as_on_it():
    assert [p_value(p) for p in (0.0502, 0.05, 0.0004)] == ["0.051", "0.050", "< 0.001"]
