"""The real uv, against indexes on loopback: the machine's, where a stranger has every name, and the project's."""

import hashlib
import io
import json
import os
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView, EnvironmentProblem, Failure, FailureStage
from assay.ecosystems.python.environment import PythonLadder
from assay.environments import Environments, builder
from assay.errors import AssayError, InputError
from assay.history import ObjectStore, Snapshot
from assay.sandbox import open_sandbox
from fixtures.history import History


def wheel(name, version, needs=(), day="2020-01-01"):
    buffer, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(buffer, "w") as archive:
        needed = "".join(f"Requires-Dist: {each}\n" for each in needs)
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needed}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return {f"{name}-{version}-py3-none-any.whl": (buffer.getvalue(), day)}


def wheels(*names, version):
    return {file: each for name in names for file, each in wheel(name, version).items()}


PRIVATE = ("billing", "ledger", "tax", "secret")
INDEXES = {
    "public": wheels("pytest", "setuptools", "six", *PRIVATE, version="9")
    | wheel("six", "10", day="2030-01-01"),
    "own": wheel("billing", "1", ["ledger"], day=None) | wheels("ledger", version="1"),
    "apart": wheels("ledger", "tax", version="2"),
}


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        index, _, name = self.path.strip("/").partition("/")
        files, kind = INDEXES.get(index, {}), "application/vnd.pypi.simple.v1+json"
        self.server.asked.add((index, name.partition("-")[0]))
        listed = [
            {
                "filename": file,
                "url": f"/{index}/{file}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
            }
            | ({"upload-time": f"{day}T00:00:00Z"} if day else {})
            for file, (data, day) in files.items()
            if file.startswith(f"{name}-")
        ]
        body = files[name][0] if name in files else json.dumps({"files": listed}).encode() * bool(listed)
        if not name:
            body, kind = (
                "".join(f'<a href="/{index}/{file}">{file}</a>' for file in files).encode(),
                "text/html",
            )
        self.send_response(401 if index == "locked" else 200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class World:
    def __init__(self, server, environments, folder):
        self.url, self.asked = f"http://127.0.0.1:{server.server_port}", server.asked
        self.environments, self.history = environments, History(folder / "repo", "2024-06-03")
        (folder / "store").mkdir()
        self.store = ObjectStore(folder / "store", [folder / "repo/.git/objects"])

    def commit(self, files):
        files = {path: text.replace("HOST", self.url) for path, text in files.items()}
        return self.history.commit("Change", {".python-version": "3.11\n", **files})

    def ladder(self, files, later=(), **settings):
        tree = Snapshot(self.store, self.store.tree_of(self.commit(files)))
        tips = [self.commit(each) for each in later]
        settings = EnvironmentSettings(install=False, **settings)
        subject = ChangeView(tree, tree, "2024-06-03", "", None, (), (), (), lambda path: False, settings)
        return PythonLadder(replace(subject, tip="".join(tips[-1:])), "", self.environments)

    def asked_in_public(self):
        return {name for index, name in self.asked if index == "public"} & {*PRIVATE}


@pytest.fixture
def world(cache, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server, open_sandbox(cache, "bwrap") as sandbox:
        server.asked = set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
            monkeypatch.delenv(name)
        # As an extra index too, since uv would ask that before any in a file.
        for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/public")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield World(server, Environments(cache, sandbox), tmp_path)
        server.shutdown()


def versions(rung):
    assert not isinstance(rung.lock, Failure), rung.lock.log
    return {
        each.name: each.version for each in rung.lock.packages if each.name not in ("pytest", "setuptools")
    }


def lacking(module):
    return EnvironmentProblem(FailureStage.LACKING, f"ModuleNotFoundError: No module named '{module}'")


PINNED = """[project]
name = "shop"
dependencies = ["billing", "six"]
[[tool.uv.index]]
name = "own"
url = "HOST/own"
[[tool.uv.index]]
name = "apart"
url = "HOST/apart"
explicit = true
[tool.uv.sources]
ledger = { index = "apart" }
tax = { index = "apart" }
"""


def test_packages_are_locked_and_installed_from_the_projects_indexes(world):
    rung = world.ladder({"pyproject.toml": PINNED}).climb(None)
    assert versions(rung) == {"billing": "1", "ledger": "2", "six": "9"}  # six keeps its date
    assert rung.warnings == (
        "The index gives no upload dates for billing, which is locked at today's version.",
    )
    built = world.environments.build(rung.lock)
    assert not isinstance(built, Failure), built.log
    installed = {path.stem for path in built.layers[-1].source.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed >= {"billing-1", "ledger-2", "six-9"}
    assert not world.asked_in_public()


@pytest.mark.parametrize("option", ["--index-url", "--extra-index-url", "--find-links"])
def test_a_requirements_file_names_an_index(world, option):
    rung = world.ladder({"requirements.txt": f"{option} HOST/own\nbilling"}).climb(None)
    assert (versions(rung), world.asked_in_public()) == ({"billing": "1", "ledger": "1"}, set())


@pytest.mark.parametrize(
    ("lines", "detail"),
    [
        ("--index-url HOST/own\ntax", "could not resolve tax from HOST/own"),
        (
            "tax @ file:///home/me/tax",
            "tax comes from the path /home/me/tax, which is no project of this tree",
        ),
        ("tax @ HOST/gone/tax-1-py3-none-any.whl", "could not resolve tax"),
    ],
)
def test_no_rung_takes_a_package_from_elsewhere(world, lines, detail):
    settings = {"cutoff": "2024-06-01", "python": "3.11"}
    ladder = world.ladder({"requirements.txt": lines}, **settings)
    rung = ladder.climb(None)
    assert rung.lock.detail == detail.replace("HOST", world.url)
    while rung:
        failed = isinstance(rung.lock, Failure)
        assert failed or (versions(rung) == {} and rung.incomplete)
        rung = ladder.climb(
            EnvironmentProblem(FailureStage.UNRESOLVED, rung.lock.log) if failed else lacking("tax")
        )
    assert not world.asked_in_public()


def test_an_index_that_cannot_be_used_is_named_and_can_be_replaced(world):
    files = {"requirements.txt": "--extra-index-url ${COMPANY_INDEX}\nbilling"}
    with pytest.raises(InputError, match=r"(?s)COMPANY_INDEX.*replace_indexes"):
        world.ladder(files).climb(None)
    replaced = {"${COMPANY_INDEX}": f"{world.url}/own"}
    assert versions(world.ladder(files, replace_indexes=replaced).climb(None))["billing"] == "1"
    with pytest.raises(AssayError, match=rf"(?s)refused.*{world.url}/locked"):
        world.ladder({"requirements.txt": "--extra-index-url HOST/locked\nbilling"}).climb(None)
    assert not world.asked_in_public()


def test_an_undeclared_import_is_well_known_or_was_declared_or_is_never_asked_for(world):
    later = [{"requirements.txt": "--index-url HOST/apart\nTax==2"}, {"requirements.txt": ""}]
    ladder = world.ladder({"requirements.txt": ""}, later)
    assert versions(ladder.climb(None)) == {}
    assert versions(ladder.climb(lacking("six"))) == {"six": "9"}
    assert versions(ladder.climb(lacking("tax"))) == {"six": "9", "tax": "2"}
    assert versions(ladder.climb(lacking("secret"))) == {"six": "9", "tax": "2"}
    assert "secret" not in {name for _, name in world.asked}
    assert not world.asked_in_public()


def test_a_setup_script_that_ran_out_of_time_is_read_again(world, cache, monkeypatch):
    script = "# HOST\nimport setuptools, time\ntime.sleep(0.5)\nsetuptools.setup(install_requires=['six'])"
    with monkeypatch.context() as busy:
        busy.setattr(builder, "READING_LIMITS", builder.READING_LIMITS.model_copy(update={"seconds": 0.1}))
        assert "setup.py was stopped" in world.ladder({"setup.py": script}).climb(None).lock.detail
    with open_sandbox(cache, "bwrap") as sandbox:
        world.environments = Environments(cache, sandbox)  # as the next command has
        assert versions(world.ladder({"setup.py": script}).climb(None)) == {"six": "9"}
