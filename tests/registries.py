"""A registry on loopback, and a made-up user whose machine knows of no other."""

import base64
import contextlib
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

SETTING = re.compile(r"(?i)(PIP|UV|NPM|YARN|CARGO|GRADLE|XDG_CONFIG|GIT_CONFIG)_\w+|GO[A-Z]+|NETRC")


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        registry, path = self.server, unquote(self.path)
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        registry.requests.append((self.command, path, self.headers))
        page = registry.pages.get(path, (404, {}, b""))
        page = page(self) if callable(page) else page
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        if registry.logins and self.headers["Authorization"] not in registry.logins:
            status, headers, body = 401, {"WWW-Authenticate": 'Basic realm="packages"'}, b""
        if registry.failing:
            status, headers, body = registry.failing, {}, b""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_PUT = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass


class Registry(ThreadingHTTPServer):
    """A page is bytes, (status, headers, bytes), or a function of the request that gives either."""

    def __init__(self, address, authority, name):
        super().__init__((address, 0), _Handler)
        self.pages, self.requests, self.logins, self.failing = {}, [], (), None
        self.url = f"{'https' if authority else 'http'}://{name or address}:{self.server_port}"
        self.authority, self._name = authority, name or address

    def get_request(self):
        client, address = super().get_request()
        if self.authority:
            context = self.authority.server(self._name)
            client = context.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        return client, address

    def handle_error(self, request, client_address):
        pass  # a client that distrusts the certificate hangs up

    def logins_sent(self):
        return {(method, path): headers["Authorization"] for method, path, headers in self.requests}


@contextlib.contextmanager
def serving(address="127.0.0.1", authority=None, name=None):
    with Registry(address, authority, name) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()


def become_user(monkeypatch, home, settings):
    """Names that start with `~/` are files, and the others variables."""
    for name in filter(SETTING.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    home.mkdir(exist_ok=True)
    for name, value in settings.items():
        if name.startswith("~/"):
            (home / name[2:]).parent.mkdir(parents=True, exist_ok=True)
            (home / name[2:]).write_bytes(value if isinstance(value, bytes) else value.encode())
        else:
            monkeypatch.setenv(name, value.replace("~/", f"{home}/"))
