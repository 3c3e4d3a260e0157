"""What running a candidate in one environment showed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from assay.ecosystems.base import EnvironmentProblem
from assay.gate import Checked, GradedTests
from assay.gate.check import LARGEST_REPORT_MB
from assay.records.sandbox import Ceiling
from assay.records.verdict import Reason

LISTED_TESTS = 10
EVIDENCE_TESTS = 3
EVIDENCE_LINES = 15
EVIDENCE_WIDTH = 300


@dataclass(frozen=True)
class Kept:
    grades: GradedTests
    evidence: str
    problem: EnvironmentProblem | None = None  # another environment might give more targets


@dataclass(frozen=True)
class Lost:
    reason: Reason
    detail: str = ""
    evidence: str = ""
    problem: EnvironmentProblem | None = None  # None when no other environment would help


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


def stopped(checked: Checked) -> Lost | None:
    """A run that was cut short says nothing about any test."""
    if checked.oversize:
        return Lost(Reason.TOO_LARGE, f"its test report is over {LARGEST_REPORT_MB} MB")
    if checked.ceiling is None:
        return None
    if not checked.installed:
        return Lost(Reason.INSTALL_FAILED, f"the build hit the {checked.ceiling} ceiling", tail(checked.log))
    reason = Reason.TIMED_OUT if checked.ceiling is Ceiling.TIME else Reason.OVER_CEILING
    return Lost(reason, f"stopped at the {checked.ceiling} ceiling", tail(checked.log))
