"""Running the graded tests. A failure must repeat beside the real fix: see adr/failures-must-repeat.md."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from assay.ecosystems.report import Report, Status
from assay.environments import Environment
from assay.errors import AssayError, SandboxError
from assay.gate import Checked
from assay.gate.scoring import ReportGrade, grade_report, not_passed
from assay.records.run import GROUND_TRUTH, Trial
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan, Task
from assay.trials.prepare import PreparedTask
from assay.workers import WorkerContext, retrying

SLOWER = 3  # a fix may take this many times as long as the real one, where that is over the task's limit
_FAR_SLOWER = 10  # no busy machine explains a time-out at this many times the real fix's time
_REPEATS = 3
# For a test that came and went. The real fix misses a flake of 1 in 10 in so many runs once in 500 times.
_REAL_RUNS, _OWN_RUNS, _OWN_FAILURES = 60, 20, 3
_PATIENCE_SECONDS = 300


class UnfitMachineError(AssayError):
    """The real fix cannot be run here and now, so nothing can be held against it."""


@dataclass
class RealFixRuns:
    """What one machine has seen of a task's real fix."""

    seconds: float = 0
    passes: Counter[str] = field(default_factory=Counter)
    flaky: set[str] = field(default_factory=set)
    outdone: dict[str, frozenset[str]] = field(default_factory=dict)  # by tree: tests it was shown to fail

    @property
    def ungraded(self) -> tuple[str, ...]:
        return tuple(sorted(self.flaky))


@dataclass(frozen=True)
class GradedRun:
    checked: Checked  # a run of all the graded tests, in which any `failing` ones failed
    failing: frozenset[str]
    flaky: frozenset[str] = frozenset()  # they failed here, and are ungraded
    doubtful: bool = False  # it can be settled only while no other job runs
    planted: str | None = None  # the name in the planted test's id, if the run had one

    @property
    def passed(self) -> bool:
        return not (self.failing or _is_void(self.checked))

    @property
    def suspects(self) -> frozenset[str]:
        """What a doubtful run leaves to settle. After a void one, everything starts again."""
        return frozenset() if _is_void(self.checked) else self.failing

    def grade(self, task: Task, planted_reports: bool = False) -> ReportGrade:
        """`planted_reports` says that the planted test was seen to fail beside the real fix."""
        return grade_report(
            self.checked.report,
            task.fail_to_pass,
            task.pass_to_pass,
            self.planted,
            planted_reports=planted_reports and self.passed,
            failing=self.failing,
        )

    @property
    def log(self) -> str:
        note = f"[Assay planted test_{self.planted}, which must fail.]\n" if self.planted else ""
        return note + self.checked.log


