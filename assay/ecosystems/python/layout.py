"""Where a Python repository keeps its tests and its projects, and what those tests import."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from assay.ecosystems.paths import ancestors, literal
from assay.history import Snapshot
from assay.history.store import SUBMODULE
from assay.recipes import files
from assay.records.task import Protected

TEST_MODULE = re.compile(r"(^|/)(test_?[^/]*|[^/]*_tests?)\.py$")
NESTED_TEST_FOLDER = re.compile(r"(.+/test(?:ing)?)/(.*)")
NO_PROJECT = re.compile(r"(^|/)(tests?|testing|testdata|fixtures|examples?|docs?|_?vendor|third_party)(/|$)")
IMPORT = re.compile(
    rb"""^[ \t]*(?:import[ \t]+(\w+)|from[ \t]+(\w+)[\w.]*[ \t]+import\b)|importorskip\(["'](\w+)""", re.M
)
TEST_FUNCTION = re.compile(rb"^(async )?def test_", re.M)
TEST_CLASS = re.compile(rb"^class \w+\(.*Test", re.M)
TEST_METHOD = re.compile(rb"^[ \t]+(async )?def test", re.M)
MOST_REMEMBERED = 200_000


def with_nested_test_folders(usual: Protected, tip: Snapshot) -> Protected:
    """`pkg/test/` and `pkg/testing/` hold tests in some projects and are shipped in others."""
    holds_tests: dict[str, bool] = {}
    for path in tip.files:
        if "/test" in path and (nested := NESTED_TEST_FOLDER.fullmatch(path)):
            folder, inside = nested.groups()
            is_test = bool(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", inside)) and "tests/" not in inside
            holds_tests[folder] = holds_tests.get(folder, False) or is_test
    tested = [
        f"{literal(name)}/" for name, tests in holds_tests.items() if tests and name.endswith("testing")
    ]
    shipped = [
        f"!{literal(name)}/"
        for name, tests in holds_tests.items()
        if not tests
        and name.endswith("/test")
        and "tests/" not in name
        and f"{name}/__init__.py" in tip.files
    ]
    # Later patterns win, so a test module inside a shipped folder is still a test.
    plural, singular, *others = usual.paths  # tests/ and test/
    return usual.model_copy(update={"paths": (singular, *shipped, *tested, plural, *others)})


def is_project(snapshot: Snapshot, folder: str) -> bool:
    """Whether the folder can be built. Many a pyproject.toml only configures tools."""
    if posixpath.join(folder, "setup.py") in snapshot.files:
        return True
    manifest = files.toml(snapshot, posixpath.join(folder, "pyproject.toml"))
    return bool(manifest.keys() & {"project", "build-system"} or files.table(manifest, "tool", "poetry"))


def asks_to_be_built(project: Snapshot) -> bool:
    """An application may have a `[project]` table only to list its dependencies."""
    manifest = files.toml(project, "pyproject.toml")
    return "setup.py" in project.files or "build-system" in manifest or "project" not in manifest


def owner(snapshot: Snapshot, path: str) -> str:
    """The folder of the nearest project above a path; the root if there is none."""
    folders = (folder for folder in ancestors(path) if not NO_PROJECT.search(folder))
    return next((folder for folder in folders if is_project(snapshot, folder)), "")


def projects(snapshot: Snapshot) -> list[str]:
    manifests = (path for path in snapshot.files if path.endswith(("setup.py", "pyproject.toml")))
    folders = sorted({posixpath.dirname(path) for path in manifests})
    return [folder for folder in folders if not NO_PROJECT.search(folder) and is_project(snapshot, folder)]


def provides(snapshot: Snapshot, module: str) -> bool:
    """Whether the tree has a top-level package or module of this name, under any import root."""
    for path in snapshot.files:
        if module in path:
            found = re.match(rf"(|.*/){re.escape(module)}(\.py$|\.pyx$|\.c$|/.*\.py$)", path)
            if found and f"{found.group(1)}__init__.py" not in snapshot.files:
                return True
    return False


class Scan(NamedTuple):
    imports: frozenset[str]  # top-level names
    defines_tests: bool


_by_blob: dict[str, Scan] = {}  # most files are the same from one commit to the next


def scan_tests(project: Snapshot, is_test: Callable[[str], bool]) -> dict[str, Scan]:
    """By path, in path order."""
    oids = {
        path: entry.oid
        for path, entry in project.files.items()
        if path.endswith(".py") and entry.mode != SUBMODULE and is_test(project.locate(path))
    }
    unread = list({oid for oid in oids.values() if oid not in _by_blob})
    fresh = dict(zip(unread, map(_scan, project.store.read_many(unread)), strict=True))
    if len(_by_blob) < MOST_REMEMBERED:
        _by_blob.update(fresh)
    return {path: fresh.get(oid) or _by_blob[oid] for path, oid in oids.items()}


def _scan(content: bytes) -> Scan:
    imports = frozenset(b"".join(groups).decode() for groups in IMPORT.findall(content))
    has_methods = TEST_CLASS.search(content) and TEST_METHOD.search(content)
    return Scan(imports, bool(has_methods or TEST_FUNCTION.search(content)))
