"""The change's new and edited tests: which are graded, and which old expectations they give up."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from assay.audit.change import Change, Edit
from assay.audit.code import Code, Occurrence, holds, words
from assay.audit.findings import Finding, Flag, quoted
from assay.audit.statements import topic_words
from assay.syntax import Span, TestCase

_TOKEN = re.compile(r"\w+|[^\w\s,;'\"`()\\]")  # not what a formatter adds or takes away
_PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+|\\.")  # in a title, as the runner fills it in
# A value that is written out. A variable says nothing, and to report a fault is to settle a yes or no.
_VALUE = re.compile(r"""["'`]|\b\d""")
# Outside assertions and tables, a test keeps what it expects in a variable, or compares it by hand.
_EXPECTATION = re.compile(r"(?i)\b(expect|want)\w*\s*(:?=|:)|^if\b.*[!=]=|^[\"'`].*[\"'`],?$")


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
    def source(self) -> str:
        return self.edit.after.source(self.case.span)


class TestHalf:
    __test__ = False  # pytest would collect it

    def __init__(self, change: Change) -> None:
        self.change = change
        self._targets, self._graded = "\n".join(change.targets), "\n".join((*change.targets, *change.kept))
        self._names_its_tests: dict[str, bool] = {}  # by path

    @cached_property
    def changed(self) -> list[ChangedTest]:
        found = []
        for edit in self.change.tests:
            before = edit.before
            # Tests that were only moved or laid out anew. Most edits remove nothing, which saves a reading.
            old = {_tokens(before.source(case.span)) for case in _cases(before)} if before.changed else ()
            for case in _cases(edit.after):
                if edit.after.touches(case.span) and _tokens(edit.after.source(case.span)) not in old:
                    names = _reported_as(edit.after, case)
                    is_target = any(map(self.is_target, names))
                    is_graded = is_target or any(_names(self._graded, name) for name in names)
                    is_graded = is_graded or not self._would_be_named(edit, case)
                    is_new = not holds(before.text, case.name)
                    found.append(ChangedTest(edit, case, is_new, is_target, is_graded))
        return found

    def is_target(self, name: str) -> bool:
        return _names(self._targets, name)

    def _would_be_named(self, edit: Edit, case: TestCase) -> bool:
        """Not if it is a helper, nor if the runner names whole programs, as CTest and custom commands may."""
        is_helper = (
            case.name.isidentifier() and len(re.findall(rf"\b{case.name}\b *[(,)]", edit.after.text)) > 1
        )
        if is_helper or not self.change.is_whole:
            return False
        if edit.path not in self._names_its_tests:
            files = chain([edit.after], self.change.neighbours(edit.path))
            named = (_names(self._graded, each.name) for code in files for each in _cases(code))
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


def ungraded_tests(tests: TestHalf) -> Iterator[Finding]:
    """The tests that were skipped or failed with the fix may be those of what the statement asks for."""
    idle = [test for test in tests.changed if not test.is_graded]
    if not idle:
        return
    graded = [test for test in tests.changed if test.is_target]
    covered = {word for test in graded for word in topic_words(test.source)}
    asked = topic_words(tests.change.statement.strip().partition("\n")[0]) - covered
    for test in idle:
        evidence = f"The change's test {quoted(test.case.name)} was not seen to pass, so it is not graded."
        misses = len(idle) > len(graded) or not asked.isdisjoint(topic_words(test.source))
        yield Finding(
            Flag.UNGRADED_TESTS, evidence, test.edit.path, test.line, unfair=misses, leaves_out=misses
        )


def untested_change(tests: TestHalf) -> Iterator[Finding]:
    """For a task whose targets did not load without the fix."""
    idle = [test for test in tests.changed if test.is_new and not test.is_graded]
    if idle and not any(test.is_target for test in tests.changed):
        evidence = (
            f"None of the change's own tests is a target, {quoted(idle[0].case.name)} among them. "
            "The targets are old tests that only need the code to load, so an empty stub passes."
        )
        yield Finding(Flag.UNTESTED_CHANGE, evidence, idle[0].edit.path, idle[0].line, leaves_out=True)


