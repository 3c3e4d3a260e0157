"""The gate in one environment: red, green, and both again. The cheapest rejection comes first."""

from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from typing import Protocol

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import TEST_SECONDS, ChangeView, EnvironmentProblem, FailureStage, SelectedTests
from assay.ecosystems.report import Report
from assay.environments import Environment
from assay.gate import Checked, Checker, GradedTests, Reuse, find_graded_tests
from assay.mining.diagnosis import Diagnosis
from assay.mining.verdicts import CommitResult, last_error, listed, quote, stopped, tail
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan
from assay.records.verdict import Reason

FURTHER_RED_RUNS = 3


class Run(Protocol):
    def __call__(self, *, reuse: Reuse) -> Checked: ...


def run_gate(
    checker: Checker, environment: Environment, plan: CheckPlan, change: ChangeView, tests: SelectedTests
) -> CommitResult:
    diagnosis = Diagnosis(ECOSYSTEMS[environment.lock.ecosystem], change, tests)
    today = datetime.now(UTC).date()
    with_fix = partial(checker.check, plan, environment, change.commit.tree)

    def without_fix(*, reuse: Reuse) -> Checked:
        return hang_as_red(plan, checker.check(plan, environment, plan.test_tree, reuse=reuse))

    red = without_fix(reuse=Reuse())
    if lost := stopped(red):
        return lost
    if red.report.statuses and not red.failures:
        return diagnosis.nothing_to_fix(red)

    green = with_fix(reuse=Reuse(red.byte_code))
    if lost := stopped(green):
        return lost
    if not green.installed:
        return _install_failed(green, last_error(green.log))

    if not find_graded_tests([red.report], [green.report], today).fail_to_pass:
        if lost := diagnosis.no_targets(red, green):
            return lost
        untouched = plan.model_copy(update={"test_tree": change.parent.tree, "selection": tests.control})
        return diagnosis.against_control(green, checker.check(untouched, environment, change.parent.tree))
    if lost := diagnosis.lacking({name: red.failures[name] for name in red.report.load_errors}):
        return lost  # red for want of a package would be our red, not the commit's
    if not red.installed and not _code_mends_the_install(checker, environment, plan, change):
        return _install_failed(red, "it does not install without the commit's packaging files")

    result = _repeat(red, green, without_fix, with_fix, tests, today)
    if not result.graded:
        return result
    lacking = diagnosis.lacking(diagnosis.relevant(green))  # another environment might give more targets
    return replace(result, problem=lacking.problem if lacking else None, plan=plan, lock=environment.lock)


def _repeat(
    red: Checked, green: Checked, without_fix: Run, with_fix: Run, tests: SelectedTests, today: date
) -> CommitResult:
    """Of the targets that one run of each side shows, those that show every time."""
    reds, greens = [red.report], [green.report]
    first = find_graded_tests(reds, greens, today)
    is_doubtful = _may_be_chance(first, tests, green.report)
    red_again, green_again = (without_fix, red, reds), (with_fix, green, greens)
    further = [red_again] * FURTHER_RED_RUNS if is_doubtful else []
    for run, earlier, reports in (red_again, green_again, *further):
        checked = run(reuse=Reuse(earlier.byte_code, is_repeat=True))
        if lost := stopped(checked):
            return lost
        reports.append(checked.report)

    graded = find_graded_tests(reds, greens, today)
    if not graded.fail_to_pass:
        return CommitResult(Reason.UNSTABLE, evidence=listed("These varied:", first.fail_to_pass))
    failures = {name: red.failures[name] for name in graded.fail_to_pass if name in red.failures}
    evidence = quote(failures or red.failures)
    return CommitResult(evidence=evidence, graded=graded, green=green.report, is_doubtful=is_doubtful)


def _may_be_chance(graded: GradedTests, tests: SelectedTests, green: Report) -> bool:
    """The change's own tests need no fix, and only others were red: a flaky neighbour looks just so."""
    is_known = any(map(tests.edited, green.statuses))
    return is_known and graded.red_by == "assertion" and not any(map(tests.edited, graded.fail_to_pass))


def hang_as_red(plan: CheckPlan, red: Checked) -> Checked:
    """Where the runner cannot stop one test, a hang covers them all, as an error of the compiler does."""
    if TEST_SECONDS not in plan.variables or red.ceiling is not Ceiling.TIME or not red.installed:
        return red
    return replace(red, report=Report(load_errors={"": "The tests did not end."}), ceiling=None)


def _code_mends_the_install(
    checker: Checker, environment: Environment, plan: CheckPlan, change: ChangeView
) -> bool:
    """A failed install makes every test red. That counts only if the fix's code is what mends it."""
    code = {path: change.commit.files.get(path) for path in change.source_paths}
    tree = change.commit.store.edit(plan.test_tree, code)
    return tree == change.commit.tree or checker.check(plan, environment, tree).installed


def _install_failed(checked: Checked, detail: str) -> CommitResult:
    problem = EnvironmentProblem(FailureStage.UNINSTALLED, checked.log)
    return CommitResult(Reason.INSTALL_FAILED, detail, tail(checked.log), problem)
