"""Real tools, really installed, against the strict scripted server. This is plumbing, and no tool's score."""

import itertools
import json

import pytest

from assay.errors import AssayError
from assay.gateway.ledger import read_calls
from assay.gateway.scripted.script import CallFunction, Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.records.run import Tokens
from assay.tools.presets import load_preset, preset_names
from assay.tools.presets.scripted_edit import writing

pytestmark = [pytest.mark.extended, pytest.mark.filterwarnings("ignore:.*no known price")]

GPT = "gpt-6.2-sol"
MODELS = {"claude-code": "claude-sonnet-5-5", "gemini-cli": "gemini-3.8-flash", "codex": "gpt-6.1-sol"}
PROTOCOLS = {"aider": "chat", "claude-code": "messages", "gemini-cli": "gemini"}
IN_CI = ("claude-code", "bwrap")
CASES = [
    pytest.param(*case, marks=() if case == IN_CI else pytest.mark.slow)
    for case in itertools.product(preset_names(), ("bwrap", "docker"))
]
PATH, FIXED = "src/abacus/half.py", "def half(number):\n    return number / 2\n"
BLOCK = f"{PATH}\n```\n<<<<<<< SEARCH\n    return number // 2\n=======\n    return number / 2\n>>>>>>> REPLACE\n```"


def total(bills):
    return {kind: sum(getattr(bill, kind) for bill in bills) for kind in Tokens.model_fields}


def fixing(name):
    return (lambda question: Say(BLOCK)) if name == "aider" else writing(load_preset(name), PATH, FIXED)


@pytest.fixture
def solve(run_tools, tmp_path, monkeypatch):
    """Gives the solved trial, and the server, which has refused nothing."""
    monkeypatch.setenv("OUR_KEY", "made-up-key")

    def run(name, script=None, sandbox="bwrap", **settings):
        with (
            scripted_model(script or fixing(name), key="made-up-key") as model,
            scripted_model(lambda question: Say("")) as other,
        ):
            tool = {"preset": name, "model": MODELS.get(name, GPT), "endpoint": model.url}
            tool |= {"api_key_env": "OUR_KEY", "demonstration": True, **settings}
            baseline = {"model": "m", "endpoint": other.url}
            trial = run_tools({name: tool}, tables={"baseline": baseline}, sandbox=sandbox)[name]
        assert model.refusals == []
        assert trial.solved, trial.detail + (tmp_path / "run" / trial.tool_log).read_text()
        return trial, model

    return run


@pytest.mark.parametrize(("name", "sandbox_kind"), CASES, indirect=["sandbox_kind"])
def test_a_real_tool_solves_a_task_and_is_metered_exactly(solve, name, sandbox_kind, tmp_path):
    trial, model = solve(name, sandbox=sandbox_kind)
    assert "half(3) rounded down" in str([question.body for question in model.questions])
    assert {question.protocol for question in model.questions} == {PROTOCOLS.get(name, "responses")}
    assert all(each.body["store"] is False for each in model.questions if each.protocol == "responses")
    start_check = [call.tokens for call in read_calls(tmp_path / "run" / "checks" / f"{name}.requests.jsonl")]
    assert total([trial.tokens, *start_check]) == total(model.billed)
    assert (trial.models, trial.cost_estimated) == ((MODELS.get(name, GPT),), False)
    assert (trial.footprint.size.files, trial.footprint.other_files_touched) == (1, 0)
    if name == "aider":  # the model is newer than it
        assert trial.edit_format == "diff"
        assert "def half(number)" in str(model.questions[0].body), "it has a map"


@pytest.mark.slow
def test_mini_swe_agent_speaks_chat_to_other_models(solve):
    _, model = solve("mini-swe-agent", model="gpt-4o")
    assert {question.protocol for question in model.questions} == {"chat"}


@pytest.mark.slow
def test_opencode_can_search_and_compacts_within_its_limits(solve, fix):
    steps = [
        CallFunction("bash", {"command": fix, "description": "Fix it"}),
        CallFunction("grep", {"pattern": "def half"}),
        CallFunction("glob", {"pattern": "**/half.py"}),
        CallFunction("bash", {"command": "true", "description": "Wait"}),
    ]
    event = {"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]}
    event["usage"] = {"prompt_tokens": 1, "completion_tokens": 1}
    short = Raw(200, (f"data: {json.dumps(event)}\n\n".encode(),), {"content-type": "text/event-stream"})

    def script(question):
        in_trial = question.functions and "half(3)" in str(question.body)
        return steps.pop(0) if in_trial and steps else short

    # The steps are billed 1,350, 1,353, 1,356 and 1,359 tokens, so the last leaves no room for a reply.
    limits = {"max_input_tokens": 1358 + 100, "max_output_tokens": 100}
    _, model = solve("opencode", script, model="ours", **limits)
    bodies = [question.body for question in model.questions]
    results = {each["content"] for body in bodies for each in body["messages"] if each["role"] == "tool"}
    assert sum(f"/work/{PATH}" in result for result in results) == 2
    assert {body["max_tokens"] for body in bodies} == {100}
    last_step = max(at for at, body in enumerate(bodies) if '"**/half.py' in str(body) and "tools" in body)
    assert any("summar" in str(body["messages"][0]) and "tools" not in body for body in bodies[last_step:])


@pytest.mark.slow
def test_codex_leaves_compaction_to_openai(solve):
    arguments = ["-c", "model_auto_compact_token_limit=500"]
    _, model = solve("codex", arguments=arguments, **{"variables.ASSAY_PROVIDER": "OpenAI"})
    assert "compaction_trigger" in [question.body["input"][-1]["type"] for question in model.questions]


def test_the_preflight_stops_a_tool_that_cannot_edit_before_any_spend(run_tools):
    with scripted_model(lambda question: None) as model:
        tool = {
            "preset": "claude-code",
            "model": "m",
            "endpoint": model.url,
            "arguments": ["--tools", "Read"],
        }
        with pytest.raises(AssayError, match="claude did not edit a file"):
            run_tools({"claude": tool})
    assert model.questions == []
