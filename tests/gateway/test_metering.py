import json
import threading

import pytest

from assay.cancellation import Cancellation
from assay.config.tools import Price
from assay.gateway.ledger import RunLedger, models_seen, read_calls, total_cost
from assay.gateway.meter import RunBudget, Stop
from assay.gateway.prices import LongWrites, Prices
from assay.gateway.scripted.script import Raw
from assay.records.call import CallResult
from assay.records.run import Tokens

EVENTS = {"content-type": "text/event-stream"}
FIRST = b'data: {"model": "m-2026", "choices": [{"delta": {"content": "a"}}]}\n\n'
LAST = b'data: {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":2}}\n\n'


def held_back(release):
    def chunks():
        yield FIRST
        assert release.wait(60)
        yield LAST

    return lambda question: Raw(200, chunks(), EVENTS)


def start_stream(gateway):
    connection = gateway.connect()
    connection.request("POST", "/chat/completions", json.dumps({"model": "m", "stream": True}))
    return connection, connection.getresponse()


@pytest.mark.parametrize(
    ("path", "stream"),
    [
        *(
            (path, stream)
            for path in ("/chat/completions", "/responses", "/v1/messages")
            for stream in (0, 1)
        ),
        ("/v1beta/models/m:generateContent", 0),
        ("/v1beta/models/m:streamGenerateContent?alt=sse", 0),
    ],
)
def test_metered_tokens_equal_what_was_billed(rig, path, stream):
    rig = rig()
    status, reply = rig.post(path, {"model": "m", "stream": bool(stream)})
    [call] = rig.finish()
    assert (status, b"hello" in reply) == (200, True)
    assert [call.tokens] == rig.model.billed
    assert (call.result, call.estimated, call.cost_usd) == (CallResult.ANSWERED, False, 1)
    assert read_calls(rig.ledger) == [call]


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages", "gemini"])
def test_assay_can_ask_in_every_protocol(rig, protocol):
    rig = rig(protocol=protocol)
    assert rig.gateway.ask("hi", 60, Cancellation()) == "hello"
    assert rig.model.questions[0].protocol == protocol


def test_usage_reaches_only_a_client_that_asked_for_it(rig):
    rig = rig()
    assert b"usage" not in rig.chat(stream=True)[1]
    assert b"usage" in rig.chat(stream=True, stream_options={"include_usage": True})[1]


def test_an_event_arrives_before_the_provider_has_sent_the_next(rig):
    release = threading.Event()
    rig = rig(held_back(release))
    connection, reply = start_stream(rig.gateway)
    assert reply.read(len(FIRST)) == FIRST
    release.set()
    assert reply.read() == LAST
    connection.close()
    assert models_seen(rig.finish()) == ("m", "m-2026")


def test_hanging_up_does_not_dodge_the_meter(rig):
    release = threading.Event()
    rig = rig(held_back(release))
    connection, reply = start_stream(rig.gateway)
    reply.close()
    connection.close()
    [under_way] = read_calls(rig.ledger)
    assert (under_way.result, under_way.estimated, under_way.cost_usd > 0) == (CallResult.OPEN, True, True)
    release.set()
    assert [call.tokens for call in rig.finish()] == [Tokens(input=7, output=2)]


def test_events_split_anywhere_are_read_whole(rig):
    stream = (FIRST + LAST).replace(b"\n", b"\r\n")
    rig = rig(lambda question: Raw(200, tuple(bytes([byte]) for byte in stream), EVENTS))
    assert rig.chat(stream=True) == (200, stream)
    assert rig.finish()[0].tokens == Tokens(input=7, output=2)


def test_a_reply_without_usage_is_estimated_and_never_free(rig):
    rig = rig(lambda question: Raw(200, (FIRST, b"data: [DONE]\n\n"), EVENTS))
    rig.chat(stream=True)
    [call] = rig.finish()
    assert (call.result, call.estimated, call.cost_usd > 0) == (CallResult.ANSWERED, True, True)


def test_passing_the_trial_budget_ends_the_tool(rig):
    rig = rig(budget=1.5)
    ended = rig.meter.stopped
    rig.chat()
    assert not ended.is_set()
    assert [rig.chat()[0], rig.chat()[0]] == [200, 402]
    assert (ended.is_set(), rig.meter.stop, len(rig.model.questions)) == (True, Stop.TRIAL_BUDGET, 2)


def test_the_run_budget_is_shared(rig):
    run_budget = RunBudget(2.5, RunLedger(spent=1))
    first, second = rig(run_budget=run_budget), rig(run_budget=run_budget)
    assert [first.chat()[0], second.chat()[0], first.chat()[0]] == [200, 200, 402]
    assert (first.meter.stop, second.meter.stop) == (Stop.RUN_BUDGET, None)
    assert run_budget.ledger.spent() == pytest.approx(3)


def test_an_unpriced_model_costs_an_unknown_sum_and_cannot_spend_a_budget(rig):
    free, limited = rig(), rig(budget=5)
    assert (free.chat(model="mystery")[0], limited.chat(model="mystery")[0]) == (200, 400)
    assert total_cost(free.finish()) is None
    assert limited.model.questions == []


def test_prices_come_from_the_table_unless_overridden():
    tokens = Tokens(input=1_000_000, cache_read=1_000_000, output=1_000_000)
    assert Prices().cost(tokens, ("gpt-4o-2024-08-06",), "http://127.0.0.1/v1") == 2.5 + 1.25 + 10
    ours = Prices({"gpt-4o": Price(input=1, output=2)})
    assert ours.cost(tokens, ("gpt-4o-2024-08-06", "gpt-4o"), "http://127.0.0.1/v1") == 4
    assert ours.name != Prices().name


def test_cache_writes_for_an_hour_cost_more():
    arguments = (Tokens(cache_write=100_000), ("claude-sonnet-4-5",), "http://127.0.0.1")
    assert (Prices().cost(*arguments), Prices().cost(*arguments, LongWrites(hour=100_000))) == (0.375, 0.6)


def test_a_torn_line_loses_no_other_call(rig):
    rig = rig()
    rig.chat()
    [call] = rig.finish()
    with rig.ledger.open("a") as file:
        file.write('{"format_version": 1, "id": "to')
    RunLedger().enter(rig.ledger, call.model_copy(update={"id": "next"}), 0)
    assert total_cost(read_calls(rig.ledger)) == 2


def test_a_dearer_tier_needs_the_users_own_price(rig):
    rig = rig()
    status, reply = rig.chat(model="gpt-4o", service_tier="priority")
    assert (status, b"costs more than the list price" in reply, rig.model.questions) == (400, True, [])
    assert rig.chat(service_tier="priority")[0] == 200
