"""The outputs for other programs: `assay compare` for a nightly job, and CSV for a spreadsheet."""

import csv
import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from assay.analysis.changes import run_changes
from assay.cli.compare import compare
from assay.errors import InputError
from assay.records.run import TrialOutcome
from assay.reports import FORMATS, render_yield, report
from tests.reports.runs import changed, marked, run_of, saved
from tests.reports.yields import varied_yield

STORED = Path(__file__).parents[2] / "fixtures" / "stored" / "1"


def compared(*arguments):
    result = CliRunner().invoke(
        compare, list(map(str, arguments)), catch_exceptions=False, standalone_mode=False
    )
    return result.return_value, result.stdout


def test_a_drop_exits_1_and_names_the_changed_settings_and_the_flipped_tasks(tmp_path):
    before = changed(run_of({"a": ["PP"] * 12, "naive": ["PF"] * 12}), tools={"model": "small-1"})
    after = run_of({"a": ["FF"] * 8 + ["PP"] * 4, "naive": ["FP"] * 12, "b": ["FF"] * 12}, tests="hidden")
    after = changed(after, tools={"model": "small-2", "content_hash": "b"}, trials={"tool_hash": "b"})
    folders = saved(before, tmp_path / "before"), saved(after, tmp_path / "after")
    code, text = compared(*folders)
    assert code == 1
    for phrase in (
        "worse than before: a (",
        "a model small-1 small-2",
        "tests visible hidden",
        "part 7 2 of 2 0 of 2",
    ):
        assert phrase in " ".join(text.split())
    found = json.loads(compared(*folders, "--json")[1])
    assert (found["worse"], [len(tool["flips"]) for tool in found["tools"]]) == (["a"], [8, 0])
    assert found["tools"][0]["p_adjusted"] == 4 / 256
    assert compared(*folders[::-1])[0] == 0


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        (["PP"] * 20, ["FF"] * 3 + ["PP"] * 17, False),
        (["PP"] * 20, ["XX"] * 10 + [".."] * 9 + ["PP"], False),  # an outage is no drop
        (["PF"] * 20, ["FF"] * 20, True),  # pass^n cannot see it
        (["PP", "FF"] * 20, ["PF"] * 40, True),  # pass@1 cannot see it
        (["PPF"] * 20, ["PP"] * 20, False),
    ],
)
def test_only_a_significant_drop_is_one(before, after, worse):
    assert bool(run_changes(run_of({"a": before}), run_of({"a": after})).worse) == worse


def test_tasks_are_paired_by_identity_and_those_that_fail_a_control_are_left_out():
    after = run_of({"a": "FPFF", "ground-truth": "PPFP"}, first_task=2)
    changes = run_changes(
        run_of({"a": "PPPPP"}), changed(after, {"content_hash": "x"}, trials={"task_hash": "x"})
    )
    assert (changes.tools[0].tasks, [flip.task for flip in changes.tools[0].flips]) == (2, ["000000000002"])
    assert "Left out: 2 of the later run's 4 tasks" in changes.caveats[0]


def test_stricter_scoring_rules_are_not_blamed_on_the_tool():
    before = run_of({"a": "P" * 20})
    after = marked(before, "a", 10, solved=False, outcome=TrialOutcome.SPECIAL_CASED)
    assert run_changes(before, after).worse
    assert not run_changes(changed(before, trials={"rules": 1}), after).worse


def test_runs_that_cannot_be_compared_are_refused(tmp_path):
    first = saved(run_of({"a": "PP"}), tmp_path / "first")
    for other, message in [
        (saved(run_of({"b": "PP"}), tmp_path / "tools"), "no tool of the same name"),
        (saved(run_of({"a": "PP"}, first_task=2), tmp_path / "tasks"), "share no task"),
        (saved(run_of({"a": "XX"}), tmp_path / "faults"), "share no task"),
        (STORED / "suite", "is a suite"),
        (tmp_path / "absent", "does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            compared(first, other)


@pytest.mark.parametrize(
    ("name", "has_tools"), [("run", True), ("imported-run", False), ("misjudged-run", True)]
)
def test_a_run_of_the_first_release_is_reported_and_compared(name, has_tools):
    pages = {format: report(STORED / name, format=format, tasks_per_month=10) for format in FORMATS}
    assert bool(json.loads(pages["json"])["decision"]["shortlist"]) == has_tools
    assert len(rows(pages["csv"])) == len((STORED / name / "trials.jsonl").read_text().splitlines())
    assert not has_tools or compared(STORED / name, STORED / name)[0] == 0


def rows(text):
    return list(csv.DictReader(io.StringIO(text.encode().decode("utf-8-sig"))))


def test_csv_has_a_row_for_each_trial_or_commit(tmp_path):
    found = rows(report(saved(marked(run_of({"a": ["PX"]}), "a", 1, cost_usd=None), tmp_path), format="csv"))
    shown = [(row["tool"], row["solved"], row["cost_usd"], row["left_out"]) for row in found[2:]]
    assert shown == [("a", "1", "", "missing_trials"), ("a", "", "0.25", "missing_trials")]
    mined = varied_yield(40)
    assert [row["outcome"] for row in rows(render_yield(mined, "csv"))] == [
        each.outcome for each in mined.commits
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *(
            (text, f"'{text}")
            for text in ("=1+1", "+1", "-x", " @SUM(A1)", "\uff1d1", "12345e678901", "1/2", "TRUE")
        ),
        ("\t=1\r\nx", "' =1 x"),
        ("a;=1+1", "a;'=1+1"),
        ('Fix "café", at last', 'Fix "café", at last'),
        ("3fa4b2", "3fa4b2"),
    ],
)
def test_text_stays_text_in_a_spreadsheet(tmp_path, text, written):
    page = report(
        saved(changed(run_of({"a": "P"}), {"subject": text, "directory": text}), tmp_path), format="csv"
    )
    assert {row[column] for row in rows(page) for column in ("subject", "directory")} == {written}
    assert page.startswith("\ufeff") != text.isascii()


def test_runs_that_gave_a_task_different_hidden_prompts_are_refused(tmp_path):
    folders = [saved(run_of({"a": "P"}, tests="hidden"), tmp_path / name) for name in ("before", "after")]
    for folder in folders:
        prompt = folder / "trials" / ("0" * 12) / "a" / "1" / "prompt.md"
        prompt.parent.mkdir(parents=True)
        prompt.write_text(folder.name)
    for command in (compared, report):
        with pytest.raises(InputError, match="different prompts"):
            command(*folders)
