"""One project of a change: trying environments until the gate has an answer."""

import re
from dataclasses import dataclass, field, replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentProblem,
    Failure,
    FailureStage,
    SelectedTests,
)
from assay.ecosystems.ci_setup import ci_options
from assay.ecosystems.report import with_build
from assay.ecosystems.routing import Route
from assay.ecosystems.search import next_option
from assay.mining.gate import run_gate
from assay.mining.hangs import gate_with_test_limit
from assay.mining.verdicts import CommitResult, tail
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.sandbox import Limits
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import EnvironmentAttempt, Outcome, Reason
from assay.workers import WorkerContext

Tried = tuple[EnvironmentOption, CommitResult]
# The project was installed, and its tests did not all run as they should.
SET_UP_MAY_CURE = (FailureStage.LACKING, FailureStage.BROKEN, FailureStage.FAILING, FailureStage.SKIPPING)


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
    search = _Search(context, change, tests, test_tree, protected, limits)
    options = ECOSYSTEMS[route.ecosystem].environments(change, tests.project, context.environments)
    option: EnvironmentOption | None = next(options)
    while option:
        kept_before = search.has_kept  # it gets one more try, for more targets
        problem = search.attempt(option).problem
        option = None if kept_before or not problem else next_option(options, problem)

    furthest, result = max(search.tried, key=lambda tried: _stage(*tried))
    if not search.has_kept and result.problem and result.problem.stage in SET_UP_MAY_CURE:
        for option in ci_options(change, tests.project, furthest, context.environments):
            if search.attempt(option).graded:
                break

    best, result = search.best
    if best.undated and result.reason is Reason.STILL_RED:
        result = replace(result, reason=Reason.UNDATED_PACKAGES)
    return replace(result, attempts=tuple(search.attempts), warnings=best.warnings, problem=None)


@dataclass
class _Search:
    context: WorkerContext
    change: ChangeView
    tests: SelectedTests
    test_tree: str
    protected: Protected
    limits: Limits
    tried: list[Tried] = field(default_factory=list)
    attempts: list[EnvironmentAttempt] = field(default_factory=list)
    by_plan: dict[str, CommitResult] = field(default_factory=dict)

    @property
    def has_kept(self) -> bool:
        return any(result.graded for _, result in self.tried)

    @property
    def best(self) -> Tried:
        return self.tried[max(range(len(self.tried)), key=lambda step: _progress(*self.tried[step], step))]

    def attempt(self, option: EnvironmentOption) -> CommitResult:
        lock, checker = option.lock, self.context.checker
        built = lock if isinstance(lock, Failure) else self.context.environments.build(lock)
        if isinstance(built, Failure):
            result = _not_built(built)
            self.attempts.append(_attempt(option, result))
        elif (key := digest(built.key, plan := self._plan(option, built.lock))) in self.by_plan:
            result = self.by_plan[key]  # another date often gives the same packages
        else:
            result = run_gate(checker, built, plan, self.change, self.tests)
            if result.reason is Reason.TIMED_OUT:
                result = gate_with_test_limit(checker, built, plan, self.change, self.tests) or result
            self.by_plan[key] = result
            self.attempts.append(_attempt(option, result))
        self.tried.append((option, result))
        return result

    def _plan(self, option: EnvironmentOption, lock: Lock) -> CheckPlan:
        settings, tests = self.change.settings, self.tests
        command, report_format = option.command or tests.command, tests.report_format
        if settings.test_command:
            command, report_format = with_build(settings.build_command, settings.test_command), "junit"
        steps = (*settings.before_tests, *option.before_tests)
        return CheckPlan(
            environment=lock.key,
            test_tree=self.test_tree,
            project=tests.project,
            installs=option.installs,
            protected=self.protected,
            selection=tests.selection,
            command="\n".join([*(f"( {step}\n) || exit" for step in steps), command]),
            report_format=report_format,
            variables={**option.variables, **settings.variables},
            limits=self.limits,
        )


def _not_built(failure: Failure) -> CommitResult:
    stage = FailureStage.UNRESOLVED if failure.reason is Reason.RESOLVE_FAILED else FailureStage.UNBUILT
    return CommitResult(
        failure.reason, failure.detail, tail(failure.log), EnvironmentProblem(stage, failure.log)
    )


def _attempt(option: EnvironmentOption, result: CommitResult) -> EnvironmentAttempt:
    summary = f"{result.reason or Outcome.KEPT}" + (f": {result.detail}" if result.detail else "")
    return EnvironmentAttempt(rung=option.description, result=summary)


def _stage(option: EnvironmentOption, result: CommitResult) -> tuple[int, int]:
    return result.problem.stage if result.problem else len(FailureStage) + 1, option.repairs


def _progress(option: EnvironmentOption, result: CommitResult, step: int) -> tuple[int, ...]:
    """Of several results, the one that got furthest stands; of those, the one with most faults cured."""
    if result.graded:
        return 2, len(result.graded.fail_to_pass)
    is_rejection = result.outcome is Outcome.REJECTED
    if option.incomplete and (is_rejection or re.search(option.gap_signs, result.detail + result.evidence)):
        return 0, 0
    if result.problem is None:
        return 1, 0
    # A build may name one lack at a time, and by the last step the earlier ones have been cured.
    return 0, *_stage(option, result), step if result.problem.stage is FailureStage.LACKING else 0
