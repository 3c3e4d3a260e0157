from dataclasses import replace
from pathlib import Path

import pytest

from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.errors import InputError
from tests.reports.runs import changed, marked, run_of


def together(*runs):
    return compare(pool(runs))


def left_out(report):
    return {group.reason: len(group.tasks) for group in report.left_out}


def rehashed(run, **fields):
    return changed(run, tasks={"content_hash": "new", **fields}, trials={"task_hash": "new"})


def test_a_run_on_a_grown_suite_is_compared_on_the_tasks_it_shares():
    report = together(run_of({"old": "PPF"}), run_of({"new": "PFFPP"}))
    assert (report.tasks, left_out(report)) == (3, {"not_shared": 2})
    assert [tool.solved_trials for tool in report.tools[:2]] == [2, 1]


def test_running_only_the_new_tasks_adds_them():
    report = together(run_of({"a": "PPF"}), run_of({"a": "PP"}, first_task=3))
    assert (report.tasks, report.tools[0].solved_trials) == (5, 4)


def test_a_task_that_changed_is_not_compared_across_runs():
    report = together(run_of({"a": "P"}), rehashed(run_of({"b": "F"}), identity="new"))
    assert (report.tasks, report.verdict.ground) == (0, "no_tasks")


def test_two_versions_of_a_task_count_once():
    report = together(run_of({"a": "PP"}), rehashed(run_of({"a": "PP"}), identity="new"))
    assert (report.tasks, left_out(report)) == (2, {"other_version": 2})


def test_a_repeat_fills_gaps_but_gives_no_second_chance():
    report = together(run_of({"a": ["FF", "PX"]}), run_of({"a": ["PP", "FP"]}))
    assert [row.solved["a"] for row in report.grid] == [(False, False), (False, True)]


def test_a_later_line_replaces_only_a_fault():
    first, second = run_of({"a": "FX"}), run_of({"a": "PP"})
    report = together(replace(first, trials=first.trials + second.trials))
    assert [row.solved["a"] for row in report.grid] == [(False,), (True,)]


def test_a_control_that_failed_in_any_run_sets_the_task_aside():
    report = together(run_of({"a": "PP"}), run_of({"b": "PP", "null": "FP"}))
    assert left_out(report) == {"control_failed": 1}


def test_two_configurations_with_one_name_stay_two_tools():
    other = changed(run_of({"a": "FF"}), tools={"content_hash": "b" * 16}, trials={"tool_hash": "b" * 16})
    names = [tool.name for tool in together(run_of({"a": "PP"}), other).tools]
    assert names == ["a@aaaaaaaa", "a@bbbbbbbb", "ground-truth", "null"]


def test_trials_of_another_configuration_are_not_scored():
    assert together(changed(run_of({"a": "PP"}), trials={"tool_hash": "stale"})).tasks == 0


def test_the_smaller_n_holds_for_all():
    report = together(run_of({"a": ["PPF"]}), run_of({"b": ["PF"]}))
    assert (report.n, report.tools[0].pass_all.value, report.tools[0].trials) == (2, 1, 2)
    assert any("differ in n" in caveat for caveat in report.caveats)


@pytest.mark.parametrize("setting", [{"tests": "hidden"}, {"attempts": 2}])
def test_runs_under_different_rules_are_refused(setting):
    with pytest.raises(InputError, match=f"--{next(iter(setting))} .* cannot be compared"):
        together(run_of({"a": "P"}), run_of({"b": "P"}, **setting))


def test_tasks_pair_by_identity_whatever_their_hashes():
    report = together(run_of({"a": "PPF"}), rehashed(run_of({"b": "FP"}, first_task=1)))
    assert [row.solved["b"] for row in report.grid if not row.left_out] == [(False,), (True,)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_with_no_identities_pairs_by_hash(order):
    old = changed(run_of({"a": "PP"}), tasks={"identity": ""})
    assert together(*[old, run_of({"b": "FF"}), rehashed(run_of({"c": "FF"}))][::order]).tasks == 2
    assert together(*[old, rehashed(run_of({"b": "FF"}))][::order]).tasks == 0


def test_twins_within_a_run_stay_two_tasks():
    assert together(changed(run_of({"a": "PF"}), tasks={"identity": "same"})).tasks == 2


def test_no_comparison_mixes_two_scorers():
    old = replace(changed(run_of({"a": "FF"}), trials={"rules": 1}), folder=Path("march"))
    half_corrected = marked(run_of({"a": "PP"}), "a", 1, rules=1)
    with pytest.raises(InputError, match=r"Resume march .* again for free"):
        together(run_of({"b": "PP"}), old)
    with pytest.raises(InputError, match="version 1 of the rules"):
        together(half_corrected)
    assert any("older rules" in caveat for caveat in together(old).caveats)
    assert together(marked(run_of({"a": "XP"}), "a", 1, rules=1)).tasks == 1  # a fault is no verdict


def test_a_line_by_newer_rules_replaces_a_verdict():
    old, new = changed(run_of({"a": "F"}), trials={"rules": 1}), run_of({"a": "P"})
    report = together(replace(old, trials=old.trials + new.trials))
    assert report.grid[0].solved["a"] == (True,)
    assert not any("older rules" in caveat for caveat in report.caveats)


def test_answers_made_elsewhere_are_never_called_hidden():
    elsewhere = run_of({"a": "P"}, tests="hidden", tests_known=False)
    assert together(run_of({"b": "P"}, tests="hidden"), elsewhere).tests is None
    with pytest.raises(InputError, match="unknown whether"):
        together(run_of({"b": "P"}), elsewhere)
