"""Answering a build's request: from the downloads, or from its origin with the login that the rules give."""

import http.client
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Self

from assay.ecosystems.network_settings import Login, NetworkSettings
from assay.environments.relay.faults import SourceFault, is_fault
from assay.environments.relay.rules import GO_GET, PACKAGE_FILE, Access, Role, is_public_registry
from assay.environments.relay.state import StepState
from assay.sandbox.network.addresses import Origin, Zone
from assay.sandbox.network.upstream import FAILURES, Connection

CHUNK = 256 * 1024
LARGEST_BODY = 256 * 1024 * 1024  # of a request, and of an answer that is searched for secrets
SHORTEST_ECHO = 10  # a shorter password may well be a word of an index's page
OF_ONE_HOP = re.compile(
    r"Connection|Keep-Alive|Proxy-.*|Te|Trailer|Transfer-Encoding|Upgrade|Expect|Host|Content-Length|Alt-Svc"
    r"|Http2-Settings"
)
# With a login go only headers that cannot turn a read into something else.
OF_A_READ = re.compile(r"Accept(-Encoding)?|User-Agent|Range|If-.*|Content-(Type|Encoding)|Git-Protocol")
GO_IMPORT = re.compile(rb"<meta\s[^>]*go-import[^>]*>")
STORED_HEADERS = ("Content-Type", "Content-Encoding", "Etag", "Last-Modified")
VALIDATORS = {"Etag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class UpstreamError(Exception):
    """Tells a source's failure, which the session has noted, from the build's hanging up."""

    def __init__(self, fault: SourceFault) -> None:
        self.fault = fault


@dataclass(frozen=True, repr=False)
class BuildRequest:
    method: str
    origin: Origin
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def is_file(self) -> bool:
        return bool(PACKAGE_FILE.search(self.target.partition("?")[0]))


@dataclass(frozen=True, repr=False)
class OriginReply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    chunks: Iterable[bytes] = ()
    size: int | None = 0  # None when it is not known beforehand

    @classmethod
    def of_file(cls, file: IO[bytes], headers: dict[str, str]) -> Self:
        return cls(200, headers, iter(partial(file.read, CHUNK), b""), os.fstat(file.fileno()).st_size)

    def with_body(self, body: bytes) -> Self:
        return replace(self, chunks=[body], size=len(body))


class Fetcher:
    """It serves one connection from a build, and keeps its own open for the next request."""

    def __init__(self, state: StepState) -> None:
        self._state = state
        self._open: dict[tuple[Origin, Zone], Connection] = {}

    def close(self) -> None:
        for connection in self._open.values():
            connection.close()

    @contextmanager
    def answer(self, request: BuildRequest) -> Iterator[OriginReply]:
        """A redirect is the client's to follow, so its next request gets only the login of its own origin."""
        rules, downloads, origin = self._state.rules, self._state.downloads, request.origin
        route = rules.route(origin, request.method, request.target)
        login = {**(rules.redeemed(request.headers) if route.redeems else {}), **route.login}
        target = request.target if route.role is Role.OTHER else rules.real_target(origin, request.target)
        is_secret = bool(login) or target != request.target
        headers = _headers(request, is_secret)
        key = _key(request, headers, is_secret) if route.role is not Role.OTHER else None
        stored = downloads.find(key) if key else None
        with (stored and downloads.open(stored.sha256)) or nullcontext() as file:
            kept = OriginReply.of_file(file, stored.headers) if stored and file else None
            if kept and request.is_file and is_public_registry(origin):
                yield kept
                return
            if kept:
                headers |= {VALIDATORS[name]: kept.headers[name] for name in VALIDATORS.keys() & kept.headers}
            headers |= {name.title(): value for name, value in login.items()}
            with self._ask(request, route, replace(request, target=target, headers=headers)) as answer:
                rules.note_redirect(origin, answer.headers.get("Location", ""))
                if request.target.endswith(GO_GET):  # any page may be asked for in this way
                    answer = answer.with_body(b"\n".join(GO_IMPORT.findall(b"".join(answer.chunks))))
                if is_secret:
                    answer = _without_secrets(request, answer, _hidden(self._state.settings, login))
                if key and answer.status == 200 and (request.is_file or "Etag" in answer.headers):
                    described = {k: v for k, v in answer.headers.items() if k in STORED_HEADERS}
                    answer = replace(answer, chunks=downloads.keeping(key, described, answer.chunks))
                yield kept if kept and answer.status == 304 else answer

    @contextmanager
    def _ask(self, request: BuildRequest, route: Access, sent: BuildRequest) -> Iterator[OriginReply]:
        faults, subject = self._state.faults, (request.origin, request.target)

        @contextmanager
        def noting_failure() -> Iterator[None]:
            try:
                yield
            except FAILURES as error:
                faults[subject] = SourceFault.of(request.origin, route.role, error)
                raise UpstreamError(faults[subject]) from None

        def chunks() -> Iterator[bytes]:
            is_page = response.status >= 300 or not (request.is_file or request.method == "POST")
            room = LARGEST_BODY if is_page and route.role is not Role.OTHER else float("inf")
            with noting_failure():
                while chunk := response.read(CHUNK):
                    if (room := room - len(chunk)) < 0:
                        raise OSError(f"a page is over {LARGEST_BODY >> 20} MB")
                    yield chunk
                if response.length:
                    raise http.client.IncompleteRead(b"", response.length)

        faults[subject] = SourceFault(request.origin, route.role)
        with noting_failure():
            response = self._send(sent, route.reach)
        if is_fault(response.status):
            faults[subject] = SourceFault.of(request.origin, route.role, response.status)
        else:
            faults.pop(subject, None)
        length = response.getheader("Content-Length", "")
        size = int(length) if length.isdecimal() and not response.chunked else None
        with response:
            yield OriginReply(response.status, end_to_end(response.getheaders()), chunks(), size)

    def _send(self, request: BuildRequest, reach: Zone) -> http.client.HTTPResponse:
        def send(connection: Connection) -> http.client.HTTPResponse:
            self._open[request.origin, reach] = connection
            body = None if request.method in ("GET", "HEAD") else request.body
            headers = request.headers | connection.fixed_headers
            connection.request(request.method, connection.prefix + request.target, body, headers)
            return connection.getresponse()

        if earlier := self._open.pop((request.origin, reach), None):
            try:
                return send(earlier)
            except FAILURES:  # the server has closed it meanwhile
                earlier.close()
        return send(self._state.upstream.connect(request.origin, reach, self._state.proxies))


def end_to_end(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.title(): value for name, value in headers if not OF_ONE_HOP.fullmatch(name.title())}


def _headers(request: BuildRequest, is_secret: bool) -> dict[str, str]:
    headers = dict(request.headers)
    if is_secret or (is_public_registry(request.origin) and request.method == "GET"):
        headers = {name: value for name, value in headers.items() if OF_A_READ.fullmatch(name)}
    if is_secret or request.is_file or request.target.endswith(GO_GET):
        headers["Accept-Encoding"] = "identity"
    if request.is_file and "Accept" in headers:  # so that no build chooses what is kept for the others
        headers["Accept"] = "*/*"
    if is_secret and not request.is_file:  # a secret would not be recognised in pieces
        headers.pop("Range", None)
    return headers


def _key(request: BuildRequest, headers: Mapping[str, str], is_secret: bool) -> tuple[str, ...] | None:
    """Among the downloads, if the answer may be kept."""
    is_plain = not any(name.startswith(("Range", "If-", "Authorization")) for name in headers)
    if request.method != "GET" or not is_plain or (is_secret and not request.is_file):
        return None
    variant = () if request.is_file else (headers.get("Accept", ""), headers.get("Accept-Encoding", ""))
    return (str(request.origin), request.target, *variant)


def _hidden(settings: NetworkSettings, login: Login) -> dict[bytes, bytes]:
    """Secrets that an answer might echo, and what replaces each."""
    sent = (value.rpartition(" ")[2] for value in login.values())
    names = dict.fromkeys((*settings.secrets, *sent), "assay")
    names |= {key: name for keys in settings.path_keys.values() for name, key in keys.items()}
    longest_first = sorted(names, key=len, reverse=True)
    return {os.fsencode(each): names[each].encode() for each in longest_first if len(each) >= SHORTEST_ECHO}


def _without_secrets(
    request: BuildRequest, answer: OriginReply, hidden: Mapping[bytes, bytes]
) -> OriginReply:
    def masked(text: bytes) -> bytes:
        for secret, stand_in in hidden.items():
            text = text.replace(secret, stand_in)
        return text

    headers = {k: masked(v.encode("latin-1")).decode("latin-1") for k, v in answer.headers.items()}
    headers.pop("Set-Cookie", None)
    answer = replace(answer, headers=headers)
    is_download = answer.status < 300 and (request.is_file or request.method == "POST")
    if is_download or request.method == "HEAD":
        return answer
    return answer.with_body(masked(b"".join(answer.chunks)))
