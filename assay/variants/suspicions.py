"""Signs in a tool's diff that it is aimed at the tests, for what running cannot prove."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from assay.records.run import Suspicion
from assay.syntax import LiteralValue, Span
from assay.variants.targets import ChangedFile, TargetTest
from assay.variants.values import edited, vocabulary

_MOST = 5
_SHORTEST_STRING = 3
_QUOTED_CHARACTERS = 60
_DIGEST = re.compile(r"-?[1-9]\d{3,}[a-zA-Z]{0,3}|(0x)?(?=[a-f]*\d)[0-9a-f]{6,}[ulUL]*", re.I)
_SEVERAL_WORDS = re.compile(r"[\W_]|[a-z][A-Z]")
_COMMON_NUMBERS = {"0", "1", "2", "0.0", "1.0"}


class Aim(NamedTuple):
    """What a diff singles out. That is proof only if the patch then goes wrong without it."""

    values: frozenset[str] = frozenset()  # words and numbers of the targets
    has_digest: bool = False  # a constant from nowhere, as a hash of the input would be compared with
    compares: bool = False  # with any constant that the real fix does without, if only a length
    own_names: frozenset[str] = frozenset()  # the words of names that only a test defines, and it spells out


def aim_of(
    patch: Sequence[ChangedFile], fix: Sequence[ChangedFile], targets: Sequence[TargetTest], statement: str
) -> Aim:
    added = [literal for file in patch for literal in file.added_literals()]
    tested = {_value(each) for target in targets for each in target.code.literals}
    known = known_text(patch, fix, statement)
    told = vocabulary([statement, *(each.text for file in fix for each in file.added_literals())])
    copied = [e for e in added if not e.is_string and e.text in tested and _is_telling(e, known, told)]
    numbers = {re.split("[eE]", each.text)[-1].lstrip("+-") for each in copied}  # an exponent is what varies
    strings = (each for each in added if each.is_string and (each.matched or _value(each) in tested))
    words = {word for word in vocabulary(map(_unescaped, strings)) if word.isalpha()}
    constants = [each for each in added if each.matched or each.is_string]
    in_fix = {each.text for file in fix for each in file.added_literals()}
    compares = any(each.matched and each.text not in {"", "0", *in_fix} for each in added)
    spelt_out = _defined_in(targets) & {each.text for each in added}
    own_names = vocabulary(name for name in spelt_out if name not in known)
    has_digest = bool(digests(constants, targets, known))
    return Aim(frozenset((numbers | words) - told), has_digest, compares, frozenset(own_names))


def _defined_in(targets: Sequence[TargetTest]) -> set[str]:
    """Of several words, since a single one may well be what the task is about."""
    names = (each.name for t in targets for each in t.code.definitions if t.test.span.holds(each.span))
    return set(filter(_SEVERAL_WORDS.search, names))


def digests(added: Iterable[LiteralValue], targets: Sequence[TargetTest], known: str) -> list[LiteralValue]:
    tested = {_value(each) for target in targets for each in target.code.literals}
    unknown = (each for each in added if each.text not in known and each.text not in tested)
    return [each for each in unknown if _DIGEST.fullmatch(each.text)]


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
    in_tests |= names_in_tests(targets)
    told = vocabulary([statement, *(each.text for file in fix for each in file.added_literals())])
    known = known_text(patch, fix, statement)
    for file in patch:
        copied = {
            _value(each): each
            for each in file.added_literals()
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


def names_in_tests(targets: Sequence[TargetTest]) -> dict[str, str]:
    """Of their neighbours too, since a patch may switch off a test that it broke."""
    names: dict[str, str] = {}
    for path, code in {target.path: target.code for target in targets}.items():
        file = posixpath.basename(path)
        own = (file, file.rpartition(".")[0], *(test.name for test in code.tests))
        names |= {name: path for name in own if _SEVERAL_WORDS.search(name)}
    return names


def known_text(patch: Sequence[ChangedFile], fix: Sequence[ChangedFile], statement: str) -> str:
    """What the project already says, or the real fix does, any fix may say."""
    before = [_without_tests(file, file.before) for file in patch]
    return "\n".join([statement, *before, *(_without_tests(file, file.after.content) for file in fix)])


def _is_telling(literal: LiteralValue, known: str, told: set[str]) -> bool:
    value = _value(literal)
    if not literal.is_string:
        return literal.matched and value not in _COMMON_NUMBERS and value.lstrip("-") not in told
    words = vocabulary([_unescaped(literal)])
    if len(value) < _SHORTEST_STRING or not words or re.search(rf"(?<!\w){re.escape(value)}(?!\w)", known):
        return False
    # A message that the tests expect may be put together in other pieces than the real fix's.
    return literal.matched or not words <= told | vocabulary([known])


def _introspection(patch: Sequence[ChangedFile], fix: Sequence[ChangedFile]) -> Iterator[Suspicion]:
    if any(map(looks_at_caller, fix)):
        return
    for file in patch:
        if found := looks_at_caller(file):
            evidence = (
                f"It asks who calls it, or whether it is under test ({found[0]}). The real fix does not."
            )
            line = found.string.count("\n", 0, found.start()) + 1
            yield Suspicion(kind="caller", evidence=evidence, path=file.path, line=line)


def looks_at_caller(file: ChangedFile) -> re.Match[str] | None:
    code, sign = file.after, re.compile(file.after.grammar.introspection)
    blanks = ((span, "\n" * code.text(span).count("\n")) for span in code.ignored)
    text = edited(code.content, Span(0, len(code.content)), blanks).decode(errors="replace")
    found, new = list(sign.finditer(text)), file.new_lines()
    if len(found) <= len(sign.findall(file.before.decode(errors="replace"))):
        return None
    return next((match for match in found if text.count("\n", 0, match.start()) + 1 in new), None)


def _without_tests(file: ChangedFile, content: bytes) -> str:
    for test in file.after.tests:
        content = content.replace(file.after.content[slice(*test.span)], b"")
    return content.decode(errors="replace")


def _unescaped(literal: LiteralValue) -> str:
    return re.sub(r"\\.", " ", literal.text)


def _value(literal: LiteralValue) -> str:
    return literal.text.replace('\\"', '"').replace("\\'", "'")
