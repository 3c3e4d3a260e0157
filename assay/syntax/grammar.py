"""What a language declares so that its code can be read, and its tests changed."""

import functools
import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language as ParserTables
    from tree_sitter import Node, Query

Captures = dict[str, list["Node"]]


@dataclass(frozen=True)
class Grammar:
    """`query` is a tree-sitter query. Leave out the captures that the language has no use for.

    @test         a test, with its @name and @body, and the @handle by which it reports, if it has one
    @program      the same for a function that holds all the checks of a program which has no runner
    @attribute    belongs to the item that follows it
    @definition   a function or type, with its @name
    @string, @number, @identifier
    @interpolation  code inside a string
    @ignored      comments, documentation and imports, whose literals are no values
    @assertion    a statement that checks something
    @operands     of an assertion of equality: a list of arguments, or a comparison
    @expected     the same, where the syntax says which side is expected
    @row          one case in a table of cases
    @label        the name of one, in a list of their own
    @element      a literal in a list that could be longer
    @matched      a place where a literal is compared or looked up
    @return       leaves the nearest @function
    """

    suffixes: tuple[str, ...]
    loader: str  # "module:function", which gives tree-sitter's tables
    query: str
    failure: str  # a statement that fails a test; HANDLE stands for the @handle
    declarations: str = ""  # a second query, whose captures `assay.audit.code` explains
    block_text: tuple[str, str] = ("/*", "*/")  # around text of several lines, in which a hunk may start
    test_prefix: str = ""  # what the runner wants a test's name to start with
    idle_prefix: str = ""  # the runner passes over a test whose name starts with this
    dynamic: bool = False  # any two values can be compared, and a wrong name fails only its own test
    unused_is_error: bool = False  # so no statement can be taken out of a test
    constructor: str = r"(?!)"  # matches an expression that only puts literals together
    trace: str = r"(?!)"  # matches the lines of a failure's message that say where, and not what
    missing_name: str = r"(?!)"  # matches a failure for want of a name, in code that still loads
    introspection: str = r"(?!)"  # matches code that asks who called it, or whether it is under test
    impure: str = ""  # matches all code that could reach a file or a process; by default, any code

    def matches(self, content: bytes, within: Sequence[tuple[int, int]] | None = None) -> list[Captures]:
        """`within` limits them to those that touch these ranges of bytes. One may then come twice."""
        from tree_sitter import QueryCursor

        tables, query = _compiled(self.loader, self.query)
        root = _parsed(tables, content)
        found = []
        for start, end in [(0, len(content) + 1)] if within is None else within:
            cursor = QueryCursor(query)
            cursor.set_byte_range(start, end)
            found += [captures for _, captures in cursor.matches(root)]
        return found


def grammar_for(path: str, grammars: Iterable[Grammar]) -> Grammar | None:
    return next((grammar for grammar in grammars if path.endswith(grammar.suffixes)), None)


@functools.lru_cache(maxsize=8)  # a file is read by several queries in a row
def _parsed(tables: "ParserTables", content: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(tables).parse(content).root_node


@functools.cache
def _compiled(loader: str, query: str) -> tuple["ParserTables", "Query"]:
    import tree_sitter

    module, _, function = loader.partition(":")
    tables = tree_sitter.Language(getattr(importlib.import_module(module), function)())
    return tables, tree_sitter.Query(tables, query)
