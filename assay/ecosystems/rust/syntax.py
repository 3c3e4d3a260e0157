"""A source file as a tree of items, each of which is known to be for tests only, or not."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from assay.ecosystems.rust.conditions import needs_test

if TYPE_CHECKING:
    from tree_sitter import Language, Node

TEST_ATTRIBUTE = r"#\[\s*(\w+::)*(\w+_test|test|rstest|test_case|quickcheck|proptest|bench)\s*[](]"
CFG_ATTRIBUTE = re.compile(r"#!?\[\s*(cfg\s*\(.*)", re.S)
REST_OF_LINE = re.compile(rb"[ \t;]*(//[^\n]*)?\r?(\n|\Z)|;?")
DEEPEST = 30


@dataclass(frozen=True)
class Item:
    """Its span takes in its attributes and documentation, the blank lines before it, and its line's end."""

    name: tuple[bytes, int]  # stays while the item is edited; the number tells namesakes apart
    start: int
    end: int
    for_tests: bool
    body: "Block | None"  # of a module or an inherent `impl` that is not for tests


@dataclass(frozen=True)
class Block:
    items: tuple[Item, ...]
    end: int  # where a last item would go
    for_tests: bool  # by `#![cfg(test)]`

    def tests(self, within: tuple[bytes, ...] = ()) -> Iterator[tuple[tuple[bytes, ...], Item]]:
        """Each with the names of the blocks around it."""
        for item in self.items:
            if item.for_tests:
                yield within, item
            elif item.body:
                yield from item.body.tests((*within, item.name[0]))


@functools.lru_cache(maxsize=256)
def outline(source: bytes) -> Block:
    """What does not parse is taken for code."""
    from tree_sitter import Parser

    return _block(source, Parser(_language()).parse(source).root_node, 0, len(source), 0)


@functools.cache
def _language() -> "Language":
    import tree_sitter_rust
    from tree_sitter import Language

    return Language(tree_sitter_rust.language())


def _block(source: bytes, parent: "Node", floor: int, end: int, depth: int) -> Block:
    items: list[Item] = []
    seen: Counter[tuple[bytes, bool]] = Counter()
    leading: list[Node] = []
    whole = False
    for node in parent.named_children:
        if node.type == "inner_attribute_item":
            whole |= _marks_tests(node)
        elif node.type == "attribute_item" or node.child_by_field_name("outer"):
            leading.append(node)
        elif not node.type.endswith("_comment") and node.start_byte >= floor:
            body = _body(source, node, depth)
            for_tests = any(map(_marks_tests, leading)) or bool(body and body.for_tests)
            name = _name(source, node)
            seen[name, for_tests] += 1
            start = max(floor, _with_blank_lines(source, (leading or [node])[0].start_byte))
            rest = REST_OF_LINE.match(source, node.end_byte)
            floor = rest.end() if rest else node.end_byte
            items.append(
                Item((name, seen[name, for_tests]), start, floor, for_tests, None if for_tests else body)
            )
            leading = []
    return Block(tuple(items), end, whole)


def _body(source: bytes, node: "Node", depth: int) -> Block | None:
    """A member of a trait, or of its implementation, cannot stand apart from the others."""
    opens = node.type == "mod_item" or (node.type == "impl_item" and not node.child_by_field_name("trait"))
    body = node.child_by_field_name("body") if opens and depth < DEEPEST else None
    if body is None or source[body.end_byte - 1 : body.end_byte] != b"}":
        return None
    return _block(source, body, body.start_byte + 1, _with_blank_lines(source, body.end_byte - 1), depth + 1)


def _marks_tests(node: "Node") -> bool:
    text = (node.text or b"").decode(errors="replace")
    condition = CFG_ATTRIBUTE.match(text)
    return needs_test(condition[1]) if condition else bool(re.match(TEST_ATTRIBUTE, text))


def _name(source: bytes, node: "Node") -> bytes:
    if name := node.child_by_field_name("name"):
        return node.type.encode() + b" " + (name.text or b"")
    body = node.child_by_field_name("body")
    return b"".join(source[node.start_byte : body.start_byte if body else node.end_byte].split())


def _with_blank_lines(source: bytes, position: int) -> int:
    start = position
    while start and source[start - 1] in b" \t\r\n":
        start -= 1
    return source.find(b"\n", start, position) + 1 or position
