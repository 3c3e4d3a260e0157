"""The HTTP proxy that serves one connection from a build."""

import http.client
import os
import re
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler
from typing import IO
from urllib.parse import urlsplit

from assay.environments.addresses import Origin, Place, Zone
from assay.environments.relay.authority import Authority
from assay.environments.relay.downloads import Downloads, Stored
from assay.environments.relay.faults import OUT_OF_REACH, Fault, is_fault
from assay.environments.relay.rules import PACKAGE_FILE, Role, Route, Rules, is_public_registry
from assay.environments.relay.upstream import Connection, OutOfReachError, ProxyError, Upstream
from assay.environments.settings import NetworkSettings
from assay.errors import AssayError

CHUNK = 256 * 1024
LARGEST_BODY = 256 * 1024 * 1024  # of a request, and of an answer that is searched for secrets
SHORTEST_ECHO = 10  # a shorter password may well be a word of an index's page
TLS_HANDSHAKE = b"\x16"
OF_ONE_HOP = re.compile(
    r"Connection|Keep-Alive|Proxy-.*|Te|Trailer|Transfer-Encoding|Upgrade|Expect|Host|Content-Length|Alt-Svc"
    r"|Http2-Settings"
)
# With a login go only headers that cannot turn a read into something else.
OF_A_READ = re.compile(r"Accept(-Encoding)?|User-Agent|Range|If-.*|Content-(Type|Encoding)|Git-Protocol")
STORED_HEADERS = ("Content-Type", "Content-Encoding", "Etag", "Last-Modified")
VALIDATORS = {"Etag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
FAILURES = (OSError, http.client.HTTPException, UnicodeError)


class _UpstreamError(Exception):
    """Tells a source's failure from the build's hanging up."""


@dataclass(repr=False)
class Session:
    """All that one step's connections share."""

    settings: NetworkSettings
    rules: Rules
    authority: Authority
    upstream: Upstream
    proxies: Mapping[str, str]
    downloads: Downloads
    shelf: str  # steps share what they make only where the same programs made it
    sealed: bool
    faults: dict[tuple[Origin, str], Fault] = field(default_factory=dict)  # the last word on each request
    errors: list[AssayError] = field(default_factory=list)


def serve(session: Session, client: socket.socket, origins: list[Origin]) -> None:
    """`origins` are those that the connection may be for; with none, it speaks to the proxy itself."""
    with client, suppress(OSError):
        if origins and client.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            context = session.authority.server(*(origin.host for origin in origins))
            with context.wrap_socket(client, server_side=True) as secured:
                _Handler(secured, session, [origin._replace(scheme="https") for origin in origins])
        else:
            _Handler(client, session, [origin._replace(scheme="http") for origin in origins])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, client: socket.socket, session: Session, origins: list[Origin]) -> None:
        self._session, self._origins = session, origins
        self._open: dict[tuple[Origin, Zone], Connection] = {}
        try:
            super().__init__(client, ("", 0), None)  # type: ignore[arg-type]
        finally:
            for connection in self._open.values():
                connection.close()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.close_connection = True
        session, place = self._session, Place.of(f"https://{self.path}")
        if self._origins or not place:
            return self._refuse(400, "no such address")
        origin, far = place.origin, None
        if not session.rules.looks_inside(origin.host, origin.port):
            try:
                far = session.upstream.tunnel(origin, Zone.PUBLIC, session.proxies)
            except (OutOfReachError, *FAILURES) as error:
                is_named = any(session.rules.is_named(origin._replace(scheme=s)) for s in ("http", "https"))
                if not (isinstance(error, OutOfReachError) and is_named):
                    return self._fail(origin, "", Role.OTHER, error)
            session.faults.pop((origin, ""), None)
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return _join(self.connection, far) if far else serve(session, self.connection, [origin])

    def do_GET(self) -> None:
        try:
            body = self._body()
            place = Place.of(self.path)
            if self._origins and self.path.startswith("/"):
                named = (each for each in self._origins if each.authority == self.headers["Host"])
                self._forward(next(named, self._origins[0]), self.path, body)
            elif place and not self._origins:
                target = urlsplit(self.path)._replace(scheme="", netloc="", fragment="").geturl()
                self._forward(place.origin, target or "/", body)
            else:
                self._share(body)
        except ValueError:
            self._refuse(400, "the request is malformed or too large")
        except AssayError as error:
            self._session.errors.append(error)
            self.close_connection = True

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def _share(self, body: bytes) -> None:
        session, key = self._session, ("shared", self._session.shelf, self.path)
        if self.path == "/seal":
            session.sealed = True
        elif self.command == "GET":
            stored = session.downloads.find(key)
            file = stored and session.downloads.open(stored.sha256)
            return self._send_file({}, file) if file else self._send(404, {}, [], 0)
        elif session.sealed:
            return self._refuse(403, "this step may share nothing")
        else:
            list(session.downloads.keeping(key, {}, [body]))
        return self._send(200, {}, [], 0)

    def _forward(self, origin: Origin, target: str, body: bytes) -> None:
        session = self._session
        route = session.rules.route(origin, self.command, target)
        headers = {name.title(): value for name, value in self.headers.items()}
        headers = {name: value for name, value in headers.items() if not OF_ONE_HOP.fullmatch(name)}
        login = {**(session.rules.redeemed(headers) if route.redeems else {}), **route.login}
        real_target = session.rules.real_target(origin, target) if route.role is not Role.OTHER else target
        is_file = bool(PACKAGE_FILE.search(target.partition("?")[0]))
        is_secret = bool(login) or real_target != target
        if is_secret or (is_public_registry(origin) and self.command == "GET"):
            headers = {name: value for name, value in headers.items() if OF_A_READ.fullmatch(name)}
        if is_secret or is_file:
            headers["Accept-Encoding"] = "identity"
        is_whole = self.command == "GET" and not any(name.startswith(("Range", "If-")) for name in headers)
        may_keep = is_whole and route.role is not Role.OTHER and (is_file or not is_secret)
        variant = () if is_file else (headers.get("Accept", ""), headers.get("Accept-Encoding", ""))
        exchange = _Exchange(
            origin,
            target,
            route,
            is_file,
            hidden=_hidden(session.settings, login) if is_secret else {},
            key=(str(origin), target, *variant) if may_keep and "Authorization" not in headers else None,
        )
        request = {**headers, **{name.title(): value for name, value in login.items()}}
        try:
            self._answer(exchange, real_target, request, body)
        except _UpstreamError as error:
            self._fail(origin, target, route.role, error.__cause__)

    def _answer(self, exchange: "_Exchange", target: str, headers: dict[str, str], body: bytes) -> None:
        session, request = self._session, (exchange.origin, exchange.target)
        stored = session.downloads.find(exchange.key) if exchange.key else None
        file = session.downloads.open(stored.sha256) if stored else None
        if stored and file and exchange.is_file and is_public_registry(exchange.origin):
            return self._send_file(stored.headers, file)
        with file or nullcontext():
            session.faults[request] = Fault(exchange.origin, exchange.route.role)
            response = self._ask(exchange, target, headers | _conditions(stored if file else None), body)
            if is_fault(response.status):
                cause = f"it answered {response.status} {http.client.responses.get(response.status, '')}"
                session.faults[request] = Fault(exchange.origin, exchange.route.role, cause, response.status)
            else:
                session.faults.pop(request, None)
            if stored and file and response.status == 304:
                response.close()
                return self._send_file(stored.headers, file)
        return self._pass_on(exchange, response)

    def _ask(
        self, exchange: "_Exchange", target: str, headers: dict[str, str], body: bytes
    ) -> http.client.HTTPResponse:
        session, key = self._session, (exchange.origin, exchange.route.reach)
        kept = self._open.pop(key, None)
        try:
            if kept:
                try:
                    return self._request(key, kept, target, headers, body)
                except FAILURES:  # the server has closed it meanwhile
                    kept.close()
            return self._request(key, session.upstream.connect(*key, session.proxies), target, headers, body)
        except (OutOfReachError, *FAILURES) as error:
            raise _UpstreamError from error

    def _request(
        self,
        key: tuple[Origin, Zone],
        connection: Connection,
        target: str,
        headers: dict[str, str],
        body: bytes,
    ) -> http.client.HTTPResponse:
        self._open[key] = connection
        sent = None if self.command in ("GET", "HEAD") else body
        connection.request(self.command, connection.prefix + target, sent, headers | connection.fixed_headers)
        return connection.getresponse()

    def _pass_on(self, exchange: "_Exchange", response: http.client.HTTPResponse) -> None:
        """A redirect is the client's to follow, so its next request gets only the login of its own origin."""
        session, status = self._session, response.status
        headers = {name.title(): value for name, value in response.getheaders()}
        length = headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and not response.chunked else None
        headers = {name: value for name, value in headers.items() if not OF_ONE_HOP.fullmatch(name)}
        session.rules.note_redirect(exchange.origin, headers.get("Location", ""))
        chunks = _chunks(response)
        if exchange.hidden:
            headers.pop("Set-Cookie", None)
            headers = {k: exchange.masked(v.encode("latin-1")).decode("latin-1") for k, v in headers.items()}
            is_download = status in (200, 206) and (exchange.is_file or self.command == "POST")
            if not is_download and self.command != "HEAD":
                page = exchange.masked(_whole(chunks))
                chunks, size = iter([page]), len(page)
        if exchange.key and status == 200 and (exchange.is_file or "Etag" in headers):
            kept = {name: headers[name] for name in STORED_HEADERS if name in headers}
            chunks = session.downloads.keeping(exchange.key, kept, chunks)
        with response:
            self._send(status, headers, chunks, size)

    def _send_file(self, headers: dict[str, str], file: IO[bytes]) -> None:
        with file:
            self._send(200, headers, iter(partial(file.read, CHUNK), b""), os.fstat(file.fileno()).st_size)

    def _send(
        self, status: int, headers: Mapping[str, str], chunks: Iterable[bytes], size: int | None
    ) -> None:
        has_body = self.command != "HEAD" and status not in (204, 304)
        is_chunked = has_body and size is None
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        elif size is not None:
            self.send_header("Content-Length", str(size))
        self.end_headers()
        self._has_begun = True
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk)
        if is_chunked:
            self.wfile.write(b"0\r\n\r\n")
        self._has_begun = False

    _has_begun = False

    def _fail(self, origin: Origin, target: str, role: Role, error: BaseException | None) -> None:
        cause = OUT_OF_REACH if isinstance(error, OutOfReachError) else _in_words(error)
        role = Role.ESSENTIAL if isinstance(error, ProxyError) else role
        self._session.faults[origin, target] = Fault(origin, role, cause)
        self.close_connection = True
        if not self._has_begun:
            self._refuse(403 if cause == OUT_OF_REACH else 502, f"{origin}: {cause}")

    def _refuse(self, status: int, cause: str) -> None:
        text = f"Assay's relay: {cause}\n".encode()
        headers = {"Content-Type": "text/plain", "Connection": "close"}
        self._send(status, headers, [] if self.command == "HEAD" else [text], len(text))

    def _body(self) -> bytes:
        body = bytearray()
        is_chunked = "chunked" in self.headers.get("Transfer-Encoding", "").lower()
        while True:
            size = (
                int(self.rfile.readline(20), 16) if is_chunked else int(self.headers["Content-Length"] or 0)
            )
            if not 0 <= size <= LARGEST_BODY - len(body):
                raise ValueError
            body += self.rfile.read(size)
            if not (is_chunked and self.rfile.readline(2) and size):
                return bytes(body)


