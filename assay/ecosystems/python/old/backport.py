"""The in-sandbox scripts, rewritten for 2.7 to 3.5. There is then one source of each, typed and checked.

Nothing in the standard library is patched, as the tests run in the same process and may look at it.
"""

import ast
import functools
import threading
from collections.abc import Iterable
from pathlib import Path

from assay.ecosystems.scripts import inside

_PACKAGE = str(Path(__file__).parent)  # as a module of the package above, whose scripts these are
_PARSING = threading.Lock()  # Python 3.11 can fail when two threads build a tree at once
HELPERS = "assay_old"
# What that module stands in for, under the last part of each name.
LACKING = {
    *("contextlib.suppress", "glob.escape", "time.monotonic", "os.makedirs", "os.fsencode", "os.PathLike"),
    "FileNotFoundError",
}


def scripts(names: Iterable[str], for_old: bool) -> dict[str, bytes]:
    """By name, with whatever they need beside them."""
    if not for_old:
        return {name: inside(_PACKAGE, name) for name in names}
    return {f"{HELPERS}.py": inside(__file__, f"{HELPERS}.py"), **{name: _backported(name) for name in names}}


@functools.cache
def _backported(name: str) -> bytes:
    with _PARSING:
        module = _Backport().visit(ast.parse(inside(_PACKAGE, name)))
    head = f"from __future__ import absolute_import, print_function\nimport {HELPERS}\n"
    return (head + ast.unparse(ast.fix_missing_locations(module)) + "\n").encode()


class _Backport(ast.NodeTransformer):
    def __init__(self) -> None:
        self._types: set[str] = set()
        self._class = ""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        if node.module == "typing":
            self._types |= {alias.name for alias in node.names}
            return None
        return node

    def visit_Import(self, node: ast.Import) -> ast.AST:
        return ast.ImportFrom(HELPERS, node.names, 0) if node.names[0].name == "builtins" else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_alias = isinstance(node.value, ast.Subscript) and ast.unparse(node.value.value) in self._types
        return None if is_alias else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if not isinstance(node.value, ast.YieldFrom):
            return self.generic_visit(node)
        each = ast.Name("_each")
        return ast.For(each, self.visit(node.value.value), [ast.Expr(ast.Yield(each))], [])

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases, self._class = node.bases or [ast.Name("object")], node.name
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node) == "super()":
            node.args = [ast.Name(self._class), ast.Name("self")]
        elif ast.unparse(node.func) == "str":
            node.func = _helper("text")
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return _helper(node.attr) if ast.unparse(node) in LACKING else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _helper(node.id) if node.id in LACKING else node

    def visit_List(self, node: ast.List) -> ast.AST:
        return self._without_stars(node, "list")

    def visit_Tuple(self, node: ast.Tuple) -> ast.AST:
        return self._without_stars(node, "tuple")

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return self._without_stars(node, "set")

    def _without_stars(self, node: ast.List | ast.Tuple | ast.Set, kind: str) -> ast.AST:
        """`[a, *b]` becomes `list(chain([a], b))`."""
        self.generic_visit(node)
        if not any(isinstance(each, ast.Starred) for each in node.elts):
            return node
        parts = [each.value if isinstance(each, ast.Starred) else ast.List([each]) for each in node.elts]
        return ast.Call(ast.Name(kind), [ast.Call(_helper("chain"), parts, [])], [])


def _helper(name: str) -> ast.Attribute:
    return ast.Attribute(ast.Name(HELPERS), name)
