"""Whether the right tests are graded: none of the change's own is missing, and no id is the fix's."""

from collections.abc import Iterable, Iterator

from assay.audit.findings import Finding, Flag, quoted
from assay.audit.statements import FEWEST_TOPIC_WORDS, topic_words
from assay.audit.tests import TestHalf, holds_name

MOST_WORDS_OF_A_HINT = 8  # that say something; a subject line seldom has more


def ungraded_tests(tests: TestHalf) -> Iterator[Finding]:
    """The tests that were skipped or failed with the fix may be those of what the statement asks for."""
    idle = [(test, test.source) for test in tests.changed if not test.is_graded]
    covered = " ".join(test.source for test in tests.changed if test.is_target)
    outnumbered = len(idle) > sum(test.is_target for test in tests.changed)
    for test in (test for test in tests.changed if test.is_graded):
        for row in (row for row in tests.new_rows(test) if not row.is_graded):
            idle.append((test, test.edit.after.source(row.span)))
            covered = covered.replace(idle[-1][1], "")
    subject = topic_words(tests.change.statement.strip().partition("\n")[0])
    asked = subject - topic_words(covered)
    for test, source in idle:
        what = f"case {quoted(source)}" if test.is_graded else f"test {quoted(test.case.name)}"
        evidence = f"The change's {what} was not seen to pass, so it is not graded."
        misses = outnumbered or asked == subject or not asked.isdisjoint(topic_words(source))
        yield Finding(
            Flag.UNGRADED_TESTS, evidence, test.edit.path, test.line, unfair=misses, leaves_out=misses
        )


def unstated_cases(tests: TestHalf, told: Iterable[str]) -> Iterator[Finding]:
    """A short statement may name the place and not the fault. Then the new tests' names say what is meant."""
    said = topic_words(tests.change.statement)
    if not tests.change.is_whole or len(said) > MOST_WORDS_OF_A_HINT:
        return
    said |= topic_words(" ".join(told))
    for test in tests.changed:
        if test.is_new and test.is_target and len(topic_words(test.title) - said) >= FEWEST_TOPIC_WORDS:
            evidence = f"The statement is short, and does not speak of {quoted(test.title)}."
            yield Finding(Flag.UNSTATED_CASE, evidence, test.edit.path, test.line, told=test.title)


def untested_change(tests: TestHalf) -> Iterator[Finding]:
    """For a task whose targets did not load without the fix."""
    if any(test.is_target for test in tests.changed):
        return
    for test in (test for test in tests.changed if not test.is_graded):
        evidence = (
            f"None of the change's own tests is a target, {quoted(test.case.name)} among them. "
            "The targets are old tests that only need the code to load, so an empty stub passes."
        )
        path, name = test.edit.path, test.case.name
        yield Finding(Flag.UNTESTED_CHANGE, evidence, path, test.line, subject=name, leaves_out=True)


def dispensable_ids(tests: TestHalf) -> set[str]:
    """The targets that are named after the fix, if another of the change's tests shows that it was made."""
    named = tests.change.ids_from_fix.keys() & tests.change.targets
    others = (test for test in tests.changed if not holds_name("\n".join(named), test.case.name))
    return named if named and any(test.is_target for test in others) else set()
