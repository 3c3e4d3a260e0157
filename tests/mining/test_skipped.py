from assay.history.git import Git
from assay.mining import skipped
from assay.records.task import Size
from assay.records.verdict import Reason
from assay.suite import load_suite


def test_every_change_that_gave_no_task_is_set_beside_the_tasks(fixture_suite):
    suite = load_suite(fixture_suite)
    rows = [row for row in suite.yield_report().commits if row.is_ordinary_skip]
    sizes = {reason: {row.size.lines > 0 for row in rows if row.reason is reason} for reason in Reason}
    assert (True in sizes[Reason.NO_TEST_CHANGES], sizes[Reason.NO_SOURCE_CHANGES]) == (True, {False})
    assert suite.info().skips_measured == len(rows)
    assert sum(suite.info().other_sizes.values()) > suite.info().candidates - suite.info().kept


def test_a_long_history_is_sampled_and_nothing_is_measured_twice(
    fixture_suite, fixture_repository, monkeypatch
):
    measured = load_suite(fixture_suite).yield_report()
    rows = (
        row.model_copy(update={"size": None}) if row.is_ordinary_skip else row for row in measured.commits
    )
    bare, git = measured.model_copy(update={"commits": tuple(rows)}), Git(fixture_repository)
    monkeypatch.setattr(skipped, "MOST_MEASURED", 1)
    first = skipped.measure_skipped(bare, None, git, lambda path: True)
    assert [row.size for row in first.commits if row.is_ordinary_skip and row.size] == [
        Size(files=0, lines=0)
    ]
    assert skipped.measure_skipped(bare, first, None, lambda path: False) == first
