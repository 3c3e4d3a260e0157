"""One trial's gateway. It listens on no port, so nothing else on the machine can spend through it."""

import asyncio
import http.client
import json
import logging
import select
import socket
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial

import aiohttp
from aiohttp import web

from assay.cancellation import Cancellation
from assay.errors import AssayError
from assay.gateway.blame import Retrier
from assay.gateway.endpoint import Endpoint
from assay.gateway.events import objects
from assay.gateway.loop import BackgroundLoop, background_loop
from assay.gateway.meter import Meter
from assay.gateway.prices import Prices
from assay.gateway.protocols import APIS
from assay.gateway.protocols.base import Json
from assay.gateway.provider import Provider
from assay.gateway.proxy import Proxy
from assay.gateway.sender import Sender
from assay.gateway.transcript.recorder import Recorder
from assay.records.call import Call
from assay.sandbox.network.channel import served_channel

_LARGEST_REQUEST = 64 << 20
_MOST_CONNECTIONS = 64  # each may hold a request of that size
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=600)
_SECONDS_TO_SETTLE = 20  # for replies still under way when the tool ends
_POLL_MILLISECONDS = 100

# A tool's malformed HTTP is answered with a 400, and is not worth a traceback on the user's terminal.
_LOG = logging.getLogger(__name__)
_LOG.addHandler(logging.NullHandler())


class Gateway:
    def __init__(self, endpoint: Endpoint, loop: BackgroundLoop, service: "_Service") -> None:
        self._endpoint = endpoint
        self._loop = loop
        self._service = service
        self.recorder = service.recorder  # complete once the gateway has closed

    def channel(self) -> AbstractContextManager[socket.socket]:
        """The stream to give a sandbox, for the forwarder in it."""
        return served_channel(self._accept, _MOST_CONNECTIONS)

    def _accept(self, connection: socket.socket, address: str) -> None:
        try:
            self._loop.wait_for(self._service.serve(connection))
        except (RuntimeError, CancelledError):  # the tool opened it as it ended, and the loop has gone
            connection.close()

    def connect(self) -> http.client.HTTPConnection:
        ours, theirs = socket.socketpair()
        self._loop.wait_for(self._service.serve(ours))
        connection = http.client.HTTPConnection("gateway")
        connection.sock = theirs
        return connection

    def ask(self, prompt: str, seconds: float, cancellation: Cancellation) -> str | None:
        """Make one call. None when no answer came in time, or none came at all; the meter knows why."""
        api = APIS[self._endpoint.protocol]
        reply = self.post(
            *api.question(self._endpoint.model, prompt, self._endpoint.max_output_tokens),
            seconds,
            cancellation,
        )
        return None if reply is None else api.answer(reply)

    def post(self, path: str, body: Json, seconds: float, cancellation: Cancellation) -> Json | None:
        """`seconds` leaves out the time for which the gateway holds the call."""
        meter = self._service.meter
        deadline = time.monotonic() + seconds - meter.clock.waited()
        with closing(self.connect()) as connection, cancellation.stopping(partial(_hang_up, connection.sock)):
            try:
                connection.request("POST", path, json.dumps(body))
                poll = select.poll()
                poll.register(connection.sock, select.POLLIN)
                while not poll.poll(_POLL_MILLISECONDS):
                    if time.monotonic() > deadline + meter.clock.waited():
                        return None
                connection.sock.settimeout(seconds)
                with connection.getresponse() as reply:
                    found = objects(reply.read()) if reply.status == 200 else []
            except (OSError, http.client.HTTPException):
                return None
        return found[0] if found and not found[0].get("error") else None

    def control(self) -> Call | None:
        """Repeat the request that is known to be good. Gives its call if that fails."""
        return self._loop.wait_for(self._service.retrier.control())


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Service:
    """The part that lives on the event loop."""

    def __init__(self, meter: Meter, recorder: Recorder) -> None:
        self.meter, self.recorder = meter, recorder
        self.crash: Exception | None = None
        self._calls: set[asyncio.Task[web.StreamResponse]] = set()
        self._stopping = False

    async def start(self, endpoint: Endpoint, prices: Prices, provider: Provider) -> None:
        self._client = aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())
        sender = Sender(endpoint, prices, self._client)
        self.retrier = Retrier(sender, provider, self.meter)
        self._proxy = Proxy(sender, self.retrier, self.meter, self.recorder)
        self._server = web.Server(self._handle, access_log=None, logger=_LOG)

    async def serve(self, connection: socket.socket) -> None:
        await asyncio.get_running_loop().connect_accepted_socket(self._server, connection)

    async def stop(self, patience: float) -> None:
        self._stopping = True
        if self._calls:
            await asyncio.wait(self._calls, timeout=patience)
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._server.shutdown(0.1)
        await self._client.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if self._stopping:  # it was still in the channel when the tool ended
            raise web.HTTPServiceUnavailable
        # A task of its own, so that it outlives the connection and can be waited for.
        call = asyncio.create_task(self._proxy.handle(request.clone(client_max_size=_LARGEST_REQUEST)))
        self._calls.add(call)
        call.add_done_callback(self._finished)
        return await asyncio.shield(call)

    def _finished(self, call: "asyncio.Task[web.StreamResponse]") -> None:
        self._calls.discard(call)
        error = None if call.cancelled() else call.exception()
        sent_by_the_tool = (ConnectionError, RecursionError, web.HTTPException, web.RequestPayloadError)
        if isinstance(error, Exception) and not isinstance(error, sent_by_the_tool):
            self.crash = error


@contextmanager
def open_gateway(
    endpoint: Endpoint, prices: Prices, meter: Meter, provider: Provider | None = None
) -> Iterator[Gateway]:
    """On leaving, every call has been recorded in the meter."""
    service = _Service(meter, Recorder(endpoint.scrub))
    with background_loop() as loop:
        loop.wait_for(service.start(endpoint, prices, provider or Provider()))
        patience = 0
        try:
            yield Gateway(endpoint, loop, service)
            patience = _SECONDS_TO_SETTLE
        finally:
            loop.wait_for(service.stop(patience))
    if service.crash:
        raise AssayError(f"The gateway failed: {service.crash}") from service.crash
