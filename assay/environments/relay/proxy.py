"""The HTTP proxy that serves one connection from a build."""

import socket
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from assay.environments.relay.faults import OUT_OF_REACH, SourceFault
from assay.environments.relay.fetching import (
    LARGEST_BODY,
    BuildRequest,
    Fetcher,
    OriginReply,
    UpstreamError,
    end_to_end,
)
from assay.environments.relay.rules import Role
from assay.environments.relay.state import StepState
from assay.errors import AssayError
from assay.sandbox.network.addresses import PORTS, Origin, Place, Zone
from assay.sandbox.network.tunnel import join
from assay.sandbox.network.upstream import FAILURES, OutOfReachError

TLS_HANDSHAKE = b"\x16"


def serve(state: StepState, client: socket.socket, origins: list[Origin]) -> None:
    """`origins` are those that the connection may be for; with none, it speaks to the proxy itself."""
    with client, suppress(OSError):
        if origins and client.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            context = state.authority.server(*(origin.host for origin in origins))
            with context.wrap_socket(client, server_side=True) as secured:
                _RelayHandler(secured, state, [origin._replace(scheme="https") for origin in origins])
        else:
            _RelayHandler(client, state, [origin._replace(scheme="http") for origin in origins])


class _RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, client: socket.socket, state: StepState, origins: list[Origin]) -> None:
        self._state, self._origins, self._is_answering = state, origins, False
        with closing(Fetcher(state)) as self._fetcher:
            super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.close_connection = True
        state, place = self._state, Place.of(f"https://{self.path}")
        if self._origins or not place:
            return self._refuse(400, "no such address")
        origin, far = place.origin, None
        if not state.rules.looks_inside(origin.host, origin.port):
            try:
                far = state.upstream.tunnel(origin, Zone.PUBLIC, state.proxies)
            except FAILURES as error:
                is_named = any(state.rules.is_named(origin._replace(scheme=each)) for each in PORTS)
                if not (is_named and isinstance(error, OutOfReachError)):  # else the rules take each request
                    state.faults[origin, ""] = SourceFault.of(origin, Role.OTHER, error)
                    return self._fail(state.faults[origin, ""])
            state.faults.pop((origin, ""), None)
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return join(self.connection, far) if far else serve(state, self.connection, [origin])

    def do_GET(self) -> None:
        try:
            body, place = self._body(), Place.of(self.path)
            if self._origins and self.path.startswith("/"):
                named = (each for each in self._origins if each.authority == self.headers["Host"])
                self._forward(next(named, self._origins[0]), self.path, body)
            elif place:
                target = urlsplit(self.path)._replace(scheme="", netloc="", fragment="").geturl()
                self._forward(place.origin, target or "/", body)
            else:
                self._share(body)
        except UpstreamError as error:
            self._fail(error.fault)
        except ValueError:
            self._refuse(400, "the request is malformed or too large")
        except AssayError as error:
            self._state.errors.append(error)
            self.close_connection = True

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def _forward(self, origin: Origin, target: str, body: bytes) -> None:
        if not (target.isascii() and target.isprintable()):
            raise ValueError
        request = BuildRequest(self.command, origin, target, end_to_end(self.headers.items()), body)
        with self._fetcher.answer(request) as answer:
            self._send(answer)

    def _share(self, body: bytes) -> None:
        """See `Step.shares`."""
        state, key = self._state, ("shared", self._state.share_key, self.path)
        if self.path == "/seal":
            state.sealed = True
        elif self.command == "GET":
            stored = state.downloads.find(key)
            if not (file := stored and state.downloads.open(stored.sha256)):
                return self._send(OriginReply(404))
            with file:
                return self._send(OriginReply.of_file(file, {}))
        elif state.sealed:
            return self._refuse(403, "this step may share nothing")
        else:
            list(state.downloads.keeping(key, {}, [body]))
        return self._send(OriginReply(200))

    def _send(self, answer: OriginReply) -> None:
        has_body = self.command != "HEAD" and answer.status not in (204, 304)
        is_chunked = has_body and answer.size is None
        self._is_answering = True
        self.send_response_only(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        elif answer.size is not None:
            self.send_header("Content-Length", str(answer.size))
        self.end_headers()
        for chunk in filter(None, answer.chunks if has_body else ()):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk)
        if is_chunked:
            self.wfile.write(b"0\r\n\r\n")
        self._is_answering = False

    def _fail(self, fault: SourceFault) -> None:
        self._refuse(403 if fault.cause == OUT_OF_REACH else 502, f"{fault.origin}: {fault.cause}")

    def _refuse(self, status: int, cause: str) -> None:
        self.close_connection = True
        if not self._is_answering:
            answer = OriginReply(status, {"Content-Type": "text/plain", "Connection": "close"})
            self._send(answer.with_body(f"Assay's relay: {cause}\n".encode()))

    def _body(self) -> bytes:
        body = bytearray()
        is_chunked = "chunked" in self.headers.get("Transfer-Encoding", "").lower()
        length = int(self.headers["Content-Length"] or 0)
        while True:
            size = int(self.rfile.readline(20), 16) if is_chunked else length
            if not 0 <= size <= LARGEST_BODY - len(body):
                raise ValueError
            body += self.rfile.read(size)
            if not (is_chunked and self.rfile.readline(2) and size):
                return bytes(body)
