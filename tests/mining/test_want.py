"""`--want N` stops at the newest N tasks, and what it leaves depends on nothing but the history."""

import shutil

import pytest

import assay
from assay.errors import InputError
from assay.reports import render_yield
from tests.projects import fix, start

pytestmark = pytest.mark.extended


def build(folder):
    history = start(folder / "repo")
    fix(history, "one")
    fix(history, "two")
    history.commit(
        "Tidy", {"src/abacus/tidy.py": "TIDY = 1\n", "tests/test_tidy.py": "def test_tidy(): pass\n"}
    )
    fix(history, "three")
    history.commit("Revert three", {"src/abacus/three.py": "FIXED = False\n", "tests/test_three.py": None})
    test = "\nfrom abacus.three import FIXED\n\ndef test_target():\n    assert FIXED\n\n\n"
    history.commit("Fix three again", {"src/abacus/three.py": "FIXED = True\n", "tests/test_three.py": test})
    assay.mine(history.folder, folder / "suite", want=2, jobs=1, sandbox="bwrap")


@pytest.fixture
def mined(once):
    return once("wanted", build)


def subjects(suite):
    return [task.subject for task in assay.load_suite(suite).tasks]


def verdicts(suite):
    return {path.name: path.stat().st_mtime_ns for path in (suite / "verdicts").iterdir()}


def test_it_stops_at_the_same_change_with_any_number_of_jobs(mined, tmp_path, run_assay):
    run_assay("mine", mined / "repo", "--out", tmp_path, "--want", 2, "--jobs", 6, "--sandbox", "bwrap")
    assert subjects(tmp_path) == subjects(mined / "suite") == ["Fix three", "Fix two"]
    assert (tmp_path / "yield.json").read_text() == (mined / "suite/yield.json").read_text()
    assert verdicts(tmp_path).keys() == verdicts(mined / "suite").keys()
    report = assay.mine(mined / "repo", tmp_path, want=2)
    assert report.commits[-1].subject == "Fix two"
    assert (report.examined, report.candidates, report.kept) == (6, len(verdicts(tmp_path)), 2)
    assert report.rejected["duplicate"] == report.rejected["already_green"] == 1


def test_a_greater_number_goes_on_and_a_smaller_one_loses_nothing(mined, tmp_path):
    repo, suite = mined / "repo", shutil.copytree(mined / "suite", tmp_path / "suite")
    before = verdicts(suite)
    report = assay.mine(repo, suite, want=5)
    assert subjects(suite) == ["Fix three", "Fix two", "Fix one"]
    assert before.items() < verdicts(suite).items()
    assert "fewer than the 5 tasks wanted" in render_yield(report, "markdown")

    assert assay.mine(repo, suite, want=1).commits == report.commits
    assert len(subjects(suite)) == 3
    assert assay.mine(repo, suite, want=2, prune=True).examined == 6
    assert subjects(suite) == ["Fix three", "Fix two"]


def test_no_fewer_than_one_task_can_be_wanted(mined, tmp_path):
    with pytest.raises(InputError, match="want must be at least 1"):
        assay.mine(mined / "repo", tmp_path / "suite", want=0)
