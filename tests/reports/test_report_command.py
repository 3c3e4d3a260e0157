import json

import pytest
from click.testing import CliRunner

from assay.cli.report import report as command
from assay.errors import InputError
from assay.reports import FORMATS, report
from tests.reports.runs import changed, everything_in, run_of, saved, saved_with_evidence
from tests.reports.yields import varied_yield


def printed(*arguments) -> str:
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_suite_gives_its_yield(tmp_path):
    varied_yield(40).save(tmp_path / "yield.json")
    assert printed(tmp_path).startswith("Yield report: widgets")
    assert printed(tmp_path, "--format", "json") == (tmp_path / "yield.json").read_text()
    assert "widgets" not in printed(tmp_path, "--redact")


def test_runs_give_one_comparison(tmp_path):
    first, second = (saved(run_of({name: "PF"}), tmp_path / name) for name in "ab")
    found = json.loads(printed(first, second, first, "--format", "json"))
    assert (len(found["runs"]), len(found["comparisons"])) == (2, 1)
    assert "after 2020-12-31" in printed(first, second, "--cutoff", "2020-12-31")


@pytest.mark.parametrize("format", FORMATS)
def test_a_moved_run_gives_the_same_bytes(tmp_path, format):
    folder = saved_with_evidence(run_of({"a": ["PF", "PP", "FF"] * 3}), tmp_path / "here", "text")
    assert report(folder, format=format) == report(folder.rename(tmp_path / "there"), format=format)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "neither a suite nor a run"),
        ({"mining.json": "{}", "yield.json": "{}"}, "unfinished mine"),
        ({"suite.json": "{}"}, "suite.json has no format_version"),
        ({"yield.json": "{"}, "yield.json is not valid JSON"),
        ({"run.json": '{"format_version": 99}'}, "format version 99"),
        ({"run.json": run_of({"a": "P"}, n=0).manifest.to_json()}, "n is 0"),
        ({"yield.json": varied_yield(9).model_copy(update={"kept": 99}).to_json()}, "do not add up"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_folder_is_explained(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        printed(tmp_path)


def test_bad_arguments_are_explained(tmp_path):
    run, suite = saved(run_of({"a": "P"}), tmp_path / "run"), tmp_path / "suite"
    varied_yield(9).save(suite / "yield.json")
    (tmp_path / "odd" / "run.json").mkdir(parents=True)
    for arguments, message in [
        ([tmp_path / "absent"], "does not exist"),
        ([run / "run.json"], "is not a folder"),
        ([run, suite], "only runs can be reported together"),
        ([suite, "--cutoff", "2024-01-01"], "splits a run's results"),
        ([tmp_path / "odd"], "Cannot read .*run.json"),
    ]:
        with pytest.raises(InputError, match=message):
            printed(*arguments)


def test_only_the_last_line_may_be_torn(tmp_path):
    trials = saved(run_of({"a": "PP"}), tmp_path) / "trials.jsonl"
    torn = trials.read_text()[:-40]
    trials.write_text(torn)
    assert json.loads(report(tmp_path, format="json"))["tasks"] == 1
    trials.write_text(torn + "\n")
    with pytest.raises(InputError, match=r"trials\.jsonl, line 6, is not valid JSON"):
        report(tmp_path)
    trials.unlink()
    assert "unfinished" in report(tmp_path)


def test_a_record_cannot_pull_in_a_file_from_outside_the_run(tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private words")
    paths = {"diff": "../outside.txt", "prompt": str(outside), "test_log": "link", "tool_log": "a\0b"}
    folder = saved(changed(run_of({"a": "P"}), trials=paths), tmp_path / "run")
    (folder / "link").symlink_to(outside)
    page = everything_in(report(folder, format="html"))
    assert "private words" not in page
    assert "[link is not in the run's folder]" in page


def test_a_huge_log_keeps_its_ends_and_says_what_is_cut(tmp_path):
    folder = saved_with_evidence(run_of({"a": "P"}), tmp_path, "x" * 2_000_000 + " 1 failed")
    (folder / "requests.jsonl").write_text("")
    page = everything_in(report(folder, format="html"))
    assert len(page) < 150_000
    assert "test_log xxx" in page
    assert "xxx 1 failed" in page
    assert "[1,992,018 bytes left out here" in page
