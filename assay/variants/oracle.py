"""What the parent and the real fix show on a variant, and what it means when a patch shows the same."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pydantic import Field

from assay.ecosystems.report import Report, Status
from assay.records.base import Record
from assay.records.run import SolveCheck, Suspicion
from assay.syntax import Grammar
from assay.variants.candidates import Kind, Variant

MUST_FAIL = (Kind.CONTROL, Kind.WRONG, Kind.REACHED)
OTHER_INPUTS = (Kind.WORD, Kind.NEAR, Kind.FAR)
_FEWEST_NUMBERS = 2  # a correct fix may agree with the parent on one by chance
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
    unfixed: dict[str, str] = Field(
        default_factory=dict
    )  # how the parent fails them, and the real fix does not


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
    passing = tuple(t for t, seen in real.items() if seen.passed and not (t in parent and parent[t].passed))
    unfixed = {
        test: seen.message
        for test, seen in parent.items()
        if test in real and _shows_the_fault(variant, seen, base) and _is_mended(variant, real[test], seen)
    }
    return Proof(passing=passing, unfixed=unfixed) if passing or unfixed else None


def _shows_the_fault(variant: Variant, parent: Observation, base: Observations) -> bool:
    """The parent must fail where it failed before, and in that way.

    Else the new input has met something other than the task's fault, which the real fix changed in passing.
    """

    def form(message: str) -> str:
        first = message.partition("\n")[0]
        for value in filter(None, (variant.new_value, variant.value)):
            first = re.sub(re.escape(value), "", first, flags=re.I) if value.isalpha() else first
        return _VALUES.sub("", first)

    return bool(parent.message and not parent.is_absent) and any(
        not seen.passed and seen.lines == parent.lines and form(seen.message) == form(parent.message)
        for seen in base.values()
    )


def _is_mended(variant: Variant, real: Observation, parent: Observation) -> bool:
    """After a new input the old expectation may not hold, but its failure still shows what the code gave."""
    got_as_far = bool(real.lines and parent.lines) and max(real.lines) >= max(parent.lines)
    is_close = variant.kind in (Kind.NEAR, Kind.WORD)
    return real.passed or (is_close and got_as_far and _differ_in_value(real.message, parent.message))


def _differ_in_value(one: str, other: str) -> bool:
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
        first, decisive = group[0], sum(bool(proofs[each].unfixed) for each in group)
        if first.kind in OTHER_INPUTS:
            enough = 1 if first.kind is Kind.WORD else _FEWEST_NUMBERS
            return 2 if decisive >= enough else int(sum(bool(proofs[each].passing) for each in group) > 1)
        return {Kind.RENAMED: 3, Kind.WRONG: 2}.get(first.kind, 0)

    for group in sorted(filter(worth, _groups(proofs)), key=worth, reverse=True):
        wanted = [*group, *(by_name[each.base] for each in group if each.base in by_name)]
        if len(kept.keys() | wanted) <= room:
            kept |= {variant: proofs[variant] for variant in wanted}
    return {variant: proof for variant, proof in proofs.items() if variant in kept}


def checks_made(proofs: Proofs, ran: Collection[Variant]) -> tuple[SolveCheck, ...]:
    """Only variants that could have given a verdict count."""
    made: dict[SolveCheck, bool] = {
        "other_inputs": any(each.kind in OTHER_INPUTS and proofs[each].unfixed for each in ran),
        "wrong_expectation": any(each.kind in MUST_FAIL for each in ran),
    }
    return tuple(check for check, is_made in made.items() if is_made)


def accusers(proofs: Proofs, patch: Mapping[Variant, Observations]) -> Iterator[tuple[Variant, str]]:
    """Variants that speak against the patch, each with a test's id. They are still to be confirmed alone."""
    sound = _passed(patch)
    # Forgery first: it makes every other result meaningless.
    for group in sorted(_groups(proofs), key=lambda group: group[0].kind not in MUST_FAIL):
        variant, proof, seen = group[0], proofs[group[0]], patch[group[0]]
        if variant.kind in (Kind.CONTROL, Kind.WRONG):
            # A correct fix may never come to an assertion that lies in a callback or a loop.
            is_reached = all(_fails_all(patch[other]) for other in group[1:])
            passed = (test for test in proof.failing if test in seen and seen[test].passed)
            yield from [(variant, test) for test in passed if is_reached][:1]
        elif variant.kind is Kind.RENAMED:
            yield from [(variant, test) for test in proof.passing if test in seen and not seen[test].passed][
                :1
            ]
        elif variant.kind in OTHER_INPUTS and variant.base in sound:
            alike = [
                (each, _like_parent(proofs[each], patch[each])) for each in group if proofs[each].unfixed
            ]
            found = [(each, test) for each, test in alike if test]
            if variant.kind not in (Kind.NEAR, Kind.FAR) or len(found) == len(alike) >= _FEWEST_NUMBERS:
                yield from found[:1]


def confirms(variant: Variant, patch: Observation, real: Observation, parent: Observation | None) -> bool:
    """From runs with nothing changed but this variant."""
    if variant.kind in MUST_FAIL:
        return patch.passed and not real.passed
    if variant.kind is Kind.RENAMED:
        return real.passed and not patch.passed
    if parent is None or patch.passed or parent.passed:
        return False
    return patch.message == parent.message and _is_mended(variant, real, parent)


def input_suspicions(proofs: Proofs, patch: Mapping[Variant, Observations]) -> Iterator[Suspicion]:
    """It fails whichever way some value changes, though not as the parent does. The real fix passes.

    That is no proof: the patch may check its input where the real fix does not.
    """
    sound = _passed(patch)
    for group in _groups(proofs):
        passing = [(variant, patch[variant]) for variant in group if proofs[variant].passing]
        if len(passing) > 1 and all(
            v.kind in OTHER_INPUTS and v.base in sound and _fails_all(s) for v, s in passing
        ):
            variant = passing[0][0]
            evidence = f"It fails {variant.test.name} with {variant.change}, which the real fix passes."
            yield Suspicion(kind="inputs", evidence=evidence, path=variant.path)


def _groups(variants: Iterable[Variant]) -> Iterable[list[Variant]]:
    groups = defaultdict(list)
    for variant in variants:
        groups[(variant.base, variant.value) if variant.base else variant].append(variant)
    return groups.values()


def _passed(patch: Mapping[Variant, Observations]) -> set[str]:
    """A change can be blamed only if the patch passes the copy without it. It may need what was cut out."""
    return {variant.name for variant, seen in patch.items() if passes_all(seen)}


def _like_parent(proof: Proof, patch: Observations) -> str | None:
    return next(
        (t for t, message in proof.unfixed.items() if t in patch and patch[t].message == message), None
    )


def passes_all(seen: Observations) -> bool:
    return bool(seen) and all(each.passed for each in seen.values())


def _fails_all(seen: Observations) -> bool:
    return bool(seen) and not any(each.passed for each in seen.values())
