"""Trials whose tools call a scripted model through the gateway."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from assay.errors import InputError
from assay.gateway.ledger import read_calls
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.suite.runs import load_run

pytestmark = pytest.mark.extended

EDIT = "src/abacus/half.py\n```\ndef half(number):\n    return number / 2\n```\n"


def is_from_naive(question):
    return bool(question.body["messages"])


def test_a_command_reaches_its_model_and_never_the_key(
    run_tools, asking, fix, tmp_path, monkeypatch, sandbox_kind
):
    monkeypatch.setenv("OUR_KEY", "sk-never-in-a-sandbox")
    with scripted_model(lambda question: Say(EDIT)) as model:
        look = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -r sk-never /opt/assay/state/.job"
        tool = asking(model, f"{fix}; {look}", calls=2, api_key_env="OUR_KEY")
        trials = run_tools({"ours": tool}, sandbox=sandbox_kind, jobs=1)
    ours, naive = trials["ours"], trials["naive"]
    assert (ours.solved, ours.models, ours.tokens.input, ours.cost_usd) == (True, ("m",), 2005, 2.005)
    assert (naive.solved, naive.well_formed, naive.tokens) == (True, True, model.billed[4])
    assert {each.headers["authorization"] for each in model.questions} == {"Bearer sk-never-in-a-sandbox"}
    written = b"".join(path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert b"ASSAY_API_KEY=assay-placeholder-key" in written
    assert b"sk-never-in-a-sandbox" not in written


def test_a_missing_key_stops_the_run_before_anything_is_written(run_tools, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY is not set"):
        run_tools({"claude": {"preset": "claude-code", "model": "m"}})
    assert not (tmp_path / "run").exists()


def test_a_tool_that_overspends_is_ended_and_fails(run_tools, asking, fix):
    with scripted_model(lambda question: Say("")) as model:
        tool = asking(model, "true", calls=50, budget_usd=2.5)
        tool["command"] = f"{fix}; {tool['command']}; sleep 9999"
        trial = run_tools({"ours": tool})["ours"]
    assert (trial.solved, trial.outcome, round(trial.cost_usd)) == (False, "over_budget", 3)


def test_the_runs_budget_leaves_trials_missing_until_it_is_raised(run_tools, asking, fix, tmp_path):
    with scripted_model(lambda question: Say(EDIT)) as model:
        tools = {"ours": asking(model, fix, calls=2)}
        trials = run_tools(tools, budget=2.5, jobs=1)  # the two start checks cost 2
        assert (trials["ours"].solved, trials["ours"].outcome, "naive" in trials) == (
            None,
            "over_budget",
            False,
        )
        run_tools(tools, budget=2.9)
        assert len(model.questions) == 3
        trials = run_tools(tools, budget=10)
    assert (trials["ours"].solved, round(trials["ours"].cost_usd), trials["naive"].solved) == (True, 3, True)


def test_a_budget_needs_a_price(run_tools):
    with pytest.raises(InputError, match="mystery has no known price"):
        run_tools({"ours": {"command": "true", "model": "mystery", "endpoint": "http://127.0.0.1"}}, budget=1)


def test_the_judge_is_stored_apart_and_changes_no_verdict(run_tools, fix):
    with scripted_model(lambda question: Say('Well {so}: {"rationale": "Crude.", "score": 1}')) as model:
        trials = run_tools(
            {"ours": fix, "idle": "true"}, tables={"judge": {"model": "m", "endpoint": model.url}}
        )
    ours = trials["ours"]
    assert (ours.solved, ours.cost_usd, ours.judgement.score, ours.judgement.cost_usd) == (True, None, 1, 1)
    [question] = model.questions
    assert "ours" not in json.dumps(question.body)


def test_a_killed_run_resumes_with_every_record_and_all_its_spend(
    run_assay, fixture_suite, configure, asking, fix, tmp_path
):
    half_way, killed = threading.Event(), threading.Event()

    def script(question):
        if len(model.billed) >= 7 and not killed.is_set():
            half_way.set()
            killed.wait(120)
        return Say(EDIT)

    arguments = ["run", fixture_suite, "--tool", "ours", "-n", "2", "--jobs", "2", "--sandbox", "bwrap"]
    with scripted_model(script) as model:
        configure(tmp_path, {"ours": asking(model, fix, calls=2)})
        with subprocess.Popen([sys.executable, "-m", "assay", *arguments], cwd=tmp_path) as first:
            reached = half_way.wait(120)
            first.send_signal(signal.SIGKILL)
        killed.set()
        assert reached
        before = load_run(tmp_path / "run").trials
        with (tmp_path / "run" / "trials.jsonl").open("a") as records:
            records.write('{"format_version": 1, "ta')
        assert "spent" in run_assay(*arguments, cwd=tmp_path).stderr
    run = load_run(tmp_path / "run")
    assert 4 < len(before) < len(run.trials)
    assert run.trials[: len(before)] == before
    assert sorted((each.task, each.tool, each.trial) for each in run.trials) == sorted(
        (task.id, tool, number)
        for task in run.manifest.tasks
        for tool, number in [
            ("ours", 1),
            ("ours", 2),
            ("naive", 1),
            ("naive", 2),
            ("null", 1),
            ("ground-truth", 1),
        ]
    )
    calls = [call for each in run.trials if each.requests for call in read_calls(run.folder / each.requests)]
    checks = [call for ledger in (run.folder / "checks").iterdir() for call in read_calls(ledger)]
    checks = [call for call in checks if call.result != "refused"]
    assert len(calls) >= len(model.questions) - len(checks) > 12  # an unbroken run makes 12
    assert sum(each.cost_usd for each in run.trials) == pytest.approx(sum(call.cost_usd for call in calls))
    assert all(call.cost_usd > 0 for call in calls)
    assert any(each.cost_estimated for each in run.trials)
