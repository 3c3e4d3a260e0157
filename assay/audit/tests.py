"""The change's new and edited tests, and how each is graded."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from assay.audit.change import Change, Edit
from assay.audit.code import Code, Occurrence, holds
from assay.audit.rows import ids_of_rows
from assay.syntax import Span, TestCase

_TOKEN = re.compile(r"\w+|[^\w\s,;'\"`()\\]")  # not what a formatter adds or takes away
_PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+|\\.")  # in a title, as the runner fills it in
_NAMELESS = re.compile(r"::\[\d+\]")  # as Gradle reports the cases of a parameterized test


class Use(NamedTuple):
    text: str
    path: str
    line: int
    needed: bool  # a graded test needs it, if only to compile


class ChangedTest(NamedTuple):
    edit: Edit
    case: TestCase
    is_new: bool
    is_target: bool
    is_graded: bool

    @property
    def line(self) -> int:
        return self.edit.after.line(self.case.name_span.start)

    @property
    def title(self) -> str:
        """Its name, as words."""
        name = self.case.name
        if not name.isidentifier():
            return name
        spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|_+", " ", name).lower()
        return spaced.strip().removeprefix("test").strip()

    @property
    def source(self) -> str:
        return self.edit.after.source(self.case.span)


class Row(NamedTuple):
    """One case in a test's table, which the runner reports by itself."""

    span: Span
    is_target: bool
    is_graded: bool


class TestHalf:
    __test__ = False  # pytest would collect it

    def __init__(self, change: Change) -> None:
        self.change = change
        spared = (test for test in change.excluded if test in change.ids_from_fix)  # these did pass
        self._ids = (*change.targets, *change.kept, *spared)
        self._targets, self._graded = "\n".join(change.targets), "\n".join(self._ids)
        self._names_its_tests: dict[str, bool] = {}  # by path

    @cached_property
    def changed(self) -> list[ChangedTest]:
        found = []
        removed = "\n".join(text for edit in self.change.tests for text, _ in edit.before.changed_lines)
        for edit in self.change.tests:
            before = edit.before
            # Tests that were only moved or laid out anew. Most edits remove nothing, which saves a reading.
            old = {tokens(before.source(case.span)) for case in cases(before)} if before.changed else ()
            for case in cases(edit.after):
                if edit.after.touches(case.span) and tokens(edit.after.source(case.span)) not in old:
                    names = _reported_as(edit.after, case)
                    is_target = any(map(self.is_target, names))
                    is_graded = is_target or any(holds_name(self._graded, name) for name in names)
                    is_graded = is_graded or not self._would_be_named(edit, case)
                    is_new = not (holds(before.text, case.name) or holds(removed, case.name))
                    found.append(ChangedTest(edit, case, is_new, is_target, is_graded))
        return found

    def is_target(self, name: str) -> bool:
        return holds_name(self._targets, name)

    def new_rows(self, test: ChangedTest) -> list[Row]:
        """Nothing, unless its rows can be told apart in the ids."""
        code, change = test.edit.after, self.change
        assert code.outline
        rows = [row for table in code.outline.tables for row in table if test.case.span.holds(row)]
        if not (change.is_whole and any(map(code.touches, rows))):
            return []
        ids = [each for each in self._ids if holds_name(each, test.case.name)]
        values = [[each.text for each in code.outline.literals_in(row)] for row in rows]
        old = tokens(test.edit.before.text)
        return [
            Row(row, not set(found).isdisjoint(change.targets), bool(found))
            for row, found in zip(rows, ids_of_rows(values, ids, test.case.name), strict=False)
            if code.touches(row) and tokens(code.source(row)) not in old
        ]

    def _would_be_named(self, edit: Edit, case: TestCase) -> bool:
        """Not if it is a helper, nor if the runner names whole programs, as CTest and custom commands may."""
        is_helper = (
            case.name.isidentifier() and len(re.findall(rf"\b{case.name}\b *[(,)]", edit.after.text)) > 1
        )
        if is_helper or not self.change.is_whole or _NAMELESS.search(self._graded):
            return False
        if edit.path not in self._names_its_tests:
            edited = (each.after for each in self.change.tests if each.after.grammar is edit.after.grammar)
            files = chain(edited, self.change.neighbours(edit.path))
            named = (holds_name(self._graded, each.name) for code in files for each in cases(code))
            self._names_its_tests[edit.path] = any(named)
        return self._names_its_tests[edit.path]

    def uses(self, read: Callable[[Code], Iterable[Occurrence]]) -> list[Use]:
        return [
            Use(text, edit.path, line, (edit.path, line) not in self._idle_lines)
            for edit in self.change.tests
            for text, line in read(edit.after)
        ]

    @cached_property
    def _idle_lines(self) -> set[tuple[str, int]]:
        """Those of tests that are not graded, where such a test can fail without harm to the others."""
        return {
            (test.edit.path, line)
            for test in self.changed
            if not test.is_graded and (grammar := test.edit.after.grammar) and grammar.dynamic
            for line in test.edit.after.lines(test.case.span)
        }


def by_text(uses: Iterable[Use]) -> dict[str, Use]:
    """The first use of each text, or the first that is needed."""
    found: dict[str, Use] = {}
    for use in sorted(uses, key=lambda use: not use.needed):
        found.setdefault(use.text, use)
    return found


def cases(code: Code) -> Iterable[TestCase]:
    return code.outline.tests if code.outline else ()


def _reported_as(code: Code, case: TestCase) -> list[str]:
    """Its name, and any title that an annotation gives it."""
    head = code.source(Span(case.span.start, case.name_span.start))
    return [case.name, *re.findall(r'"(\w[^"]* [^"]*)"', head)]


def holds_name(ids: str, name: str) -> bool:
    """Whether one of these test ids holds a function's name, or the fixed part of a title."""
    fixed = max(_PLACEHOLDER.split(name), key=len).strip()
    return fixed in ids and (not name.isidentifier() or bool(re.search(rf"\b{re.escape(name)}\b", ids)))


@lru_cache(maxsize=256)
def tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text.replace(':=', '=')))} "
