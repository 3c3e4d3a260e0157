"""The user's proxies, for an image build that has to fetch packages through them.

A build may run a repository's Dockerfile, so it never gets a proxy's login. It gets a port of ours on
loopback, which adds the login outside and closes when the build ends.
"""

import base64
import contextlib
import os
import secrets
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from urllib.parse import SplitResult, unquote, urlsplit

from docker.utils.config import load_general_config

_NAMES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
PROXY_VARIABLES = (*_NAMES, *map(str.upper, _NAMES))
LONGEST_HEAD = 64 * 1024
IDLE_SECONDS = 600
ASK_FOR_LOGIN = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\n"
    b'Proxy-Authenticate: Basic realm="assay"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n'
)


@contextlib.contextmanager
def build_proxies() -> Iterator[dict[str, str]]:
    """A value for every proxy variable, so that the engine adds none of its own. No image stores them."""
    configured = load_general_config().get("proxies", {}).get("default", {})
    values = dict.fromkeys(PROXY_VARIABLES, "")
    with contextlib.ExitStack() as stack:
        for scheme in ("http", "https", "no"):
            name = f"{scheme}_proxy"
            value = (
                os.environ.get(name) or os.environ.get(name.upper()) or configured.get(f"{scheme}Proxy", "")
            )
            if "@" in value:
                value = stack.enter_context(
                    _forwarding(urlsplit(value if "://" in value else f"http://{value}"))
                )
            values[name] = values[name.upper()] = value
        yield values


def on_loopback(values: dict[str, str]) -> bool:
    addresses = (values[name].rpartition("://")[2].rpartition("@")[2] for name in _NAMES[:2])
    return any(address.startswith(("127.", "localhost", "[::1]")) for address in addresses)


@contextlib.contextmanager
def _forwarding(proxy: SplitResult) -> Iterator[str]:
    token = f"assay:{secrets.token_hex(16)}"  # so that the machine's other users cannot borrow the login

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError, ValueError):
                _forward(self.request, proxy, token)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{token}@127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _forward(client: socket.socket, proxy: SplitResult, token: str) -> None:
    client.settimeout(IDLE_SECONDS)
    received = b""
    while b"\r\n\r\n" not in received:
        if not (chunk := client.recv(4096)) or len(received) > LONGEST_HEAD:
            return
        received += chunk
    head, _, body = received.partition(b"\r\n\r\n")
    request, *headers = head.split(b"\r\n")
    # TRACE would send the login back.
    if base64.b64encode(token.encode()) not in head or request.upper().startswith(b"TRACE"):
        client.sendall(ASK_FOR_LOGIN)
        return
    login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}"
    headers = [line for line in headers if not line.lower().startswith((b"proxy-", b"connection:"))]
    headers.append(b"Proxy-Authorization: Basic " + base64.b64encode(login.encode()))
    if not request.startswith(b"CONNECT "):
        headers.append(b"Connection: close")  # a second request on this connection would have no login
    secure = proxy.scheme == "https"
    upstream = socket.create_connection((proxy.hostname, proxy.port or (443 if secure else 80)), IDLE_SECONDS)
    if secure:
        upstream = ssl.create_default_context().wrap_socket(upstream, server_hostname=proxy.hostname)
    with upstream:
        upstream.sendall(b"\r\n".join([request, *headers, b"", body]))
        while ready := select.select([client, upstream], [], [], IDLE_SECONDS)[0]:
            for end in ready:
                if not (chunk := end.recv(1 << 16)):
                    return
                (upstream if end is client else client).sendall(chunk)
