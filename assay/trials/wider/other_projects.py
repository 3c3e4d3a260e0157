"""A change may test more than its task's project. Each other one goes through the gate when first needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from assay.ecosystems.base import ChangeView, Failure
from assay.ecosystems.routing import Route, other_routes
from assay.environments import Environment
from assay.mining.environment_search import find_environment
from assay.records.base import Stored, digest
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Task
from assay.records.verdict import MINING_RULES, Reason
from assay.workers import WorkerContext

# The commit's own doing, so there is nothing to grade there. Any other loss may be ours, and is not stored.
_NO_TARGETS = (Reason.ALREADY_GREEN, Reason.STILL_RED, Reason.NO_TESTS_EXECUTED)


class _Gated(Stored):
    lock: Lock
    plan: CheckPlan
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]


class OtherProject(NamedTuple):
    task: Task  # the same change, with this project's plan and graded tests
    environment: Environment


def other_projects(
    context: WorkerContext, task: Task, lock: Lock, change: ChangeView
) -> Iterator[OtherProject | Failure]:
    """A failure for each that has tests to grade and cannot be run here."""
    change = replace(change, settings=change.settings.model_copy(update=dict(lock.root)))
    for route, view in other_routes(change, task):
        files = route.tests.detail if isinstance(route.tests, Failure) else route.tests.selection
        key = digest(task.content_hash, route.ecosystem, route.project, files, MINING_RULES)
        stored = context.environments.remember(key, partial(_gate, context, task, view, route))
        if isinstance(stored, Failure):
            yield stored
        elif stored:
            gated = _Gated.from_json(stored, "A project in the cache")
            graded = {"fail_to_pass": gated.fail_to_pass, "pass_to_pass": gated.pass_to_pass}
            built = context.environments.build(gated.lock)
            other = task.model_copy(update=dict(gated.plan) | graded)
            yield built if isinstance(built, Failure) else OtherProject(other, built)


def _gate(context: WorkerContext, task: Task, change: ChangeView, route: Route) -> bytes | Failure:
    result = find_environment(context, change, route, task.test_tree, task.protected, task.limits)
    if result.reason:
        return b"" if result.reason in _NO_TARGETS else Failure(result.reason, result.detail)
    assert result.graded
    return (
        _Gated.model_validate({**vars(result.graded), "lock": result.lock, "plan": result.plan})
        .to_json()
        .encode()
    )