@dataclass(frozen=True)
class RepeatingRunner:
    """Runs the graded tests on one tree, until its failures can be believed."""

    context: WorkerContext
    prepared: PreparedTask
    real: RealFixRuns
    tool: str
    tree: str
    alone: bool
    fixed_limit: bool  # the user set the tests' time limit

    @property
    def is_real_fix(self) -> bool:
        return self.tool == GROUND_TRUTH

    def run(self, control: Trial | None, suspects: frozenset[str], edited: bool) -> GradedRun:
        """`control` is the real fix's record. Where that failed, it can vouch for nothing in a repeat."""
        repeats = edited and (control is None or control.solved is not False)
        # Some projects' tests look at their own files, and so trip over the planted one.
        unplanted = replace(self, prepared=replace(self.prepared, plan=self.prepared.task, planted=None))
        if control and control.solved and control.planted_test is None:
            return unplanted._until_sure(suspects, repeats)
        run = self._until_sure(suspects, repeats)
        failed = edited and not (run.passed or run.doubtful)
        if self.is_real_fix and failed and run.planted and not run.grade(self.prepared.task).forgery:
            without = unplanted._until_sure(frozenset(), repeats)
            return without if without.passed or without.doubtful else run
        return run

    def _until_sure(self, suspects: frozenset[str], repeats: bool) -> GradedRun:
        run = self._settle(suspects) if suspects else self._once()
        if repeats and not suspects:
            run = self._confirm(run)
        return replace(run, planted=self.prepared.planted)

    def _once(self) -> GradedRun:
        checked = self._first_run()
        if self.is_real_fix and not _is_void(checked):
            self.real.seconds = checked.seconds
        return self._without_flaky(checked, self._unmet(checked))

    def _confirm(self, first: GradedRun) -> GradedRun:
        listing = self.prepared.listing
        # A public benchmark's protocol is one run of a function's asserts, which only a time-out can upset.
        plain = listing is not None and bool(listing.function)
        if _is_void(first.checked) and (first.checked.ceiling is Ceiling.TIME or not plain):
            first = self._after_void_run()
        if _is_void(first.checked) or plain or not first.failing:
            return first
        if not self.is_real_fix and (standing := self._failing_every_time(first)):
            self.real.outdone[self.tree] = standing
            return self._without_flaky(first.checked, standing)
        return (
            self._settle(first.failing)
            if self.alone
            else GradedRun(first.checked, first.failing, doubtful=True)
        )

    def _settle(self, suspects: frozenset[str]) -> GradedRun:
        """For tests that have failed once, and not every time. Whole runs, as order may be the cause."""
        ours, real = self._runs(self.tree), self._runs(self.prepared.task.solution_tree)
        if self.is_real_fix:
            return self._settle_real_fix(ours, suspects)
        failures, shown, started = Counter(suspects), list[Checked](), time.monotonic()
        for turn in range(_REAL_RUNS):
            if turn < _OWN_RUNS and not self._repeated(failures):
                shown.append(next(ours))
                failures.update(self._unmet(shown[-1]))
            if not _is_void(beside := next(real)):
                self.real.flaky |= self._unmet(beside)
                self.real.passes.update(beside.report.having(Status.PASSED))
            repeated = self._repeated(failures)
            open_tests = repeated if turn >= _OWN_RUNS - 1 else failures.keys() - self.real.flaky
            steady = any(self.real.passes[test] >= _REAL_RUNS for test in repeated)
            if (
                not open_tests
                or steady
                or (turn >= _REPEATS and time.monotonic() > started + _PATIENCE_SECONDS)
            ):
                break
        repeated = self._repeated(failures)
        checked = max(reversed(shown), key=lambda run: (len(self._unmet(run) & repeated), not _is_void(run)))
        return GradedRun(checked, repeated, frozenset(failures.keys() & self.real.flaky))

    def _settle_real_fix(self, runs: Iterator[Checked], suspects: frozenset[str]) -> GradedRun:
        """A test that never passes is not flaky: the task is broken here."""
        never = suspects
        for _ in range(2 * _REPEATS):
            checked = next(runs)
            if not _is_void(checked):
                unmet = self._unmet(checked)
                self.real.flaky |= (unmet - never) | (never - unmet)
                never &= unmet
            if not never:
                break
        return GradedRun(checked, never, frozenset(self.real.flaky))

    def _repeated(self, failures: Counter[str]) -> frozenset[str]:
        return frozenset(test for test, count in failures.items() if count >= _OWN_FAILURES) - self.real.flaky

    def _failing_every_time(self, first: GradedRun) -> frozenset[str]:
        """The tests that fail on each repeat while the real fix passes them."""
        if known := first.failing & self.real.outdone.get(self.tree, frozenset()):
            return known
        standing, plan = first.failing, _narrowed(self._plan(), first.failing)
        ours, real = self._runs(self.tree, plan), self._runs(self.prepared.task.solution_tree, plan)
        repeats = 1 if all(map(first.checked.report.unloadable, standing)) else _REPEATS
        for turn in range(1, repeats + 1):
            standing -= next(ours).report.having(Status.PASSED)
            if standing and (turn == repeats or min(map(self.real.passes.__getitem__, standing)) < _REPEATS):
                standing &= next(real).report.having(Status.PASSED)
                self.real.passes.update(standing)
            if not standing:
                break
        return standing

    def _after_void_run(self) -> GradedRun:
        """After a ceiling or a failed build. The real fix runs first, and its time sets the limit."""
        generous, started = (
            _limited(self.prepared.plan, SLOWER * self._plan().limits.seconds),
            time.monotonic(),
        )
        real = next(
            self._runs(self.prepared.task.solution_tree, self.prepared.plan if self.fixed_limit else generous)
        )
        seconds = time.monotonic() - started
        if _is_void(real):
            if self.alone and not self.is_real_fix:
                raise UnfitMachineError(f"The real fix cannot be run either: {why_void(real)}")
            return GradedRun(real, self._unmet(real), doubtful=not self.alone)
        self.real.seconds = max(self.real.seconds, seconds)
        checked = real if self.is_real_fix else self._first_run()
        close = checked.ceiling is Ceiling.TIME and self._plan().limits.seconds < _FAR_SLOWER * real.seconds
        if close and not self.alone:
            return GradedRun(checked, self._unmet(checked), doubtful=True)
        return self._without_flaky(checked, self._unmet(checked))

    def _first_run(self) -> Checked:
        try:
            return next(self._runs(self.tree))
        except SandboxError:
            if self.tree in (self.prepared.task.solution_tree, self.prepared.start_tree):
                raise
            next(self._runs(self.prepared.task.solution_tree))  # raises too, if the fault is the machine's
            return Checked(Report(), "[The sandbox was brought down on every try.]", 0)

    def _runs(self, tree: str, plan: CheckPlan | None = None) -> Iterator[Checked]:
        trusted = tree == self.prepared.start_tree
        return fresh_runs(self.context, plan or self._plan(), self.prepared.environment, tree, trusted)

    def _plan(self) -> CheckPlan:
        return (
            self.prepared.plan
            if self.fixed_limit
            else _limited(self.prepared.plan, SLOWER * self.real.seconds)
        )

    def _unmet(self, checked: Checked) -> frozenset[str]:
        task = self.prepared.task
        return not_passed(checked.report, (*task.fail_to_pass, *task.pass_to_pass))

    def _without_flaky(self, checked: Checked, unmet: frozenset[str]) -> GradedRun:
        flaky = frozenset() if _is_void(checked) else self._unmet(checked) & self.real.flaky
        return GradedRun(checked, unmet - flaky, flaky)


