"""What the gateway reads from requests and replies of each API."""

import pytest

from assay.gateway.protocols import APIS, find_route
from assay.gateway.protocols.base import SMALL_LIMIT, Reading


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
