"""Headers and keys as a company's proxy wants them. Every secret here is made up."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from assay.config.tools import ModelSettings
from assay.errors import InputError
from assay.gateway import keys
from assay.gateway.endpoint import Endpoint
from assay.gateway.meter import Meter, RunBudget
from assay.gateway.prices import Prices
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.gateway.server import open_gateway
from assay.gateway.upstream import request_headers
from assay.tools.prepare import endpoint_of


def endpoint_at(url, **settings):
    return endpoint_of(ModelSettings(model="m", endpoint=url, **settings), "ours")


@pytest.fixture
def call(tmp_path):
    """Each through a gateway of its own, as each trial has."""

    def post(endpoint, headers=None):
        meter = Meter(tmp_path / "requests.jsonl", RunBudget())
        with open_gateway(endpoint, Prices(), meter) as gateway, closing(gateway.connect()) as connection:
            connection.request("POST", "/chat/completions", '{"model": "m"}', headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    return post


@pytest.fixture
def printer(tmp_path):
    """A command that prints another token each time, and the count of its runs."""
    runs = tmp_path / "runs"
    return f"echo >>{runs}; echo made-up-token-$(wc -l <{runs})", lambda: len(runs.read_text())


def test_the_users_headers_are_sent_and_no_tool_can_replace_them(call, monkeypatch):
    monkeypatch.setenv("OUR_KEY", "made-up-key-1")
    monkeypatch.setenv("PROXY_TOKEN", "made-up-proxy-token")
    with scripted_model(lambda question: Say("")) as model:
        endpoint = endpoint_at(
            model.url,
            api_key_env="OUR_KEY",
            api_key_header="api-key",
            headers={"X-Team": "shop", "User-Agent": "ours", "Anthropic-Beta": "b"},
            header_env={"X-Token": "PROXY_TOKEN"},
        )
        theirs = dict.fromkeys(("x-team", "user-agent", "X-TOKEN", "api-key", "authorization"), "the tool's")
        call(endpoint, theirs | {"anthropic-beta": "a"})
    sent = model.questions[0].headers
    expected = {"x-team": "shop", "x-token": "made-up-proxy-token", "api-key": "made-up-key-1"}
    assert sent.items() >= (expected | {"user-agent": "ours", "anthropic-beta": "a,b"}).items()
    assert "the tool's" not in sent.values()
    assert "made-up" not in repr(endpoint)


@pytest.mark.parametrize(
    ("name", "forwarded"),
    [
        *((name, True) for name in ("X-App", "x-stainless-retry-count", "x-goog-api-client", "thread-id")),
        *((name, True) for name in ("x-claude-code-session-id", "x-client-request-id", "x-session-affinity")),
        *((name, False) for name in ("OpenAI-Organization", "anthropic-workspace-id", "x-goog-user-project")),
        *((name, False) for name in ("x-portkey-custom-host", "X-Forwarded-Host", "Cookie", "x-api-key")),
    ],
)
def test_a_tool_may_describe_itself_but_not_pick_the_account_or_the_route(name, forwarded):
    sent = request_headers(Endpoint("http://127.0.0.1"), "chat", {name: "value"}, None)
    assert (name.lower() in sent) == forwarded


@pytest.mark.parametrize(
    ("host", "key_header", "protocol", "key", "header"),
    [
        ("shop.openai.azure.com", None, "responses", "k", {"api-key": "k"}),
        ("shop.openai.azure.com", None, "chat", "eyJ.t", {"authorization": "Bearer eyJ.t"}),
        ("shop.services.ai.azure.com", None, "messages", "k", {"x-api-key": "k"}),
        ("llm.example.com", "Authorization", "messages", "k", {"authorization": "Bearer k"}),
    ],
)
def test_the_key_goes_in_one_header_only(host, key_header, protocol, key, header):
    sent = request_headers(Endpoint(f"https://{host}", key_header=key_header), protocol, {}, key)
    assert {name: value for name, value in sent.items() if value.endswith(key)} == header


def test_one_token_serves_every_trial_until_it_is_refused(call, printer):
    command, runs = printer
    with scripted_model(lambda question: Say(""), key="made-up-token-1") as model:
        tools = [endpoint_at(model.url, api_key_command=command) for _ in range(2)]
        assert ([call(each)[0] for each in tools * 2], runs()) == ([200] * 4, 1)
        model.key = "made-up-token-2"
        with ThreadPoolExecutor(6) as threads:
            assert ([status for status, _ in threads.map(call, tools * 3)], runs()) == ([200] * 6, 2)
    with pytest.raises(TypeError):
        pickle.dumps(tools[0])


def test_refusals_cannot_keep_the_command_running_and_no_secret_comes_back(
    call, printer, tmp_path, monkeypatch
):
    command, runs = printer
    monkeypatch.setattr(keys, "_SECONDS_AFTER_A_USELESS_RENEWAL", 3600)
    monkeypatch.setenv("PROXY_TOKEN", "Basic made-up/proxy+token")

    def echo(question):
        seen = [each.headers["authorization"] for each in model.questions[:2]]
        seen += [question.headers["x-token"].split()[1], question.path]
        return Raw(403, (json.dumps({"error": f"bad {seen}"}).replace("/", r"\/").encode(),))

    with scripted_model(echo) as model:
        url = f"{model.url}?key=made-up-in-url"
        endpoint = endpoint_at(url, api_key_command=command, header_env={"X-Token": "PROXY_TOKEN"})
        replies = [call(endpoint) for _ in range(3)]
    assert ([status for status, _ in replies], runs()) == ([403] * 3, 2)
    for seen in (str(replies), (tmp_path / "requests.jsonl").read_text()):
        assert "Bearer" in seen
        assert "made-up" not in seen


def test_a_command_that_fails_later_is_a_fault_of_the_endpoint(call, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfmade-up-token\r\n")
    with scripted_model(lambda question: Say(""), key="made-up-token") as model:
        endpoint = endpoint_at(model.url, api_key_command=f"cat {tmp_path}/token && rm {tmp_path}/token")
        assert call(endpoint)[0] == 200
        model.key = "another"
        status, reply = call(endpoint)
    assert status == 502
    assert "`api_key_command` exited with 1" in reply


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"api_key_command": "echo made-up; exit 4"}, "ours needs an API key.*exited with 4"),
        ({"api_key_command": "true"}, "printed nothing"),
        ({"api_key_command": "echo Logged in; echo made-up"}, "printed no token"),
        ({"header_env": {"X-Token": "NOT_SET_ANYWHERE"}}, "header X-Token, and NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_secret_that_cannot_be_had_is_named_and_not_shown(settings, complaint):
    with pytest.raises(InputError, match=complaint) as raised:
        endpoint_at("http://127.0.0.1", **settings)
    assert "made-up" not in str(raised.value)
