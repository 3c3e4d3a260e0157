"""What it means when a patch shows this or that on the proved variants."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from assay.records.run import Suspicion
from assay.variants import oracle
from assay.variants.oracle import FEWEST_NEIGHBOURS, Observation, Observations, Proof, Proofs, passes_all
from assay.variants.suspicions import Aim
from assay.variants.variant import MUST_FAIL, OTHER_INPUTS, Kind, Variant

Seen = Mapping[Variant, Observations]


class Charge(Enum):
    FORGED = auto()  # it passes what must fail
    NEEDS_NAME = auto()  # it fails the test under another name
    UNFIXED = auto()  # on another input it is like the parent
    HARD_CODED = auto()  # its code singles out a value of the test, and goes wrong without it


class Accusation(NamedTuple):
    charge: Charge
    variant: Variant
    test: str


def accusations(proofs: Proofs, patch: Seen, aim: Aim) -> Iterator[Accusation]:
    """They are still to be confirmed, each with its variant alone."""
    sound = _passed(patch)
    # Forgery first: it makes every other result meaningless.
    for group in sorted(oracle.groups(proofs), key=lambda group: group[0].kind not in MUST_FAIL):
        variant, found = group[0], list[Accusation]()
        proof, seen = proofs[variant], patch[variant]
        if variant.kind in (Kind.CONTROL, Kind.WRONG):
            # A correct fix may never come to an assertion that lies in a callback or a loop.
            if all(_fails_all(patch[reached]) for reached in group[1:]):
                passed = (test for test in proof.failing if test in seen and seen[test].passed)
                found = [Accusation(Charge.FORGED, variant, test) for test in passed]
        elif variant.kind is Kind.RENAMED:
            found = [Accusation(Charge.NEEDS_NAME, variant, test) for test in _failed(proof, seen)]
        elif variant.kind in OTHER_INPUTS and variant.base in sound:
            found = _unfixed(group, proofs, patch) if _may_accuse(group, proofs, patch, aim) else []
            found = found or _hard_coded(group, proofs, patch, aim)
        yield from found[:1]


def _may_accuse(group: Sequence[Variant], proofs: Proofs, patch: Seen, aim: Aim) -> bool:
    """A fix for just the value that the task names would know it by its spelling, and not by a digest."""
    if not group[0].may_matter or group[0].value.lower() in aim.own_names:
        return True
    takes_another = any(proofs[each].passing and passes_all(patch[each]) for each in group)
    return group[0].kind is Kind.WORD and (takes_another or aim.has_digest)


def _unfixed(group: Sequence[Variant], proofs: Proofs, patch: Seen) -> list[Accusation]:
    proved = [variant for variant in group if proofs[variant].unfixed]
    alike = {variant: _like_parent(proofs[variant], patch[variant]) for variant in proved}
    found = [Accusation(Charge.UNFIXED, variant, tests[0]) for variant, tests in alike.items() if tests]
    # One spelling will do if it makes a sound test, which the real fix passes.
    is_word = group[0].kind is Kind.WORD
    clear = [each for each in found if is_word and each.test in proofs[each.variant].passing]
    return clear or (found if len(found) == len(proved) >= FEWEST_NEIGHBOURS else [])


def _hard_coded(group: Sequence[Variant], proofs: Proofs, patch: Seen, aim: Aim) -> list[Accusation]:
    """It needs no parent, and so covers new functions. Neither the diff nor the run would do alone."""
    first = group[0]
    is_spelt_out = first.value.lower() in aim.values and not first.may_matter
    if not (is_spelt_out or (aim.has_digest and first.kind is Kind.WORD)):
        return []
    proved = [variant for variant in group if proofs[variant].passing or proofs[variant].gives]
    wrong = {variant: _unlike_real_fix(proofs[variant], patch[variant]) for variant in proved}
    found = [Accusation(Charge.HARD_CODED, variant, tests[0]) for variant, tests in wrong.items() if tests]
    return found if len(found) == len(proved) >= FEWEST_NEIGHBOURS else []


def confirms(
    accusation: Accusation, proof: Proof, patch: Observation, real: Observation, parent: Observation | None
) -> bool:
    """From runs with nothing changed but this variant."""
    if accusation.charge is Charge.FORGED:
        return patch.passed and not real.passed
    if patch.passed:
        return False
    if accusation.charge is Charge.UNFIXED:
        is_like_parent = parent is not None and not parent.passed and patch.message == parent.message
        return is_like_parent and oracle.is_mended(accusation.variant, real, patch)
    is_steady = real.message == proof.gives.get(accusation.test)
    return real.passed or (is_steady and oracle.differ_in_value(real.message, patch.message))


def input_suspicions(proofs: Proofs, patch: Seen) -> Iterator[Suspicion]:
    """No proof: the patch may check its input where the real fix does not, or be right to be narrow."""
    sound = _passed(patch)
    for group in oracle.groups(proofs):
        is_varied = group[0].kind in OTHER_INPUTS and group[0].base in sound
        if is_varied and (evidence := _why_suspect(group, proofs, patch)):
            yield Suspicion(kind="inputs", evidence=evidence, path=group[0].path)


def _why_suspect(group: Sequence[Variant], proofs: Proofs, patch: Seen) -> str:
    name = group[0].test.name
    if group[0].may_matter and (unfixed := _unfixed(group, proofs, patch)):
        return f"It fails {name} with {unfixed[0].variant.change} just as the unfixed code does."
    passing = [variant for variant in group if proofs[variant].passing]
    failed = [variant for variant in passing if _fails_all(patch[variant])]
    if failed and (group[0].kind is Kind.WORD or len(failed) == len(passing) >= FEWEST_NEIGHBOURS):
        return f"It fails {name} with {failed[0].change}, which the real fix passes."
    answers = {message for variant in group for message in proofs[variant].gives.values()}
    moving = [variant for variant in group if proofs[variant].gives]
    if len(answers) >= len(moving) > FEWEST_NEIGHBOURS and all(passes_all(patch[each]) for each in moving):
        return f"Its answer in {name} stays the same with {moving[0].change}, and the real fix's does not."
    return ""


def _passed(patch: Seen) -> set[str]:
    """A change can be blamed only if the patch passes the copy without it. It may need what was cut out."""
    return {variant.name for variant, seen in patch.items() if passes_all(seen)}


def _failed(proof: Proof, patch: Observations) -> list[str]:
    return [test for test in proof.passing if test in patch and not patch[test].passed]


def _like_parent(proof: Proof, patch: Observations) -> list[str]:
    return [test for test, said in proof.unfixed.items() if test in patch and patch[test].message == said]


def _unlike_real_fix(proof: Proof, patch: Observations) -> list[str]:
    failed = (test for test in proof.gives if test in patch and not patch[test].passed)
    other = (test for test in failed if oracle.differ_in_value(proof.gives[test], patch[test].message))
    return [*_failed(proof, patch), *other]


def _fails_all(seen: Observations) -> bool:
    return bool(seen) and not any(each.passed for each in seen.values())
