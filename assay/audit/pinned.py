"""New checks that the parent passes too. They hold a fix to whatever the code did by chance."""

import re
from collections.abc import Iterator

from assay.audit.code import Code, holds, words
from assay.audit.findings import Finding, Flag, quoted
from assay.audit.tests import ChangedTest, TestHalf, cases
from assay.syntax import LiteralValue

LONGEST_PINNED = 250  # characters; a longer test is told by its name


def pinned_behaviour(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    if not tests.change.is_whole:
        return
    declared = {each.name for edit in tests.change.fix for each in edit.after.declarations if each.parameters}
    targets = " ".join(test.source for test in tests.changed if test.is_target)
    tried = edited | declared.intersection(re.findall(r"(\w+)\(", targets))
    for test in tests.changed:
        if not test.is_graded or (not test.is_target and tried.isdisjoint(words(test.source))):
            continue
        code = test.edit.after
        if test.is_target:
            steady = (row for row in tests.new_rows(test) if row.is_graded and not row.is_target)
            rows = ", ".join(f"`{code.source(row.span)}`" for row in steady)
            pinned = [f"{_body(test)}, for {rows}"] if rows else []
        else:
            pinned = _new_checks(test, tried)
        for told in pinned:
            evidence = f"A new check in {quoted(test.case.name)} passes on the parent too, and is graded."
            yield Finding(Flag.PINNED_BEHAVIOUR, evidence, test.edit.path, test.line, told=told)


def _new_checks(test: ChangedTest, tried: set[str]) -> list[str]:
    """Its assertions, if each can be understood alone. Otherwise all of it."""
    code, before = test.edit.after, test.edit.before
    assert code.outline
    statements, rows = test.case.statements, [row for row in code.rows if test.case.span.holds(row)]
    literals = (each for span in (*statements, *rows) for each in code.outline.literals_in(span))
    values = {each.text for each in literals if code.touches(each.span)}
    old = {each.text for each in _literals(before, test.case.name)}
    if values <= old or not (test.is_new or holds(before.text, test.case.name)):
        return []  # it pins no value, or was only rewritten or moved
    checks = [span for span in statements if code.source(span)]  # a docstring is none
    if set(checks) <= set(code.outline.assertions) and not rows:
        sources = (code.source(span) for span in checks if code.touches(span))
        return [f"`{source}`" for source in sources if tried.intersection(words(source))]
    new_rows = ", ".join(f"`{code.source(row)}`" for row in rows if code.touches(row))
    return [f"{_body(test)}, for {new_rows}" if new_rows else _body(test)]


def _body(test: ChangedTest) -> str:
    """Without its table of cases."""
    code = test.edit.after
    statements = (span for span in test.case.statements if not any(map(span.holds, code.rows)))
    body = "; ".join(filter(None, (code.source(span).rstrip(";") for span in statements)))
    return f"`{body}`" if 0 < len(body) <= LONGEST_PINNED else test.title


def _literals(code: Code, name: str) -> list[LiteralValue]:
    spans = (case.span for case in cases(code) if case.name == name)
    return [each for span in spans if code.outline for each in code.outline.literals_in(span)]
