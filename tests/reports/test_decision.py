"""The decision section, and what the report says of patches that are aimed at the tests."""

import pytest

from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.errors import InputError
from assay.records.comparison import Workload
from assay.records.run import Footprint, RunSize, Suspicion, TrialOutcome, WiderFiles
from assay.records.task import Size
from assay.reports import report
from tests.reports.runs import configured, everything_in, marked, run_of, saved

CLOSE = {"dear": "P" * 30 + "F" * 20, "cheap": "F" * 4 + "P" * 28 + "F" * 18, "naive": "P" * 5 + "F" * 45}
SUSPICION = Suspicion(kind="literal", evidence="The diff holds 41 from the tests.", path="pkg/a.py", line=7)
ONE_LINE = Footprint(size=Size(files=1, lines=1), real_files_touched=1, other_files_touched=0)


def bounds(found):
    return {bound["tool"]: bound["behind"] for bound in found["decision"]["bounds"]}


def test_close_tools_get_a_shortlist_with_bounds_and_a_cheapest_that_is_no_winner(told):
    says = [
        "The shortlist is dear and cheap",
        "It rules out naive",
        "cheap has the lowest cost per solved task",
    ]
    says += ["within 16 points of any other tool", "8 points", "ruled out", "16.7 s"]
    found = told(marked(run_of(CLOSE), "dear", 50, cost_usd=2), says, never=["could be as cheap"])
    assert (found["winner"], found["decision"]["cheapest"]) == (None, "cheap")
    assert bounds(found) == pytest.approx({"dear": 0.078, "cheap": 0.155}, abs=1e-3)
    time = found["tools"][0]["usage"]["seconds_per_solved"]
    assert time["low"] < 500 / 30 == time["value"] < time["high"]


def test_a_cheapest_by_chance_says_so_and_an_unknown_cost_allows_none():
    assert "cheap could be as cheap" in compare(pool([run_of(CLOSE)])).decision.summary
    assert compare(pool([marked(run_of(CLOSE), "dear", 1, cost_usd=None)])).decision.cheapest is None


def test_only_a_winner_has_the_shortlist_to_itself(told):
    nested = told(run_of({"a": "P" * 60 + "F" * 40, "b": "P" * 45 + "F" * 55}), ["results go against b"])
    assert nested["comparisons"][0]["p_adjusted"] < 0.001
    assert list(bounds(nested)) == ["a", "b"]
    assert min(bounds(nested).values()) > 0
    assert bounds(told(run_of({"a": "P" * 20, "b": "F" * 20}), ["The shortlist is a alone"])) == {"a": 0}


@pytest.mark.parametrize("gap", "X.")
def test_nothing_is_ruled_out_that_the_missing_trials_could_save(gap):
    run = run_of({name: mark * 10 + gap * 90 for name, mark in zip("abc", "PPF", strict=True)})
    decision = compare(pool([run])).decision
    assert decision.shortlist == ("a", "b", "c")
    assert min(bound.behind for bound in decision.bounds) > 0.9


def test_a_tool_with_no_results_cannot_be_ruled_out(told):
    run = run_of({"a": "P" * 20, "b": "P" * 20, "c": "F" * 20, "d": "X" * 20})
    found = told(run, ["With no results for d"])
    assert (found["decision"]["shortlist"], bounds(found)["d"]) == (["a", "b", "d"], None)


def test_monthly_bills_are_metered_or_by_the_seat(told):
    run = configured(marked(run_of(CLOSE), "cheap", 50, cost_usd=3), "dear", seat_usd=40)
    says = ["$400", "by the seat", "$1,500", "dear has the lowest monthly bill ($400)", "$40.00 a month"]
    seat, metered, _ = told(run, says, tasks_per_month=500, seats=10)["decision"]["bills"]
    assert (seat["basis"], seat["usd"]["value"], metered["basis"]) == ("seat", 400, "metered")
    assert seat["per_solved_usd"]["value"] == pytest.approx(400 / (500 * 0.6))
    assert metered["usd"] == pytest.approx({"value": 1500, "low": 1500, "high": 1500})
    for workload in (Workload(), Workload(seats=10), Workload(tasks_per_month=500)):
        assert compare(pool([run]), workload=workload).decision.cheapest is None


@pytest.mark.parametrize("count", [0, -1, 10**400, 2.5])
def test_an_impossible_workload_is_refused(tmp_path, count):
    with pytest.raises(InputError, match="--seats must be a whole number"):
        report(saved(run_of({"a": "P"}), tmp_path), seats=count)


def test_a_run_that_has_grown_needs_stronger_evidence(told):
    results = {"a": "P" * 8, "b": "F" * 8}
    assert compare(pool([run_of(results, earlier_sizes=(RunSize(tasks=8, n=1),))])).winner == "a"
    found = told(
        run_of(results, earlier_sizes=(RunSize(tasks=6, n=1),)), ["grown 1 time", "multiplied by 10"]
    )
    assert (found["winner"], found["comparisons"][0]["p_adjusted"]) == (None, pytest.approx(10 / 128))


