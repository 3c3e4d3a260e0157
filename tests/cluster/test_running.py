"""Trials on a cluster."""

import importlib
import itertools
import json
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import assay
from assay.gateway.ledger import read_calls
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from fixtures.cluster import wait_until
from tests.trials.test_growing import STORED

pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")

START_CHECKS = 2  # one on each worker


def from_our_tool(question):
    return not question.body["messages"]


def test_every_trial_runs_once_and_a_lost_workers_spend_is_counted(
    cluster, options, fixture_suite, configure, asking, fix, worker_key, tmp_path, monkeypatch
):
    monkeypatch.setenv("ASSAY_TEST_KEY", "sk-which-must-stay-with-the-coordinator")
    both_asked, killed, turns = threading.Barrier(3), threading.Event(), itertools.count()

    def script(question):
        if from_our_tool(question) and next(turns) >= START_CHECKS and not killed.is_set():
            both_asked.wait(300)
            killed.wait(300)
        return Say("")

    (tmp_path / "ours").mkdir()
    (tmp_path / "ours" / "agent").write_text(f"#!/bin/sh\n{fix}\ncat /proc/sys/kernel/random/uuid")
    (tmp_path / "ours" / "agent").chmod(0o755)
    with scripted_model(script) as model, ThreadPoolExecutor() as background:
        tool = asking(model, '"$ASSAY_TOOL_DIR/agent"', folder="ours", api_key_env="ASSAY_TEST_KEY")
        config = configure(tmp_path, {"ours": tool})
        running = background.submit(
            assay.run, fixture_suite, ["ours"], tmp_path / "run", n=3, config=config, **options
        )
        both_asked.wait(300)
        cluster.kill("one")
        killed.set()
        run = running.result()
    assert sorted((each.tool, each.trial, each.solved) for each in run.trials) == [
        ("ground-truth", 1, True),
        *(("naive", number, False) for number in (1, 2, 3)),
        ("null", 1, False),
        *(("ours", number, True) for number in (1, 2, 3)),
    ]
    ours = [each for each in run.trials if each.tool == "ours"]
    assert len({(run.folder / each.tool_log).read_text() for each in ours}) == 3
    for each in ours:
        assert "number / 2" in (run.folder / each.diff).read_text()
        assert "Halve" in (run.folder / each.prompt).read_text()
        assert "passed" in (run.folder / each.test_log).read_text()
    calls = [call for each in ours for call in read_calls(run.folder / each.requests)]
    assert len(calls) == sum(map(from_our_tool, model.questions)) - START_CHECKS == 4
    assert sorted(call.result for call in calls) == ["answered"] * 3 + ["open"]
    assert all(call.cost_usd > 0 for call in calls)
    assert sum(each.cost_usd for each in ours) == pytest.approx(sum(call.cost_usd for call in calls))
    assert {question.headers["authorization"] for question in model.questions} == {f"Bearer {worker_key}"}


def test_the_budget_holds_across_workers(options, fixture_suite, configure, asking, tmp_path):
    turns, both_asked = itertools.count(), threading.Barrier(2)

    def script(question):
        if from_our_tool(question) and next(turns) - START_CHECKS in (0, 1):
            both_asked.wait(300)  # or one worker could spend it all before the other starts
        return Say("")

    with scripted_model(script) as model:
        config = configure(tmp_path, {"ours": asking(model, "true", calls=50)})
        run = assay.run(fixture_suite, ["ours"], tmp_path / "run", n=6, budget=14.5, config=config, **options)
    # A dollar a call, and only the last goes past the budget.
    assert len(model.questions) == 15
    paid = [each for each in run.trials if each.requests]
    assert round(sum(each.cost_usd for each in paid)) == 15 - 2 * START_CHECKS
    assert sum(each.outcome == "over_budget" for each in paid) == 2


def test_a_python_tool_travels_or_is_refused(options, fixture_suite, tmp_path, monkeypatch):
    class Fixer:
        name = "fixer"

        def attempt(self, workspace):
            path = "src/abacus/half.py"
            workspace.write(path, workspace.files()[path].replace(b"//", b"/"))

    tool = Fixer()
    assert assay.run(fixture_suite, [tool], tmp_path / "run", n=1, **options).trials[-1].solved
    tool.lock = threading.Lock()
    with pytest.raises(assay.InputError, match=r"cannot be sent to the workers.*lock"):
        assay.run(fixture_suite, [tool], tmp_path / "refused", **options)
    (tmp_path / "only_here.py").write_text("class Tool:\n    name = 'local'\n    attempt = print")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(assay.InputError, match=r"Worker .*No module named 'only_here'"):
        assay.run(
            fixture_suite, [importlib.import_module("only_here").Tool()], tmp_path / "refused", **options
        )


def test_predictions_are_scored(cluster, run_assay, fixture_suite, halves, tmp_path):
    patch = (fixture_suite / "tasks" / halves.id / "solution.patch").read_text()
    (tmp_path / "ours.jsonl").write_text(json.dumps({"instance_id": halves.id, "model_patch": patch}))
    arguments = ("--predictions", "ours.jsonl", "--task", halves.id, "--scheduler", cluster.address)
    assert "predictions 1: solved" in run_assay("score", fixture_suite, *arguments, cwd=tmp_path).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_nothing_on_the_workers(
    cluster, fixture_suite, halves, configure, sandboxes, tmp_path, stop
):
    def remains():
        return [path for name in ("one", "two") for path in (cluster.cache(name) / "scratch").iterdir()]

    configure(tmp_path, {"idle": "sleep 9876"})
    arguments = ["run", fixture_suite, "--tool", "idle", "--task", halves.id, "--scheduler", cluster.address]
    with subprocess.Popen([sys.executable, "-m", "assay", *arguments], cwd=tmp_path) as command:
        try:
            wait_until(lambda: len(sandboxes("sleep 9876")) == 2)
            assert len(remains()) == 2
        finally:
            command.send_signal(stop)
    assert command.returncode == (130 if stop == signal.SIGINT else -stop)
    if stop == signal.SIGKILL:
        wait_until(lambda: not remains())
    assert (remains(), sandboxes("sleep 9876")) == ([], {})


@pytest.mark.slow
def test_a_frugal_run_of_two_suites(cluster, configure, fix, tmp_path):
    suites = [shutil.copytree(STORED / name, tmp_path / name) for name in ("suite", "imported-suite")]
    options = {"n": 2, "frugal": True, "scheduler": cluster.address, "sandbox": "bwrap"}
    run = assay.run(
        suites, ["a"], tmp_path / "run", config=configure(tmp_path, {"a": f"{fix}; true"}), **options
    )
    assert sorted(trial.solved for trial in run.trials if trial.tool == "a") == [False] * 3 + [True] * 2
