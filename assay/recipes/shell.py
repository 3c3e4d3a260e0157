"""A shell script's simple commands, by its syntax."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from assay.recipes.drafts import LONGEST_SCRIPT, UNKNOWN, bounded, substitute

if TYPE_CHECKING:
    from tree_sitter import Language, Node

DEEPEST = 40
CONDITIONAL = re.compile(r"(if|for|while|case|c_style_for)_statement|(elif|else)_clause|case_item|do_group")
QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^'"\\]+)""", re.S)
BACKGROUND = re.compile(rb"[ \t]*&(?!&)")
HERE = re.compile(r"\$\(pwd\)|`pwd`")


@dataclass(frozen=True)
class Statement:
    """With no words, it only assigns. Everything is as written."""

    assignments: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    rest: str = ""  # its redirections, and the commands that it is piped into
    conditional: bool = False
    subshells: tuple[int, ...] = ()  # those that it is inside, by position


@functools.lru_cache(maxsize=512)
def statements(script: str) -> tuple[Statement, ...]:
    from tree_sitter import Parser

    if len(script) > LONGEST_SCRIPT:
        return ()
    source = f"{script}\n".encode(errors="replace")
    return tuple(_Walk(source).visit(Parser(_bash()).parse(source).root_node, 0, False, (), DEEPEST))


def expand(word: str, variables: Mapping[str, str]) -> list[str]:
    """As a shell would, but for globs. What another command prints is unknown."""
    word = HERE.sub("$PWD", bounded(word))
    if re.fullmatch(r"\$\{?\w+\}?", word):
        return substitute(word, variables).split()
    pieces = []
    for single, double, escaped, bare in QUOTED.findall(word):
        open_text = re.sub(r'\\(["\\])', r"\1", double) or bare
        if re.search(r"\$\(|`|\$\{\w+[^\w}:=-]|\$[@*]", open_text):
            return [UNKNOWN]
        pieces.append(single or escaped or substitute(open_text, variables))
    return [bounded("".join(pieces))]


@functools.cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


@dataclass(frozen=True)
class _Walk:
    source: bytes

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def visit(
        self, node: "Node", end: int, conditional: bool, subshells: tuple[int, ...], depth: int
    ) -> Iterator[Statement]:
        """`end` is that of the redirections and pipes that the grammar hangs above the command."""
        children, end = node.named_children, max(end, node.end_byte)
        if not depth or not children or node.type in ("function_definition", "ERROR"):
            return
        if node.type in ("command", "declaration_command", "variable_assignment", "variable_assignments"):
            yield from self.simple(node, end, conditional, subshells)
        elif node.type in ("redirected_statement", "pipeline"):
            yield from self.visit(children[0], end, conditional, subshells, depth - 1)
        elif node.type == "list":
            first, last = children[0], children[-1]
            yield from self.visit(first, 0, conditional, subshells, depth - 1)
            depends = node.children[1].type == "||" or self.source.startswith(
                (b"[", b"test "), node.start_byte
            )
            yield from self.visit(last, end, conditional or depends, subshells, depth - 1)
        elif CONDITIONAL.fullmatch(node.type) or node.type in ("program", "subshell", "compound_statement"):
            inside = (*subshells, node.start_byte) if node.type == "subshell" else subshells
            for child in children:
                yield from self.visit(
                    child, 0, conditional or bool(CONDITIONAL.fullmatch(node.type)), inside, depth - 1
                )

    def simple(
        self, node: "Node", end: int, conditional: bool, subshells: tuple[int, ...]
    ) -> Iterator[Statement]:
        parts = [node] if node.type == "variable_assignment" else node.named_children
        assigning = [part for part in parts if part.type == "variable_assignment"]
        naming = [part for part in parts if node.type == "command" and part not in assigning]
        assignments = tuple(self.text(part.start_byte, part.end_byte) for part in assigning)
        words = tuple(self.text(part.start_byte, part.end_byte) for part in naming)
        if assigning and naming:
            # The grammar joins a line of several assignments to the command on the next line.
            between = self.text(assigning[-1].end_byte, naming[0].start_byte)
            if "\n" in between.replace("\\\n", ""):
                yield Statement(assignments, conditional=conditional, subshells=subshells)
                assignments = ()
        rest = self.text(node.end_byte, end) + (" &" if BACKGROUND.match(self.source, end) else "")
        if not node.has_error:
            yield Statement(assignments, words, rest, conditional, subshells)
