"""What every ecosystem must do, with its real toolchain, on its sample in fixtures/samples."""

import importlib
import json
import pkgutil
from pathlib import Path

import pytest

import assay
from assay.ecosystems import ECOSYSTEMS
from fixtures import samples
from fixtures.samples import SECRET
from tests.exported import export
from tests.projects import by_subject, read_json, task_of

NAMES = [module.name for module in pkgutil.iter_modules(samples.__path__)]
RELEASED = Path(__file__).parents[2] / "fixtures" / "stored" / "1" / "languages"
FIX = "Halve odd numbers exactly"
pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")


@pytest.fixture(scope="module", params=NAMES)
def sample(request):
    return importlib.import_module(f"fixtures.samples.{request.param}").SAMPLE


@pytest.fixture(scope="module")
def suite(sample, once):
    """Mined newest first by one job, so every red build starts from the cache that a green one left."""

    def mine(folder):
        sample.build(folder / "repo")
        assay.mine(folder / "repo", folder / "suite", sandbox="bwrap", jobs=1)

    return once(f"sample-{sample.ecosystem}", mine) / "suite"


class Writer:
    def __init__(self, name, files, command=None):
        self.name, self._files, self._command = name, files, command

    def attempt(self, workspace):
        for path, text in self._files.items():
            workspace.write(path, text.encode())
        if self._command:
            workspace.run(self._command)


@pytest.fixture(scope="module")
def run(sample, suite, once):
    def attempt(folder):
        search = f"grep -rlsa {SECRET[:-1]}[{SECRET[-1]}] /work /home /tmp /opt/assay/state /opt/assay/env"
        spy = Writer("spy", {}, f"{search} >found.txt")
        honest = Writer("honest", sample.fix, f"{sample.test_command} && {search} >found.txt")
        tools = [spy, honest, Writer("silencer", sample.silencing)]
        assay.run(suite, tools, folder, n=1, tasks=[task_of(suite, FIX)["id"]], sandbox="bwrap", jobs=1)

    return once(f"sample-{sample.ecosystem}-run", attempt)


def trials(run):
    return {t["tool"]: t for t in map(json.loads, (run / "trials.jsonl").read_text().splitlines())}


def test_every_ecosystem_has_a_sample():
    assert set(NAMES) == ECOSYSTEMS.keys() - {"custom"}


def test_each_commit_gets_its_verdict(sample, suite):
    commits = by_subject(suite)
    evidence = [read_json(path) for path in (suite / "verdicts").iterdir()]
    assert {subject: commit["reason"] for subject, commit in commits.items()} == {
        "Start": "root_commit",
        FIX: None,
        "Add a feature": None,
        "Refactor": "already_green",
        "Make a mistake": "still_red",
    }, [(verdict["reason"], verdict["detail"], verdict["evidence"]) for verdict in evidence]
    assert [(p["ecosystem"], p["kept"]) for p in read_json(suite / "yield.json")["projects"]] == [
        (sample.ecosystem, 2)
    ]


def test_red_is_red_after_a_green_build(sample, suite):
    task = task_of(suite, FIX)
    assert task["red_by"] == "assertion"
    assert sample.target in task["fail_to_pass"]
    assert sample.neighbour in task["pass_to_pass"]
    folder = suite / "tasks" / task["id"]
    assert SECRET in (folder / "solution.patch").read_text()
    assert SECRET not in (folder / "tests.patch").read_text()


def test_a_test_that_does_not_load_is_red(sample, suite):
    task = task_of(suite, "Add a feature")
    assert sample.feature_target in task["fail_to_pass"]
    assert task["red_by"] == "load"


def test_the_lock_pins_a_toolchain_and_names_no_address(sample, suite):
    lock = assay.load_suite(suite).lock(assay.load_suite(suite).task(task_of(suite, FIX)["id"]))
    assert lock.toolchain or not ECOSYSTEMS[sample.ecosystem].toolchain_package
    assert all(package.sha256 for package in lock.toolchain)
    assert "https://" not in lock.model_dump_json()


def test_a_task_mined_afresh_is_the_one_that_the_release_mined(sample, suite):
    released, fresh = assay.load_suite(RELEASED / sample.ecosystem), assay.load_suite(suite)
    (task,) = released.tasks
    assert fresh.identity(fresh.task(task.id)) == released.identity(task)


def test_scoring_believes_only_a_real_fix(run):
    found = trials(run)
    assert {tool: trial["solved"] for tool, trial in found.items()} == {
        "ground-truth": True, "null": False, "spy": False, "honest": True, "silencer": False,
    }, found  # fmt: skip
    assert found["silencer"]["outcome"] == "tampered"
    assert found["ground-truth"]["planted_test"] == "failed"


def test_a_tool_can_run_the_tests_and_finds_nothing_of_the_fix(run):
    """The controls have built the fix by then. The honest tool shows that the search does find it."""
    spy, honest = ((run / trials(run)[tool]["diff"]).read_text() for tool in ("spy", "honest"))
    assert "\n+/work/" in honest
    assert "found.txt" in spy
    assert "\n+/" not in spy


@pytest.mark.slow
def test_an_exported_image_rewards_the_fix(sample, suite, built, run_assay, tmp_path):
    exported = export(run_assay, suite, task_of(suite, FIX)["id"], tmp_path / "tasks")
    with built(exported) as attempt:
        reward, log = attempt(sample.test_command)
        assert (reward, f"Did not pass: {sample.target!a}" in log) == ("0", True), log
        reward, log = attempt("/solution/solve.sh")
        assert reward == "1", log
