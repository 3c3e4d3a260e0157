"""When a candidate has no target: is that the commit's doing, or the environment's?"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from assay.ecosystems import Ecosystem
from assay.ecosystems.base import ChangeView, EnvironmentProblem, FailureStage, SelectedTests
from assay.ecosystems.needs import Need
from assay.ecosystems.report import Status
from assay.gate import Checked
from assay.mining.verdicts import CommitResult, last_error, listed, quote, tail
from assay.records.verdict import Reason

Messages = Mapping[str, str]  # by test id, or by the file that did not load
ALWAYS_SKIPPED = ("An expected failure.", "unconditional skip")


@dataclass(frozen=True)
class Diagnosis:
    ecosystem: Ecosystem
    change: ChangeView
    tests: SelectedTests

    def relevant(self, checked: Checked) -> Messages:
        focus = self._focus(checked) | checked.report.load_errors.keys()
        return {name: message for name, message in checked.failures.items() if name in focus}

    def lacking(self, failures: Messages) -> CommitResult | None:
        needs = self._needs(failures, Reason.MISSING_DEPENDENCY)
        if not needs:
            return None
        problem = EnvironmentProblem(FailureStage.LACKING, needs=tuple(needs.values()))
        evidence = quote({name: failures[name] for name in needs})
        return CommitResult(Reason.MISSING_DEPENDENCY, f"needs {problem.needs[0].what}", evidence, problem)

    def nothing_to_fix(self, checked: Checked, note: str = "") -> CommitResult:
        """No test is red for a reason that the commit could mend."""
        report, passed = checked.report, self._passed(checked)
        skipped = {
            test: report.messages.get(test, "")
            for test in report.having(Status.SKIPPED)
            # A skipped module is reported under its own name, which is no test's.
            if self.tests.edited(test) or test in self.tests.selection or not passed
        }
        offline = self._needs(skipped, Reason.NEEDS_SERVICE)
        if offline and not passed:
            return _needs_service(offline, skipped)
        problem = EnvironmentProblem(FailureStage.PASSING)
        if reasons := {skipped[test] for test in skipped.keys() - offline.keys()}:
            needs = tuple(self._needs(skipped, Reason.MISSING_DEPENDENCY).values())
            problem = EnvironmentProblem(FailureStage.SKIPPING, "\n".join(sorted(reasons)), needs)
        if unmet := self._conditional_skips(
            {test: skipped[test] for test in skipped.keys() - offline.keys()}
        ):
            reason = re.sub(r"""['"]\)$""", "", tail(unmet[min(unmet)], lines=1).rpartition("Skipped: ")[2])
            detail = re.sub(r"^\S+:\d+: ", "", reason.strip())[:120]
            return CommitResult(Reason.TESTS_SKIPPED, detail, quote(unmet), problem)
        if not passed:
            return CommitResult(Reason.NO_TESTS_EXECUTED, "its tests are skipped", quote(skipped), problem)
        parts = (listed("Pass without the fix:", passed), quote(skipped), note)
        return CommitResult(Reason.ALREADY_GREEN, "", "\n\n".join(filter(None, parts)), problem)

    def no_targets(self, red: Checked, green: Checked) -> CommitResult | None:
        """None when only a control can tell."""
        failing, passed = self.relevant(green), self._passed(green)
        if lacking := self.lacking(failing):
            return lacking
        offline = self._needs(failing, Reason.NEEDS_SERVICE)
        if failing.keys() - offline.keys() or not (green.report.statuses or failing):
            return None
        if offline and not passed:
            return _needs_service(offline, failing)
        if passed and passed.isdisjoint(red.report.having(Status.PASSED)):
            if not red.report.statuses:
                return CommitResult(
                    Reason.NO_TESTS_EXECUTED, "no test gives an outcome without the fix", tail(red.log)
                )
            if red.failures and passed.isdisjoint(red.report.statuses):
                return CommitResult(
                    Reason.UNSTABLE, "its tests' ids vary", listed("Seen only with the fix:", passed)
                )
        return self.nothing_to_fix(green, listed("Not graded, as they need the network:", offline))

    def against_control(self, green: Checked, control: Checked) -> CommitResult:
        """`control` is a run of the parent's own tests, untouched, in the same environment."""
        relevant = self.relevant(green)
        offline = self._needs(relevant, Reason.NEEDS_SERVICE)
        failing = {name: message for name, message in relevant.items() if name not in offline}
        works = control.report.statuses.keys() - control.failures.keys()
        if self.tests.control and not works and not control.ceiling:
            errors = control.failures or {"": control.log}
            broken = EnvironmentProblem(FailureStage.BROKEN, control.log)
            return self.lacking(errors) or CommitResult(
                Reason.CONTROL_FAILED, last_error(errors[min(errors)]), quote(errors), broken
            )
        if not failing:
            return CommitResult(Reason.NO_TESTS_EXECUTED, "the runner found no tests", tail(green.log))
        # A new test that fails just as the parent's own do has the environment to blame, as they have.
        known = set(map(_ending, control.failures.values()))
        new = {name: message for name, message in failing.items() if name not in control.failures}
        if own := {
            name: message for name, message in new.items() if not message or _ending(message) not in known
        }:
            return CommitResult(
                Reason.STILL_RED, "", quote(own), EnvironmentProblem(FailureStage.FAILING, green.log)
            )
        if new or green.report.load_errors or not self._passed(green):
            broken = EnvironmentProblem(FailureStage.BROKEN, green.log)
            return CommitResult(
                Reason.CONTROL_FAILED, last_error(failing[min(failing)]), quote(failing), broken
            )
        lost = self.nothing_to_fix(
            green, listed("Not graded, as they also fail on the untouched parent:", failing)
        )
        if any(map(self.tests.edited, failing)):
            return replace(lost, problem=EnvironmentProblem(FailureStage.FAILING, quote(failing)))
        return lost

    def _conditional_skips(self, skipped: Messages) -> Messages:
        """Those whose reason is one of this environment, as the test does not always skip."""
        sign = self.ecosystem.selection.deliberate_skip
        if sign is None or not skipped:
            return {}
        project = self.change.commit.within(self.tests.project)
        own = [
            *ALWAYS_SKIPPED,
            *(why for path in self.tests.selection for why in sign.findall(project.text(path))),
        ]
        return {test: why for test, why in skipped.items() if why and not any(each in why for each in own)}

    def _focus(self, checked: Checked) -> set[str]:
        """The tests that the change wrote or altered; every test, where that cannot be told."""
        return set(filter(self.tests.edited, checked.report.statuses)) or set(checked.report.statuses)

    def _passed(self, checked: Checked) -> set[str]:
        return self._focus(checked) & checked.report.having(Status.PASSED)

    def _needs(self, messages: Messages, reason: Reason) -> dict[str, Need]:
        by_message = {
            message: self.ecosystem.need(message, self.change) for message in set(messages.values())
        }
        found = ((name, by_message[messages[name]]) for name in sorted(messages))
        return {name: need for name, need in found if need and need.reason is reason}


def _needs_service(needs: Mapping[str, Need], messages: Messages) -> CommitResult:
    return CommitResult(
        Reason.NEEDS_SERVICE,
        f"needs {needs[min(needs)].what}",
        quote({name: messages[name] for name in needs}),
    )


def _ending(message: str) -> str:
    """Where and how it failed, without the line numbers that a commit shifts."""
    return re.sub(r"\d+", "", tail(message, lines=3))
