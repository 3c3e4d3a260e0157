"""An image build's proxy. It runs outside, adds no index's login, and goes through the user's own proxy."""

import http.client
import shutil
import socket
import urllib.request
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from docker.utils.config import load_general_config

from assay.sandbox.network.addresses import Origin, Place, Zone
from assay.sandbox.network.tunnel import join
from assay.sandbox.network.upstream import FAILURES, OutOfReachError, Upstream

_NAMES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
PROXY_VARIABLES = (*_NAMES, *map(str.upper, _NAMES))
MIRROR_PORTS = (443, 8443)  # a base image may name a company's mirror, so downloads may go to its network
LARGEST_BODY = 16 << 20
OUT_OF_REACH = "an image build may not reach this machine, and may only download from its network"
_NOT_PASSED_ON = ("connection", "keep-alive", "proxy-", "transfer-encoding", "upgrade", "host", "expect")


def users_proxies() -> dict[str, str]:
    configured = load_general_config().get("proxies", {}).get("default", {})
    in_file = {key.removesuffix("Proxy"): value for key, value in configured.items()}
    return in_file | urllib.request.getproxies_environment()


def build_arguments(address: str) -> dict[str, str]:
    """A value for every proxy variable, so that the engine adds none of its own. No image stores them."""
    values = dict.fromkeys(_NAMES, "") | dict.fromkeys(_NAMES[:2], f"http://{address}")
    values["no_proxy"] = "localhost,127.0.0.1"  # the build's own
    return values | {name.upper(): value for name, value in values.items()}


@dataclass(repr=False)
class BuildProxy:
    proxies: Mapping[str, str] = field(default_factory=users_proxies)
    upstream: Upstream = field(default_factory=Upstream)
    faults: dict[Origin, str] = field(default_factory=dict)

    def serve(self, client: socket.socket, _address: str) -> None:
        with client, suppress(*FAILURES, ValueError):
            _Handler(client, self)

    def notes(self) -> str:
        faults = list(self.faults.items())[-5:]
        return "".join(f"\nAssay's relay: {origin}: {cause}" for origin, cause in faults)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, client: socket.socket, proxy: BuildProxy) -> None:
        self._proxy = proxy
        super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if not (place := Place.of(f"https://{self.path}")):
            return self.send_error(400)
        reach = Zone.PRIVATE if place.origin.port in MIRROR_PORTS else Zone.PUBLIC
        try:
            far = self._proxy.upstream.tunnel(place.origin, reach, self._proxy.proxies)
        except FAILURES as error:
            return self._fail(place.origin, error)
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return join(self.connection, far)

    def do_GET(self) -> None:
        place, length = Place.of(self.path), int(self.headers["Content-Length"] or 0)
        if not place or "Transfer-Encoding" in self.headers or not 0 <= length <= LARGEST_BODY:
            return self.send_error(400)
        target = urlsplit(self.path)._replace(scheme="", netloc="", fragment="").geturl() or "/"
        body = self.rfile.read(length)
        reach = Zone.PRIVATE if self.command in ("GET", "HEAD") else Zone.PUBLIC
        try:
            far = self._proxy.upstream.connect(place.origin, reach, self._proxy.proxies)
        except FAILURES as error:
            return self._fail(place.origin, error)
        with closing(far):
            headers = dict(_passed_on(self.headers.items())) | far.fixed_headers
            far.request(self.command, far.prefix + target, body or None, headers)
            with far.getresponse() as response:
                return self._send(response)

    do_HEAD = do_POST = do_GET

    def _send(self, response: http.client.HTTPResponse) -> None:
        self.send_response_only(response.status)
        for name, value in _passed_on(response.getheaders()):
            self.send_header(name, value)
        if response.length is None:
            self.send_header("Connection", "close")
        self.end_headers()
        shutil.copyfileobj(response, self.wfile)
        if response.length:  # it was cut short
            self.close_connection = True

    def _fail(self, origin: Origin, error: Exception) -> None:
        is_refused = isinstance(error, OutOfReachError)
        self._proxy.faults[origin] = OUT_OF_REACH if is_refused else str(error)
        self.send_error(403 if is_refused else 502)


def _passed_on(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if not name.lower().startswith(_NOT_PASSED_ON)]
