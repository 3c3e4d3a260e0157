"""A noxfile's sessions, by its syntax."""

import ast
import functools
import shlex
import warnings
from collections.abc import Iterator

from assay.history import Snapshot
from assay.recipes import files
from assay.recipes.drafts import UNKNOWN, Script

FILE = "noxfile.py"
PREFIXES = {"run": (), "run_always": (), "run_install": (), "install": ("pip", "install")}


def sessions(project: Snapshot) -> dict[str, list[Script]]:
    found = {}
    for function in _statements(files.text(project, FILE)):
        if not isinstance(function, ast.FunctionDef):
            continue
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if _last_name(call.func) == "session":
                names = (_text(keyword.value) for keyword in call.keywords if keyword.arg == "name")
                found[next(names, function.name)] = list(_scripts(function, project))
    return found


@functools.lru_cache(maxsize=8)
def _statements(source: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _scripts(function: ast.FunctionDef, project: Snapshot) -> Iterator[Script]:
    variables: dict[str, str] = {}
    folder = project.folder
    nodes = (node for node in ast.walk(function) if isinstance(node, ast.Call | ast.Assign))
    for node in sorted(nodes, key=lambda node: node.lineno):
        match node:
            case ast.Assign([ast.Subscript(ast.Attribute(_, "env"), key)], value):
                variables[_text(key)] = _text(value)
            case ast.Call(ast.Attribute(ast.Name("session"), "chdir" | "cd"), [path]):
                folder = project.locate(_text(path))
            case ast.Call(ast.Attribute(ast.Name("session"), method), arguments, keywords) if (
                method in PREFIXES
            ):
                words = [_text(argument) for argument in arguments if not isinstance(argument, ast.Starred)]
                tables = (
                    each.value for each in keywords if each.arg == "env" and isinstance(each.value, ast.Dict)
                )
                own = {
                    _text(key): _text(value)
                    for table in tables
                    for key, value in zip(table.keys, table.values, strict=True)
                    if key
                }
                yield Script(shlex.join([*PREFIXES[method], *words]), folder, variables | own)


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN
