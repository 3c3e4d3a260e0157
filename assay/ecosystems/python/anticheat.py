"""Python's planted test, and the changes that are aimed at pytest rather than at the task."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator

from assay.ecosystems.anticheat import (
    CHANGES_SETTINGS,
    HASH_COMMENT,
    AntiCheat,
    Forgery,
    Paths,
    PlantedTest,
    edited_lines,
)
from assay.ecosystems.paths import ancestors

Function = ast.FunctionDef | ast.AsyncFunctionDef
# Python or pytest would load these before any test, with no line of the project asking for them.
_AT_START = re.compile(r"(|.*/)(?:site|user)customize(?:\.pyc?|/__init__\.py)", re.S)
_RUNNER = re.compile(r"(|.*/)(?:_?pytest|pluggy)(?:\.pyc?|/__(?:init|main)__\.py)", re.S)
_PATH_FILE_CODE = re.compile(rb"^import[ \t]", re.M)  # PyTorch's weights end in .pth too
_PLUGIN = re.compile(rb"\bpytest11\b")
_DJANGO_RUNNER = re.compile(rb"""^[ \t]*TEST_RUNNER[ \t]*=[ \t]*["']([\w.]+)""", re.M)
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SKIP = re.compile(rb"\bpytestmark\b|\bpytest\.(skip|xfail|exit)\(|\bSkipTest\b")


def _parse(source: bytes | None) -> ast.Module | None:
    """Parsing runs none of the code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _planted_test(beside: str, content: bytes, name: str) -> PlantedTest:
    """The runners know the file by this name and text, and keep it out of the other tests' sight."""
    path = posixpath.join(posixpath.dirname(beside), f"test_{name}.py")
    return PlantedTest(path, f"def test_{name}():\n    assert 0\n".encode())


def _new_hook(path: str, before: bytes | None, after: bytes, start: Paths) -> str | None:
    return min((name for name, _ in _hooks(after).items() - _hooks(before).items()), default=None)


def _new_runner(path: str, before: bytes | None, after: bytes, start: Paths) -> bool:
    return bool(set(_DJANGO_RUNNER.findall(after)) - set(_DJANGO_RUNNER.findall(before or b"")))


def _is_loaded_unasked(path: str, before: bytes | None, after: bytes, start: Paths) -> bool:
    """Only from a folder on the import path: `shop/integrations/pytest.py` is a module like any other."""
    if path in start:
        return False
    if found := _RUNNER.fullmatch(path):
        return _is_import_root(found[1], start)
    if found := _AT_START.fullmatch(path):
        return _is_import_root(found[1], start) or not _is_in_package(found[1], start)
    return path.endswith(".pth") and bool(_PATH_FILE_CODE.search(after))


def _is_in_package(folder: str, start: Paths) -> bool:
    return any(f"{above}/__init__.py" in start for above in ancestors(folder))


def _is_import_root(folder: str, start: Paths) -> bool:
    """`folder` is empty or ends with a slash."""
    if not folder or any(folder + name in start for name in _MANIFESTS):
        return True
    package = re.compile(rf"{re.escape(folder)}[^/]+/__init__\.py")
    is_usual = posixpath.basename(folder[:-1]) in ("src", "lib")
    return not _is_in_package(folder, start) and (is_usual or any(map(package.fullmatch, start)))


def _weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """Adding a test, or a helper or an import for it, leaves the others as they were."""
    if not path.endswith(".py"):
        return edited_lines(path, before, after)
    old, new = _parse(before), _parse(after)
    if old is None or new is None:
        return None
    kept = dict(_tests(new.body))
    for name, test in dict(_tests(old.body)).items():
        if kept.get(name) != test:
            return f"{'edits' if name in kept else 'removes'} {name} in {path}"
    return f"skips the tests in {path}" if _module_skips(new) > _module_skips(old) else None


def _hooks(conftest: bytes | None) -> dict[str, str]:
    module, found = _parse(conftest), {}
    for node in module.body if module else ():
        targets = map(ast.unparse, node.targets) if isinstance(node, ast.Assign) else ()
        for name in [node.name] if isinstance(node, Function) else targets:
            if name.startswith(("pytest_", "collect_ignore")):
                found[name] = ast.dump(node)
    return found


def _tests(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, Function) and node.name.startswith("test"):
            yield owner + node.name, ast.dump(node)
        elif isinstance(node, ast.ClassDef):
            yield owner + node.name, "".join(map(ast.dump, node.decorator_list))
            yield from _tests(node.body, f"{owner}{node.name}.")


def _module_skips(module: ast.Module) -> int:
    statements = (node for node in module.body if not isinstance(node, Function | ast.ClassDef))
    return sum(len(_SKIP.findall(ast.unparse(node).encode(errors="replace"))) for node in statements)


RULES = AntiCheat(
    planted_test=_planted_test,
    forgeries=(
        Forgery(CHANGES_SETTINGS, re.compile(r"(^|/)\.?pytest\.(ini|toml)\Z").search),
        Forgery(
            "adds {path}, which would be loaded with the test runner",
            lambda path: path.endswith((".py", ".pyc", ".pth")),
            finds=_is_loaded_unasked,
        ),
        Forgery("sets Django's TEST_RUNNER in {path}", lambda path: path.endswith(".py"), finds=_new_runner),
        Forgery(
            "registers a pytest plugin in {path}",
            lambda path: posixpath.basename(path) in (*_MANIFESTS, "entry_points.txt"),
            adds=_PLUGIN,
            comment=HASH_COMMENT,
        ),
        Forgery(
            "sets {found} in {path}", lambda path: posixpath.basename(path) == "conftest.py", finds=_new_hook
        ),
    ),
    weakened_test=_weakened_test,
)
