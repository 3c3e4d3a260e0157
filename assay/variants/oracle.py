"""What the parent and the real fix show on a variant, and which variants are therefore worth running."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pydantic import Field

from assay.ecosystems.report import Report, Status
from assay.records.base import Record
from assay.records.run import SolveCheck
from assay.syntax import Grammar
from assay.variants.variant import MUST_FAIL, OTHER_INPUTS, Kind, Variant

FEWEST_NEIGHBOURS = 2  # a correct fix may agree with the parent on one by chance
# Places, addresses, scratch files, objects' ids, and the point of a whole number.
_NOISE = re.compile(
    r"[\w./-]{1,200}\.\w+:\d+(:\d+)?|0x[0-9a-f]+|(?<=\w)@[0-9a-f]{5,8}\b|/tmp/\S+|\b\d{13,15}\b|(?<=\d)\.0\b"
)
_VALUES = re.compile(r"""'[^']*'|"[^"]*"|-?\d[\d.e]*""")


class Observation(NamedTuple):
    passed: bool
    message: str = ""  # without what changes from run to run, or with the layout of the code
    lines: frozenset[int] = frozenset()  # where it failed, counted within the variant
    is_absent: bool = False  # what it tests is not there, so its inputs played no part


Observations = Mapping[str, Observation]  # of one variant, by test id


class Proof(Record):
    """A variant's tests on which the real fix can vouch for something."""

    failing: tuple[str, ...] = ()  # a wrong expectation fails them, under the real fix
    passing: tuple[str, ...] = ()  # the real fix passes them, and the parent does not
    # How the parent fails them, where the real fix does not fail in that way.
    unfixed: dict[str, str] = Field(default_factory=dict)
    # How the real fix fails them after a number has changed, which shows its answer.
    gives: dict[str, str] = Field(default_factory=dict)


Proofs = Mapping[Variant, Proof]


def observe(variant: Variant, report: Report, grammar: Grammar, file: bytes) -> Observations:
    """`file` is the variant's, as it was run."""
    ids = variant.ids or [test for test in report.statuses if variant.name in test]
    span, place = lines_of(variant, file), re.escape(posixpath.basename(variant.path)) + r":(\d+)"
    seen = {}
    for test in ids:
        if (status := report.statuses.get(test)) in (Status.PASSED, Status.FAILED):
            message = report.messages.get(test, "")
            lines = frozenset(n - span.start for n in map(int, re.findall(place, message)) if n in span)
            kept = (line for line in message.splitlines() if not re.search(grammar.trace, line))
            shown = _NOISE.sub("", "\n".join(kept)).strip()
            is_absent = bool(re.search(grammar.missing_name, shown.partition("\n")[0]))
            seen[test] = Observation(status is Status.PASSED, shown, lines, is_absent)
    return seen


def lines_of(variant: Variant, file: bytes) -> range:
    first = file.count(b"\n", 0, max(file.find(variant.text), 0)) + 1
    return range(first, first + variant.text.count(b"\n") + 1)


def blamed(variants: Iterable[Variant], errors: str, files: Mapping[str, bytes]) -> list[Variant]:
    """Those that a compiler's or a collector's errors name, or point into."""

    def is_named(variant: Variant) -> bool:
        place = re.escape(posixpath.basename(variant.path)) + r'(?::\[?|\(|", line )(\d+)'
        span = lines_of(variant, files[variant.path])
        is_copy = variant.kind is not Kind.CONTROL
        return (is_copy and variant.name in errors) or any(int(n) in span for n in re.findall(place, errors))

    return list(filter(is_named, variants))


def prove(variant: Variant, real: Observations, parent: Observations, base: Observations) -> Proof | None:
    """`base` is the parent on the unchanged copy. Both are empty where the parent cannot load the tests."""
    if variant.kind in MUST_FAIL:
        failing = tuple(test for test, seen in real.items() if not seen.passed)
        return Proof(failing=failing) if failing else None
    if variant.kind in OTHER_INPUTS:
        real = {test: seen for test, seen in real.items() if not _strays(variant, parent.get(test), base)}
    passing = tuple(t for t, seen in real.items() if seen.passed and not (t in parent and parent[t].passed))
    unfixed = {
        test: seen.message
        for test, seen in parent.items()
        if test in real and _shows_the_fault(variant, seen, base) and is_mended(variant, real[test], seen)
    }
    gives = {test: seen.message for test, seen in real.items() if seen.message and variant.kind is Kind.NEAR}
    return Proof(passing=passing, unfixed=unfixed, gives=gives) if passing or unfixed or gives else None


def _strays(variant: Variant, parent: Observation | None, base: Observations) -> bool:
    """The new input has met something other than the task's fault, which a fix is free to leave as it is."""
    return parent is not None and not parent.is_absent and not _shows_the_fault(variant, parent, base)


