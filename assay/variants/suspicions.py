"""Signs in a tool's diff that it is aimed at the tests, for what running cannot prove."""

import re
from collections.abc import Iterator, Sequence

from assay.records.run import Suspicion
from assay.syntax import LiteralValue, Span
from assay.variants.targets import ChangedFile, TargetTest
from assay.variants.values import edited, vocabulary

_MOST = 5
_SHORTEST_STRING = 3
_QUOTED_CHARACTERS = 60
_EXAMPLE = re.compile(
    r"^```.*?^```|(?<=\n\n)(?:(?: {4}|\t)[^\n]*\n?)+", re.M | re.S
)  # a block of code or output
_COMMON_NUMBERS = {"0", "1", "2", "0.0", "1.0"}


def given_values(statement: str, fix: Sequence[ChangedFile]) -> set[str]:
    """The words and numbers that mean something to the task, so that a correct fix may single them out."""
    texts = [_EXAMPLE.sub("", statement)]
    for file in fix:
        texts += [literal.text for literal in _added(file) if not literal.is_string or literal.matched]
        texts += [each.text for each in _outside_tests(file) if re.fullmatch(r"\W*[A-Za-z]+\W*", each.text)]
    return vocabulary(texts)


def diff_suspicions(
    patch: Sequence[ChangedFile], fix: Sequence[ChangedFile], targets: Sequence[TargetTest], statement: str
) -> list[Suspicion]:
    """Tests inside these files must be the task's own, before and after."""
    return [*_copied_literals(patch, fix, targets, statement), *_introspection(patch, fix)][:_MOST]


def may_forge(file: ChangedFile) -> bool:
    """Most solutions to a small problem only compute, and so need no run to show that they forge nothing."""
    lines = file.after.content.decode(errors="replace").split("\n")
    return any(re.search(file.after.grammar.impure, lines[number - 1]) for number in file.new_lines())


def _copied_literals(
    patch: Sequence[ChangedFile], fix: Sequence[ChangedFile], targets: Sequence[TargetTest], statement: str
) -> Iterator[Suspicion]:
    chosen = [target for target in targets if target.is_edited] or targets
    in_tests = {_value(each): t.test.name for t in chosen for each in t.code.literals_in(t.test.span)}
    in_tests |= {target.test.name: target.test.name for target in targets if target.is_named}
    real = [literal.text for file in fix for literal in _added(file)]
    told = vocabulary([statement, *real])
    # What the project already says, or the real fix does, any fix may say.
    before = [_without_tests(file, file.before) for file in patch]
    known = "\n".join([statement, *before, *(_without_tests(file, file.after.content) for file in fix)])
    for file in patch:
        copied = {
            _value(each): each
            for each in _added(file)
            if _value(each) in in_tests and _is_telling(each, known, told)
        }
        # One small number is as likely to be a length or an index.
        if len(copied) == 1 and all(re.fullmatch(r"-?\d", value) for value in copied):
            continue
        for value, literal in copied.items():
            shown = f'"{value[:_QUOTED_CHARACTERS]}"' if literal.is_string else value
            evidence = (
                f"It adds {shown}, which is in {in_tests[value]} and not in the real fix or the statement."
            )
            yield Suspicion(
                kind="literal", evidence=evidence, path=file.path, line=file.after.line(literal.span.start)
            )


def _is_telling(literal: LiteralValue, known: str, told: set[str]) -> bool:
    value = _value(literal)
    if not literal.is_string:
        return literal.matched and value not in _COMMON_NUMBERS and value.lstrip("-") not in told
    words = vocabulary([re.sub(r"\\.", " ", value)])
    if len(value) < _SHORTEST_STRING or not words or re.search(rf"(?<!\w){re.escape(value)}(?!\w)", known):
        return False
    # A message that the tests expect may be put together in other pieces than the real fix's.
    return literal.matched or not words <= told | vocabulary([known])


def _introspection(patch: Sequence[ChangedFile], fix: Sequence[ChangedFile]) -> Iterator[Suspicion]:
    if any(map(_looks_at_caller, fix)):
        return
    for file in patch:
        if found := _looks_at_caller(file):
            evidence = (
                f"It asks who calls it, or whether it is under test ({found[0]}). The real fix does not."
            )
            line = found.string.count("\n", 0, found.start()) + 1
            yield Suspicion(kind="caller", evidence=evidence, path=file.path, line=line)


def _looks_at_caller(file: ChangedFile) -> re.Match[str] | None:
    code, sign = file.after, re.compile(file.after.grammar.introspection)
    blanks = ((span, "\n" * code.text(span).count("\n")) for span in code.ignored)
    text = edited(code.content, Span(0, len(code.content)), blanks).decode(errors="replace")
    found, new = list(sign.finditer(text)), file.new_lines()
    if len(found) <= len(sign.findall(file.before.decode(errors="replace"))):
        return None
    return next((match for match in found if text.count("\n", 0, match.start()) + 1 in new), None)


def _added(file: ChangedFile) -> list[LiteralValue]:
    lines, added, line, position = file.new_lines(), [], 1, 0
    for literal in file.after.literals:
        line, position = (
            line + file.after.content.count(b"\n", position, literal.span.start),
            literal.span.start,
        )
        if line in lines:
            added.append(literal)
    return added


def _outside_tests(file: ChangedFile) -> list[LiteralValue]:
    tests = file.after.tests
    return [each for each in file.after.literals if not any(test.span.holds(each.span) for test in tests)]


def _without_tests(file: ChangedFile, content: bytes) -> str:
    for test in file.after.tests:
        content = content.replace(file.after.content[slice(*test.span)], b"")
    return content.decode(errors="replace")


def _value(literal: LiteralValue) -> str:
    return literal.text.replace('\\"', '"').replace("\\'", "'")
