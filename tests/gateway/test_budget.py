"""A budget is a ceiling, however many calls are made at once."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from assay.cancellation import Cancellation
from assay.config.tools import Price
from assay.gateway import ledger, sender
from assay.gateway.endpoint import Endpoint
from assay.gateway.ledger import Room, RunLedger
from assay.gateway.meter import Meter, RunBudget
from assay.gateway.prices import Prices
from assay.gateway.scripted.script import Raw
from assay.gateway.scripted.server import scripted_model
from assay.gateway.server import open_gateway

PRICES = Prices({"m": Price(input=0, output=1000)})  # a dollar for 1,000 tokens


@pytest.fixture
def spend(tmp_path, monkeypatch):
    """Makes calls at once, each as (its trial, its token limit, the tokens that it is billed)."""
    monkeypatch.setattr(sender, "QUEUE_SECONDS", 0.005)

    def run(calls, run_budget=None, trial_budget=None, hold=lambda: time.sleep(0.005)):
        billed, shared = [], RunBudget(run_budget)

        def script(question):
            trial, tokens = json.loads(question.body["user"])
            billed.append((trial, tokens / 1000))
            hold()
            reply = {"choices": [{"finish_reason": "stop"}], "usage": {"completion_tokens": tokens}}
            return Raw(200, (json.dumps(reply).encode(),))

        def call(trial, limit, tokens):
            body = {"model": "m", "user": json.dumps([trial, tokens])} | (
                {"max_tokens": limit} if limit else {}
            )
            gateways[trial].post("/chat/completions", body, 120, Cancellation())

        with scripted_model(script) as model, ExitStack() as stack, ThreadPoolExecutor(len(calls)) as pool:
            meters = {each[0]: Meter(tmp_path / "calls.jsonl", shared, trial_budget, "m") for each in calls}
            gateways = {
                trial: stack.enter_context(open_gateway(Endpoint(model.url, "m"), PRICES, meter))
                for trial, meter in meters.items()
            }
            list(pool.map(call, *zip(*calls, strict=True)))
        assert shared.ledger.spent() == pytest.approx(sum(dollars for _, dollars in billed))
        return billed, meters

    return run


@pytest.mark.parametrize("seed", range(20))
def test_spend_passes_a_budget_by_at_most_one_call_and_ends_no_trial_within_it(spend, seed):
    draw = random.Random(seed)
    limits = [draw.choice([None, 100, 500, 2000]) for _ in range(50 if seed % 2 else draw.randint(2, 50))]
    calls = [(draw.randrange(4), limit, draw.randint(1, limit or 3000)) for limit in limits]
    wanted = sum(tokens for *_, tokens in calls) / 1000
    run_budget = wanted * draw.uniform(0.05, 1.5) if seed % 3 else None
    trial_budget = wanted * draw.uniform(0.02, 0.6) if seed % 3 != 1 else None
    billed, meters = spend(calls, run_budget, trial_budget)
    if run_budget:
        assert sum(dollars for _, dollars in billed) - billed[-1][1] <= run_budget
    for trial, meter in meters.items():
        own = [dollars for each, dollars in billed if each == trial]
        needs = [tokens / 1000 for each, _, tokens in calls if each == trial]
        if trial_budget:
            assert sum(own[:-1]) <= trial_budget
        if sum(needs) < (trial_budget or 1e9) and wanted < (run_budget or 1e9):
            assert (meter.stop, len(own)) == (None, len(needs))


def test_calls_that_fit_together_go_together(spend):
    together = threading.Barrier(4)
    billed, _ = spend([(0, 1000, 10)] * 4, run_budget=4.5, trial_budget=4.5, hold=lambda: together.wait(60))
    assert (len(billed), together.broken) == (4, False)


def test_a_lost_workers_reservation_lapses(monkeypatch):
    run_ledger = RunLedger()
    assert [run_ledger.reserve(name, 6, 10) for name in "ab"] == [Room.NOW, Room.LATER]
    monkeypatch.setattr(ledger, "LEASE_SECONDS", -1)
    run_ledger.renew("a", 6)
    assert run_ledger.reserve("b", 6, 10) is Room.NOW
