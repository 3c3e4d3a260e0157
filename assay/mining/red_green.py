"""The gate in one environment: red, green, and both again. The cheapest rejection comes first."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from assay.ecosystems import Ecosystem
from assay.ecosystems.protocol import Need, Subject, Symptom, Tests, Trouble
from assay.ecosystems.report import Status
from assay.environments import Environment
from assay.gate import Checked, Checker, grade
from assay.gate.check import LARGEST_REPORT_MB
from assay.mining.findings import Kept, Lost, quote, tail
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan
from assay.records.verdict import Reason


@dataclass(frozen=True)
class RedGreen:
    checker: Checker
    ecosystem: Ecosystem
    subject: Subject
    tests: Tests
    plan: CheckPlan
    environment: Environment

    def run(self) -> Kept | Lost:
        today = datetime.now(UTC).date()
        red = self._check(self.plan.test_tree)
        if lost := stopped(red):
            return lost
        if red.report.statuses and not _failures(red):
            return self._nothing_to_fix(red)
        green = self._check(self.subject.commit.tree)
        if lost := stopped(green) or _not_installed(green):
            return lost
        first = grade([red.report], [green.report], today)
        if not first.fail_to_pass:
            return self._no_targets(red, green)
        if lacking := self._lacking({name: _failures(red)[name] for name in red.report.load_errors}):
            return lacking  # red for want of a package would be our red, not the commit's
        reruns = []
        for tree in (self.plan.test_tree, self.subject.commit.tree):
            reruns.append(self._check(tree))
            if lost := stopped(reruns[-1]):
                return lost
        grades = grade([red.report, reruns[0].report], [green.report, reruns[1].report], today)
        if not grades.fail_to_pass:
            return Lost(Reason.UNSTABLE, evidence="\n".join(["These varied:", *first.fail_to_pass[:20]]))
        reds = {name: message for name, message in _failures(red).items() if name in grades.fail_to_pass}
        partly = self._lacking(self._relevant(green))
        return Kept(grades, quote((reds or _failures(red)).items()), partly.symptom if partly else None)

    def _check(self, tree: str) -> Checked:
        return self.checker.check(self.plan, self.environment, tree)

    def _focus(self, checked: Checked) -> set[str]:
        """The tests that the change wrote or altered; every test, where that cannot be told."""
        return set(filter(self.tests.edited, checked.report.statuses)) or set(checked.report.statuses)

    def _relevant(self, checked: Checked) -> dict[str, str]:
        focus = self._focus(checked) | checked.report.load_errors.keys()
        return {name: message for name, message in _failures(checked).items() if name in focus}

    def _needs(self, failures: dict[str, str]) -> dict[str, Need]:
        found = {name: self.ecosystem.need(message, self.subject) for name, message in failures.items()}
        return {name: need for name, need in sorted(found.items()) if need}

    def _lacking(self, failures: dict[str, str]) -> Lost | None:
        needs = {
            n: need for n, need in self._needs(failures).items() if need.reason is Reason.MISSING_DEPENDENCY
        }
        if not needs:
            return None
        evidence = quote((name, failures[name]) for name in needs)
        symptom = Symptom(Trouble.LACKING, needs=tuple(needs.values()))
        return Lost(Reason.MISSING_DEPENDENCY, f"needs {symptom.needs[0].what}", evidence, symptom)

    def _nothing_to_fix(self, checked: Checked, note: str = "") -> Lost:
        """No test is red for a reason that the commit could mend."""
        report, focus = checked.report, self._focus(checked)
        passed, skipped = focus & report.having(Status.PASSED), report.having(Status.SKIPPED)
        # A skipped module is reported under its own name, which is no test's.
        suspects = {t for t in skipped if self.tests.edited(t) or t in self.tests.selection or not passed}
        why = {test: report.messages.get(test, "") for test in suspects}
        symptom = Symptom(Trouble.PASSING)
        if suspects:
            symptom = Symptom(
                Trouble.SKIPPING, "\n".join(sorted(set(why.values()))), tuple(self._needs(why).values())
            )
        if not passed:
            return Lost(Reason.NO_TESTS_EXECUTED, "its tests are skipped", quote(why.items()), symptom)
        evidence = _listed("Pass without the fix:", passed) + (
            f"\n\nSkipped:\n{quote(why.items())}" if why else ""
        )
        return Lost(Reason.ALREADY_GREEN, "", f"{evidence}\n\n{note}".strip(), symptom)

    def _no_targets(self, red: Checked, green: Checked) -> Lost:
        """Find out whose doing it is before blaming the commit."""
        failing = self._relevant(green)
        if lacking := self._lacking(failing):
            return lacking
        if not green.report.statuses and not failing:
            return self._after_control(green, {})
        offline = self._needs(failing)
        others = {name: message for name, message in failing.items() if name not in offline}
        if others:
            return self._after_control(green, others)
        passed = self._focus(green) & green.report.having(Status.PASSED)
        if offline and not passed:
            what = next(iter(offline.values())).what
            return Lost(Reason.NEEDS_SERVICE, f"needs {what}", quote(failing.items()))
        if passed and not passed & red.report.having(Status.PASSED):
            return self._without_a_red(red, passed)
        return self._nothing_to_fix(green, _listed("Not graded, as they need the network:", offline))

    def _without_a_red(self, red: Checked, passed: set[str]) -> Lost:
        if any(map(red.report.is_red, passed)) or (
            red.report.statuses and passed.isdisjoint(red.report.statuses)
        ):
            return Lost(Reason.UNSTABLE, "its tests' ids vary", _listed("Seen only with the fix:", passed))
        return Lost(Reason.NO_TESTS_EXECUTED, "its tests give no outcome without the fix", tail(red.log))

    def _after_control(self, green: Checked, failing: dict[str, str]) -> Lost:
        """Run the parent's own tests, untouched, in the same environment."""
        parent = self.subject.parent.tree
        plan = self.plan.model_copy(update={"test_tree": parent, "selection": self.tests.control})
        control = self.checker.check(plan, self.environment, parent)
        evidence = quote(failing.items()) or tail(green.log)
        works = bool(control.report.statuses.keys() - control.report.having(Status.FAILED))
        if self.tests.control and not works and not control.ceiling:
            broken = Symptom(Trouble.BROKEN, control.log)
            cause = self._lacking(_failures(control) or {"": control.log})
            return cause or Lost(
                Reason.CONTROL_FAILED, _last_error(_failures(control), control.log), tail(control.log), broken
            )
        if not failing:
            return Lost(Reason.NO_TESTS_EXECUTED, "the runner found no tests", evidence)
        symptom = Symptom(Trouble.FAILING, green.log)
        if failing.keys() - _failures(control).keys():
            return Lost(Reason.STILL_RED, "", evidence, symptom)
        if not self._focus(green) & green.report.having(Status.PASSED) or green.report.load_errors:
            return Lost(
                Reason.CONTROL_FAILED, _last_error(failing, ""), evidence, Symptom(Trouble.BROKEN, green.log)
            )
        lost = self._nothing_to_fix(
            green, _listed("Not graded, as they fail on the untouched parent too:", failing)
        )
        return (
            Lost(lost.reason, lost.detail, lost.evidence, symptom)
            if any(map(self.tests.edited, failing))
            else lost
        )


