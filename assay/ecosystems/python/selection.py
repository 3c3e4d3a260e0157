"""Which of a project's test modules a change bears on."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch

from assay.ecosystems.base import ChangeView
from assay.ecosystems.python import layout, pytest_options
from assay.ecosystems.python.layout import scan_tests
from assay.ecosystems.selection import SelectionRules, users
from assay.history import Snapshot

NEVER_MODULES = ("conftest.py", "setup.py", "runtests.py", "__main__.py", "pytest.py")
DATA_FOLDER = re.compile(r"(^|/)(fixtures?|(test_?)?data|resources|samples|cases|inputs?|outputs?|typing)/")
DEFINITION = re.compile(r"^(?=[ \t]*(?:@|def |async def |class )|[^\s)\]}#\"'])", re.M)
DOCTEST = re.compile(r"^[ \t]*>>> ", re.M)
DELIBERATE_SKIP = re.compile(
    r"""(?:@(?:\w+\.)*|mark\.|^    pytest\.|^ {8}self\.)skip(?:Test)?\(\s*(?:reason=)?["']([^"'\\]+)""", re.M
)
RUNNER_FILES = re.compile(r"(^|/)(conftest\.py|__init__\.py|\.?pytest\.(ini|toml))$")


def _affected(change: ChangeView, modules: Collection[str]) -> set[str]:
    touched = {path for path in change.test_paths if path in modules}
    data = [path for path in change.test_paths if not path.endswith(".py") and not RUNNER_FILES.search(path)]
    helpers = data if touched else list(change.test_paths)
    helpers = [path for path in helpers if path in change.commit.files or not layout.TEST_MODULE.search(path)]
    # The runner's own files reach every test below them, whatever names them.
    nameless = [RUNNER_FILES.sub(r"\1.", path) for path in helpers]
    return touched | users(change.commit, modules, nameless, surely=not touched)


def _doctest_files(change: ChangeView) -> Iterator[str]:
    """Those that changed. pytest runs a text file that it is given by name, whatever its settings."""
    for path in change.test_paths:
        if not path.endswith(".py") and DOCTEST.search(change.commit.text(path)):
            globs = ["*.txt", "*.rst", *pytest_options.doctest_globs(change.commit, (path,))]
            if any(fnmatch(posixpath.basename(path), glob) for glob in globs):
                yield path


def _test_modules(change: ChangeView, snapshot: Snapshot) -> dict[str, None]:
    """In path order. A project may name its test files as it likes, so contents count too."""
    return {
        path: None
        for path, scan in scan_tests(snapshot, change.is_test).items()
        if posixpath.basename(path) not in NEVER_MODULES
        and (layout.TEST_MODULE.search(path) or (scan.defines_tests and not DATA_FOLDER.search(path)))
    }


def _edited(change: ChangeView, project: str, selection: list[str]) -> Iterator[tuple[str, str]]:
    for path in set(selection) & set(change.test_paths):
        new = _functions(change.commit.text(path)) - _functions(change.parent.text(path))
        if not path.endswith(".py"):  # a doctest file is one test, of its own name
            new = {(posixpath.basename(path), "")}
        yield from ((posixpath.relpath(path, project or "."), name) for name, _ in new)


def _keys_of(test: str) -> list[tuple[str, str]]:
    parts = test.partition("[")[0].split("::")
    return [(parts[0], parts[-1])]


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


RULES = SelectionRules(
    test_files=_test_modules,
    affected=_affected,
    reserve=_doctest_files,
    owner=lambda change, path: layout.owner(change.commit, path),
    command=lambda change, project, files: pytest_options.command(change.commit.within(project), files),
    report_format="events",
    edited=_edited,
    keys_of=_keys_of,
    deliberate_skip=DELIBERATE_SKIP,
    parent_tests=lambda change, project: _test_modules(change, change.parent),  # of any project
)
