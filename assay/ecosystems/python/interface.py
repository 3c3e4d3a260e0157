"""The names and signatures that hidden tests need and the parent lacks. No body is ever shown."""

import ast
import re
import warnings
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
_SHOWN_DECORATORS = ("property", "staticmethod", "classmethod")


def parse(source: bytes | None) -> ast.Module | None:
    """Parsing runs none of the code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def needed_names(path: str, before: bytes | None, after: bytes, tests: str) -> list[str]:
    if not path.endswith(".py"):
        return []
    old, new = parse(before), parse(after)
    if old is None or new is None:
        return []
    used = set(re.findall(r"\w+", tests))
    exports = path.endswith("__init__.py")
    known = dict(_definitions(old.body, "", exports))
    lines = []
    for name, definition in dict(_definitions(new.body, "", exports)).items():
        owner, _, last = name.rpartition(".")
        # A test calls a constructor, and any other special method, without naming it.
        mentioned = (
            owner.rpartition(".")[2] in used if re.fullmatch(r"__\w+__", last) and owner else last in used
        )
        if mentioned and (name not in known or _parameters(definition) != _parameters(known[name])):
            lines.append(f"{path}: {_describe(name, definition)}")
    return lines


def _definitions(body: list[ast.stmt], owner: str, exports: bool) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, Function):
            yield owner + node.name, node
            if owner and node.name == "__init__":
                yield from ((owner + name, target) for name, target in _instance_attributes(node))
        elif isinstance(node, ast.ClassDef):
            yield owner + node.name, node
            yield from _definitions(node.body, f"{owner}{node.name}.", exports=False)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((owner + target.id, node) for target in targets if isinstance(target, ast.Name))
        elif isinstance(node, ast.ImportFrom) and exports:
            yield from ((alias.asname or alias.name, node) for alias in node.names)
        elif isinstance(node, ast.If | ast.Try):
            yield from _definitions(node.body + node.orelse, owner, exports)


def _instance_attributes(constructor: Function) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.walk(constructor):
        if (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) == "self"
        ):
            yield node.attr, node


def _parameters(definition: ast.AST) -> list[str]:
    """Names only: a new annotation or default changes no call."""
    if not isinstance(definition, Function):
        return []
    return [node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)]


def _describe(name: str, definition: ast.AST) -> str:
    if isinstance(definition, Function):
        decorators = [
            f"@{text} " for text in map(ast.unparse, definition.decorator_list) if text in _SHOWN_DECORATORS
        ]
        keyword = "async def" if isinstance(definition, ast.AsyncFunctionDef) else "def"
        returns = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
        return f"{''.join(decorators)}{keyword} {name}({ast.unparse(definition.args)}){returns}"
    if isinstance(definition, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, definition.bases))
        return f"class {name}({bases})" if bases else f"class {name}"
    if isinstance(definition, ast.AnnAssign):
        return f"{name}: {ast.unparse(definition.annotation)}"
    return name
