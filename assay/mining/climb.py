"""Climbing the environment ladder until the gate gives an answer that no other environment would change."""

from collections.abc import Callable
from dataclasses import dataclass

from assay.ecosystems.protocol import Failure, Ladder, Rung, Symptom, Trouble
from assay.environments import Environment, Environments
from assay.mining.findings import Kept, Lost, tail
from assay.records.base import digest
from assay.records.verdict import Attempt, Reason


@dataclass(frozen=True)
class Climbed:
    finding: Kept | Lost  # the one that got furthest
    rung: Rung
    attempts: tuple[Attempt, ...]


def climb(
    ladder: Ladder, environments: Environments, gate: Callable[[Rung, Environment], Kept | Lost]
) -> Climbed:
    results: list[tuple[Kept | Lost, Rung]] = []
    by_environment: dict[str, Kept | Lost] = {}
    attempts = []
    symptom = None
    while rung := ladder.climb(symptom):
        already_kept = any(isinstance(finding, Kept) for finding, _ in results)
        built = rung.lock if isinstance(rung.lock, Failure) else environments.build(rung.lock)
        if isinstance(built, Failure):
            trouble = Trouble.UNRESOLVED if built.reason is Reason.RESOLVE_FAILED else Trouble.UNBUILT
            finding: Kept | Lost = Lost(
                built.reason, built.detail, tail(built.log), Symptom(trouble, built.log)
            )
            attempts.append(Attempt(rung=rung.description, result=_summary(finding)))
        elif (key := digest(built.key, rung.installs, dict(rung.variables))) in by_environment:
            finding = by_environment[key]  # another date often gives the same packages
        else:
            finding = by_environment[key] = gate(rung, built)
            attempts.append(Attempt(rung=rung.description, result=_summary(finding)))
        results.append((finding, rung))
        symptom = finding.symptom
        if symptom is None or already_kept:
            break
    finding, rung = results[max(range(len(results)), key=lambda step: _progress(*results[step], step))]
    return Climbed(finding, rung, tuple(attempts))


def _progress(finding: Kept | Lost, rung: Rung, step: int) -> tuple[int, ...]:
    if isinstance(finding, Kept):
        return 2, len(finding.grades.fail_to_pass)
    if rung.incomplete:
        return 0, 0
    if finding.symptom is None:
        return 1, 0
    # A build may name one lack at a time, and by the last step the earlier ones have been cured.
    return 0, finding.symptom.trouble, step if finding.symptom.trouble is Trouble.LACKING else 0


def _summary(finding: Kept | Lost) -> str:
    if isinstance(finding, Kept):
        return "kept"
    return f"{finding.reason}: {finding.detail}" if finding.detail else finding.reason.value
