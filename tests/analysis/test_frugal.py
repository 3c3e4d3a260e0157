"""A frugal run against the full run of which it is a part."""

import re
from dataclasses import replace

import pytest

from assay.analysis.changes import run_changes
from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.records.benchmark import Benchmark, RunProtocol
from assay.reports import report
from tests.reports.runs import drawn, run_of, saved


def frugally(results, **settings):
    def stopped(word):
        return re.sub(r"(?<=F).+", lambda rest: "." * len(rest[0]), word, count=1)

    return run_of(
        {tool: list(map(stopped, words)) for tool, words in results.items()}, frugal=True, **settings
    )


def test_it_gives_the_same_pass_n_and_verdict_with_over_35_percent_fewer_trials():
    results = drawn({"a": 0.5, "b": 0.5, "c": 0.1}, 100)
    full, frugal = compare(pool([run_of(results)])), compare(pool([frugally(results)]))
    assert [tool.pass_all for tool in frugal.tools] == [tool.pass_all for tool in full.tools]
    assert (frugal.verdict, frugal.comparisons, frugal.left_out) == (full.verdict, full.comparisons, ())
    assert frugal.decision.bounds == full.decision.bounds
    assert all(tool.trials <= 0.65 * 500 and not tool.health.missing for tool in frugal.tools[:3])


def test_it_can_have_a_winner():
    assert compare(pool([frugally({"a": ["PPP"] * 12, "b": ["PFP"] * 12})])).winner == "a"


def test_the_extra_trials_of_easy_tasks_bias_no_figure(tmp_path):
    run = frugally({"a": ["PPPPP", "FFFFF"] * 10})
    tool = compare(pool([run])).tools[0]
    assert (tool.pass_at_1.value, run.pass_rate("a"), tool.cost_per_solved_usd) == (0.5, 0.5, 0.5)
    assert (tool.usage.cost_usd, tool.usage.median_seconds, tool.curve[-1].pass_any) == (15, 10, None)
    for format in ("text", "markdown", "html"):
        page = " ".join(report(saved(run, tmp_path), format=format, redact=True).split())
        assert "skipped 40 trials" in page
        assert "5 is left out" in page
        assert "unfinished" not in page


def test_a_public_score_counts_first_trials():
    run = frugally({"a": ["PPP", "FFF"]})
    protocol = RunProtocol(n=3, tests="visible", attempts=1)
    suite = run.manifest.suite.model_copy(
        update={"benchmark": Benchmark(name="B", size=2, protocol=protocol)}
    )
    [score] = compare(pool([replace(run, manifest=run.manifest.model_copy(update={"suite": suite}))])).public
    assert (score.line, list(score.pass_at)) == ("B: 1/2 passed (50.0%) at the first trial", [1])


@pytest.mark.parametrize(("word", "tasks", "waits"), [("PP.", 1, True), ("PX.", 1, False), ("FX.", 2, False)])
def test_only_a_failure_ends_a_task(word, tasks, waits):
    found = compare(pool([run_of({"a": ["F..", word]}, frugal=True)]))
    assert (found.tasks, any("unfinished" in each for each in found.caveats)) == (tasks, waits)


def test_a_full_run_does_not_replace_just_its_failures():
    both = pool([frugally({"a": ["FF", "PP"]}), run_of({"a": ["PP", "FF"]})])
    assert compare(both).tools[0].pass_all.value == 0.5


def test_compare_sees_no_drop_from_a_full_run_to_its_frugal_twin_and_sees_a_real_one():
    results = drawn({"a": 0.7}, 60)
    [same] = run_changes(run_of(results), frugally(results)).tools
    assert (same.tasks, same.flips, same.pass_at_1_before) == (60, (), same.pass_at_1_after)
    assert run_changes(run_of(results), frugally(drawn({"a": 0.3}, 60))).worse == ("a",)
