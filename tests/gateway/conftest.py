import json
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from assay.config.tools import Price
from assay.gateway import blame
from assay.gateway.endpoint import Endpoint
from assay.gateway.meter import Meter, RunBudget
from assay.gateway.prices import Prices
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import ScriptedModel, scripted_model
from assay.gateway.server import Gateway, open_gateway

# A dollar a call, near enough: the scripted model bills about 1,000 input tokens.
PRICES = Prices({"m": Price(input=1000, output=0, cache_read=0, cache_write=0)})


@dataclass
class Rig:
    """A gateway in front of a scripted model."""

    model: ScriptedModel
    gateway: Gateway
    meter: Meter
    ledger: Path
    key: str
    resources: ExitStack

    def post(self, path, body, headers=None):
        with closing(self.gateway.connect()) as connection:
            connection.request(
                "POST", path, body if isinstance(body, bytes) else json.dumps(body), headers or {}
            )
            reply = connection.getresponse()
            return reply.status, reply.read()

    def chat(self, **fields):
        return self.post("/chat/completions", {"model": "m", "messages": []} | fields)

    def finish(self):
        self.resources.close()
        return self.meter.calls


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(blame, "PAUSES_SECONDS", (0.001,) * len(blame.PAUSES_SECONDS))
    with ExitStack() as everything:

        def start(
            script=lambda question: Say("hello"),
            *,
            budget=None,
            run_budget=None,
            protocol="chat",
            url=None,
            provider=None,
        ):
            model = everything.enter_context(scripted_model(script))
            resources = everything.enter_context(ExitStack())
            key, ledger = "sk-the-real-secret", tmp_path / "requests.jsonl"
            meter = Meter(ledger, run_budget or RunBudget(), budget, "m")
            endpoint = Endpoint(url or f"{model.url}/v1", "m", protocol, key)
            gateway = resources.enter_context(open_gateway(endpoint, PRICES, meter, provider))
            return Rig(model, gateway, meter, ledger, key, resources)

        yield start
