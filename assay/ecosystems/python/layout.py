"""Where a Python repository keeps its tests and its projects."""

import posixpath
import re

from assay.ecosystems.paths import ancestors, literal
from assay.ecosystems.python import files
from assay.history import Snapshot
from assay.records.task import Protected

TEST_MODULE = re.compile(r"(^|/)(test_?[^/]*|[^/]*_tests?)\.py$")
NESTED_TEST_FOLDER = re.compile(r"(.+/test(?:ing)?)/(.*)")
NO_PROJECT = re.compile(r"(^|/)(tests?|testing|testdata|fixtures|examples?|docs?|_?vendor|third_party)(/|$)")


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
