"""A project whose tests use Redis: mined, validated, attempted by a tool, and exported."""

import json
import shutil

import pytest

from assay.suite.runs import load_run
from tests import projects
from tests.projects import by_subject, names, read_json, task_of

pytestmark = pytest.mark.extended

WORKFLOW = """
jobs:
  {first}
  store:
    runs-on: ubuntu-latest
    container: python:3
    services:
      cache: {{image: "redis:7", env: {{A: b}}}}
    steps:
      - run: {step}
      - run: mkdir state && echo made >state/by-ci
      - run: pytest
        env: {{STORE_HOST: cache, RUN_SLOW: 1}}
"""
WITHOUT_SERVICES = "test: {runs-on: ubuntu-latest, steps: [run: pytest]}"
BROKEN = "docker run -d redis:7 redis-server --databases many"
USES_STORE = """
def test_stored():
    import os, socket
    if "STORE_HOST" not in os.environ:
        {otherwise}
    with socket.create_connection((os.environ["STORE_HOST"], 6379)) as store:
        store.sendall(b"INCR count\\r\\n")
        assert store.recv(99) == b":42\\r\\n" and FIXED
"""
SKIPS = USES_STORE.format(otherwise="__import__('pytest').skip('not here')")
RETURNS = USES_STORE.format(otherwise="return")


def mined(run_assay, folder, workflow, tests, config=""):
    history = projects.start(folder / "repository", {".github/workflows/ci.yml": workflow})
    for name, text in tests.items():
        projects.fix(history, name, text)
    (folder / "assay.toml").write_text(config)
    run_assay("mine", "repository", "--sandbox", "bwrap", "--jobs", 1, cwd=folder)
    return folder / "suite"


def workflow(first=""):
    return WORKFLOW.format(first=first, step="redis-cli -h cache set count 41")


@pytest.fixture(scope="module")
def suite(once, run_assay):
    return once("served", lambda folder: mined(run_assay, folder, workflow(), {"a": SKIPS})) / "suite"


def test_the_usual_jobs_server_comes_first_and_is_locked(suite, run_assay):
    task = task_of(suite, "Fix a")
    assert names(task["fail_to_pass"]) == ["test_stored", "test_target"]
    (attempt,) = read_json(suite / "verdicts" / f"{task['commit']}.json")["attempts"]
    assert "with redis 7." in attempt["rung"]
    assert task["variables"] == {"STORE_HOST": "cache"}
    (service,) = read_json(next(suite.rglob(f"{task['environment']}*.json")))["services"]
    assert "redis-server" in {package["name"] for package in service["conda"]}
    run_assay("validate", suite, "--sandbox", "bwrap")


def test_a_tool_has_the_server_and_the_set_up_but_leaves_nothing_in_them(suite, run_assay, tmp_path):
    command = (
        'cat state/by-ci; echo "count $(redis-cli -h $STORE_HOST incr count)"; echo FIXED=1 >src/abacus/a.py'
    )
    (tmp_path / "assay.toml").write_text(f"[tools.ours]\ncommand = {json.dumps(command)}\n")
    run_assay("run", suite, "--tool=ours", "-n1", "--jobs=1", "--sandbox=bwrap", "--out=run", cwd=tmp_path)
    run = load_run(tmp_path / "run")
    (trial,) = (trial for trial in run.trials if trial.tool == "ours")
    assert trial.solved
    assert "made\ncount 42\n" in (run.folder / trial.tool_log).read_text()
    assert "by-ci" not in (run.folder / trial.diff).read_text()


@pytest.mark.parametrize("form", ["harbor", "swebench"])
def test_an_export_says_that_it_cannot_carry_a_service(suite, run_assay, tmp_path, form):
    done = run_assay("export", form, suite, "--tests=visible", "--out", tmp_path / "out", expect=2)
    assert "its tests need redis, and an export cannot carry a service" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_another_jobs_server_is_used_only_where_it_gives_more_targets(run_assay, tmp_path):
    tests = {"skips": SKIPS, "returns": RETURNS, "plain": ""}
    suite = mined(run_assay, tmp_path, workflow(WITHOUT_SERVICES), tests)
    for name in ("skips", "returns"):
        assert names(task_of(suite, f"Fix {name}")["fail_to_pass"]) == ["test_stored", "test_target"]
    assert "STORE_HOST" not in task_of(suite, "Fix plain")["variables"]


@pytest.mark.slow
def test_slow_tests_are_turned_on_for_a_change_that_has_one(run_assay, tmp_path):
    test = "import os, pytest\n@pytest.mark.skipif('RUN_SLOW' not in os.environ, reason='slow')\n"
    suite = mined(run_assay, tmp_path, workflow(), {"a": f"{test}def test_slow():\n    assert FIXED"})
    assert names(task_of(suite, "Fix a")["fail_to_pass"]) == ["test_slow", "test_target"]


@pytest.mark.slow
def test_a_server_that_does_not_start_loses_only_the_changes_that_need_it(run_assay, tmp_path):
    broken = f"jobs:\n  test:\n    steps: [run: '{BROKEN}', run: pytest]"
    suite = mined(run_assay, tmp_path, broken, {"skips": SKIPS, "plain": ""})
    assert names(task_of(suite, "Fix plain")["fail_to_pass"]) == ["test_target"]
    lost = by_subject(suite)["Fix skips"]
    assert (lost["outcome"], lost["reason"]) == ("environment_failure", "service_failed")
    assert "databases" in run_assay("explain", suite, lost["commit"]).stdout


@pytest.mark.slow
def test_a_server_that_nothing_declares_is_guessed_unless_the_settings_want_none(run_assay, tmp_path):
    test = (
        "def test_dials():\n    assert __import__('socket').socket().connect_ex(('localhost', 6379)) == 0, "
    )
    tests = {"a": f"{test}'port 6379: Connection refused'\n    assert FIXED"}
    suite = mined(run_assay, tmp_path, "", tests)
    assert names(task_of(suite, "Fix a")["fail_to_pass"]) == ["test_dials", "test_target"]
    shutil.rmtree(suite)
    (tmp_path / "assay.toml").write_text("[environment]\nservices = []\n")
    run_assay("mine", "repository", "--sandbox", "bwrap", cwd=tmp_path)
    assert names(task_of(suite, "Fix a")["fail_to_pass"]) == ["test_target"]
