"""One project of a change: trying environments until the gate has an answer."""

from dataclasses import replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentProblem,
    Failure,
    FailureStage,
    SelectedTests,
)
from assay.ecosystems.report import with_build
from assay.ecosystems.routing import Route
from assay.ecosystems.search import next_option
from assay.mining.gate import run_gate
from assay.mining.verdicts import CommitResult, tail
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.sandbox import Limits
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import EnvironmentAttempt, Outcome, Reason
from assay.workers import WorkerContext


def find_environment(
    context: WorkerContext,
    change: ChangeView,
    route: Route,
    test_tree: str,
    protected: Protected,
    limits: Limits,
) -> CommitResult:
    """Run the gate in one environment after another, until no other would change its answer."""
    tests = route.tests
    if isinstance(tests, Failure):
        return CommitResult(tests.reason, tests.detail, tests.log)
    options = ECOSYSTEMS[route.ecosystem].environments(change, tests.project, context.environments)
    tried: list[tuple[EnvironmentOption, CommitResult]] = []
    by_environment: dict[str, CommitResult] = {}
    attempts = []
    option: EnvironmentOption | None = next(options)
    while option:
        built = option.lock if isinstance(option.lock, Failure) else context.environments.build(option.lock)
        if isinstance(built, Failure):
            result = _not_built(built)
            attempts.append(_attempt(option, result))
        elif (key := digest(built.key, option.installs, dict(option.variables))) in by_environment:
            result = by_environment[key]  # another date often gives the same packages
        else:
            plan = _check_plan(change, tests, option, built.lock, test_tree, protected, limits)
            result = by_environment[key] = run_gate(context.checker, built, plan, change, tests)
            attempts.append(_attempt(option, result))
        kept_before = any(earlier.graded for _, earlier in tried)  # it gets one more try, for more targets
        tried.append((option, result))
        option = None if kept_before or not result.problem else next_option(options, result.problem)
    best, result = tried[max(range(len(tried)), key=lambda step: _progress(*tried[step], step))]
    return replace(result, attempts=tuple(attempts), warnings=best.warnings, problem=None)


def _check_plan(
    change: ChangeView,
    tests: SelectedTests,
    option: EnvironmentOption,
    lock: Lock,
    test_tree: str,
    protected: Protected,
    limits: Limits,
) -> CheckPlan:
    settings = change.settings
    command, report_format = tests.command, tests.report_format
    if settings.test_command:
        command, report_format = with_build(settings.build_command, settings.test_command), "junit"
    return CheckPlan(
        environment=lock.key,
        test_tree=test_tree,
        project=tests.project,
        installs=option.installs,
        protected=protected,
        selection=tests.selection,
        command="\n".join([*(f"( {before}\n) || exit" for before in settings.before_tests), command]),
        report_format=report_format,
        variables={**option.variables, **settings.variables},
        limits=limits,
    )


def _not_built(failure: Failure) -> CommitResult:
    stage = FailureStage.UNRESOLVED if failure.reason is Reason.RESOLVE_FAILED else FailureStage.UNBUILT
    return CommitResult(
        failure.reason, failure.detail, tail(failure.log), EnvironmentProblem(stage, failure.log)
    )


def _attempt(option: EnvironmentOption, result: CommitResult) -> EnvironmentAttempt:
    summary = f"{result.reason or Outcome.KEPT}" + (f": {result.detail}" if result.detail else "")
    return EnvironmentAttempt(rung=option.description, result=summary)


def _progress(option: EnvironmentOption, result: CommitResult, step: int) -> tuple[int, ...]:
    """Of several results, the one that got furthest stands."""
    if result.graded:
        return 2, len(result.graded.fail_to_pass)
    if option.incomplete:
        return 0, 0
    if result.problem is None:
        return 1, 0
    # A build may name one lack at a time, and by the last step the earlier ones have been cured.
    return 0, result.problem.stage, step if result.problem.stage is FailureStage.LACKING else 0