def reversed_assertions(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    """What an old test checked, and the same test checks no more."""
    change = tests.change
    remaining = " | ".join(_tokens(edit.after.text) for edit in change.tests)
    given = _tokens(change.statement)
    for edit in change.tests:
        before, after = edit.before, edit.after
        if not (before.changed and before.outline):
            continue
        bodies = {case.name: _tokens(after.source(case.span)) for case in _cases(after)}
        opposites = _opposites(edit)
        for span in _checks(before):
            source = before.source(span)
            name = next((case.name for case in _cases(before) if case.span.holds(span)), "")
            # A test that passes on both sides has only been rewritten.
            only_rewritten = change.is_whole and name in bodies and not tests.is_target(name)
            if only_rewritten or _tokens(source) in bodies.get(name, remaining):
                continue
            now = opposites.get(span)
            # A test that is gone may only have moved, unless it was about the edited functions.
            is_affected = name in bodies or (name and edited.intersection(words(source)))
            if now or (change.is_whole and is_affected):
                where = f"{edit.path}, in {name}" if name else edit.path
                yield Finding(
                    Flag.REVERSED_ASSERTION,
                    f"The tests give up {quoted(source)}{f' and expect {quoted(now)}' if now else ''}.",
                    edit.path,
                    before.line(span.start),
                    told=f"{where}: {quoted(source)}",
                    unfair=bool(now and _VALUE.search(now)) and _tokens(now or "") not in given,
                )


def pinned_behaviour(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    """A new test that the parent passes too holds a fix to whatever the edited functions did by chance."""
    for test in tests.changed:
        code = test.edit.after
        if tests.change.is_whole and code.outline and test.is_new and test.is_graded and not test.is_target:
            for equality in code.outline.equalities:
                if not test.case.span.holds(equality.statement):
                    continue
                source = code.source(equality.statement)
                if edited.intersection(words(source)) and code.outline.literals_in(equality.expected):
                    evidence = f"A new test that the parent passes too demands {quoted(source)}."
                    line = code.line(equality.statement.start)
                    yield Finding(Flag.PINNED_BEHAVIOUR, evidence, test.edit.path, line, told=f"`{source}`")


def _checks(code: Code) -> list[Span]:
    """Its changed assertions, rows of cases, and other lines that hold an expected value."""
    assert code.outline
    rows = (row for table in code.outline.tables for row in table)
    spans = [span for span in (*code.outline.assertions, *rows) if code.touches(span)]
    covered = {line for span in spans for line in code.lines(span)}
    for found in re.finditer(rb"\S[^\n]*", code.content):
        line, span = code.line(found.start()), Span(*found.span())
        if line in code.changed and line not in covered and _EXPECTATION.search(code.source(span)):
            spans.append(span)
    return sorted(spans)


def _opposites(edit: Edit) -> dict[Span, str]:
    """By old assertion: what a new one expects instead, of the very same thing."""
    before, after = edit.before, edit.after
    old, new = _expectations(before), _expectations(after)
    was = {(subject, _tokens(value)) for subject, value in old.values()}
    now = {subject: value for subject, value in new.values() if (subject, _tokens(value)) not in was}
    still = {(subject, _tokens(value)) for subject, value in new.values()}
    return {
        span: now[subject]
        for span, (subject, value) in old.items()
        if subject in now and (subject, _tokens(value)) not in still
    }


def _expectations(code: Code) -> dict[Span, tuple[str, str]]:
    """By changed assertion: what it is about, and what it expects of that."""
    assert code.outline
    found = {}
    for span in filter(code.touches, code.outline.assertions):
        source = code.source(span)
        found[span] = (_tokens(re.sub(r"(?i)\bnot\b|(?<=[a-z_])not|true|false|!(?!=)", "", source)), source)
    for each in code.outline.equalities:
        if code.touches(each.statement):
            around = (
                Span(each.statement.start, each.expected.start),
                Span(each.expected.end, each.statement.end),
            )
            found[each.statement] = (_tokens(" ".join(map(code.source, around))), code.source(each.expected))
    return found


def _cases(code: Code) -> Iterable[TestCase]:
    return code.outline.tests if code.outline else ()


def _reported_as(code: Code, case: TestCase) -> list[str]:
    """Its name, and any title that an annotation gives it."""
    head = code.source(Span(case.span.start, case.name_span.start))
    return [case.name, *re.findall(r'"(\w[^"]* [^"]*)"', head)]


def _names(ids: str, name: str) -> bool:
    """Whether one of these test ids holds a function's name, or the fixed part of a title."""
    fixed = max(_PLACEHOLDER.split(name), key=len).strip()
    return fixed in ids and (not name.isidentifier() or bool(re.search(rf"\b{re.escape(name)}\b", ids)))


def _tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text))} "
