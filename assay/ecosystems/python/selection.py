"""Choosing the test files to run for a change."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable

from assay.ecosystems.base import ChangeView, SelectedTests
from assay.ecosystems.paths import relative
from assay.ecosystems.python import layout, pytest_options
from assay.ecosystems.python.scans import scan_tests
from assay.ecosystems.sources import control_files, users
from assay.history import Snapshot

NEVER_MODULES = ("conftest.py", "setup.py", "runtests.py", "__main__.py", "pytest.py")
DATA_FOLDER = re.compile(r"(^|/)(fixtures?|(test_?)?data|resources|samples|cases|inputs?|outputs?|typing)/")
DEFINITION = re.compile(r"^(?=[ \t]*(?:@|def |async def |class )|[^\s)\]}#\"'])", re.M)
RUNNER_FILES = re.compile(r"(^|/)(conftest\.py|__init__\.py|\.?pytest\.(ini|toml))$")


def tests(change: ChangeView, everything: bool) -> SelectedTests:
    commit = change.commit
    modules = _test_modules(commit, change.is_test)
    touched = [path for path in change.test_paths if path in modules]
    data = [path for path in change.test_paths if not path.endswith(".py") and not RUNNER_FILES.search(path)]
    chosen = {
        *touched,
        *_users(change, modules, data if touched else change.test_paths, surely=not touched),
    }
    owners = {path: layout.owner(commit, path) for path in sorted(chosen)}
    project = Counter(owners.values()).most_common(1)[0][0] if owners else ""
    selection = [
        path for path in modules if (everything or path in chosen) and layout.owner(commit, path) == project
    ]
    control = control_files(change, selection, lambda: _test_modules(change.parent, change.is_test))
    files = relative(selection, project)
    command = pytest_options.command(commit.within(project), files)
    edited = _edited(change, project, touched)
    return SelectedTests(project, files, relative(control, project), command, "events", edited)


def _test_modules(snapshot: Snapshot, is_test: Callable[[str], bool]) -> dict[str, None]:
    """In path order. A project may name its test files as it likes, so contents count too."""
    return {
        path: None
        for path, scan in scan_tests(snapshot, is_test).items()
        if posixpath.basename(path) not in NEVER_MODULES
        and (layout.TEST_MODULE.search(path) or (scan.defines_tests and not DATA_FOLDER.search(path)))
    }


def _users(change: ChangeView, modules: dict[str, None], helpers: Iterable[str], surely: bool) -> set[str]:
    helpers = [path for path in helpers if path in change.commit.files or not layout.TEST_MODULE.search(path)]
    # The runner's own files reach every test below them, whatever names them.
    nameless = [RUNNER_FILES.sub(r"\1.", path) for path in helpers]
    return users(change.commit, modules, nameless, surely)


def _edited(change: ChangeView, project: str, touched: list[str]) -> Callable[[str], bool]:
    names = set()
    for path in touched:
        new = _functions(change.commit.text(path)) - _functions(change.parent.text(path))
        names |= {(posixpath.relpath(path, project or "."), name) for name, _ in new}

    def edited(test: str) -> bool:
        parts = test.partition("[")[0].split("::")
        return (parts[0], parts[-1]) in names

    return edited


def _functions(source: str) -> set[tuple[str, str]]:
    """Each function's name and text, decorators included. Not by `ast`, which knows one Python's syntax."""
    functions, decorators = set(), ""
    for block in DEFINITION.split(source):
        if block.lstrip().startswith("@"):
            decorators += block
            continue
        if name := re.match(r"\s*(?:async )?def (\w+)", block):
            functions.add((name.group(1), "".join((decorators + block).split())))
        decorators = ""
    return functions
