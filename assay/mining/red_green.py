"""The gate in one environment: red, green, and both again. The cheapest rejection comes first."""

from dataclasses import dataclass
from datetime import UTC, datetime

from assay.ecosystems.base import EnvironmentProblem, FailureStage
from assay.environments import Environment
from assay.gate import Checked, Checker, find_graded_tests
from assay.mining.diagnosis import Diagnosis
from assay.mining.findings import Kept, Lost, last_error, listed, quote, stopped, tail
from assay.records.task import CheckPlan
from assay.records.verdict import Reason


@dataclass(frozen=True)
class RedGreen:
    checker: Checker
    diagnosis: Diagnosis
    plan: CheckPlan
    environment: Environment

    def run(self) -> Kept | Lost:
        today, diagnosis = datetime.now(UTC).date(), self.diagnosis
        sides = (self.plan.test_tree, diagnosis.subject.commit.tree)
        red = self._check(sides[0])
        if lost := stopped(red):
            return lost
        if red.report.statuses and not red.failures:
            return diagnosis.nothing_to_fix(red)
        green = self._check(sides[1])
        if lost := stopped(green) or _not_installed(green):
            return lost
        first = find_graded_tests([red.report], [green.report], today)
        if not first.fail_to_pass:
            return diagnosis.no_targets(red, green, self._control)
        if lacking := diagnosis.lacking({name: red.failures[name] for name in red.report.load_errors}):
            return lacking  # red for want of a package would be our red, not the commit's
        if not red.installed and (lost := self._not_mended_by_the_fix(red)):
            return lost
        reds, greens = [red.report], [green.report]
        for tree, reports in zip(sides, (reds, greens), strict=True):
            again = self._check(tree)
            if lost := stopped(again):
                return lost
            reports.append(again.report)
        grades = find_graded_tests(reds, greens, today)
        if not grades.fail_to_pass:
            return Lost(Reason.UNSTABLE, evidence=listed("These varied:", first.fail_to_pass))
        targets = {name: red.failures[name] for name in grades.fail_to_pass if name in red.failures}
        partly = diagnosis.lacking(diagnosis.relevant(green))
        return Kept(grades, quote(targets or red.failures), partly.problem if partly else None)

    def _check(self, tree: str) -> Checked:
        return self.checker.check(self.plan, self.environment, tree)

    def _not_mended_by_the_fix(self, red: Checked) -> Lost | None:
        """A failed install makes every test red. That counts only if the fix's code is what mends it."""
        subject = self.diagnosis.subject
        code = {path: subject.commit.files.get(path) for path in subject.source_paths}
        tree = subject.commit.store.edit(self.plan.test_tree, code)
        if tree == subject.commit.tree or self._check(tree).installed:
            return None
        detail = "it does not install without the commit's packaging files"
        return Lost(
            Reason.INSTALL_FAILED,
            detail,
            tail(red.log),
            EnvironmentProblem(FailureStage.UNINSTALLED, red.log),
        )

    def _control(self) -> Checked:
        """The parent's own tests, untouched, in the same environment."""
        parent = self.diagnosis.subject.parent.tree
        plan = self.plan.model_copy(update={"test_tree": parent, "selection": self.diagnosis.tests.control})
        return self.checker.check(plan, self.environment, parent)


def _not_installed(green: Checked) -> Lost | None:
    if green.installed:
        return None
    return Lost(
        Reason.INSTALL_FAILED,
        last_error(green.log),
        tail(green.log),
        EnvironmentProblem(FailureStage.UNINSTALLED, green.log),
    )