def test_a_later_run_is_growth_only_if_it_adds_tasks_for_a_tool():
    first = run_of({"a": "PP"})
    later = [run_of({"a": "PP"}, first_task=2), run_of({"a": "PP"}), run_of({"b": "PPPP"})]
    assert [pool([first, second]).growths for second in later] == [1, 0, 0]


def test_the_report_says_where_tools_disagree_what_the_tasks_miss_and_when_it_ran(told):
    others = {"other_sizes": {300: 6, 2: 2}, "other_directories": {"web": 7, "pkg/cli": 1}}
    suite = run_of({"a": "PPFF"}).manifest.suite.model_copy(update=others)
    run = run_of({"a": "PPFF", "b": "PFPF"}, started="2026-03-04", assay_version="0.3.1", suite=suite)
    says = ["disagree on 2 of 4 tasks", "Fix the parser, part 2", "over 200 lines", "75.0%", "87.5%"]
    says += ["Started on 2026-03-04; Assay 0.3.1", "llm.example.com, for a"]
    found = told(configured(run, "a", endpoint_host="llm.example.com"), says)
    assert found["disagreements"] == ["000000000001", "000000000002"]
    assert found["coverage"]["directory"][0] == {"label": "web", "tasks": 0, "other_changes": 7}
    assert told(run_of({"a": "P"}), ["Date not recorded"], ["other changes"])["coverage"] == {}


def test_a_winner_must_win_with_and_without_the_suspected_solves(told, tmp_path):
    clear = run_of({"a": "P" * 20, "b": "F" * 20})
    assert compare(pool([marked(clear, "a", 2, suspicions=(SUSPICION,))])).winner == "a"
    says = [
        "once the suspected solves count as failures",
        SUSPICION.evidence,
        "pkg/a.py:7",
        "pass^1 of 25.0%",
    ]
    found = told(marked(clear, "a", 15, suspicions=(SUSPICION,)), says)
    assert (found["verdict"]["ground"], found["decision"]["shortlist"]) == ("suspected", ["a", "b"])
    assert (found["tools"][0]["pass_all"]["value"], found["tools"][0]["suspected_trials"]) == (1, 15)
    assert f"Suspected (literal). {SUSPICION.evidence}" in everything_in(report(tmp_path, format="html"))
    tied = run_of({"a": "P" * 20, "b": "P" * 20})
    assert compare(pool([marked(tied, "b", 20, suspicions=(SUSPICION,))])).winner is None


def test_a_gamed_patch_is_shown_and_is_never_the_leaner_one(told):
    run = marked(run_of({"a": "PPPPP", "b": "PFFFF"}), "a", 4, footprint=ONE_LINE, suspicions=(SUSPICION,))
    gamed = {
        "solved": False,
        "outcome": TrialOutcome.SPECIAL_CASED,
        "suspicions": (),
        "detail": "fails on 42",
    }
    found = told(marked(run, "a", 2, **gamed), ["special_cased", "fails on 42"])
    tool = found["tools"][0]
    assert (tool["outcomes"], tool["solved_trials"]) == ({"special_cased": 2, "solved": 3}, 3)
    assert (tool["footprint"]["trials"], tool["footprint"]["median_lines"]) == (1, 20)


def test_each_check_is_counted_over_the_tasks_where_a_patch_passed(told):
    run = marked(run_of({"a": "PPPF"}), "a", 3, checks=("suspicions",))
    run = marked(run, "a", 1, checks=("suspicions", "other_inputs"), solved=False)
    found = told(run, ["Of the 3 tasks where a patch passed the tests", "with other inputs on 1"])
    made = found["solve_checks"]["made"]
    assert (made["other_inputs"], made["wrong_expectation"], made["suspicions"]) == (1, 0, 3)


def test_wider_tests_that_ran_out_of_time_are_counted(told):
    run = marked(run_of({"a": "PPP"}), "a", 3, checks=("wider_tests",), wider_files=WiderFiles(ran=4, of=4))
    run = marked(run, "a", 1, wider_files=WiderFiles(ran=1, of=4))
    found = told(run, ["other test files on 3", "On 1, the time for other test files ran out first"])
    assert found["solve_checks"]["cut_short"] == 1


def test_no_name_is_broken_in_80_columns(tmp_path):
    names = ["claude-code-with-the-teams-own-instructions", "codex-gpt-5-mini", "gemini-cli"]
    run = run_of(dict(zip(names, (["PP"] * 9, ["PF"] * 9, ["FF"] * 9), strict=True)))
    page = report(saved(run, tmp_path), tasks_per_month=100_000)
    assert max(map(len, page.splitlines())) <= 80
    for name in names:
        assert page.count(name[:6]) == page.count(name) > 5
