"""The fixture repository, end to end: mine, explain, validate."""

import json
import shutil

import pytest

import assay
from assay.records.verdict import Reason
from assay.suite import tasks
from assay.suite.reading import suite_hash
from fixtures.abacus import EXPECTED
from tests.projects import by_subject, read_json, task_of

HALF = "Halve odd numbers exactly"


@pytest.fixture
def moved(fixture_suite, tmp_path):
    return shutil.copytree(fixture_suite, tmp_path / "moved")


def rewrite(folder, task_id, **fields):
    """Stand for a world that has changed since mining, by recording another one with valid hashes."""
    suite = assay.load_suite(folder)
    task, files = tasks.load(folder / "tasks" / task_id, suite.manifest.tasks[task_id])
    task = task.model_copy(update=fields)
    task = task.model_copy(update={"content_hash": tasks.content_hash(task, files)})
    tasks.save(folder / "tasks" / task_id, task, files)
    hashes = {**suite.manifest.tasks, task_id: task.content_hash}
    suite.manifest.model_copy(update={"tasks": hashes, "content_hash": suite_hash(hashes)}).save(
        folder / "suite.json"
    )


def test_every_commit_gets_its_expected_verdict(fixture_suite):
    assert {
        subject: commit["reason"] or "kept" for subject, commit in by_subject(fixture_suite).items()
    } == EXPECTED


def test_the_fixture_has_every_verdict_that_a_commit_can_earn():
    not_the_commits = {Reason.SHALLOW_BOUNDARY, Reason.INTERNAL_ERROR, Reason.UNDATED_PACKAGES}
    not_the_commits |= {Reason.SERVICE_FAILED}
    in_test_reach = {Reason.TESTS_SKIPPED}
    assert set(EXPECTED.values()) == {"kept", *Reason} - not_the_commits - in_test_reach


def test_a_merged_branch_is_described_by_its_messages(fixture_suite):
    task = task_of(fixture_suite, "Merge pull request #7 from example/mean")
    assert (fixture_suite / "tasks" / task["id"] / "statement.md").read_text() == (
        "Add a mean\n\nAdd abacus.mean.mean, the average of a list of numbers\n\nTest the mean\n"
    )


def test_every_json_file_carries_its_version(fixture_suite):
    assert {read_json(path)["format_version"] for path in fixture_suite.rglob("*.json")} == {1}


def test_explain_gives_the_deciding_lines(run_assay, fixture_suite):
    def explain(subject):
        return run_assay("explain", fixture_suite, by_subject(fixture_suite)[subject]["commit"][:8]).stdout

    assert "tests/test_half.py::test_odd" in explain(HALF)
    assert "assert 2.25 == 3" in explain("Add thirds, wrongly")
    assert "ABACUS_LICENCE" in explain("Add a feature while no test can run")
    assert "changes no test" in explain("Describe the library")
    assert "not among the commits" in run_assay("explain", fixture_suite, "0000000", expect=2).stderr


def test_a_moved_suite_validates_in_either_sandbox(run_assay, moved, sandbox_kind):
    result = json.loads(run_assay("validate", moved, "--sandbox", sandbox_kind, "--json").stdout)
    assert (result["valid"], result["sandbox"]["kind"]) == (2, sandbox_kind)


def test_drift_is_named_in_both_directions(run_assay, moved):
    task = task_of(moved, HALF)
    rewrite(
        moved,
        task["id"],
        fail_to_pass=(*task["fail_to_pass"], "tests/test_half.py::test_gone"),
        pass_to_pass=(),
    )
    result = json.loads(run_assay("validate", moved, "--task", task["id"][:6], "--json", expect=1).stdout)
    assert [(drift["test"], drift["recorded"], drift["now"]) for drift in result["tasks"][0]["drift"]] == [
        ("tests/test_half.py::test_even", "ungraded", "pass_to_pass"),
        ("tests/test_half.py::test_gone", "fail_to_pass", "ungraded"),
    ]


@pytest.mark.extended
def test_an_environment_failure_is_not_drift(run_assay, moved):
    suite = assay.load_suite(moved)
    task = suite.task(task_of(moved, HALF)["id"])
    lock = suite.lock(task)
    forged = (lock.packages[0].model_copy(update={"hashes": (f"sha256:{'0' * 64}",)}), *lock.packages[1:])
    lock = type(lock).model_validate({**lock.model_dump(), "packages": forged})
    lock.save(moved / "environments" / f"{lock.key}.json")
    rewrite(moved, task.id, environment=lock.key)
    result = json.loads(run_assay("validate", moved, "--task", task.id, "--json", expect=3).stdout)
    assert (result["drifted"], result["environment_failures"]) == (0, 1)
    assert "Hash mismatch" in result["tasks"][0]["detail"]


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("tasks/{id}/task.json", "test_odd", "test_even"),
        ("tasks/{id}/statement.md", "Halve", "Double"),
        ("tasks/{id}/solution.patch", "number / 2", "1.5"),
        ("environments/{environment}.json", '"pytest"', '"nose"'),
    ],
)
@pytest.mark.extended
def test_an_edited_file_is_noticed(run_assay, moved, pattern, old, new):
    task = task_of(moved, HALF)
    path = moved / pattern.format(**task)
    path.write_text(path.read_text().replace(old, new))
    assert "1 edited" in run_assay("validate", moved, "--task", task["id"], expect=1).stdout


@pytest.mark.extended
def test_the_python_api(fixture_repository, fixture_suite, tmp_path):
    commit = by_subject(fixture_suite)[HALF]["commit"]
    assert assay.mine(fixture_repository, tmp_path / "suite", commits=[commit], sandbox="bwrap").kept == 1
    assert (
        assay.load_suite(tmp_path / "suite").tasks[0].content_hash
        == task_of(fixture_suite, HALF)["content_hash"]
    )
    assert assay.validate(tmp_path / "suite").valid == 1


@pytest.mark.extended
def test_a_fault_in_our_own_code_costs_one_commit_until_the_next_mine(
    fixture_repository, fixture_suite, tmp_path, monkeypatch
):
    options = {"commits": [by_subject(fixture_suite)[HALF]["commit"]], "sandbox": "bwrap"}
    with monkeypatch.context() as broken:
        broken.setattr("assay.ecosystems.python.selection.users", None)
        assert assay.mine(fixture_repository, tmp_path / "suite", **options).environment_failures == {
            "internal_error": 1
        }
    assert assay.mine(fixture_repository, tmp_path / "suite", **options).kept == 1
