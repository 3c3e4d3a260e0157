"""An index on loopback that wants a password, gives no upload dates, and can stop answering."""

import base64
import hashlib
import io
import os
import threading
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

import pytest

from fixtures.history import History
from tests.projects import read_json, task_of

pytestmark = pytest.mark.extended

PASSWORD = f"secret-{uuid.uuid4().hex}"
SERVED = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")


def wheel(name):
    """Packs a package that is installed here, so that the index needs no other."""
    installed, buffer = distribution(name), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        files = [file for file in installed.files if ".." not in file.parts and file.suffix != ".pyc"]
        for file in files:
            record = "".join(f"{listed},,\n" for listed in files).encode()
            archive.writestr(str(file), record if file.name == "RECORD" else file.read_binary())
    return f"{name}-{installed.version}-py3-none-any.whl", buffer.getvalue()


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
        name, wheels = self.path.strip("/").rpartition("/")[2], self.server.wheels
        links = [
            f'<a href="/{file}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>'
            for file, content in wheels.items()
            if file.startswith(f"{name}-")
        ]
        body = wheels.get(name) or "".join(links).encode()
        allowed = self.headers["Authorization"] == wanted
        self.send_response(503 if self.server.down else 401 if not allowed else 200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def index():
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.wheels, server.down = dict(map(wheel, SERVED)), False
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_private_index(run_assay, index, tmp_path):
    history = History(tmp_path / "repository")
    history.commit("Start", {"app.py": "FIXED = False\n", ".python-version": "3.12\n"})
    history.commit(
        "Fix", {"app.py": "FIXED = True\n", "test_app.py": "import app\ndef test_it(): assert app.FIXED\n"}
    )
    suite, address = tmp_path / "suite", f"127.0.0.1:{index.server_port}"

    def mine(password, expect):
        variables = {"PIP_INDEX_URL": f"http://reader:{password}@{address}/simple", "UV_HTTP_RETRIES": "0"}
        done = run_assay(
            "mine", history.folder, "--out", suite, "--sandbox", "bwrap", env=variables, expect=expect
        )
        assert password not in done.stdout + done.stderr
        return done

    assert "refused the credentials" in mine("mistaken", expect=2).stderr
    index.down = True
    assert "not answering" in mine(PASSWORD, expect=3).stderr
    assert not list(suite.glob("verdicts/*"))
    index.down = False
    assert "no upload dates" in mine(PASSWORD, expect=0).stdout

    key = task_of(suite, "Fix")["environment"]
    packages = read_json(suite / "environments" / f"{key}.json")["packages"]
    assert {p["name"]: p["version"] for p in packages if p["hashes"]} == {
        n: distribution(n).version for n in SERVED
    }
    cache = Path(os.environ["ASSAY_CACHE_DIR"], "assay-v1")
    built = [*cache.glob(f"environments/{key}*/**/*"), *cache.glob("resolutions/*/*")]
    for path in filter(Path.is_file, [*suite.rglob("*"), *built]):
        assert PASSWORD.encode() not in path.read_bytes(), path
        assert address.encode() not in path.read_bytes(), path
    for path in filter(Path.is_file, cache.glob("downloads/relay/requests/*")):
        assert PASSWORD.encode() not in path.read_bytes(), path
