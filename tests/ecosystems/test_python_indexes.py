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
from assay.ecosystems.python.environment import options
from assay.ecosystems.python.setup_script import setup_arguments
from assay.ecosystems.search import next_option
from assay.environments import Environments, builder
from assay.errors import AssayError, InputError
from assay.history import ObjectStore, Snapshot
from assay.history.search import HistorySearch
from assay.records.lock import Lock
from assay.sandbox import open_sandbox
from assay.toolchains import host_platform
from fixtures.history import History

pytestmark = pytest.mark.extended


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

    def search(self, files, later=(), **settings):
        tree = Snapshot(self.store, self.store.tree_of(self.commit(files)))
        tips = [self.commit(each) for each in later]
        settings = EnvironmentSettings(install=False, **settings)
        subject = ChangeView(tree, tree, "2024-06-03", "", None, (), (), (), lambda path: False, settings)
        history = HistorySearch(self.store, tips[-1]) if tips else None
        return options(replace(subject, history=history), "", self.environments)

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


def versions(option):
    assert not isinstance(option.lock, Failure), option.lock.log
    return {
        each.name: each.version for each in option.lock.packages if each.name not in ("pytest", "setuptools")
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
    option = next(world.search({"pyproject.toml": PINNED}))
    assert versions(option) == {"billing": "1", "ledger": "2", "six": "9"}  # six keeps its date
    assert option.warnings == (
        "The index gives no upload dates for billing, which is locked at today's version.",
    )
    built = world.environments.build(option.lock)
    assert not isinstance(built, Failure), built.log
    installed = {path.stem for path in built.layers[-1].source.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed >= {"billing-1", "ledger-2", "six-9"}
    assert not world.asked_in_public()


@pytest.mark.parametrize("option", ["--index-url", "--extra-index-url", "--find-links"])
def test_a_requirements_file_names_an_index(world, option):
    first = next(world.search({"requirements.txt": f"{option} HOST/own\nbilling"}))
    assert (versions(first), world.asked_in_public()) == ({"billing": "1", "ledger": "1"}, set())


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
def test_no_option_takes_a_package_from_elsewhere(world, lines, detail):
    settings = {"cutoff": "2024-06-01", "python": "3.11"}
    search = world.search({"requirements.txt": lines}, **settings)
    option = next(search)
    assert option.lock.detail == detail.replace("HOST", world.url)
    while option:
        failed = isinstance(option.lock, Failure)
        assert failed or (versions(option) == {} and option.incomplete)
        option = next_option(
            search, EnvironmentProblem(FailureStage.UNRESOLVED, option.lock.log) if failed else lacking("tax")
        )
    assert not world.asked_in_public()


def test_an_index_that_cannot_be_used_is_named_and_can_be_replaced(world):
    files = {"requirements.txt": "--extra-index-url ${COMPANY_INDEX}\nbilling"}
    with pytest.raises(InputError, match=r"(?s)COMPANY_INDEX.*replace_indexes"):
        next(world.search(files))
    replaced = {"${COMPANY_INDEX}": f"{world.url}/own"}
    assert versions(next(world.search(files, replace_indexes=replaced)))["billing"] == "1"
    with pytest.raises(AssayError, match=rf"(?s)refused.*{world.url}/locked"):
        next(world.search({"requirements.txt": "--extra-index-url HOST/locked\nbilling"}))
    assert not world.asked_in_public()


def test_an_undeclared_import_is_well_known_or_was_declared_or_is_never_asked_for(world):
    later = [{"requirements.txt": "--index-url HOST/apart\nTax==2"}, {"requirements.txt": ""}]
    search = world.search({"requirements.txt": ""}, later)
    assert versions(next(search)) == {}
    assert versions(next_option(search, lacking("six"))) == {"six": "9"}
    assert versions(next_option(search, lacking("tax"))) == {"six": "9", "tax": "2"}
    assert versions(next_option(search, lacking("secret"))) == {"six": "9", "tax": "2"}
    assert "secret" not in {name for _, name in world.asked}
    assert not world.asked_in_public()


def test_a_setup_script_that_ran_out_of_time_is_read_again(world, cache, monkeypatch):
    script = "# HOST\nimport setuptools, time\ntime.sleep(0.5)\nsetuptools.setup(install_requires=['six'])"
    with monkeypatch.context() as busy:
        busy.setattr(builder, "READING_LIMITS", builder.READING_LIMITS.model_copy(update={"seconds": 0.1}))
        assert "setup.py was stopped" in next(world.search({"setup.py": script})).lock.detail
    with open_sandbox(cache, "bwrap") as sandbox:
        world.environments = Environments(cache, sandbox)  # as the next command has
        assert versions(next(world.search({"setup.py": script}))) == {"six": "9"}


@pytest.mark.parametrize("python", ["3.11", pytest.param("3.7", marks=pytest.mark.slow)])
def test_a_setup_script_is_read_again_only_when_a_file_that_it_opened_changes(world, monkeypatch, python):
    script = f"""# {world.url}
import setuptools, more
setuptools.setup(install_requires=open("needs.list").read().split() + more.NEEDS)"""
    base = Lock(
        ecosystem="python",
        platform=host_platform(),
        toolchain=world.environments.toolchain([f"python {python}.*"]),
    )
    asked, ask = [], world.environments.ask
    monkeypatch.setattr(
        world.environments, "ask", lambda *given, **named: asked.append(1) or ask(*given, **named)
    )

    def needs(files):
        tree = Snapshot(world.store, world.store.tree_of(world.commit(files)))
        return setup_arguments(world.environments, base, tree)["install_requires"], len(asked)

    assert needs({"setup.py": script, "needs.list": "six", "more.py": "NEEDS = []"}) == (["six"], 1)
    assert needs({"unread.py": ""}) == (["six"], 1)
    assert needs({"needs.list": "tax"}) == (["tax"], 2)
    assert needs({"more.py": "NEEDS = ['ledger']"}) == (["tax", "ledger"], 3)
    assert needs({"needs.list": "six", "more.py": "NEEDS = []"}) == (["six"], 3)
