"""One project of a change: trying environments, services and CI's set-up until the gate has an answer."""

from collections.abc import Iterable
from dataclasses import replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, Failure, FailureStage
from assay.ecosystems.ci_setup import SetUp, ci_options, ordinary_jobs
from assay.ecosystems.report import Status
from assay.ecosystems.routing import Route
from assay.mining.attempts import Attempts
from assay.mining.verdicts import CommitResult
from assay.recipes.recipe import Job
from assay.records.sandbox import Limits
from assay.records.task import Protected
from assay.records.verdict import Outcome, Reason
from assay.services.declared import Declared, configured, declared
from assay.services.signs import called_for, starts_a_server
from assay.workers import WorkerContext

# The project was installed, and its tests did not all run as they should.
SET_UP_MAY_CURE = (FailureStage.LACKING, FailureStage.BROKEN, FailureStage.FAILING, FailureStage.SKIPPING)
# Without its server a test may also pass, or wait, or not be defined, and say nothing of why.
SERVICE_MAY_CURE = (
    *(Reason.ALREADY_GREEN, Reason.STILL_RED, Reason.NO_TESTS_EXECUTED, Reason.TIMED_OUT),
    *(Reason.CONTROL_FAILED, Reason.TESTS_SKIPPED, Reason.NEEDS_SERVICE),
)
MOST_SERVICE_REPAIRS = 3
PLAIN = SetUp()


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
    attempts = Attempts(context, ECOSYSTEMS[route.ecosystem], change, tests, test_tree, protected, limits)
    project = change.commit.within(tests.project)
    found = declared(project)
    if change.settings.services is None and not starts_a_server(change.settings.before_tests):
        _with_inferred_services(attempts, found)
    else:
        set_up = configured(change.settings.services or (), found)
        attempts.tried = attempts.climb(set_up)
        _with_ci_steps(attempts, set_up, ordinary_jobs(project))

    best, result = attempts.best
    if best.undated and result.reason is Reason.STILL_RED:
        result = replace(result, reason=Reason.UNDATED_PACKAGES)
    return replace(result, attempts=tuple(attempts.history), warnings=best.warnings, problem=None)


def _with_inferred_services(attempts: Attempts, found: Declared) -> None:
    """Those of CI's usual job come first. Others come when the tests call for them, or might gain by them."""
    set_up = found.usual or PLAIN
    attempts.tried = attempts.climb(set_up.without_slow_tests())
    for _ in range(MOST_SERVICE_REPAIRS):
        if not (better := called_for(set_up, found.others, _complaints(attempts, attempts.result))):
            break
        set_up, tried = better, attempts.climb(better.without_slow_tests())
        # A loss without the server says nothing, and targets that were found without it may be too few.
        has_run = tried[-1][1].reason is not Reason.SERVICE_FAILED
        attempts.tried = [each for each in attempts.tried if each[1].graded and has_run] + tried
    _with_slow_tests(attempts, set_up)
    _with_ci_steps(attempts, set_up, found.plain_jobs)

    if found.usual and attempts.result.outcome is Outcome.ENVIRONMENT_FAILURE:
        _without_services(attempts)
    elif found.others and not set_up.services and _may_gain(attempts, found):
        option = attempts.furthest[0]
        if (result := attempts.attempt(option, found.others[0])).graded:
            attempts.tried.append((option, result))


def _with_slow_tests(attempts: Attempts, set_up: SetUp) -> None:
    """Only where the change's own tests may be among them."""
    option, result = attempts.furthest
    if set_up == set_up.without_slow_tests():
        return
    if _idle_tests(attempts, result) if result.graded else _skipped(result):
        attempts.tried.append((option, attempts.attempt(option, set_up)))


def _skipped(result: CommitResult) -> bool:
    return result.problem is not None and result.problem.stage is FailureStage.SKIPPING


def _with_ci_steps(attempts: Attempts, set_up: SetUp, jobs: Iterable[Job]) -> None:
    """Unless the set-up is a job's already."""
    furthest, result = attempts.furthest
    if set_up.origin or result.graded or not _set_up_may_cure(result):
        return
    for option in ci_options(jobs, attempts.tests.project, furthest, attempts.context.environments):
        attempts.tried.append((option, attempts.attempt(option, set_up)))
        if attempts.result.graded:
            return


def _without_services(attempts: Attempts) -> None:
    """CI's set-up may be what failed. A change that has no need of it passes all its own tests without."""
    option, result = attempts.furthest
    if result.reason is Reason.SERVICE_FAILED:
        tried = attempts.climb(PLAIN)
    else:
        tried = [(option, attempts.attempt(option, PLAIN))] if _set_up_may_cure(result) else []
    attempts.tried += (each for each in tried if each[1].graded and not _idle_tests(attempts, each[1]))


def _set_up_may_cure(result: CommitResult) -> bool:
    return (
        result.problem.stage in SET_UP_MAY_CURE if result.problem else result.reason is Reason.NEEDS_SERVICE
    )


def _may_gain(attempts: Attempts, found: Declared) -> bool:
    if not attempts.result.graded:
        return attempts.result.reason in SERVICE_MAY_CURE
    if _idle_tests(attempts, attempts.result):
        return True
    return found.has_own_tests and attempts.shows_more_red(found.others[0])


def _idle_tests(attempts: Attempts, kept: CommitResult) -> dict[str, str]:
    """The messages of the change's own tests that do not pass with the fix."""
    assert kept.green
    green, tests = kept.green, attempts.tests
    own = set(filter(tests.edited, green.statuses)) or set(green.statuses)
    own |= green.statuses.keys() & tests.selection  # a skipped module is reported under its own name
    idle = own - green.having(Status.PASSED)
    return {**green.load_errors, **{test: green.messages.get(test, "") for test in idle}}


def _complaints(attempts: Attempts, result: CommitResult) -> str:
    if result.graded:
        return "\n".join(sorted(set(_idle_tests(attempts, result).values())))
    if result.reason not in (*SERVICE_MAY_CURE, Reason.MISSING_DEPENDENCY):
        return ""
    return f"{result.evidence}\n{result.problem.log if result.problem else ''}"
