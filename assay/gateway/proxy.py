"""Vet a tool's request, and pass the reply back as it comes."""

import json
import re
from contextlib import suppress

from aiohttp import web

from assay.gateway.blame import Retrier
from assay.gateway.events import objects
from assay.gateway.exchange import new_call
from assay.gateway.meter import Meter
from assay.gateway.protocols import APIS, ApiRoute, find_route
from assay.gateway.protocols.base import Json, text
from assay.gateway.protocols.chat import ask_for_usage, is_only_usage
from assay.gateway.provider import ModelRequest
from assay.gateway.sender import HttpReply, Listener, Sender, Sent, error_reply
from assay.gateway.transcript.dialects import DIALECTS, Reply
from assay.gateway.transcript.recorder import Recorder
from assay.records.call import CallResult

# These search the web with no tool in the request.
_WEB_MODEL = re.compile(r"-search\b|deep-research|:online\b|\bsonar\b|\bcompound\b")
_TIER_KEYS = ("service_tier", "serviceTier", "speed")
_DEARER_TIERS = ("priority", "fast")
_ENDED = "further calls, as this trial has been ended"


class Proxy:
    def __init__(self, sender: Sender, retrier: Retrier, meter: Meter, recorder: Recorder) -> None:
        self._sender = sender
        self._referee = retrier
        self._meter = meter
        self._recorder = recorder

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        route = find_route(request.path) if request.method == "POST" else None
        if route is None:
            return self._refuse(request, "", 404, f"{request.method} {request.path}, which is no model call")
        raw = await request.read()
        found = objects(raw) if raw.lstrip().startswith(b"{") else []
        if not found:
            return self._refuse(request, "", 400, "a body that is not a JSON object")
        body = found[0]
        model = route.model or text(body.get("model"))
        if objection := self._objection(route, model, body):
            return self._refuse(request, model, 400, objection)
        if self._meter.stop:
            return self._refuse(request, model, 402, _ENDED)
        unasked_usage = route.protocol == "chat" and ask_for_usage(body)
        # Encoded afresh, so that the provider reads exactly what was vetted, even where a key was repeated.
        payload, limit = json.dumps(body).encode(), APIS[route.protocol].output_limit(body)
        vetted = ModelRequest(route, route.path, model, payload, limit, request.query, request.headers)
        if not route.metered:
            return _response(await self._sender.send_free(vetted))
        tool = _Tool(request, route, unasked_usage)
        sent = await self._deliver(vetted, body, tool)
        if tool.stream is not None:
            return tool.stream
        return _response(sent.reply) if sent else self._refuse(request, model, 402, _ENDED)

    async def _deliver(self, request: ModelRequest, body: Json, tool: "_Tool") -> Sent | None:
        """The transcript has the call as the tool saw it, without the gateway's own repeats."""
        dialect, sent = DIALECTS[request.route.protocol], None
        step = self._recorder.asked(dialect.request(body))
        try:
            sent = await self._referee.deliver(request, tool)
            for document in objects(sent.reply.body) if sent and sent.reply.status == 200 else ():
                dialect.reply(document, tool.reply)
        finally:
            self._recorder.replied(step, tool.reply.parts, sent.call if sent else None)
        return sent

    def _objection(self, route: ApiRoute, model: str, body: Json) -> str | None:
        endpoint = self._sender.endpoint
        # A deliberate choice of model stands, whatever it is called.
        if model != endpoint.model and _WEB_MODEL.search(model):
            return f"the model {model}, which searches the web"
        if model != endpoint.model and route.protocol == "bedrock" and "anthropic." not in model:
            return f"the model {model}, whose replies on Bedrock it could not meter"
        if self._meter.has_budget and route.metered and not self._sender.prices.knows(model, endpoint.url):
            return f"the model {model!r}, which has no price to hold against the budget"
        tier = next((body[key] for key in _TIER_KEYS if text(body.get(key)).lower() in _DEARER_TIERS), None)
        if tier and model not in self._sender.prices.overrides:
            return f'the {tier} tier, which costs more than the list price; give [prices."{model}"]'
        return APIS[route.protocol].objection(body)

    def _refuse(self, request: web.BaseRequest, model: str, status: int, what: str) -> web.Response:
        self._meter.record(new_call(request.path, model, CallResult.REFUSED, what))
        return _response(error_reply(status, f"Assay's gateway refuses {what}."))


class _Tool(Listener):
    """The tool's end of one call. It may hang up, and the reply is still read, since the usage comes last."""

    def __init__(self, request: web.BaseRequest, route: ApiRoute, unasked_usage: bool) -> None:
        self._request, self._unasked_usage = request, unasked_usage
        self._dialect, self.reply = DIALECTS[route.protocol], Reply()
        self.stream: web.StreamResponse | None = None

    def is_gone(self) -> bool:
        return self._request.transport is None or self._request.transport.is_closing()

    async def begin(self, headers: dict[str, str]) -> None:
        self.stream = web.StreamResponse(headers=headers)
        with suppress(ConnectionError):
            await self.stream.prepare(self._request)

    async def take(self, piece: bytes, events: list[Json]) -> None:
        for event in events:
            self._dialect.reply(event, self.reply)
        # A client that did not ask for the usage event may fail on its empty choices.
        if self.stream is not None and not (self._unasked_usage and any(map(is_only_usage, events))):
            with suppress(ConnectionError):
                await self.stream.write(piece)


def _response(reply: HttpReply) -> web.Response:
    return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
