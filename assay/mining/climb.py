"""Climbing the environment ladder until the gate gives an answer that no other environment would change."""

from collections.abc import Callable
from dataclasses import dataclass

from assay.ecosystems.base import (
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
)
from assay.ecosystems.search import next_option
from assay.environments import Environment, Environments
from assay.mining.findings import Kept, Lost, tail
from assay.records.base import digest
from assay.records.verdict import Attempt, Reason


@dataclass(frozen=True)
class Climbed:
    finding: Kept | Lost  # the one that got furthest
    rung: EnvironmentOption
    attempts: tuple[Attempt, ...]


def climb(
    options: EnvironmentOptions,
    environments: Environments,
    gate: Callable[[EnvironmentOption, Environment], Kept | Lost],
) -> Climbed:
    results: list[tuple[Kept | Lost, EnvironmentOption]] = []
    by_environment: dict[str, Kept | Lost] = {}
    attempts = []
    rung: EnvironmentOption | None = next(options)
    while rung:
        already_kept = any(isinstance(finding, Kept) for finding, _ in results)
        built = rung.lock if isinstance(rung.lock, Failure) else environments.build(rung.lock)
        if isinstance(built, Failure):
            stage = FailureStage.UNRESOLVED if built.reason is Reason.RESOLVE_FAILED else FailureStage.UNBUILT
            finding: Kept | Lost = Lost(
                built.reason, built.detail, tail(built.log), EnvironmentProblem(stage, built.log)
            )
            attempts.append(Attempt(rung=rung.description, result=_summary(finding)))
        elif (key := digest(built.key, rung.installs, dict(rung.variables))) in by_environment:
            finding = by_environment[key]  # another date often gives the same packages
        else:
            finding = by_environment[key] = gate(rung, built)
            attempts.append(Attempt(rung=rung.description, result=_summary(finding)))
        results.append((finding, rung))
        problem = finding.problem
        if problem is None or already_kept:
            break
        rung = next_option(options, problem)
    finding, rung = results[max(range(len(results)), key=lambda step: _progress(*results[step], step))]
    return Climbed(finding, rung, tuple(attempts))


def _progress(finding: Kept | Lost, rung: EnvironmentOption, step: int) -> tuple[int, ...]:
    if isinstance(finding, Kept):
        return 2, len(finding.grades.fail_to_pass)
    if rung.incomplete:
        return 0, 0
    if finding.problem is None:
        return 1, 0
    # A build may name one lack at a time, and by the last step the earlier ones have been cured.
    return 0, finding.problem.stage, step if finding.problem.stage is FailureStage.LACKING else 0


def _summary(finding: Kept | Lost) -> str:
    if isinstance(finding, Kept):
        return "kept"
    return f"{finding.reason}: {finding.detail}" if finding.detail else finding.reason.value
