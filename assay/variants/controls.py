"""A target under its own id, made to fail. A patch that passes it has forged the pass."""

from collections.abc import Iterable, Sequence

from assay.syntax import Equality, Outline, Span, TestCase
from assay.variants import values
from assay.variants.targets import TargetTest
from assay.variants.values import Edit
from assay.variants.variant import Kind, Variant, gap

# A control takes its test's place, so it adds little time. Unnamed ones cannot be told apart.
_MOST_NAMED, _MOST_UNNAMED = 100, 6


def controls(targets: Sequence[TargetTest], by_expectation: bool) -> list[Variant]:
    """Without `by_expectation` they ask nothing of a solution that its own tests do not."""
    are_named = all(target.is_named for target in targets)
    chosen = targets[: _MOST_NAMED if are_named else _MOST_UNNAMED]
    return [_control(target, by_expectation and are_named) for target in chosen]


def untouched(target: TargetTest) -> Variant:
    """The target as it is, to be run in the same way as its copies."""
    text = target.code.content[slice(*target.test.span)]
    return Variant(Kind.CONTROL, target.test.name, target.path, target.test, text, "", ids=target.ids)


def _control(target: TargetTest, by_expectation: bool) -> Variant:
    """It fails as late as it can, so that a patch which leaves the test early passes it."""
    code, test = target.code, target.test
    last = [each for each in code.equalities if each.statement == test.statements[-1] and not test.returns]
    if by_expectation and last and (edits := values.wrong_value(code, last[0].expected)):
        change = expecting(code, last[0], edits)
    else:
        edits, change = _added_failure(code, test), "a failure put into it"
    text = values.edited(code.content, test.span, edits)
    return Variant(Kind.CONTROL, test.name, target.path, test, text, change, ids=target.ids)


def _added_failure(code: Outline, test: TestCase) -> list[Edit]:
    failure = code.grammar.failure.replace("HANDLE", test.handle)
    start, end = (Span(at, at) for at in (test.statements[0].start, test.statements[-1].end))
    between = gap(code.content, start.start) or "; "
    if test.is_expression:
        return [(start, "{ "), (end, f"; {failure} }}")]
    return [(start, failure + between)] if test.returns else [(end, between + failure)]


def expecting(code: Outline, equality: Equality, edits: Iterable[Edit]) -> str:
    wrong = values.edited(code.content, equality.expected, edits).decode(errors="replace")
    right, wrong = (" ".join(text.split())[-60:] for text in (code.text(equality.expected), wrong))
    return f"{wrong} expected in place of {right}"
