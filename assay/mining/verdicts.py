"""What examining a commit gives, and the log lines that are quoted as its evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from assay.ecosystems.base import EnvironmentProblem
from assay.ecosystems.report import Report
from assay.gate import Checked, GradedTests
from assay.gate.check import LARGEST_REPORT_MB
from assay.records.lock import Lock
from assay.records.sandbox import Ceiling, Image
from assay.records.task import CheckPlan, Size, Task
from assay.records.verdict import MINING_RULES, EnvironmentAttempt, Outcome, Reason, Verdict

LISTED_TESTS = 10
EVIDENCE_TESTS = 3
EVIDENCE_LINES = 15
EVIDENCE_WIDTH = 300


@dataclass(frozen=True)
class CommitResult:
    """Every step of `examine_commit` returns one, with what it has learnt. `Verdict` is its stored form."""

    reason: Reason | None = None  # None when kept
    detail: str = ""
    evidence: str = ""
    problem: EnvironmentProblem | None = None  # None when no other environment would do better
    reached: CheckPlan | None = None  # the attempt that gave this result
    lock: Lock | None = None  # its environment, or as much of one as could be locked
    # From the gate, when kept.
    graded: GradedTests | None = None
    green: Report | None = None
    plan: CheckPlan | None = None
    is_doubtful: bool = False  # a busy machine could have made its targets
    # From the search for an environment.
    attempts: tuple[EnvironmentAttempt, ...] = ()
    warnings: tuple[str, ...] = ()
    # About the change.
    commit: str = ""
    project: str = ""
    ecosystem: str = ""
    directory: str = ""
    size: Size | None = None
    # About its task.
    task: Task | None = None
    statement: str = ""
    fingerprint: str = ""
    image: Image | None = None  # the root that it ran on

    @property
    def outcome(self) -> Outcome:
        return self.reason.outcome if self.reason else Outcome.KEPT

    def to_verdict(self, settings_hash: str) -> Verdict:
        stored = {name: value for name, value in vars(self).items() if name in Verdict.model_fields}
        if self.task:  # it is its own plan
            del stored["reached"]
        return Verdict(**stored, settings=settings_hash, rules=MINING_RULES)


def tail(log: str, lines: int = 2 * EVIDENCE_LINES) -> str:
    return "\n".join(line[:EVIDENCE_WIDTH] for line in log.strip().splitlines()[-lines:])


def quote(messages: Mapping[str, str]) -> str:
    """The ends of the first few tests' messages."""
    first = sorted(messages)[:EVIDENCE_TESTS]
    return "\n\n".join(f"{test}\n{tail(messages[test], EVIDENCE_LINES)}".strip() for test in first)


def listed(heading: str, tests: Iterable[str]) -> str:
    names = sorted(tests)
    more = [f"  and {len(names) - LISTED_TESTS} more"] if len(names) > LISTED_TESTS else []
    return "\n".join([heading, *(f"  {name}" for name in names[:LISTED_TESTS]), *more]) if names else ""


def last_error(log: str) -> str:
    lines = log.strip().splitlines() or ["no output"]
    named = [line for line in lines if "Error" in line or "error:" in line]
    return (named or lines)[-1].removeprefix("E ").strip()[:120]


def stopped(checked: Checked) -> CommitResult | None:
    """A run that was cut short says nothing about any test."""
    if checked.oversize:
        return CommitResult(Reason.TOO_LARGE, f"its test report is over {LARGEST_REPORT_MB} MB")
    if checked.ceiling is None:
        return None
    if not checked.installed:
        return CommitResult(
            Reason.INSTALL_FAILED, f"the build hit the {checked.ceiling} ceiling", tail(checked.log)
        )
    reason = Reason.TIMED_OUT if checked.ceiling is Ceiling.TIME else Reason.OVER_CEILING
    return CommitResult(reason, f"stopped at the {checked.ceiling} ceiling", tail(checked.log))
