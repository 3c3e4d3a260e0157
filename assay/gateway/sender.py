"""Sending a request once: reserve its greatest cost, send it with the real key, and meter the reply."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import aiohttp

from assay.gateway.endpoint import Endpoint
from assay.gateway.events import STREAM_TYPES, scrubbed_pieces
from assay.gateway.exchange import Exchange, new_call
from assay.gateway.faults import retry_after
from assay.gateway.ledger import LEASE_SECONDS
from assay.gateway.meter import Meter
from assay.gateway.prices import LongWrites, Prices
from assay.gateway.protocols import APIS
from assay.gateway.protocols.base import Json
from assay.gateway.provider import ModelRequest
from assay.gateway.upstream import KeyUnavailable, send
from assay.records.call import Call, CallResult
from assay.records.run import Tokens

_REPLY_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry", "x-amzn-errortype")
_NETWORK_FAULTS = (aiohttp.ClientError, TimeoutError)
_LONGEST_REPLY_TOKENS = 128_000  # for a request that sets no limit
_HIDDEN_PROMPT_TOKENS = 2000  # what a provider may add, as for tool use
_LARGEST_CONTEXT_TOKENS = 1_000_000
_STORED_CONTEXT = (b'"previous_response_id": "', b'"conversation": ', b'"cachedContent": "', b'"file_id": "')
QUEUE_SECONDS = 0.2


@dataclass(frozen=True)
class HttpReply:
    status: int
    body: bytes = field(repr=False)
    headers: dict[str, str]
    streamed: bool = False  # the listener has had it already, so it cannot be taken back

    @cached_property
    def wait_asked(self) -> float | None:
        """The seconds of its Retry-After header."""
        return retry_after(self.headers)

    @property
    def is_throttled(self) -> bool:
        return self.status == 429 or self.wait_asked is not None


class Sent(NamedTuple):
    call: Call
    reply: HttpReply


class Listener:
    """Takes a stream as it comes. This one drops it."""

    def is_gone(self) -> bool:
        return False

    async def begin(self, headers: dict[str, str]) -> None: ...

    async def take(self, piece: bytes, events: list[Json]) -> None: ...


@dataclass(frozen=True)
class Sender:
    endpoint: Endpoint
    prices: Prices
    client: aiohttp.ClientSession

    async def send(
        self, request: ModelRequest, meter: Meter, listener: Listener, seconds: float | None = None
    ) -> Sent | None:
        """None if the trial ended, or the listener left, before the budgets had room for it."""
        call = new_call(request.path, request.model, CallResult.OPEN)
        dollars = self._greatest_cost(request) if meter.has_budget else 0
        if not await _queue(call.id, dollars, meter, listener):
            return None
        api = APIS[request.route.protocol]
        exchange = Exchange(call, len(request.payload), api, self.endpoint, self.prices)
        async with _reservation(call.id, dollars, meter):
            meter.record(exchange.so_far())
            meter.clock.heard(call.id)
            try:
                async with asyncio.timeout(seconds):
                    sent = await self._exchange(request, exchange, call.id, meter, listener)
            except _NETWORK_FAULTS as error:
                sent = Sent(exchange.unreachable(_describe(error)), error_reply(502, _describe(error)))
            except asyncio.CancelledError:
                meter.record(exchange.so_far())
                raise
            meter.record(sent.call)
        return sent

    async def send_free(self, request: ModelRequest) -> HttpReply:
        try:
            return await self._whole(await self._post(request))
        except _NETWORK_FAULTS as error:
            return error_reply(502, _describe(error))

    async def _exchange(
        self, request: ModelRequest, exchange: Exchange, call_id: str, meter: Meter, listener: Listener
    ) -> Sent:
        upstream = await self._post(request)
        if upstream.status != 200:
            reply = await self._whole(upstream)
            return Sent(exchange.failed(reply.status, reply.body), reply)
        headers, streamed = self._headers(upstream), upstream.content_type in STREAM_TYPES
        pieces = scrubbed_pieces(upstream.content.iter_any(), upstream.content_type, self.endpoint.scrub)
        document = bytearray()
        with closing(upstream), suppress(*_NETWORK_FAULTS):
            if streamed:
                await listener.begin(headers)
            async for piece, data in pieces:
                meter.clock.heard(call_id)
                if streamed:
                    await listener.take(piece, exchange.take_event(data))
                else:
                    document += piece
        if not streamed:
            exchange.take_document(bytes(document))
        return Sent(exchange.ended(200), HttpReply(200, bytes(document), headers, streamed))

    async def _post(self, request: ModelRequest) -> aiohttp.ClientResponse:
        parts = (request.route.protocol, request.path, request.payload, request.query, request.headers)
        return await send(self.client, self.endpoint, *parts)

    async def _whole(self, upstream: aiohttp.ClientResponse) -> HttpReply:
        async with upstream:
            return HttpReply(
                upstream.status, self.endpoint.scrub(await upstream.read()), self._headers(upstream)
            )

    def _headers(self, upstream: aiohttp.ClientResponse) -> dict[str, str]:
        found = {name: upstream.headers[name] for name in _REPLY_HEADERS if name in upstream.headers}
        return {
            name: self.endpoint.scrub(value.encode(errors="replace")).decode()
            for name, value in found.items()
        }

    def _greatest_cost(self, request: ModelRequest) -> float:
        """No token is shorter than a byte, and the dearest input is either plain or written to a cache."""
        stored = _LARGEST_CONTEXT_TOKENS if any(sign in request.payload for sign in _STORED_CONTEXT) else 0
        prompt = len(request.payload) + _HIDDEN_PROMPT_TOKENS + stored
        output = request.output_limit or _LONGEST_REPLY_TOKENS
        plain, cached = Tokens(input=prompt, output=output), Tokens(cache_write=prompt, output=output)
        ways = (
            (plain, LongWrites()),
            (cached, LongWrites(hour=prompt)),
            (cached, LongWrites(twelve_hours=prompt)),
        )
        return max(
            self.prices.cost(tokens, (request.model,), self.endpoint.url, long) or 0 for tokens, long in ways
        )


async def _queue(call_id: str, dollars: float, meter: Meter, listener: Listener) -> bool:
    if meter.reserve(call_id, dollars):
        return True
    with meter.clock.waiting():
        while meter.stop is None:
            await asyncio.sleep(QUEUE_SECONDS)
            if listener.is_gone():
                break
            if meter.reserve(call_id, dollars):
                return True
    return False


@asynccontextmanager
async def _reservation(call_id: str, dollars: float, meter: Meter) -> AsyncIterator[None]:
    async def renew() -> None:
        while meter.run_budget.limit is not None:
            await asyncio.sleep(LEASE_SECONDS / 4)
            meter.run_budget.ledger.renew(call_id, dollars)

    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        meter.clock.closed(call_id)
        meter.release(call_id)


def _describe(error: Exception) -> str:
    if isinstance(error, KeyUnavailable):
        return str(error)
    # The text of other client errors can quote the URL, whose query may hold a secret.
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
    return f"the endpoint did not answer: {cause}"


def error_reply(status: int, message: str) -> HttpReply:
    """One body that the clients of every API can read."""
    kind = "api_error" if status >= 500 else "invalid_request_error"
    body = json.dumps({"type": "error", "error": {"type": kind, "message": message}})
    return HttpReply(status, body.encode(), {"content-type": "application/json"})