@dataclass(frozen=True, repr=False)
class _Exchange:
    origin: Origin
    target: str  # as the build gave it
    route: Route
    is_file: bool
    hidden: dict[bytes, bytes]  # secrets that the answer might echo, and what replaces each
    key: tuple[str, ...] | None  # among the downloads, if the answer may be kept

    def masked(self, text: bytes) -> bytes:
        for secret, stand_in in self.hidden.items():
            text = text.replace(secret, stand_in)
        return text


def _hidden(settings: NetworkSettings, login: Mapping[str, str]) -> dict[bytes, bytes]:
    sent = (value.rpartition(" ")[2] for value in login.values())
    names = dict.fromkeys((*settings.secrets, *sent), "assay")
    names |= {key: name for keys in settings.path_keys.values() for name, key in keys.items()}
    longest_first = sorted(names, key=len, reverse=True)
    return {os.fsencode(each): names[each].encode() for each in longest_first if len(each) >= SHORTEST_ECHO}


def _conditions(stored: Stored | None) -> dict[str, str]:
    headers = stored.headers if stored else {}
    return {VALIDATORS[name]: value for name, value in headers.items() if name in VALIDATORS}


def _chunks(response: http.client.HTTPResponse) -> Iterator[bytes]:
    try:
        while chunk := response.read(CHUNK):
            yield chunk
        if response.length:
            raise http.client.IncompleteRead(b"", response.length)
    except FAILURES as error:
        raise _UpstreamError from error


def _whole(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > LARGEST_BODY:
            raise _UpstreamError from OSError(f"a page is over {LARGEST_BODY >> 20} MB")
    return bytes(body)


def _in_words(error: BaseException | None) -> str:
    if isinstance(error, socket.gaierror):
        return f"its name cannot be looked up ({error.strerror})"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); SSL_CERT_FILE names what to trust"
    if isinstance(error, http.client.HTTPException):  # its own message would quote the answer
        return "its answer was cut short or garbled"
    return str(error)


def _join(near: socket.socket, far: socket.socket) -> None:
    def carry(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(CHUNK):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    with far:
        back = threading.Thread(target=carry, args=(far, near), daemon=True)
        back.start()
        carry(near, far)
        back.join()
