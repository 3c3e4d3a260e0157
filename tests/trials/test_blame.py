"""A tool that does not start, or a provider that fails, is never scored as a failure of the tool."""

import json
import threading

import pytest

from assay.errors import AssayError, InputError
from assay.gateway import blame, server
from assay.gateway.protocols.base import SMALL_PROMPT
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.suite.runs import load_run

pytestmark = pytest.mark.extended

EVENTS = {"content-type": "text/event-stream"}
CAP = Raw(400, (b'{"error": {"message": "You have reached your usage limits."}}',))


def ours(script):
    """The script answers the tool under test, by the number of its call. The first is the start check's."""
    calls = []

    def answer(question):
        if question.body["messages"]:
            return Say("The baseline has no idea.")
        calls.append(question)
        return script(len(calls))

    return answer


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(server, "_SECONDS_TO_SETTLE", 0)
    monkeypatch.setattr(blame, "CONTROL_SECONDS", 1)


@pytest.mark.parametrize(
    ("command", "quoted"),
    [
        ("our-agent --go", "our-agent: not found"),
        ("our-agent | cat", "our-agent: not found"),
        ("./pyproject.toml", "Permission denied"),
        ("python -m our_agent", "No module named our_agent"),
    ],
)
def test_a_command_that_cannot_start_stops_the_run_before_any_call(
    run_tools, asking, fix, tmp_path, command, quoted
):
    with scripted_model(lambda question: Say("")) as model, pytest.raises(InputError, match=quoted):
        run_tools({"rival": asking(model, fix), "ours": command})
    assert (model.questions, load_run(tmp_path / "run").trials) == ([], ())


@pytest.mark.parametrize("status", [400, 401])
def test_an_endpoint_that_refuses_one_tool_stops_the_run_and_is_quoted(
    run_tools, asking, fix, tmp_path, status
):
    refusal = Raw(status, (b'{"error": "Unsupported parameter"}',))
    with scripted_model(ours(lambda number: refusal)) as model:
        with pytest.raises(AssayError, match=rf"ours .*{status}: .*Unsupported parameter") as stop:
            run_tools({"ours": asking(model, fix)})
        assert (stop.value.exit_code, load_run(tmp_path / "run").trials) == (3, ())
        # Nothing binds the folder, so the mended settings may use it.
        model.script = ours(lambda number: Say(""))
        assert run_tools({"ours": asking(model, fix, calls=2)})["ours"].solved


@pytest.mark.parametrize("way", ["spend cap", "hang"])
def test_a_provider_that_fails_midway_pauses_the_run_until_it_is_resumed(
    run_tools, asking, fix, tmp_path, impatient, way
):
    recovered = threading.Event()

    def script(number):
        if number <= 4 or recovered.is_set():  # the check, one trial, and half of the next
            return Say("")
        return CAP if way == "spend cap" else recovered.wait(120) and Say("late")

    with scripted_model(ours(script)) as model:
        tools = {"ours": asking(model, fix, calls=2, timeout=3 if way == "hang" else 600)}
        try:
            with pytest.raises(AssayError, match="paused" + (".*usage limits" if way == "spend cap" else "")):
                run_tools(tools, n=3, jobs=1)
        finally:
            recovered.set()
        paused = [
            (each.solved, each.outcome) for each in load_run(tmp_path / "run").trials if each.tool == "ours"
        ]
        assert paused == [(True, "solved"), (None, "harness_error")]
        run_tools(tools, n=3, jobs=1)
    trials = [each for each in load_run(tmp_path / "run").trials if each.tool == "ours"]
    assert [(each.solved, round(each.cost_usd - each.lost_usd)) for each in trials] == [(True, 2)] * 3
    assert trials[1].lost_usd > 1


def test_a_back_off_longer_than_the_time_limit_is_not_the_tools_time(run_tools, asking, fix):
    limited = Raw(429, headers={"retry-after": "6"})
    with scripted_model(ours(lambda number: limited if number == 2 else Say(""))) as model:
        trial = run_tools({"ours": asking(model, fix, timeout=5)})["ours"]
    assert (trial.solved, trial.provider_faults, trial.lost_usd) == (True, 1, 0)


def test_a_stream_that_breaks_once_costs_no_trial(run_tools, asking):
    broken = Raw(200, (b'data: {"error": {"type": "overloaded_error"}}\n\n',), EVENTS)
    with scripted_model(ours(lambda number: broken if number == 2 else Say(""))) as model:
        trial = run_tools({"ours": asking(model, "true")})["ours"]
    assert (trial.provider_faults, round(trial.cost_usd)) == (1, 1)  # the second try's call


def test_what_a_tool_brings_on_itself_is_its_failure_and_is_named(run_tools, asking):
    cut = {"choices": [{"finish_reason": "length"}], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}
    replies = {
        "lost": Raw(404, (b"no such path",)),
        "long": Raw(400, (b'{"error": {"code": "context_length_exceeded"}}',)),
        "cut": Raw(200, (json.dumps(cut).encode(),)),
    }

    def tool(model, name):
        sent = asking(model, "true")
        own = sent["command"].replace('"messages": []', f'"messages": [], "user": "{name}"')
        return sent | {
            "command": f"if grep -q '{SMALL_PROMPT}' $ASSAY_PROMPT_FILE; then {sent['command']}; else {own}; fi"
        }

    with scripted_model(lambda question: replies.get(question.body.get("user"), Say(""))) as model:
        trials = run_tools({name: tool(model, name) for name in replies})
    assert {trials[name].solved for name in replies} == {False}
    assert "answered a control (404: no such path)" in trials["lost"].detail
    assert (trials["long"].context_overflows, "over the model's context" in trials["long"].detail) == (
        1,
        True,
    )
    assert (trials["cut"].cut_replies, "token limit" in trials["cut"].detail) == (1, True)
