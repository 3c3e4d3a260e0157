"""A private registry that wants a token and gives no publication times."""

import base64
import gzip
import hashlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import assay
from assay.sandbox import pack
from fixtures.history import History
from tests.projects import by_subject, read_json, task_of

pytestmark = pytest.mark.extended

TOKEN = "token-of-this-test"
# Its code exists only once its install script has run. Its content is new, so that no cache has it.
PACKAGE = {
    "name": "two",
    "version": "1.0.0",
    "description": uuid.uuid4().hex,
    "scripts": {"postinstall": "echo 'module.exports = 2' >index.js"},
}
TARBALL = gzip.compress(pack({"package/package.json": json.dumps(PACKAGE).encode()}))
TEST = 'require("node:test")("halves", () => require("assert").equal(require("./half")(3), 1.5));\n'


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        dist = {
            "tarball": f"http://{self.headers['Host']}/two/-/two-1.0.0.tgz",
            "integrity": f"sha512-{base64.b64encode(hashlib.sha512(TARBALL).digest()).decode()}",
        }
        listing = {
            "name": "two",
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": {**PACKAGE, "dist": dist}},
        }
        allowed = self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response(200 if allowed else 401)
        self.end_headers()
        if allowed:
            self.wfile.write(TARBALL if self.path.endswith(".tgz") else json.dumps(listing).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def address(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"127.0.0.1:{server.server_port}"
        (tmp_path / "npmrc").write_text(f"//{address}/:_authToken={TOKEN}\nnoproxy=127.0.0.1\n")
        monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
        monkeypatch.setenv("npm_config_registry", f"http://{address}/")
        yield address
        server.shutdown()


def test_a_fix_that_drops_a_private_dependency(tmp_path, address):
    history = History(tmp_path / "repo", "2024-05-06")
    package = {"scripts": {"test": "node --test"}}
    start = {
        "package.json": json.dumps({**package, "dependencies": {"two": "^1.0.0"}}),
        "half.js": 'const two = require("two");\nmodule.exports = (n) => Math.floor(n / two);\n',
    }
    history.commit("Start", start)
    fix = {
        "package.json": json.dumps(package),
        "half.js": "module.exports = (n) => n / 2;\n",
        "test.js": TEST,
    }
    history.commit("Fix", fix)
    suite = tmp_path / "suite"
    assay.mine(history.folder, suite, sandbox="bwrap", jobs=1)

    assert task_of(suite, "Fix")["red_by"] == "assertion"  # not for want of the package
    (warning,) = read_json(suite / "verdicts" / f"{by_subject(suite)['Fix']['commit']}.json")["warnings"]
    assert "no publication times" in warning
    stored = b"".join(path.read_bytes() for path in suite.rglob("*") if path.is_file())
    assert b"sha512-" in stored
    assert address.encode() not in stored
    assert TOKEN.encode() not in stored
