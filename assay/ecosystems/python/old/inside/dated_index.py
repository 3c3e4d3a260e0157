"""The user's package indexes as they stood on a day, on the loopback, for a pip that knows nothing of dates.

It runs on a current Python, and also spares the old one the TLS that it may no longer speak.
"""

import html
import io
import json
import os
import re
import threading
import urllib.error
import urllib.request
import zipfile
from fnmatch import fnmatch
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urldefrag, urljoin

ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
PUBLIC = "https://pypi.org/simple"
STAND_IN_VERSION = "9999"


class File(NamedTuple):
    url: str
    uploaded: str  # empty where the index does not say
    requires_python: str


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def indexes() -> list[str]:
    """In uv's order, from the variables that it would read."""
    words = {name: os.environ.get(f"UV_{name}", "").split() for name in ("INDEX", "EXTRA_INDEX_URL")}
    default = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or PUBLIC
    listed = (*words["INDEX"], *words["EXTRA_INDEX_URL"], default)
    return [re.sub(r"^[\w.-]+=", "", each).rstrip("/") for each in listed]


def fetch(url: str) -> Any:
    return urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": ACCEPT}), timeout=600)


def listed_files(name: str) -> dict[str, File]:
    """By their names, from the first index that has the package. A public one never outbids a private one."""
    for index in indexes():
        try:
            with fetch(f"{index}/{name}/") as page:
                text, is_json, place = (
                    page.read().decode(),
                    "json" in page.headers.get_content_type(),
                    page.url,
                )
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            continue
        entries = json.loads(text)["files"] if is_json else _Links(text).entries
        urls = (urldefrag(urljoin(place, entry["url"])).url for entry in entries)
        return {
            unquote(url.partition("?")[0].rpartition("/")[2]): File(
                url, entry.get("upload-time") or "", entry.get("requires-python") or ""
            )
            for url, entry in zip(urls, entries, strict=True)
        }
    return {}


class _Links(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.entries: list[dict[str, Any]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        fields = {name.removeprefix("data-"): value for name, value in attrs}
        if tag == "a" and fields.get("href"):
            self.entries.append({**fields, "url": fields["href"]})


class DatedIndex(ThreadingHTTPServer):
    """`floors` has a later day for some packages. An `absent` one is an empty wheel, from no index."""

    def __init__(self, day: str | None, floors: dict[str, str], absent: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.day, self.floors, self.absent = day, floors, absent
        self.url = f"http://127.0.0.1:{self.server_port}/simple/"
        self.served: dict[str, tuple[str, File]] = {}  # by the file's name, with its package's
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def page(self, name: str) -> bytes:
        if name in self.absent:
            files = {f"{name.replace('-', '_')}-{STAND_IN_VERSION}-py2.py3-none-any.whl": File("", "", "")}
        else:
            floors = (day for pattern, day in self.floors.items() if fnmatch(name, pattern))
            last = max((self.day, *floors)) if self.day else "9999"
            files = {file: each for file, each in listed_files(name).items() if each.uploaded[:10] <= last}
        self.served |= {file: (name, each) for file, each in files.items()}
        links = (
            f'<a href="/files/{quote(file)}" data-requires-python="{html.escape(each.requires_python)}">'
            f"{html.escape(file)}</a><br>"
            for file, each in files.items()
        )
        return "\n".join(("<html><body>", *links, "</body></html>")).encode()

    def content(self, file: str) -> bytes:
        name, each = self.served[file]
        if not each.url:
            return _empty_wheel(name)
        with fetch(each.url) as response:
            return bytes(response.read())


class _Handler(BaseHTTPRequestHandler):
    server: DatedIndex

    def do_GET(self) -> None:
        kind, _, name = unquote(self.path).strip("/").partition("/")
        if not (re.fullmatch(r"[\w.-]+", name) if kind == "simple" else name in self.server.served):
            self.send_error(404)
            return
        body = self.server.page(normal(name)) if kind == "simple" else self.server.content(name)
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if kind == "simple" else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def _empty_wheel(name: str) -> bytes:
    folder, content = f"{name.replace('-', '_')}-{STAND_IN_VERSION}.dist-info", io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(
            f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {STAND_IN_VERSION}\n"
        )
        wheel.writestr(f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{folder}/RECORD", "")
    return content.getvalue()
