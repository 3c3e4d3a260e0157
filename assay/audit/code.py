"""One version of a file, or of a hunk, read by its syntax.

A grammar's `declarations` is a tree-sitter query with these captures:

@declaration  with its @name, its @parameters, and the @body or value at which its signature ends
@variable     a declaration that holds a value; @constructor, one that is called by its owner's name
@import       a @name that the file passes on from another
@scope        what is declared inside belongs to its @name, unless the declaration has an @owner
@function     what is declared inside is local, unless it is a @member
@private      no test can reach it
@local        a name that is bound in some other way
@callee       with its @arguments, of which the @named ones have a @keyword
@key          of an object that is written out
@reference    a name that the grammar does not count as an identifier
@error        the type of an error or warning that a test expects
@check        says what a test expects, though it is no assertion of the first query
@kept         puts a text in a variable, its @holder
@text         words that are expected or given out, though the first query has no string there
@comment
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from assay.audit.declarations import Declaration, items_of, read_declarations, span_of, text_of
from assay.syntax import Grammar, Outline, Span, outline
from assay.syntax.grammar import Captures

if TYPE_CHECKING:
    from tree_sitter import Node

NEAR_LINES = 10  # a message may be joined from strings on several lines
_WORD = re.compile(r"\w+")
# All that can stand between two literals that are one string: quotes, their prefixes, `+` and line breaks.
_PADDING = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")  # inside brackets
_JOIN = re.compile(rb"""["'`]+[\s+\\]*[a-zA-Z]{0,2}["'`]+""")
# Outside assertions and tables, a test keeps what it expects in a variable, or compares it by hand.
_EXPECTATION = re.compile(
    r"(?i)\b(expect|want)\w*\s*(:?=|:)|^if\b.*[!=]=|^[\"'`].*[\"'`],?$|^[({\[].*[)}\]],$"
)
# Words with no quotes, as in a bundle of messages.
_SETTING = re.compile(r"""[\w.-]+ *[=:] *([^"' ]+ [^"']+)""")
_BEFORE_MEMBER = (b".", b"->", b"::")
_AFTER_MEMBER = re.compile(rb"\s*(\(|:(?![:=]))|=(?!=)")

_cached_outline = lru_cache(maxsize=16)(outline)  # one change's parent is often the next one's result


class Occurrence(NamedTuple):
    """A name or a string, and the line on which it starts."""

    text: str
    line: int


@dataclass(frozen=True)
class Code:
    """What is read of it is limited to `changed`, except for declarations."""

    grammar: Grammar | None
    content: bytes
    changed: frozenset[int]  # the lines that only this version has
    is_code: bool  # in some language, though perhaps in one that has no grammar
    first_line: int = 1
    heading: str = ""  # of a hunk: the line with which its function or class starts
    is_fix: bool = False  # then its outline is only of the changed lines and those near them, to save time

    @cached_property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @cached_property
    def changed_lines(self) -> list[Occurrence]:
        lines = enumerate(self.text.split("\n"), self.first_line)
        return [Occurrence(text.strip(), n) for n, text in lines if n in self.changed and text.strip()]

    @cached_property
    def outline(self) -> Outline | None:
        if self.grammar and self.is_fix:
            return outline(self.grammar, self.content, self._near_changes())
        return self._whole_outline

    @property
    def _whole_outline(self) -> Outline | None:
        return _cached_outline(self.grammar, self.content) if self.grammar else None

    @cached_property
    def literals(self) -> list[str]:
        """Those on unchanged lines too."""
        whole = self._whole_outline
        return [each.text for each in whole.literals] if whole else []

    def _near_changes(self) -> list[Span]:
        bounds, spans = [0, *self._line_starts, len(self.content)], list[Span]()
        for index in sorted(line - self.first_line for line in self.changed):
            start, end = bounds[max(index - NEAR_LINES, 0)], bounds[min(index + NEAR_LINES, len(bounds) - 1)]
            if spans and start <= spans[-1].end:
                start = spans.pop().start
            spans.append(Span(start, end))
        return spans

    def line(self, position: int) -> int:
        return self.first_line + bisect_right(self._line_starts, position)

    def lines(self, span: Span) -> range:
        return range(self.line(span.start), self.line(span.end) + 1)

    def touches(self, span: Span) -> bool:
        return not self.changed.isdisjoint(self.lines(span))

    def source(self, span: Span) -> str:
        """On one line, and without comments."""
        kept, position = [], span.start
        for comment in self._comments[bisect_right(self._comment_ends, span.start) :]:
            if comment.start >= span.end:
                break
            kept.append(self.content[position : comment.start])
            position = comment.end
        kept.append(self.content[position : span.end])
        flat = " ".join(b" ".join(kept).decode(errors="replace").split())
        return _PADDING.sub("", flat)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return read_declarations(self)

    @cached_property
    def names(self) -> list[Occurrence]:
        return self._occurrences(self._identifiers)

    @cached_property
    def all_names(self) -> set[str]:
        """Those on unchanged lines too."""
        return set(map(self.outline.text, self.outline.identifiers) if self.outline else words(self.text))

    @cached_property
    def members(self) -> list[Occurrence]:
        """The names that may belong to something else: `a.name`, `name(`, `name=1` and `name: 1`."""
        return self._occurrences(
            span
            for span in self._identifiers
            if self.content.endswith(_BEFORE_MEMBER, 0, span.start)
            or _AFTER_MEMBER.match(self.content, span.end)
        )

    @cached_property
    def attributes(self) -> list[Occurrence]:
        """Only `a.name`, which no variable of this file can be."""
        return self._occurrences(
            span for span in self._identifiers if self.content.endswith(_BEFORE_MEMBER, 0, span.start)
        )

    @cached_property
    def own_names(self) -> set[str]:
        declared = (each for each in self.declarations if "import" not in each.kinds)
        own = {each.name for each in declared if not each.owner or each.kinds & {"local", "variable"}}
        return own | set(map(text_of, self.nodes["local"]))

    @cached_property
    def strings(self) -> list[Occurrence]:
        """Literals that follow each other are one. A file in no known language gives what it quotes."""
        if self.outline is None:
            quoted = ((re.findall(r"""(["'])(.+?)\1""", text), line) for text, line in self.changed_lines)
            settings = ((_SETTING.fullmatch(text), line) for text, line in self.changed_lines)
            return [
                *(Occurrence(text, line) for found, line in quoted for _, text in found),
                *(Occurrence(found[1], line) for found, line in settings if found and not self.is_code),
            ]
        runs: list[list[Span]] = []
        for span in (literal.span for literal in self.outline.literals if literal.is_string):
            if runs and _JOIN.fullmatch(self.content, runs[-1][-1].end, span.start):
                runs[-1].append(span)
            else:
                runs.append([span])
        return self.captured("text") + [
            Occurrence("".join(map(self.outline.text, run)), self.line(run[0].start))
            for run in runs
            if any(map(self.touches, run))
        ]

    def strings_within(self, spans: Iterable[Span]) -> list[Occurrence]:
        lines = {line for span in spans for line in self.lines(span)}
        return [each for each in self.strings if each.line in lines]

    @cached_property
    def rows(self) -> list[Span]:
        return [row for table in self.outline.tables for row in table] if self.outline else []

    @cached_property
    def checks(self) -> list[Span]:
        """Its changed assertions, rows of cases, and other places that hold an expected value."""
        if not (self.outline and self.changed):
            return []
        captured = [*map(span_of, self.nodes["check"]), *self._kept_expectations()]
        spans = [span for span in (*self.outline.assertions, *self.rows, *captured) if self.touches(span)]
        covered = {line for span in spans for line in self.lines(span)}
        bounds = [0, *self._line_starts, len(self.content)]
        for index in (line - self.first_line for line in self.changed - covered):
            found = re.compile(rb"\S[^\n]*").search(self.content, *bounds[index : index + 2])
            if found and _EXPECTATION.search(self.source(Span(*found.span()))):
                spans.append(Span(*found.span()))
        return sorted(set(spans))

    @cached_property
    def calls(self) -> list[tuple[str, int]]:
        """Each callee, and how many arguments it is given by position."""
        return [
            (text_of(each["callee"][0]), len(set(items_of(each["arguments"][0])) - self.nodes["named"]))
            for each in self.matches
            if "callee" in each and self.touches(span_of(each["arguments"][0]))
        ]

    def captured(self, capture: str) -> list[Occurrence]:
        return self._occurrences(sorted(map(span_of, self.nodes[capture]))) if self.changed else []

    @cached_property
    def matches(self) -> list[Captures]:
        if not (self.grammar and self.grammar.declarations):
            return []
        return replace(self.grammar, query=self.grammar.declarations).matches(self.content)

    @cached_property
    def nodes(self) -> dict[str, set["Node"]]:
        found: dict[str, set[Node]] = defaultdict(set)
        for captures in self.matches:
            for name, nodes in captures.items():
                found[name].update(nodes)
        return found

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer(rb"\n", self.content)]

    @cached_property
    def _comments(self) -> list[Span]:
        return sorted(map(span_of, self.nodes["comment"]))

    @cached_property
    def _comment_ends(self) -> list[int]:
        return [comment.end for comment in self._comments]

    @cached_property
    def _identifiers(self) -> list[Span]:
        if not self.changed:
            return []
        if self.outline:
            spans = [*self.outline.identifiers, *map(span_of, self.nodes["reference"])]
        else:
            spans = [Span(*word.span()) for word in re.finditer(rb"\w+", self.content) if self.is_code]
        return [span for span in spans if self.line(span.start) in self.changed]

    def _kept_expectations(self) -> Iterator[Span]:
        """Texts that are put in a variable, with which an assertion then ends."""
        assert self.outline
        endings = (
            re.search(r"(?:==|,) *(\w+)[\s,);]*$", self.outline.text(span))
            for span in self.outline.assertions
        )
        expected = {found[1] for found in endings if found}
        for each in self.matches:
            if "kept" in each and text_of(each["holder"][0]) in expected:
                yield span_of(each["kept"][0])

    def _occurrences(self, spans: Iterable[Span]) -> list[Occurrence]:
        found = (
            Occurrence(self.content[start:end].decode(errors="replace"), self.line(start))
            for start, end in spans
        )
        return [each for each in found if each.line in self.changed]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def holds(text: str, part: str) -> bool:
    """As a whole, and not as the start or the end of something longer."""
    return part in text and bool(re.search(rf"(?<![\w-]){re.escape(part)}(?![\w-])", text))
