"""Connections from this machine: to an address that has been checked, or through the user's own proxy."""

import base64
import http.client
import ipaddress
import socket
import ssl
import urllib.request
from collections.abc import Collection, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from urllib.parse import SplitResult, unquote, urlsplit

import socks

from assay.sandbox.network.addresses import PORTS, Origin, Zone, loopback_address, zone_of

CONNECT_SECONDS = 30
READ_SECONDS = 300
FAILURES = (OSError, http.client.HTTPException, UnicodeError)


class OutOfReachError(OSError):
    """The address is nearer to this machine than the request may go."""


class ProxyError(OSError):
    """The user's proxy is down, or refuses their login."""


class Connection(http.client.HTTPConnection):
    """One that is already open. It never reconnects, as the name might then lead elsewhere."""

    auto_open = 0

    def __init__(self, origin: Origin, opened: socket.socket, proxy: SplitResult | None = None) -> None:
        super().__init__(origin.host, origin.port)
        self.sock = opened
        self.prefix = str(origin) if proxy else ""  # a proxy wants the whole address
        self.fixed_headers = {"Host": origin.authority, **(_proxy_login(proxy) if proxy else {})}


class Upstream:
    def __init__(self, certificates: bytes = b"", unverified: Collection[str] = ()) -> None:
        """With no `certificates`, the system's are trusted. `unverified` holds patterns of hosts."""
        self._certificates, self._unverified = certificates, unverified

    def connect(self, origin: Origin, reach: Zone, proxies: Mapping[str, str]) -> Connection:
        proxy = _proxy_for(origin, proxies)
        if origin.scheme == "http" and proxy and proxy.scheme in PORTS:
            _addresses(origin, reach, proxy)
            return Connection(origin, self._to_proxy(proxy), proxy)
        opened = self.tunnel(origin, reach, proxies)
        if origin.scheme == "https":
            is_trusted = any(fnmatch(origin.host, pattern) for pattern in self._unverified)
            context = self._trusting if is_trusted else self._verifying
            opened = context.wrap_socket(opened, server_hostname=origin.host)
        return Connection(origin, opened)

    def tunnel(self, origin: Origin, reach: Zone, proxies: Mapping[str, str]) -> socket.socket:
        proxy = _proxy_for(origin, proxies)
        addresses = _addresses(origin, reach, proxy)
        if proxy is None:
            return _connected(addresses, origin.port)
        if proxy.scheme not in PORTS:
            return _through_socks(origin, proxy)
        opened = self._to_proxy(proxy)
        host = f"[{origin.host}]" if ":" in origin.host else origin.host
        headers = {"Host": f"{host}:{origin.port}", **_proxy_login(proxy)}
        lines = [f"CONNECT {headers['Host']} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        try:
            opened.sendall("\r\n".join(lines).encode())
            with http.client.HTTPResponse(opened, method="CONNECT") as response:
                response.begin()
            if response.status != 200:
                fault = ProxyError if response.status == 407 else OSError
                raise fault(f"your proxy answered {response.status} {response.reason}")
        except BaseException:
            opened.close()
            raise
        return opened

    def _to_proxy(self, proxy: SplitResult) -> socket.socket:
        try:
            opened = _connected([proxy.hostname or ""], proxy.port or PORTS[proxy.scheme])
            if proxy.scheme == "https":
                return self._verifying.wrap_socket(opened, server_hostname=proxy.hostname)
        except (OSError, ValueError) as error:
            raise ProxyError(f"your proxy at {proxy.hostname} cannot be reached: {error}") from None
        return opened

    @cached_property
    def _verifying(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._certificates:
            context.load_verify_locations(cadata=self._certificates.decode())
        else:
            context.load_default_certs()
        return context

    @cached_property
    def _trusting(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def _addresses(origin: Origin, reach: Zone, proxy: SplitResult | None) -> list[str]:
    """Looked up once, so that a name cannot pass the check and then lead elsewhere."""
    if proxy and reach is Zone.HOST:
        return []
    try:
        listed = socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if proxy:
            return []  # in many companies only the proxy can look up a public name
        raise
    addresses = [str(each[4][0]) for each in listed]
    if any(zone_of(address) > reach for address in addresses):
        raise OutOfReachError
    return addresses


def _connected(addresses: list[str], port: int) -> socket.socket:
    for address in addresses:
        try:
            opened = socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError:
            if address == addresses[-1]:
                raise
        else:
            break
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    opened.settimeout(READ_SECONDS)
    return opened


def _through_socks(origin: Origin, proxy: SplitResult) -> socket.socket:
    opened = socks.socksocket()
    kind = socks.SOCKS4 if proxy.scheme.startswith("socks4") else socks.SOCKS5
    user, password = (part and unquote(part) for part in (proxy.username, proxy.password))
    opened.set_proxy(kind, proxy.hostname, proxy.port, True, user, password)
    opened.settimeout(READ_SECONDS)
    try:
        opened.connect((origin.host, origin.port))
    except (socks.ProxyConnectionError, socks.SOCKS5AuthError) as error:
        raise ProxyError(f"your proxy at {proxy.hostname} cannot be used: {error}") from None
    return opened


def _proxy_for(origin: Origin, proxies: Mapping[str, str]) -> SplitResult | None:
    url, direct = proxies.get(origin.scheme) or proxies.get("all"), proxies.get("no", "")
    if not url or loopback_address(origin.host) or _is_listed(origin, direct):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _is_listed(origin: Origin, no_proxy: str) -> bool:
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(origin.host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    listed = {"no": no_proxy.replace("*.", ".")}
    return bool(urllib.request.proxy_bypass_environment(f"{origin.host}:{origin.port}", listed))  # type: ignore[attr-defined]


def _proxy_login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
