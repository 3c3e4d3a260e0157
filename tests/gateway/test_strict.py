"""The scripted server refuses what the providers refuse, and Assay's own calls are not among that."""

import json
import urllib.error
import urllib.request

import pytest

from assay.cancellation import Cancellation
from assay.config.tools import ModelSettings
from assay.gateway.meter import Meter, RunBudget
from assay.gateway.prices import Prices
from assay.gateway.protocols import APIS
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.gateway.server import open_gateway
from assay.tools.prepare import endpoint_of

GPT, CLAUDE, GEMINI = "gpt-6.2-sol", "claude-sonnet-5-5", "gemini-3.8-flash"
MODELS = [("chat", GPT), ("chat", "gpt-4o"), ("responses", GPT), ("messages", CLAUDE), ("gemini", GEMINI)]
FUNCTION = {"type": "function", "function": {"name": "bash"}}
HUGE = [{"role": "user", "content": "word" * 210_000}]


@pytest.fixture(scope="module")
def server():
    with scripted_model(lambda question: Say("hello"), key="made-up-key") as model:
        yield model


def post(server, protocol, model, changes, headers=None):
    api = APIS[protocol]
    path, body = api.question(model, "hi")
    if headers is None:
        headers = {**api.required_headers, **api.authorization(server.key)}
    request = urllib.request.Request(server.url + path, json.dumps(body | changes).encode(), headers)
    try:
        with urllib.request.urlopen(request) as reply:
            return reply.status, ""
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)["error"]["message"]


@pytest.mark.parametrize(
    ("protocol", "model", "changes", "complaint"),
    [
        *((protocol, model, {"colour": 1}, "colour") for protocol, model in MODELS),
        ("chat", GPT, {"max_tokens": 32000}, "Use 'max_completion_tokens'"),
        ("chat", "gpt-4o", {"max_tokens": 32000}, "1 to 16384"),
        ("chat", GPT, {"temperature": 0}, "'temperature'"),
        ("chat", GPT, {"tools": [FUNCTION]}, "Use /v1/responses"),
        ("chat", "gpt-5.4", {"tools": [FUNCTION], "reasoning_effort": "low"}, "Use /v1/responses"),
        ("chat", "gpt-5.3-codex", {}, "only in /v1/responses"),
        ("chat", "gpt-4o", {"reasoning_effort": "low"}, "no reasoning effort"),
        ("chat", GPT, {"stream_options": {"include_usage": True}}, "'stream' is true"),
        ("chat", GPT, {"messages": []}, "'messages'"),
        ("chat", GPT, {"messages": [{"role": "tool", "tool_call_id": "a"}]}, "'tool_calls'"),
        ("chat", "gpt-4o", {"messages": HUGE}, "maximum context length is 128000"),
        ("responses", GPT, {"max_output_tokens": 1}, "16 to 128000"),
        ("responses", GPT, {"tools": [FUNCTION]}, "tools[].name"),
        ("responses", GPT, {"input": [{"type": "function_call", "call_id": "a"}]}, "needs its output"),
        ("responses", GPT, {"input": [{"type": "function_call", "async_": None}]}, "input[0].async_"),
        ("messages", CLAUDE, {"max_tokens": None}, "Field required"),
        ("messages", "claude-haiku-4-5", {"max_tokens": 128_000}, "64000"),
        ("messages", CLAUDE, {"temperature": 0}, "temperature"),
        ("messages", CLAUDE, {"context_management": {}}, "context_management"),
        ("messages", CLAUDE, {"thinking": {"type": "enabled", "budget_tokens": 2000}}, "adaptive"),
        ("messages", CLAUDE, {"system": [{"cache_control": {"type": "ephemeral"}}] * 5}, "cache_control"),
        ("messages", CLAUDE, {"messages": [{"content": [{"type": "tool_use", "id": "a"}]}]}, "tool_result"),
        ("messages", "claude-haiku-4-5", {"messages": HUGE}, "prompt is too long"),
        ("gemini", GEMINI, {"generation_config": {"max_tokens": 5}}, "maxTokens"),
        ("gemini", GEMINI, {"generationConfig": {"maxOutputTokens": 100_000}}, "65536"),
        ("gemini", GEMINI, {"contents": [{"role": "assistant", "parts": [{"text": "a"}]}]}, "role"),
        ("gemini", GEMINI, {"contents": [{"parts": [{"functionCall": {}}]}]}, "thought_signature"),
    ],
)
def test_what_a_provider_refuses(server, protocol, model, changes, complaint):
    status, message = post(server, protocol, model, changes)
    assert status == 400
    assert complaint in message


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("gpt-4o", {"tools": [FUNCTION], "temperature": 0, "max_tokens": 100}),
        ("gpt-5.6-sol", {"tools": [FUNCTION], "reasoning_effort": "none"}),
        ("gpt-oss-20b", {"colour": 1}),
    ],
)
def test_each_model_has_its_own_rules(server, model, changes):
    assert post(server, "chat", model, changes) == (200, "")


def test_missing_headers(server):
    assert [post(server, *each, {}, headers={})[0] for each in MODELS] == [401, 401, 401, 401, 403]
    assert "anthropic-version" in post(server, "messages", CLAUDE, {}, {"x-api-key": server.key})[1]


@pytest.mark.parametrize(("protocol", "model"), MODELS)
def test_the_small_request_is_accepted_and_leaves_the_script_alone(server, protocol, model):
    before = len(server.questions), len(server.billed), len(server.small_questions)
    assert post(server, protocol, model, APIS[protocol].small_request(model)[1]) == (200, "")
    assert (len(server.questions), len(server.billed), len(server.small_questions) - 1) == before


@pytest.mark.parametrize("limit", [None, 500])
@pytest.mark.parametrize(("protocol", "model"), MODELS)
def test_the_call_of_naive_and_the_judge_is_accepted(server, protocol, model, limit, tmp_path, monkeypatch):
    monkeypatch.setenv("OUR_KEY", server.key)
    settings = ModelSettings(
        model=model, endpoint=server.url, protocol=protocol, api_key_env="OUR_KEY", max_output_tokens=limit
    )
    meter = Meter(tmp_path / "requests.jsonl", RunBudget())
    with open_gateway(endpoint_of(settings, "naive"), Prices(), meter) as gateway:
        assert gateway.ask("hi", 60, Cancellation()) == "hello"
    default = 32_000 if protocol == "messages" else None
    assert APIS[protocol].output_limit(server.questions[-1].body) == (limit or default)
