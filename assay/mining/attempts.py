"""The environments that one project of a change has been tried in, and which result stands."""

import re
from dataclasses import dataclass, field, replace

from assay.ecosystems import Ecosystem
from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentProblem,
    Failure,
    FailureStage,
    SelectedTests,
)
from assay.ecosystems.ci_setup import SetUp, with_set_up
from assay.ecosystems.report import with_build, with_steps
from assay.ecosystems.search import commit_day, new_lock, next_option
from assay.environments import Environment
from assay.mining.gate import run_gate
from assay.mining.hangs import gate_with_test_limit
from assay.mining.noting import NotingProvisioner
from assay.mining.verdicts import CommitResult, tail
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.sandbox import Limits
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import EnvironmentAttempt, Outcome, Reason
from assay.services.locking import installed_version
from assay.services.running import ServiceError
from assay.workers import WorkerContext

NARROWED = "only the test files that changed"
Tried = tuple[EnvironmentOption, CommitResult]  # the option is without its set-up


@dataclass
class Attempts:
    context: WorkerContext
    ecosystem: Ecosystem
    change: ChangeView
    tests: SelectedTests
    test_tree: str
    protected: Protected
    limits: Limits
    tried: list[Tried] = field(default_factory=list)  # those whose result may stand
    history: list[EnvironmentAttempt] = field(default_factory=list)
    by_plan: dict[str, CommitResult] = field(default_factory=dict)
    provisioner: NotingProvisioner = field(init=False)

    @property
    def best(self) -> Tried:
        return self.tried[max(range(len(self.tried)), key=lambda step: _progress(*self.tried[step], step))]

    @property
    def result(self) -> CommitResult:
        return self.best[1]

    @property
    def furthest(self) -> Tried:
        return self.best if self.result.graded else max(self.tried, key=lambda tried: _stage(*tried))

    @property
    def _may_narrow(self) -> bool:
        """A change to a helper that all tests use selects them all."""
        return self.tests.changed not in ((), self.tests.selection)

    def climb(self, set_up: SetUp) -> list[Tried]:
        """The language's environments, each with this set-up, until no other would change the answer."""
        self.provisioner = NotingProvisioner(self.context.environments)
        options = self.ecosystem.environments(self.change, self.tests.project, self.provisioner)
        option: EnvironmentOption | None = next(options)
        tried: list[Tried] = []
        while option:
            kept_before = any(result.graded for _, result in tried)  # it gets one more try, for more targets
            tried.append((option, result := self.attempt(option, set_up)))
            option = None if kept_before or not result.problem else next_option(options, result.problem)
        return tried

    def attempt(self, base: EnvironmentOption, set_up: SetUp) -> CommitResult:
        option, built = self._build(base, set_up)
        if isinstance(built, Failure):
            lock = option.lock if isinstance(option.lock, Lock) else self._toolchain_only()
            result = replace(_not_built(built), reached=self._plan(option, lock), lock=lock)
        elif (key := digest(built.key, plan := self._plan(option, built.lock))) in self.by_plan:
            return self.by_plan[key]  # another date often gives the same packages
        else:
            result = self.by_plan[key] = replace(self._gate(built, plan), reached=plan, lock=built.lock)
        self.history.append(_attempt(option, result))
        if result.reason is Reason.TIMED_OUT and self._may_narrow:
            self.tests = replace(self.tests, selection=self.tests.changed)
            return self.attempt(replace(base, description=f"{base.description}, {NARROWED}"), set_up)
        return result

    def shows_more_red(self, set_up: SetUp) -> bool:
        """Whether one run with this set-up leaves room for more targets than the kept result has."""
        option, kept = self.best
        assert kept.graded
        option, built = self._build(option, set_up)
        if isinstance(built, Failure):
            return False
        try:
            red = self.context.checker.check(self._plan(option, built.lock), built, self.test_tree)
        except ServiceError:
            return False
        return bool(red.failures.keys() - {*kept.graded.fail_to_pass, *kept.graded.excluded})

    def _build(
        self, option: EnvironmentOption, set_up: SetUp
    ) -> tuple[EnvironmentOption, Environment | Failure]:
        environments = self.context.environments
        if set_up.origin:
            option = with_set_up(option, set_up, environments)
        if isinstance(lock := option.lock, Failure):
            return option, lock
        for request in set_up.services:
            service = environments.servers.lock(request, commit_day(self.change))
            if isinstance(service, Failure):
                return option, service
            lock = lock.model_copy(update={"services": (*lock.services, service)})
            words = f"{option.description}, with {request.kind} {installed_version(service)}"
            option = replace(option, description=words)
        return option, environments.build(lock)

    def _toolchain_only(self) -> Lock:
        lock = new_lock(self.ecosystem.name, self.change, self.provisioner.last_toolchain)
        return lock.model_copy(update={"setup": ()})

    def _gate(self, built: Environment, plan: CheckPlan) -> CommitResult:
        arguments = (self.context.checker, built, plan, self.change, self.tests)
        try:
            result = run_gate(*arguments)
            if result.reason is Reason.TIMED_OUT and not self._may_narrow:
                return gate_with_test_limit(*arguments) or result
        except ServiceError as error:
            return CommitResult(Reason.SERVICE_FAILED, error.cause, tail(error.log))
        return result

    def _plan(self, option: EnvironmentOption, lock: Lock) -> CheckPlan:
        settings, tests = self.change.settings, self.tests
        command, report_format = option.command or tests.command, tests.report_format
        if settings.test_command:
            command, report_format = with_build(settings.build_command, settings.test_command), "junit"
        return CheckPlan(
            environment=lock.key,
            test_tree=self.test_tree,
            project=tests.project,
            installs=option.installs,
            protected=self.protected,
            selection=tests.selection,
            command=with_steps((*settings.before_tests, *option.before_tests), command),
            report_format=report_format,
            variables={**option.variables, **settings.variables},
            limits=self.limits,
        )


def _not_built(failure: Failure) -> CommitResult:
    if failure.reason is Reason.SERVICE_FAILED:  # none of the language's options would cure it
        return CommitResult(failure.reason, failure.detail, tail(failure.log))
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
