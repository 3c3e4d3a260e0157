"""What a file declares. `assay.audit.code` explains the captures."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from assay.syntax import Span
from assay.syntax.grammar import Captures

if TYPE_CHECKING:
    from tree_sitter import Node

    from assay.audit.code import Code

# Without a grammar, as for Kotlin or Ruby, only what a common keyword declares is found.
_KEYWORD_LED = re.compile(
    r"^[ \t]*((?:\w+ )*(?:class|interface|trait|enum|object|module|struct|fun|func|function|def) "
    r"(?:<[^>\n]*> )?(?:\w+\.)?(\w+)(?:\([^)]*\))?(?:: *[\w.<>?, ]*[\w>?])?)",
    re.M,
)


class Declaration(NamedTuple):
    name: str
    owner: str  # the class or type; empty at the top of a file
    signature: str  # with no body and no value
    parameters: tuple[str, ...] | None  # None unless it can be called
    line: int
    last_line: int
    kinds: frozenset[str]  # of variable, member, constructor, import, private and local

    @property
    def called_as(self) -> str:
        return self.owner if "constructor" in self.kinds else self.name


def read_declarations(code: "Code") -> list[Declaration]:
    if code.grammar is None:
        return list(_keyword_led(code)) if code.is_code else []
    scopes = {each["scope"][0]: _name(each["name"][0]) for each in code.matches if "scope" in each}
    by_name: dict[Node, list[Captures]] = defaultdict(list)
    for each in code.matches:
        if each.keys() & {"declaration", "constructor", "import"}:
            by_name[each["name"][0]].append(each)
    found = (_declaration(code, name, matches, scopes) for name, matches in by_name.items())
    return sorted(found, key=lambda each: each.line)


def _keyword_led(code: "Code") -> Iterator[Declaration]:
    for found in _KEYWORD_LED.finditer(code.text):
        line = code.first_line + code.text.count("\n", 0, found.start(2))
        yield Declaration(found[2], "", " ".join(found[1].split()), None, line, line, frozenset())


def _declaration(
    code: "Code", name: "Node", matches: list[Captures], scopes: dict["Node", str]
) -> Declaration:
    # Of several readings, the one that takes in most: the parameters, then a decorator or an `export`.
    best = max(matches, key=lambda each: ("parameters" in each, -_whole(each).start_byte))
    node = _whole(best)
    kinds = best.keys() & {"variable", "member", "import"} | {
        "constructor" for m in matches if "constructor" in m
    }
    owner = _name(best["owner"][0]) if "owner" in best else ""
    for outer in _ancestors(node):
        if outer in scopes:
            owner = owner or scopes[outer]
            break
        if outer in code.nodes["function"] and "member" not in best:
            kinds.add("local")
    if text_of(name) == owner and "parameters" in best:
        kinds.add("constructor")
    if node in code.nodes["private"]:
        kinds.add("private")
    end = min((body.start_byte for body in best.get("body", ())), default=node.end_byte)
    signature = code.source(Span(node.start_byte, end)).removesuffix("=>").rstrip(" :;={")
    listed = best.get("parameters")
    return Declaration(
        text_of(name),
        owner,
        text_of(name) if "import" in kinds else signature,
        tuple(code.source(span_of(each)) for each in items_of(listed[0])) if listed else None,
        code.line(name.start_byte),
        code.line(node.end_byte),
        frozenset(kinds),
    )


def _whole(captures: Captures) -> "Node":
    return (captures.get("declaration") or captures["name"])[0]


def _ancestors(node: "Node") -> Iterator["Node"]:
    while parent := node.parent:  # tree-sitter finds a parent from the root, so ask once
        yield (node := parent)


def _name(node: "Node") -> str:
    """A type's name, without its path, pointer or arguments."""
    return "".join(re.findall(r"\w+", re.split(r"[<\[]", text_of(node))[0])[-1:])


def items_of(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if not child.is_extra]


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def span_of(node: "Node") -> Span:
    return Span(node.start_byte, node.end_byte)
