"""Tests that outran their limit: one may hang without the fix, or be slow and no part of the change."""

from dataclasses import replace

from assay.ecosystems.base import OVERRAN, SLOW_TESTS, TEST_SECONDS, ChangeView, SelectedTests
from assay.environments import Environment
from assay.gate import Checker
from assay.mining.gate import run_gate
from assay.mining.verdicts import CommitResult, listed
from assay.records.task import CheckPlan

HANG_SHARE = 1 / 3  # of the whole run's limit: a test that takes longer hangs
QUICKER = 5  # than that is every graded test with the fix, so that no busy machine makes one hang


def gate_with_test_limit(
    checker: Checker, environment: Environment, plan: CheckPlan, change: ChangeView, tests: SelectedTests
) -> CommitResult | None:
    """A kept result, or none."""
    hang_seconds = plan.limits.seconds * HANG_SHARE
    probe = checker.check(_limited(plan, hang_seconds / QUICKER), environment, change.commit.tree)
    slow = sorted(test for test, message in probe.failures.items() if OVERRAN in message)
    if probe.ceiling or any(map(tests.edited, slow)):
        return None
    # With no slow test to leave out, only the margin tells a hang from a run that needs a little longer.
    if not slow and probe.seconds * 2 > plan.limits.seconds:
        return None
    result = run_gate(checker, environment, _limited(plan, hang_seconds, *slow), change, tests)
    if not result.graded:
        return None
    evidence = f"{result.evidence}\n\n{listed('Not graded, as they are slow:', slow)}".strip()
    return replace(result, evidence=evidence)


def _limited(plan: CheckPlan, seconds: float, *slow: str) -> CheckPlan:
    added = {TEST_SECONDS: f"{seconds:.3f}", **({SLOW_TESTS: "\n".join(slow)} if slow else {})}
    return plan.model_copy(update={"variables": {**plan.variables, **added}})