def _shows_the_fault(variant: Variant, parent: Observation, base: Observations) -> bool:
    """The parent fails where it failed before, and in that way."""

    def form(message: str) -> str:
        first = message.partition("\n")[0]
        for value in filter(None, (variant.new_value, variant.value)):
            first = re.sub(re.escape(value), "", first, flags=re.I) if value.isalpha() else first
        return _VALUES.sub("", first)

    return bool(parent.message and not parent.is_absent) and any(
        not seen.passed and seen.lines == parent.lines and form(seen.message) == form(parent.message)
        for seen in base.values()
    )


def is_mended(variant: Variant, real: Observation, parent: Observation) -> bool:
    """After a new input the old expectation may not hold, but its failure still shows what the code gave."""
    got_as_far = bool(real.lines and parent.lines) and max(real.lines) >= max(parent.lines)
    is_close = variant.kind in (Kind.NEAR, Kind.WORD, Kind.RESIZED)
    return real.passed or (is_close and got_as_far and differ_in_value(real.message, parent.message))


def differ_in_value(one: str, other: str) -> bool:
    """Not if they only print an object otherwise, as when the real fix gave it one more field."""

    def layout(message: str) -> tuple[object, ...]:
        bare = _VALUES.sub("_", message)
        unlabelled = [len(fields.split()) for fields in re.findall(r"\{[^{}]*\}", bare)]
        return set(re.findall(r"\b\w+(?=[=(:{])", bare)), unlabelled

    def errors(message: str) -> set[str]:
        return set(re.findall(r"\b(?!Assertion)\w+(?:Error|Exception)\b|\bpanic\b", message))

    return one != other and (errors(one) != errors(other) or layout(one) == layout(other))


def best(proofs: Proofs, most: int) -> dict[Variant, Proof]:
    """The controls, and about `most` copies. The variants of one value stay or go together."""
    kept = {variant: proof for variant, proof in proofs.items() if variant.kind is Kind.CONTROL}
    room, by_name = len(kept) + most, {variant.name: variant for variant in proofs}

    def worth(group: list[Variant]) -> int:
        """Those that can decide come before those that can only raise a suspicion."""
        first, own = group[0], [proofs[each] for each in group]
        if first.kind in OTHER_INPUTS:
            enough = 1 if first.kind is Kind.WORD else FEWEST_NEIGHBOURS
            if sum(bool(proof.unfixed) for proof in own) >= enough:
                return 3 if first.may_matter else 4
            if sum(bool(proof.passing) for proof in own) >= enough:
                return 2
            return int(len({said for proof in own for said in proof.gives.values()}) >= FEWEST_NEIGHBOURS)
        return {Kind.RENAMED: 5, Kind.WRONG: 4}.get(first.kind, 0)

    def useful(group: list[Variant]) -> list[Variant]:
        """Where the real fix passes both spellings of a word, its other copies have only broken the test."""
        passed = [each for each in group if proofs[each].passing and each.kind is Kind.WORD]
        return passed if len(passed) >= FEWEST_NEIGHBOURS else group

    ranked = sorted(filter(worth, map(useful, groups(proofs))), key=worth, reverse=True)
    for group in _repeats_last(ranked):
        wanted = [*group, *(by_name[each.base] for each in group if each.base in by_name)]
        if len(kept.keys() | wanted) <= room:
            kept |= {variant: proofs[variant] for variant in wanted}
    return {variant: proof for variant, proof in proofs.items() if variant in kept}


def _repeats_last(ranked: Iterable[list[Variant]]) -> list[list[Variant]]:
    """The rows of a table share many values, and would crowd out the others."""
    first: dict[object, list[Variant]] = {}
    repeats = []
    for group in ranked:
        one = group[0]
        if first.setdefault((one.path, one.test.span, one.kind, one.value), group) is not group:
            repeats.append(group)
    return [*first.values(), *repeats]


def checks_made(ran: Collection[Variant]) -> tuple[SolveCheck, ...]:
    """Only variants that could have given a verdict count."""
    made: dict[SolveCheck, bool] = {
        "other_inputs": any(each.kind in OTHER_INPUTS and not each.may_matter for each in ran),
        "wrong_expectation": any(each.kind in MUST_FAIL for each in ran),
    }
    return tuple(check for check, is_made in made.items() if is_made)


def groups(variants: Iterable[Variant]) -> Iterable[list[Variant]]:
    found = defaultdict(list)
    for variant in variants:
        found[(variant.base, variant.value) if variant.base else variant].append(variant)
    return found.values()


def passes_all(seen: Observations) -> bool:
    return bool(seen) and all(each.passed for each in seen.values())
