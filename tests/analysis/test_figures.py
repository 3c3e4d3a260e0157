from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.analysis import groups
from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.records.run import Judgement
from assay.records.task import Size
from tests.reports.runs import changed, run_of


def test_cost_per_solved_task_includes_the_failures():
    tool = compare(pool([run_of({"a": ["PF", "FF", "PP"] * 4})])).tools[0]
    assert (tool.usage.cost_usd, tool.cost_per_solved_usd) == (6, 0.5)
    assert tool.usage.cost_per_solved_low < 0.5 < tool.usage.cost_per_solved_high


def test_times_cover_every_trial():
    usage = compare(pool([run_of({"a": ["PFFFFFFFFFF"]})])).tools[0].usage
    assert (usage.median_seconds, usage.p90_seconds) == (60, 100)


def test_footprint_covers_only_solved_trials():
    reach = compare(pool([run_of({"a": "FPF"})])).tools[0].footprint
    assert (reach.trials, reach.median_lines, reach.median_ratio_to_real_fix) == (1, 20, 2)


def test_the_judge_cannot_move_the_verdict():
    run = run_of({"a": "P" * 20, "b": "F" * 20})
    judged = compare(pool([changed(run, trials={"judgement": Judgement(model="m", score=1, rationale="")})]))
    assert (judged.tools[0].judge.mean_score, judged.tools[0].judge.cost_usd) == (1, None)
    assert judged.verdict == compare(pool([run])).verdict


@pytest.mark.parametrize(
    ("cutoff", "sides"),
    [(date(2021, 6, 15), [(2, 1), (2, 0)]), (date(2030, 1, 1), [(4, 0.5), (0, None)])],
)
def test_the_cutoff_splits_tasks_by_date(cutoff, sides):
    slices = compare(pool([run_of({"a": "PPFF"})]), cutoff).breakdowns["cutoff"]
    assert [(side.tasks, side.pass_all["a"].value if side.tasks else None) for side in slices] == sides


def test_results_by_directory():
    slices = compare(pool([run_of({"a": "PFPF"})])).breakdowns["directory"]
    assert {each.label: each.pass_all["a"].value for each in slices} == {"pkg/core": 1, "pkg/cli": 0}


def test_size_groups_include_their_upper_ends():
    found = groups.by_size([0, 5, 6, 200, 201], lambda lines: Size(files=1, lines=lines))
    assert list(found.values()) == [[0, 5], [6], [200], [201]]


def test_the_long_tail_of_directories_is_one_group():
    found = groups.by_directory([f"d{index}" for index in range(30)] + ["", ""], str)
    assert len(found) == groups.MOST_DIRECTORIES
    assert (len(found["(top level)"]), len(found["(22 others)"])) == (2, 22)


def test_quiet_periods_stay_on_the_time_line():
    found = groups.by_period(["2020-03-31", "", "2019-11-02"], str)
    assert list(found) == ["2019-11", "2019-12", "2020-01", "2020-02", "2020-03", "undated"]


def test_a_short_history_goes_by_weeks():
    assert list(groups.by_period(["2020-12-27", "2021-01-04"], str)) == ["2020 W52", "2020 W53", "2021 W01"]


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.dates() | st.dates(date(2020, 1, 1), date(2020, 9, 1)), max_size=5), st.sampled_from([6, 16])
)
def test_periods_are_few_and_in_order_and_lose_nothing(days, most):
    stamps = sorted(day.isoformat() for day in days)
    found = groups.by_period(stamps[::-1], str, most)
    assert len(found) <= most
    assert [stamp for group in found.values() for stamp in sorted(group)] == stamps
