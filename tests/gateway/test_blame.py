"""A control request decides whose fault a failed call is, whatever its status."""

import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from assay.gateway.faults import retry_after
from assay.gateway.ledger import read_calls
from assay.gateway.meter import Stop
from assay.gateway.provider import Provider
from assay.gateway.scripted.script import Raw, Say
from assay.records.call import CallResult

FAILURES = {
    "spend cap": Raw(400, (b'{"error": {"message": "You have reached your usage limits."}}',)),
    "key": Raw(401),
    "path": Raw(404),
    "rate limit": Raw(429),
    "outage": Raw(529),
    "login page": Raw(200, (b"<html>Sign in</html>",)),
}


@pytest.fixture
def known(rig, tmp_path):
    """A gateway whose provider has answered one request. `script` takes over from the second."""

    def start(script, provider=None):
        calls = itertools.count()
        provider = provider or Provider(ledger_file=tmp_path / "controls.jsonl")
        made = rig(lambda question: script(question) if next(calls) else Say("first"), provider=provider)
        assert made.chat(user="good")[0] == 200
        return made

    return start


def results(rig):
    return {call.result for call in rig.finish()[1:]}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_that_the_control_shares_is_the_providers(known, failure):
    rig = known(lambda question: FAILURES[failure])
    rig.chat()
    assert (rig.meter.stop, rig.meter.stopped.is_set()) == (Stop.PROVIDER, True)
    assert rig.meter.cause.startswith(str(FAILURES[failure].status))
    assert CallResult.BAD_REQUEST not in results(rig)


@pytest.mark.parametrize("failure", FAILURES)
def test_the_same_failure_beside_a_good_control_is_the_tools(known, failure, tmp_path):
    rig = known(lambda question: Say("fine") if question.body.get("user") == "good" else FAILURES[failure])
    assert rig.chat()[0] == FAILURES[failure].status
    assert (rig.meter.stop, results(rig)) == (None, {CallResult.BAD_REQUEST})
    assert {call.result for call in read_calls(tmp_path / "controls.jsonl")} == {CallResult.ANSWERED}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_passing_failure_never_reaches_the_tool(known, failure):
    replies = iter([FAILURES[failure]])
    rig = known(lambda question: next(replies, Say("at last")))
    status, reply = rig.chat()
    assert (status, b"at last" in reply) == (200, True)
    assert [call.result for call in rig.finish()[1:]] == [CallResult.PROVIDER_FAULT, CallResult.ANSWERED]


def test_an_endpoint_that_is_down_costs_nothing(rig):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        rig = rig(url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert rig.chat()[0] == 502
    assert {call.cost_usd for call in rig.finish()} == {0}


def test_a_tool_that_keeps_sending_a_bad_request_is_ended_after_one_control(known, tmp_path):
    rig = known(lambda question: Say("fine") if question.body.get("user") == "good" else Raw(400))
    assert [rig.chat()[0] for _ in range(9)] == [400] * 8 + [402]
    assert (rig.meter.stop, len(read_calls(tmp_path / "controls.jsonl"))) == (Stop.FAILING, 1)


def test_one_back_off_holds_every_trial_and_stops_their_clocks(rig, tmp_path):
    provider, arrivals = Provider(ledger_file=tmp_path / "controls.jsonl"), []

    def script(question):
        arrivals.append(time.monotonic())
        return Raw(429, headers={"retry-after": "1"}) if len(arrivals) == 1 else Say("now")

    first = rig(script, provider=provider)
    url = f"{first.model.url}/v1"
    second = rig(url=url, provider=Provider(provider.backoffs))
    with ThreadPoolExecutor() as background:
        waiting = background.submit(first.chat)
        while not (provider.backoffs.seconds_left(url) or waiting.done()):
            time.sleep(0.001)
        assert (second.chat()[0], waiting.result()[0]) == (200, 200)
    assert [later - arrivals[0] >= 1 for later in arrivals[1:]] == [True, True]
    assert first.meter.clock.waited() >= 1


def test_a_wait_of_hours_pauses_at_once(known):
    rig = known(lambda question: Raw(429, headers={"retry-after": "7200"}))
    rig.chat()
    assert (rig.meter.stop, "7200 s" in rig.meter.cause, len(rig.model.questions)) == (Stop.PROVIDER, True, 2)


def test_a_tool_that_hangs_up_during_a_back_off_has_not_failed(known):
    asked = threading.Event()
    rig = known(lambda question: asked.set() or Raw(429, headers={"retry-after": "600"}))
    with closing(rig.gateway.connect()) as connection:
        connection.request("POST", "/chat/completions", '{"model": "m"}')
        assert asked.wait(60)
    rig.finish()
    assert (rig.meter.gave_up, len(rig.model.questions)) == (True, 2)


def test_retry_after_in_all_its_forms():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(3600, abs=60)
    assert retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert [retry_after({"retry-after": text}) for text in ("-3", "soon", "nan")] == [0, None, None]
