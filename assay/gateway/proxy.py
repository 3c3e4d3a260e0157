"""Vet a tool's request, send it on with the real key, and pass the reply back as it comes."""

import asyncio
import json
import re
from contextlib import closing, suppress

import aiohttp
from aiohttp import web

from assay.gateway.endpoint import Endpoint
from assay.gateway.events import objects, pieces
from assay.gateway.exchange import Exchange, new_call
from assay.gateway.meter import Meter
from assay.gateway.prices import Prices
from assay.gateway.protocols import APIS, Route, find_route
from assay.gateway.protocols.base import Json, text
from assay.gateway.protocols.chat import ask_for_usage, is_only_usage
from assay.gateway.upstream import send
from assay.records.call import CallResult

_REPLY_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
# These search the web with no tool in the request.
_WEB_MODEL = re.compile(r"-search\b|deep-research|:online\b|\bsonar\b|\bcompound\b")
_NETWORK_FAULTS = (aiohttp.ClientError, TimeoutError)


class Proxy:
    def __init__(
        self, endpoint: Endpoint, prices: Prices, meter: Meter, client: aiohttp.ClientSession
    ) -> None:
        self._endpoint = endpoint
        self._prices = prices
        self._meter = meter
        self._client = client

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
        if not self._meter.admits():
            return self._refuse(request, model, 402, "further calls, as this trial has been ended")
        if not route.metered:
            return await self._forward_free(request, route, body)
        return await self._forward(request, route, model, body)

    def _objection(self, route: Route, model: str, body: Json) -> str | None:
        # A deliberate choice of model stands, whatever it is called.
        if model != self._endpoint.model and _WEB_MODEL.search(model):
            return f"the model {model}, which searches the web"
        if self._meter.has_budget and route.metered and not self._prices.knows(model, self._endpoint.url):
            return f"the model {model!r}, which has no price to hold against the budget"
        return APIS[route.protocol].objection(body)

    def _refuse(self, request: web.BaseRequest, model: str, status: int, what: str) -> web.Response:
        self._meter.record(new_call(request.path, model, CallResult.REFUSED, what))
        return _error(status, f"Assay's gateway refuses {what}.")

    async def _send(self, request: web.BaseRequest, route: Route, payload: bytes) -> aiohttp.ClientResponse:
        return await send(
            self._client,
            self._endpoint,
            route.protocol,
            request.path,
            payload,
            request.query,
            request.headers,
        )

    async def _whole(self, upstream: aiohttp.ClientResponse) -> tuple[web.Response, bytes]:
        async with upstream:
            body = self._endpoint.hide_key(await upstream.read())
        return web.Response(status=upstream.status, body=body, headers=_reply_headers(upstream)), body

    async def _forward_free(self, request: web.BaseRequest, route: Route, body: Json) -> web.Response:
        try:
            reply, _ = await self._whole(await self._send(request, route, json.dumps(body).encode()))
        except _NETWORK_FAULTS as error:
            return _error(502, _describe(error))
        return reply

    async def _forward(
        self, request: web.BaseRequest, route: Route, model: str, body: Json
    ) -> web.StreamResponse:
        unasked_usage = route.protocol == "chat" and ask_for_usage(body)
        # Encoded afresh, so that the provider reads exactly what was vetted, even where a key was repeated.
        payload = json.dumps(body).encode()
        call = new_call(request.path, model, CallResult.OPEN)
        exchange = Exchange(call, len(payload), APIS[route.protocol], self._endpoint, self._prices)
        self._meter.record(exchange.so_far())
        try:
            upstream = await self._send(request, route, payload)
            if upstream.status == 200:
                return await self._relay(request, upstream, exchange, unasked_usage)
            reply, content = await self._whole(upstream)
        except _NETWORK_FAULTS as error:
            self._meter.record(exchange.unreachable(_describe(error)))
            return _error(502, _describe(error))
        except asyncio.CancelledError:
            self._meter.record(exchange.so_far())
            raise
        self._meter.record(exchange.failed(upstream.status, content))
        return reply

    async def _relay(
        self,
        request: web.BaseRequest,
        upstream: aiohttp.ClientResponse,
        exchange: Exchange,
        unasked_usage: bool,
    ) -> web.StreamResponse:
        """The reply is read to its end even if the tool hangs up, since the usage comes last."""
        reply = web.StreamResponse(headers=_reply_headers(upstream))
        streamed = upstream.content_type == "text/event-stream"
        document = bytearray()
        with suppress(ConnectionError):
            await reply.prepare(request)
        with closing(upstream), suppress(*_NETWORK_FAULTS):
            async for raw in pieces(upstream.content.iter_any(), streamed):
                piece = self._endpoint.hide_key(raw)
                if not streamed:
                    document += piece
                elif any(map(is_only_usage, exchange.take_event(piece))) and unasked_usage:
                    continue  # a client that did not ask for this event may fail on its empty choices
                with suppress(ConnectionError):
                    await reply.write(piece)
        if not streamed:
            exchange.take_document(bytes(document))
        self._meter.record(exchange.ended(upstream.status))
        return reply


def _reply_headers(upstream: aiohttp.ClientResponse) -> dict[str, str]:
    return {name: upstream.headers[name] for name in _REPLY_HEADERS if name in upstream.headers}


def _describe(error: Exception) -> str:
    # The text of other client errors can quote the URL, whose query may hold a secret.
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
    return f"the endpoint did not answer: {cause}"


def _error(status: int, message: str) -> web.Response:
    """One body that the clients of all four APIs can read."""
    kind = "api_error" if status >= 500 else "invalid_request_error"
    return web.json_response({"type": "error", "error": {"type": kind, "message": message}}, status=status)
