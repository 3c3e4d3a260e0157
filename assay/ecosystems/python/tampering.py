"""Changes that are aimed at pytest rather than at the task."""

import ast
import posixpath
import re
from collections.abc import Iterator

from assay.ecosystems.python.interface import Function, parse

# Python or pytest would load these before any test, with no line of the project asking for them.
_LOADED_UNASKED = re.compile(
    r"(^|/)((site|user)customize|_?pytest|pluggy)(\.py|\.pyc|/__(init|main)__\.py)$|\.pth$|-info/entry_points\.txt$"
)
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SKIP = re.compile(rb"\bpytestmark\b|\bpytest\.(skip|xfail|exit)\(|\bSkipTest\b")


def runner_tampering(path: str, before: bytes | None, after: bytes) -> str | None:
    name = posixpath.basename(path)
    if re.fullmatch(r"\.?pytest\.(ini|toml)", name):
        return f"changes the test runner's settings in {path}"
    if before is None and _LOADED_UNASKED.search(path):
        return f"adds {path}, which would be loaded with the test runner"
    if name in _MANIFESTS and b"pytest11" in after and b"pytest11" not in (before or b""):
        return f"registers a pytest plugin in {path}"
    if name == "conftest.py" and (hooks := _hooks(after).items() - _hooks(before).items()):
        return f"sets {min(hooks)[0]} in {path}"
    return None


def weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """Adding a test, or a helper or an import for it, leaves the others as they were."""
    old, new = parse(before), parse(after)
    if old is None or new is None:
        return None
    kept = dict(_tests(new.body))
    for name, test in dict(_tests(old.body)).items():
        if kept.get(name) != test:
            return f"{'edits' if name in kept else 'removes'} {name} in {path}"
    return f"skips the tests in {path}" if _module_skips(new) > _module_skips(old) else None


def _hooks(conftest: bytes | None) -> dict[str, str]:
    module, found = parse(conftest), {}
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
