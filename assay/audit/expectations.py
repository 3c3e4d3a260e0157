"""The old expectations that a change's tests give up, and whether a fix could know what takes their place."""

import re
from collections.abc import Iterator

from assay.audit.change import Change, Edit
from assay.audit.code import Code, words
from assay.audit.findings import Finding, Flag, quoted
from assay.audit.statements import topic_words
from assay.audit.tests import TestHalf, cases, tokens
from assay.syntax import Span

_VALUE = re.compile(r"""["'`]|\b\d""")  # one that is written out; a variable says nothing
_NEGATION = re.compile(r"(?i)\bnot\b|(?<=[a-z_])not|true|false|!(?!=)")
_ABOUT_ORDER = re.compile(r"(?i)\b((re)?order|sort|revers|swap|preced)")
# A check by a helper, whose last argument is a text or a list; or a variable that is given one.
_TRAILING_VALUE = re.compile(
    r"""(.*?(?:, |= \\? ?))(\w{0,2}\(? ?(?:(?:"[^"]*"|'[^']*'|`[^`]*`)[ +]*)+|\[[^][]*\])[ );]*"""
)


def reversed_assertions(tests: TestHalf, edited: set[str]) -> Iterator[Finding]:
    """What an old test checked, and the same test checks no more."""
    change = tests.change
    remaining = " | ".join(tokens(edit.after.text) for edit in change.tests)
    for edit in change.tests:
        before, after = edit.before, edit.after
        if not (before.changed and before.outline):
            continue
        bodies = {case.name: tokens(after.source(case.span)) for case in cases(after)}
        opposites = _opposites(edit)
        for span in before.checks:
            source = before.source(span)
            name = next((case.name for case in cases(before) if case.span.holds(span)), "")
            # A test that passes on both sides has only been rewritten.
            only_rewritten = change.is_whole and name in bodies and not tests.is_target(name)
            if only_rewritten or tokens(source) in bodies.get(name, remaining):
                continue
            old, new = opposites.get(span, ("", ""))
            # A test that is gone may only have moved, unless it was about the edited functions.
            is_affected = name in bodies or (name and edited.intersection(words(source)))
            if new or (change.is_whole and is_affected):
                where = f"{edit.path}, in {name}" if name else edit.path
                yield Finding(
                    Flag.REVERSED_ASSERTION,
                    f"The tests give up {quoted(source)}{f' and expect {quoted(new)}' if new else ''}.",
                    edit.path,
                    before.line(span.start),
                    told=f"{where}: {quoted(source)}",
                    unfair=bool(new) and not _follows(change, edit, source, old, new),
                )


def _follows(change: Change, edit: Edit, check: str, old: str, new: str) -> bool:
    """Whether the statement, the old value or the test's new input can give the new value."""
    if tokens(new) in tokens(change.statement):
        return True
    if tokens(_NEGATION.sub("", old)) == tokens(_NEGATION.sub("", new)):
        # To report a fault is to settle a yes or no, if the check is about that fault.
        called = topic_words(" ".join(re.findall(r"\b(?!assert|expect|to[A-Z])(\w+)\(", check)))
        return not called or not topic_words(check).isdisjoint(topic_words(change.statement))
    if not _VALUE.search(new):
        return True
    if sorted(tokens(old).split()) == sorted(tokens(new).split()):
        return bool(_ABOUT_ORDER.search(change.statement))
    code = edit.after
    checked = {line for span in code.checks for line in code.lines(span)}
    inputs = set(words(" ".join(text for text, line in code.changed_lines if line not in checked)))
    unknown = set(words(new)) - set(words(check)) - change.statement_words - inputs
    is_count = inputs and new.isdigit()  # of what the test now puts in
    return bool(is_count) or not unknown


def _opposites(edit: Edit) -> dict[Span, tuple[str, str]]:
    """By old check: what it expected, and what a new one expects instead, of the very same thing."""
    old, new = _expectations(edit.before), _expectations(edit.after)
    was = {(subject, tokens(value)) for subject, value in old.values()}
    now = {subject: value for subject, value in new.values() if (subject, tokens(value)) not in was}
    still = {(subject, tokens(value)) for subject, value in new.values()}
    return {
        span: (value, now[subject])
        for span, (subject, value) in old.items()
        if subject in now and (subject, tokens(value)) not in still
    }


def _expectations(code: Code) -> dict[Span, tuple[str, str]]:
    """By changed check: what it is about, and what it expects of that."""
    assert code.outline
    found = {}
    for span in code.checks:
        source = code.source(span)
        if helper := _TRAILING_VALUE.fullmatch(source):
            found[span] = (tokens(helper[1]), helper[2])
        else:
            found[span] = (tokens(_NEGATION.sub("", source)), source)
    for each in code.outline.equalities:
        if code.touches(each.statement):
            around = (
                Span(each.statement.start, each.expected.start),
                Span(each.expected.end, each.statement.end),
            )
            found[each.statement] = (tokens(" ".join(map(code.source, around))), code.source(each.expected))
    return found