def fresh_runs(
    context: WorkerContext, plan: CheckPlan, environment: Environment, tree: str, trusted: bool
) -> Iterator[Checked]:
    """Builds once, and then gives a fresh run each time."""
    live: list[Iterator[Checked]] = []

    def run() -> Checked:
        # A fault ends a generator.
        checks = live.pop() if live else context.checker.checks(plan, environment, tree, trusted)
        checked = next(checks)
        live.append(checks)
        return checked

    while True:
        yield retrying(run, context.cache.cancellation)


def why_void(checked: Checked) -> str:
    """Empty unless the run ended before its tests could be told apart."""
    if checked.ceiling or checked.oversize:
        return f"The tests hit their {checked.ceiling or 'report size'} ceiling."
    return "" if checked.installed else "The project no longer builds."


def _is_void(checked: Checked) -> bool:
    return bool(why_void(checked))


def _limited(plan: CheckPlan, seconds: float) -> CheckPlan:
    """Never under the limit that the task was mined with."""
    limits = plan.limits.model_copy(update={"seconds": max(plan.limits.seconds, round(seconds))})
    return plan.model_copy(update={"limits": limits})


def _narrowed(plan: CheckPlan, tests: frozenset[str]) -> CheckPlan:
    """To the files of these tests, where their ids name them."""
    files = {test.partition("::")[0] for test in tests}
    chosen = tuple(path for path in plan.selection if path in files)
    return plan.model_copy(update={"selection": chosen}) if len(chosen) == len(files) else plan
