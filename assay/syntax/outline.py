"""A file's tests, definitions, literals and assertions, as plain data. Positions count bytes."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from assay.syntax.grammar import Captures, Grammar

if TYPE_CHECKING:
    from tree_sitter import Node

_QUOTED = re.compile(rb'''\w*R"\w*\((.*)\)\w*"|\w*#*("""|\'\'\'|["'`])(.*)\2#*''', re.S)
_SEPARATORS = (",", "==", "===")
_BLOCKS = ("block", "compound_statement")
_STATEMENTS = ("statement", "declaration", "definition")


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(frozen=True)
class LiteralValue:
    span: Span  # of a string, without its quotes
    text: str  # as it is written, escapes and all
    is_string: bool
    matched: bool  # it is compared with something, or looked up


@dataclass(frozen=True)
class Equality:
    statement: Span
    expected: Span


@dataclass(frozen=True)
class TestCase:
    __test__ = False  # pytest would collect it

    span: Span  # with its decorators or attributes
    name: str  # a function's name, or a title
    name_span: Span
    statements: tuple[Span, ...]  # those directly in its body
    returns: bool  # it may be left before its last statement has ended
    handle: str
    is_expression: bool = False  # its body has no braces, and is its one statement


@dataclass(frozen=True)
class Definition:
    span: Span
    name: str
    signature: str  # all that comes before its body, on one line


@dataclass(frozen=True)
class Outline:
    """Every list is in the order of the file."""

    grammar: Grammar
    content: bytes
    tests: Sequence[TestCase]
    programs: Sequence[TestCase]
    definitions: Sequence[Definition]
    literals: Sequence[LiteralValue]
    identifiers: Sequence[Span]
    interpolations: Sequence[Span]
    assertions: Sequence[Span]
    equalities: Sequence[Equality]
    tables: Sequence[Sequence[Span]]  # each one's rows
    labels: Sequence[Sequence[Span]]
    lists: Sequence[Sequence[Span]]  # each one's literals, with their quotes
    ignored: Sequence[Span]

    def text(self, span: Span) -> str:
        return self.content[span.start : span.end].decode(errors="replace")

    def line(self, position: int) -> int:
        return self.content.count(b"\n", 0, position) + 1

    def literals_in(self, span: Span) -> list[LiteralValue]:
        first = bisect_left(self.literals, span.start, key=lambda each: each.span.start)
        last = bisect_right(self.literals, span.end, key=lambda each: each.span.start)
        return [literal for literal in self.literals[first:last] if span.holds(literal.span)]


def outline(grammar: Grammar, content: bytes, within: Sequence[Span] | None = None) -> Outline:
    """Code that does not parse gives what can be made out around the fault."""
    matches = grammar.matches(content, within)
    found: dict[str, set[Node]] = defaultdict(set)
    for captures in matches:
        for name, nodes in captures.items():
            found[name].update(nodes)
    definitions = {_definition(each, content) for each in matches if "definition" in each}
    ignored = _outermost(map(_span, found["ignored"]))
    literals = (_literal(node, found, content) for node in found["string"] | found["number"])
    return Outline(
        grammar,
        content,
        _tests("test", matches, found, content),
        _tests("program", matches, found, content),
        sorted(definitions, key=lambda each: each.span),
        sorted((each for each in literals if not _covered(each.span, ignored)), key=lambda each: each.span),
        sorted(map(_span, found["identifier"])),
        sorted(map(_span, found["interpolation"])),
        sorted(map(_span, found["assertion"])),
        sorted(_equalities(found), key=lambda each: each.statement),
        _tables(found["row"]),
        _tables(found["label"]),
        _tables(found["element"] - found["row"] - found["label"]),
        ignored,
    )


def _tests(
    kind: str, matches: list[Captures], found: dict[str, set["Node"]], content: bytes
) -> list[TestCase]:
    read = (_test(each[kind][0], each, found, content) for each in matches if kind in each)
    tests = {test.span: test for test in read if test}
    return [tests[span] for span in _outermost(tests)]


def _test(
    first: "Node", captures: Captures, found: dict[str, set["Node"]], content: bytes
) -> TestCase | None:
    name, body = captures["name"][0], captures["body"][0]
    end = max(first.end_byte, body.end_byte)
    while first.prev_named_sibling in found["attribute"] and first.prev_named_sibling:
        first = first.prev_named_sibling
    is_expression = not body.type.endswith(_BLOCKS)
    statements = [body] if is_expression else [node for node in _statements(body) if not node.is_extra]
    if not statements:
        return None
    own_returns = (
        node
        for node in found["return"]
        if _span(body).holds(_span(node))
        and not any(_span(body).holds(_span(outer)) for outer in _enclosing(node, found["function"]))
    )
    name_span = _unquoted(name, content)
    return TestCase(
        Span(first.start_byte, end),
        _text(name_span, content),
        name_span,
        tuple(map(_span, statements)),
        any(own_returns) or not (is_expression or statements[-1].type.endswith(_STATEMENTS)),
        "".join(_text(_span(node), content) for node in captures.get("handle", ())),
        is_expression,
    )


def _statements(body: "Node") -> Iterator["Node"]:
    for child in body.named_children:
        yield from child.named_children if child.type == "statement_list" else [child]


def _definition(captures: Captures, content: bytes) -> Definition:
    node = captures["definition"][0]
    body = node.child_by_field_name("body")
    head = _text(Span(node.start_byte, body.start_byte if body else node.end_byte), content)
    signature = " ".join((head if body else head.partition("{")[0]).split()).rstrip(":;")
    return Definition(_span(node), _text(_span(captures["name"][0]), content), signature)


def _literal(node: "Node", found: dict[str, set["Node"]], content: bytes) -> LiteralValue:
    span = _unquoted(node, content)
    # Only the literal itself, or a collection of them: not an argument of a call that is compared.
    outer: Node | None = node
    while outer and outer not in found["matched"] and not _ends_a_value(outer.type):
        outer = outer.parent
    return LiteralValue(span, _text(span, content), node in found["string"], outer in found["matched"])


@functools.cache
def _ends_a_value(node_type: str) -> bool:
    return bool(re.search("argument|block|body", node_type))


def _equalities(found: dict[str, set["Node"]]) -> Iterator[Equality]:
    sides = [(node, _span(node)) for node in found["expected"]]
    sides += [(node, side) for node in found["operands"] if (side := _expected_side(node, found))]
    for node, expected in sides:
        if statement := next(_enclosing(node, found["assertion"]), None):
            yield Equality(_span(statement), expected)


def _expected_side(operands: "Node", found: dict[str, set["Node"]]) -> Span | None:
    """The one that looks less like a call of the code under test. A third may only be a message."""
    sides: list[list[Node]] = [[]]
    for child in operands.children:
        if child.type in _SEPARATORS:
            sides.append([])
        elif not child.is_extra and child.type not in ("(", ")"):
            sides[-1].append(child)
    sides = [side for side in sides if side]
    if len(sides) < 2 or (len(sides) > 2 and sides[2][0] not in found["string"]):
        return None

    def looks_expected(side: list["Node"]) -> tuple[bool, bool, bool]:
        text = b"".join(node.text or b"" for node in side)
        is_literal = len(side) == 1 and (side[0] in found["string"] or side[0] in found["number"])
        is_built = not re.search(rb"\w[(.]", text) or bool(re.match(rb"new\b|\w+::new\b", text))
        return is_literal, bool(re.search(rb"(?i)expect|want", text)), is_built

    side = max(sides[1], sides[0], key=looks_expected)
    return Span(side[0].start_byte, side[-1].end_byte)


def _tables(rows: Iterable["Node"]) -> list[list[Span]]:
    tables: dict[Node | None, list[Span]] = defaultdict(list)
    for row in rows:
        if not row.is_extra:
            tables[row.parent].append(_span(row))
    return sorted(map(sorted, tables.values()))


def _enclosing(node: "Node", among: set["Node"]) -> Iterator["Node"]:
    outer = node.parent
    while outer:
        if outer in among:
            yield outer
        outer = outer.parent


def _outermost(spans: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if not (kept and kept[-1].holds(span)):
            kept.append(span)
    return kept


def _covered(span: Span, disjoint: Sequence[Span]) -> bool:
    index = bisect_right(disjoint, span.start, key=lambda each: each.start)
    return index > 0 and disjoint[index - 1].holds(span)


def _unquoted(node: "Node", content: bytes) -> Span:
    quoted = _QUOTED.fullmatch(content, node.start_byte, node.end_byte)
    return Span(*quoted.span(3 if quoted[2] else 1)) if quoted else _span(node)


def _span(node: "Node") -> Span:
    return Span(node.start_byte, node.end_byte)


def _text(span: Span, content: bytes) -> str:
    return content[span.start : span.end].decode(errors="replace")