def stopped(checked: Checked) -> Lost | None:
    if checked.oversize:
        return Lost(Reason.TOO_LARGE, f"its test report is over {LARGEST_REPORT_MB} MB")
    if checked.ceiling is None:
        return None
    if not checked.installed:
        return Lost(Reason.INSTALL_FAILED, f"the build hit the {checked.ceiling} ceiling", tail(checked.log))
    reason = Reason.TIMED_OUT if checked.ceiling is Ceiling.TIME else Reason.OVER_CEILING
    return Lost(reason, f"stopped at the {checked.ceiling} ceiling", tail(checked.log))


def _not_installed(green: Checked) -> Lost | None:
    if green.installed:
        return None
    symptom = Symptom(Trouble.UNINSTALLED, green.log)
    return Lost(Reason.INSTALL_FAILED, _last_error({}, green.log), tail(green.log), symptom)


def _failures(checked: Checked) -> dict[str, str]:
    """Messages of failed tests and of files that did not load. A runner that never started says why in its log."""
    report = checked.report
    failed = {test: report.messages.get(test, "") for test in report.having(Status.FAILED)}
    return failed | {name: message or checked.log for name, message in report.load_errors.items()}


def _last_error(failures: dict[str, str], log: str) -> str:
    lines = (failures[min(failures)] if failures else log).strip().splitlines() or ["no output"]
    named = [line for line in lines if "Error" in line or "error:" in line]
    return (named or lines)[-1].removeprefix("E ").strip()[:120]


def _listed(heading: str, tests: Iterable[str]) -> str:
    names = sorted(tests)
    more = [f"  and {len(names) - 10} more"] if len(names) > 10 else []
    return "\n".join([heading, *(f"  {name}" for name in names[:10]), *more]) if names else ""
