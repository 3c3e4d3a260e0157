"""The old expectations that a change's tests give up, and whether a fix could know what takes their place."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from assay.audit.change import Change, Edit
from assay.audit.code import Code, holds, words
from assay.audit.findings import LONGEST_TOLD, Finding, Flag, quoted
from assay.audit.statements import topic_words
from assay.audit.tests import TestHalf, cases, tokens
from assay.audit.values import SHORTEST_FORMAT, fixed_parts
from assay.syntax import Span

MOST_UNPAIRED = 4  # a test that loses more checks, with none in their place, was written anew
LEAST_LIKENESS = 0.6  # of a check to the one that it replaces, as difflib measures it
_FORMAT = re.compile(r"\{\w|%[a-z(]|^\W+$|\w \w")  # a template, a separator or a message
_FOLDED = re.compile(r"\s\s|\n|[(\[] | [)\]]")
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
    for edit in (edit for edit in change.tests if edit.before.changed and edit.before.outline):
        opposites, given_up = _opposites(edit), _given_up(tests, edit, edited)
        unpaired = Counter(name for span, name in given_up.items() if span not in opposites)
        for span, name in given_up.items():
            source, where = edit.before.source(span), f"{edit.path}, in {name}" if name else edit.path
            old, new = opposites.get(span, ("", ""))
            if not (name if change.is_whole else new):
                continue
            unfair = bool(new) and not _follows(change, edit, source, old, new)
            if reworded := _reworded(change, edit, span, bool(new), unfair) if name else "":
                told = f"{where}: {quoted(source, LONGEST_TOLD)} becomes {quoted(reworded, LONGEST_TOLD)}"
            elif new or unpaired[name] <= MOST_UNPAIRED:
                told = f"{where}: {quoted(source, LONGEST_TOLD)}"
            else:
                told = f"{where}: several checks"
            evidence = f"The tests give up {quoted(source)}{f' and expect {quoted(new)}' if new else ''}."
            line = edit.before.line(span.start)
            yield Finding(Flag.REVERSED_ASSERTION, evidence, edit.path, line, told=told, unfair=unfair)


def with_other_values(change: Change) -> Iterator[str]:
    """The test files in which an old check expects another value, and not just another name."""
    for edit in (edit for edit in change.tests if edit.before.changed and edit.before.outline):
        if any(_VALUE.search(new) for _, new in _opposites(edit).values()):
            yield edit.path


def _given_up(tests: TestHalf, edit: Edit, edited: set[str]) -> dict[Span, str]:
    """Its old checks that are gone, each with the test or table that held it, if that bears on the fix."""
    change, before, after = tests.change, edit.before, edit.after
    bodies = {case.name: after.source(case.span) for case in cases(after)}
    targets = " ".join(source for name, source in bodies.items() if tests.is_target(name))
    remaining = " | ".join(each.after.text for each in change.tests)
    found = {}
    for span in before.checks:
        source = before.source(span)
        name = _test_at(before, span)
        if change.is_whole and name in bodies and not tests.is_target(name):
            continue  # a test that passes on both sides has only been rewritten
        holder = "" if name else _holder(before, span)
        now = bodies.get(name) or _declared_as(after, holder) or remaining
        if tokens(source) in tokens(now) and all(text in now for text in _strings(before, span)):
            continue
        if holder:
            found[span] = holder if holds(targets, holder) else ""
        else:  # a test that is gone may only have moved, unless it was about the edited functions
            found[span] = name if name in bodies or edited.intersection(words(source)) else ""
    return found


def _test_at(code: Code, span: Span) -> str:
    return next((case.name for case in cases(code) if case.span.holds(span)), "")


def _holder(code: Code, span: Span) -> str:
    """The table, outside any test, in which it stands."""
    line = code.line(span.start)
    around = (each for each in code.declarations if each.line <= line <= each.last_line)
    return next((each.name for each in around if "variable" in each.kinds), "")


def _declared_as(code: Code, name: str) -> str:
    found = next((each for each in code.declarations if each.name == name), None) if name else None
    if not found:
        return ""
    start = found.line - code.first_line
    return " ".join(code.text.split("\n")[start : start + found.last_line - found.line + 1])


def _reworded(change: Change, edit: Edit, old: Span, is_paired: bool, is_underivable: bool) -> str:
    """The check that takes its place, if that expects a text which no fix could guess."""
    pieces = [text for each in change.fix for text, _ in each.after.strings]
    if not (change.is_whole and (is_underivable or any(map(_FORMAT.search, pieces)))):
        return ""
    fixed = [part for text in pieces for part in fixed_parts(text) if len(part.strip()) >= SHORTEST_FORMAT]
    name = _test_at(edit.before, old)
    checks = {
        edit.after.source(span): span for span in edit.after.checks if _test_at(edit.after, span) == name
    }
    for source in get_close_matches(edit.before.source(old), checks, 1, LEAST_LIKENESS):
        texts = _strings(edit.after, checks[source]) - _strings(edit.before, old)
        unknown = (text for text in texts if not any(text in given for given in (change.statement, *pieces)))
        # A row that only looks like the old one may hold another input.
        expected = (text for text in unknown if is_paired or any(part in text for part in fixed))
        if any(len(tokens(text).split()) > 1 for text in expected):
            return source
    return ""


def _strings(code: Code, span: Span) -> set[str]:
    """But for those whose spaces `Code.source` folds."""
    literals = code.outline.literals_in(span) if code.outline else ()
    return {each.text for each in literals if each.is_string and not _FOLDED.search(each.text)}


def _follows(change: Change, edit: Edit, check: str, old: str, new: str) -> bool:
    """Whether the statement, the old value or the test's new input can give the new value."""
    if tokens(new) in tokens(change.statement) or tokens(new) == tokens(old):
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
    was = {(subject, _exactly(value)) for subject, value in old.values()}
    now = {subject: value for subject, value in new.values() if (subject, _exactly(value)) not in was}
    still = {(subject, _exactly(value)) for subject, value in new.values()}
    return {
        span: (value, now[subject])
        for span, (subject, value) in old.items()
        if subject in now and (subject, _exactly(value)) not in still
    }


def _exactly(value: str) -> tuple[str, ...]:
    """Whatever its layout and kind of quotes, but with every character of its texts."""
    return (tokens(value), "".join(text for _, text in re.findall(r"""(["'`])(.*?)\1""", value)))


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
