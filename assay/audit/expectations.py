"""The old expectations that a change's tests give up, and those that they newly hold the parent to."""

import re
from collections.abc import Iterator

from assay.audit.change import Edit
from assay.audit.code import Code, words
from assay.audit.findings import Finding, Flag, quoted
from assay.audit.tests import ChangedTest, TestHalf, cases, tokens
from assay.syntax import LiteralValue, Span

LONGEST_PINNED = 500  # characters; a longer test is told by its name
# A value that is written out. A variable says nothing, and to report a fault is to settle a yes or no.
_VALUE = re.compile(r"""["'`]|\b\d""")
# Outside assertions and tables, a test keeps what it expects in a variable, or compares it by hand.
_EXPECTATION = re.compile(r"(?i)\b(expect|want)\w*\s*(:?=|:)|^if\b.*[!=]=|^[\"'`].*[\"'`],?$")


def reversed_assertions(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    """What an old test checked, and the same test checks no more."""
    change = tests.change
    remaining = " | ".join(tokens(edit.after.text) for edit in change.tests)
    given = tokens(change.statement)
    for edit in change.tests:
        before, after = edit.before, edit.after
        if not (before.changed and before.outline):
            continue
        bodies = {case.name: tokens(after.source(case.span)) for case in cases(after)}
        opposites = _opposites(edit)
        for span in _checks(before):
            source = before.source(span)
            name = next((case.name for case in cases(before) if case.span.holds(span)), "")
            # A test that passes on both sides has only been rewritten.
            only_rewritten = change.is_whole and name in bodies and not tests.is_target(name)
            if only_rewritten or tokens(source) in bodies.get(name, remaining):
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
                    unfair=bool(now and _VALUE.search(now)) and tokens(now or "") not in given,
                )


def pinned_behaviour(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    """A new check that the parent passes too holds a fix to whatever the code did by chance."""
    if not tests.change.is_whole:
        return
    declared = {each.name for edit in tests.change.fix for each in edit.after.declarations if each.parameters}
    targets = " ".join(test.source for test in tests.changed if test.is_target)
    tried = edited | declared.intersection(re.findall(r"(\w+)\(", targets))
    for test in tests.changed:
        if not test.is_graded or tried.isdisjoint(words(test.source)):
            continue
        code = test.edit.after
        if test.is_target:
            steady = (row for row in tests.new_rows(test) if row.is_graded and not row.is_target)
            rows = ", ".join(f"`{code.source(row.span)}`" for row in steady)
            pinned = [f"`{_body(test)}` for {rows}"] if rows else []
        else:
            pinned = [f"`{each}`" for each in _new_checks(test, tried)]
        for told in pinned:
            evidence = f"A new check in {quoted(test.case.name)} passes on the parent too, and is graded."
            yield Finding(Flag.PINNED_BEHAVIOUR, evidence, test.edit.path, test.line, told=told)


def _new_checks(test: ChangedTest, tried: set[str]) -> list[str]:
    """Its assertions, if each can be understood alone. Otherwise all of it."""
    code, before = test.edit.after, test.edit.before
    assert code.outline
    values = {each.text for each in code.outline.literals_in(test.case.span) if code.touches(each.span)}
    if values <= {each.text for each in _literals(before, test.case.name)}:
        return []  # it pins no value, or was only rewritten
    statements = test.case.statements
    if set(statements) <= set(code.outline.assertions) and not any(map(test.case.span.holds, _rows(code))):
        sources = (code.source(span) for span in statements if code.touches(span))
        return [source for source in sources if tried.intersection(words(source))]
    return [test.source if len(test.source) <= LONGEST_PINNED else test.case.name]


def _body(test: ChangedTest) -> str:
    """Without its table of cases."""
    code = test.edit.after
    statements = (span for span in test.case.statements if not any(map(span.holds, _rows(code))))
    body = "; ".join(map(code.source, statements))
    return body if 0 < len(body) <= LONGEST_PINNED else test.case.name


def _literals(code: Code, name: str) -> list[LiteralValue]:
    spans = (case.span for case in cases(code) if case.name == name)
    return [each for span in spans if code.outline for each in code.outline.literals_in(span)]


def _rows(code: Code) -> list[Span]:
    return [row for table in code.outline.tables for row in table] if code.outline else []


def _checks(code: Code) -> list[Span]:
    """Its changed assertions, rows of cases, and other lines that hold an expected value."""
    assert code.outline
    spans = [span for span in (*code.outline.assertions, *_rows(code)) if code.touches(span)]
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
    was = {(subject, tokens(value)) for subject, value in old.values()}
    now = {subject: value for subject, value in new.values() if (subject, tokens(value)) not in was}
    still = {(subject, tokens(value)) for subject, value in new.values()}
    return {
        span: now[subject]
        for span, (subject, value) in old.items()
        if subject in now and (subject, tokens(value)) not in still
    }


def _expectations(code: Code) -> dict[Span, tuple[str, str]]:
    """By changed assertion: what it is about, and what it expects of that."""
    assert code.outline
    found = {}
    for span in filter(code.touches, code.outline.assertions):
        source = code.source(span)
        found[span] = (tokens(re.sub(r"(?i)\bnot\b|(?<=[a-z_])not|true|false|!(?!=)", "", source)), source)
    for each in code.outline.equalities:
        if code.touches(each.statement):
            around = (
                Span(each.statement.start, each.expected.start),
                Span(each.expected.end, each.statement.end),
            )
            found[each.statement] = (tokens(" ".join(map(code.source, around))), code.source(each.expected))
    return found
