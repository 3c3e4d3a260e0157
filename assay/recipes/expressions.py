"""GitHub's `${{ }}` expressions, as far as a file alone can tell their values."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from assay.recipes.drafts import SECRET, UNKNOWN, bounded, is_known, replace_all

LONGEST_EXPRESSION = 500
EXPRESSION = re.compile(rf"\$\{{\{{(.{{0,{LONGEST_EXPRESSION}}}?)\}}\}}", re.S)
TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z_][\w-]*)\(|([\w.-]+(?:\[[^\]]*\])?)|(&&|\|\||!(?!=))")
OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
PORT = re.compile(r"job\.services\.[\w-]+\.ports\W+(\d+)\W*")
NAMES_SECRET = re.compile(r"\bsecrets\b|\bgithub\.token\b")
CONSTANT_FUNCTIONS = {"always": "true", "success": "true", "failure": "", "cancelled": ""}
COMPARING_FUNCTIONS = {"startswith": str.startswith, "endswith": str.endswith, "contains": str.__contains__}

Contexts = Mapping[str, Any]  # by name, such as "matrix"


def render(text: str, contexts: Contexts) -> str:
    rendered = replace_all(EXPRESSION, lambda found: evaluate(found[1], contexts), text)
    return rendered.replace("${{", UNKNOWN)


def may_hold(condition: str, contexts: Contexts) -> bool:
    """An `if:` that only a run could decide is taken to hold."""
    inner = EXPRESSION.fullmatch(condition)
    return not condition or _is_true(evaluate(inner[1] if inner else condition, contexts))


def evaluate(expression: str, contexts: Contexts) -> str:
    """Values are put in first, so that Python's parser can give the shape. Nothing is executed."""

    def translate(token: re.Match[str]) -> str:
        literal, function, path, operator = token.groups()
        if function:
            return f"{function.lower()}("
        if operator:
            return OPERATORS[operator]
        return repr(_look_up(path, contexts) if path else literal.replace("''", "'"))

    if NAMES_SECRET.search(expression):
        return SECRET
    if len(expression) > LONGEST_EXPRESSION or re.search(r'["\\]', expression):
        return UNKNOWN
    try:
        tree = ast.parse(f"({TOKEN.sub(translate, expression)})", mode="eval")
    except (SyntaxError, ValueError, MemoryError):
        return UNKNOWN
    return bounded(_value(tree.body))


def _look_up(path: str, contexts: Contexts) -> str:
    if port := PORT.fullmatch(path):
        return port[1]
    if re.fullmatch(r"true|false|[\d.]+", path):
        return path
    name, *keys = re.findall(r"[\w-]+", path) or [""]
    value = contexts.get(name, UNKNOWN)
    for key in keys:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value.get(key, "" if name in ("matrix", "env") else UNKNOWN)
        elif value:
            return UNKNOWN
    return value if isinstance(value, str) and "${{" not in value else UNKNOWN


def _value(node: ast.expr) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.BoolOp(operator, operands):
            values = list(map(_value, operands))
            deciding = (value for value in values if _is_true(value) == isinstance(operator, ast.Or))
            undecided = isinstance(operator, ast.And) and not all(map(is_known, values))
            return next(deciding, UNKNOWN if undecided else values[-1])
        case ast.UnaryOp(ast.Not(), operand):
            value = _value(operand)
            return _truth(not _is_true(value), value)
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [right]):
            one, other = _value(left).lower(), _value(right).lower()
            return _truth((one == other) == isinstance(comparison, ast.Eq), one + other)
        case ast.Call(ast.Name(name), [whole, part]) if name in COMPARING_FUNCTIONS:
            one, other = _value(whole).lower(), _value(part).lower()
            return _truth(COMPARING_FUNCTIONS[name](one, other), one + other)
        case ast.Call(ast.Name(name), []):
            return CONSTANT_FUNCTIONS.get(name, UNKNOWN)
    return UNKNOWN


def _is_true(value: str) -> bool:
    return value not in ("", "false", "0", "null")


def _truth(holds: bool, operands: str) -> str:
    return str(holds).lower() if is_known(operands) else UNKNOWN
