"""What the gateway reads from requests and replies of each API."""

import pytest

from assay.config.tools import Price
from assay.gateway.prices import Prices
from assay.gateway.protocols import APIS, find_route
from assay.gateway.protocols.base import SMALL_LIMIT, Reading
from assay.gateway.protocols.messages import long_cache_writes
from assay.records.run import Tokens


@pytest.mark.parametrize("protocol", APIS)
def test_the_small_request_is_a_metered_call_with_a_limit(protocol):
    path, body = APIS[protocol].small_request("some-model")
    route = find_route(path)
    assert (route.protocol, route.metered) == (protocol, True)
    assert APIS[protocol].objection(body) is None
    assert APIS[protocol].output_limit(body) == SMALL_LIMIT


@pytest.mark.parametrize(
    ("protocol", "body", "limit"),
    [
        ("chat", {"n": 3}, None),
        ("chat", {"max_tokens": -1}, None),
        ("chat", {"max_tokens": True}, None),
        ("chat", {"max_tokens": 10, "max_completion_tokens": 50, "n": 3}, 150),
        ("chat", {"max_tokens": 10.0, "n": "4"}, 40),
        ("responses", {"max_output_tokens": None}, None),
        ("responses", {"max_output_tokens": 70}, 70),
        ("messages", {"max_tokens": 9}, 9),
        ("gemini", {"generationConfig": {"maxOutputTokens": 5, "candidateCount": 2}}, 10),
        ("gemini", {"generation_config": {"max_output_tokens": 5, "candidate_count": 8}}, 40),
        ("gemini", {"generationConfig": []}, None),
    ],
)
def test_the_output_limit_counts_every_candidate(protocol, body, limit):
    assert APIS[protocol].output_limit(body) == limit


@pytest.mark.parametrize(
    ("protocol", "event", "cut", "whole"),
    [
        ("chat", lambda why: {"choices": [{"finish_reason": why}]}, "length", "stop"),
        ("responses", lambda why: {"incomplete_details": {"reason": why}}, "max_output_tokens", None),
        (
            "responses",
            lambda why: {"type": "response.incomplete", "response": {"incomplete_details": {"reason": why}}},
            "max_output_tokens",
            "content_filter",
        ),
        ("messages", lambda why: {"stop_reason": why}, "max_tokens", "end_turn"),
        ("messages", lambda why: {"delta": {"stop_reason": why}}, "max_tokens", "tool_use"),
        ("gemini", lambda why: {"candidates": [{"finishReason": why}]}, "MAX_TOKENS", "STOP"),
    ],
)
def test_a_reply_that_ends_at_its_limit_is_cut(protocol, event, cut, whole):
    for reason in (cut, whole):
        reading = Reading()
        APIS[protocol].read(event(reason), reading)
        APIS[protocol].read({}, reading)
        assert reading.cut == (reason == cut)


@pytest.mark.parametrize(("kind", "allowed"), [("wait_20261101", True), ("web_search_20260318", False)])
def test_a_tool_that_the_client_runs_is_no_objection(kind, allowed):
    assert (APIS["messages"].objection({"tools": [{"type": kind}]}) is None) == allowed


def test_a_compaction_is_billed_beside_the_message():
    compaction = {"type": "compaction", "input_tokens": 9000, "output_tokens": 700}
    compaction |= {"cache_creation_input_tokens": 50, "cache_creation": {"ephemeral_1h_input_tokens": 50}}
    message = {"input_tokens": 10, "output_tokens": 5}
    usage = message | {"iterations": [compaction, message | {"type": "message"}]}
    assert APIS["messages"].tokens(usage) == Tokens(input=9010, cache_write=50, output=705)
    assert long_cache_writes(usage).hour == 50


@pytest.mark.parametrize(
    ("prices", "written", "dollars"),
    [
        (Prices(), 100_000, 0.05 * 2.5 + 0.05 * 5),
        (Prices(), 400_000, 0.2 * 5 + 0.2 * 10),  # a long prompt has higher rates
        (Prices({"gpt-6.1-sol": Price(input=4, output=0, cache_write=5)}), 100_000, 0.05 * 5 + 0.05 * 10),
    ],
)
def test_a_cache_write_for_twelve_hours_costs_double(prices, written, dollars):
    details = {"cache_write_tokens": written, "cache_write_tokens_details": {"ttl_12h_tokens": written // 2}}
    usage = {"input_tokens": written, "input_tokens_details": details}
    cost = prices.cost(APIS["responses"].tokens(usage), ("gpt-6.1-sol",), "", long_cache_writes(usage))
    assert cost == pytest.approx(dollars)
