"""The gate in one environment: red, green, and both again. The cheapest rejection comes first."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import TEST_SECONDS, ChangeView, EnvironmentProblem, FailureStage, SelectedTests
from assay.ecosystems.report import Report
from assay.environments import Environment
from assay.gate import Checked, Checker, Reuse, find_graded_tests
from assay.mining.diagnosis import Diagnosis
from assay.mining.verdicts import CommitResult, last_error, listed, quote, stopped, tail
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan
from assay.records.verdict import Reason


def run_gate(
    checker: Checker, environment: Environment, plan: CheckPlan, change: ChangeView, tests: SelectedTests
) -> CommitResult:
    diagnosis = Diagnosis(ECOSYSTEMS[environment.lock.ecosystem], change, tests)
    today = datetime.now(UTC).date()
    check = partial(checker.check, plan, environment)

    red = hang_as_red(plan, check(plan.test_tree, reuse=Reuse()))
    if lost := stopped(red):
        return lost
    if red.report.statuses and not red.failures:
        return diagnosis.nothing_to_fix(red)

    green = check(change.commit.tree, reuse=Reuse(red.byte_code))
    if lost := stopped(green):
        return lost
    if not green.installed:
        return _install_failed(green, last_error(green.log))

    targets = find_graded_tests([red.report], [green.report], today).fail_to_pass
    if not targets:
        if lost := diagnosis.no_targets(red, green):
            return lost
        untouched = plan.model_copy(update={"test_tree": change.parent.tree, "selection": tests.control})
        return diagnosis.against_control(green, checker.check(untouched, environment, change.parent.tree))
    if lost := diagnosis.lacking({name: red.failures[name] for name in red.report.load_errors}):
        return lost  # red for want of a package would be our red, not the commit's
    if not red.installed and not _code_mends_the_install(checker, environment, plan, change):
        return _install_failed(red, "it does not install without the commit's packaging files")

    red_again = hang_as_red(plan, check(plan.test_tree, reuse=Reuse(red.byte_code, is_repeat=True)))
    if lost := stopped(red_again):
        return lost
    green_again = check(change.commit.tree, reuse=Reuse(green.byte_code, is_repeat=True))
    if lost := stopped(green_again):
        return lost
    graded = find_graded_tests([red.report, red_again.report], [green.report, green_again.report], today)
    if not graded.fail_to_pass:
        return CommitResult(Reason.UNSTABLE, evidence=listed("These varied:", targets))

    failures = {name: red.failures[name] for name in graded.fail_to_pass if name in red.failures}
    lacking = diagnosis.lacking(diagnosis.relevant(green))  # another environment might give more targets
    return CommitResult(
        evidence=quote(failures or red.failures),
        problem=lacking.problem if lacking else None,
        graded=graded,
        green=green.report,
        plan=plan,
        lock=environment.lock,
    )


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
