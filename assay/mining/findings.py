"""What running a candidate in one environment showed."""

from collections.abc import Iterable
from dataclasses import dataclass

from assay.ecosystems.protocol import Symptom
from assay.gate import Grades
from assay.records.verdict import Reason

EVIDENCE_TESTS = 3
EVIDENCE_LINES = 15
EVIDENCE_WIDTH = 300


@dataclass(frozen=True)
class Kept:
    grades: Grades
    evidence: str
    symptom: Symptom | None = None  # another environment might give more targets


@dataclass(frozen=True)
class Lost:
    reason: Reason
    detail: str = ""
    evidence: str = ""
    symptom: Symptom | None = None  # None when no other environment would help


def tail(log: str, lines: int = 2 * EVIDENCE_LINES) -> str:
    return "\n".join(line[:EVIDENCE_WIDTH] for line in log.strip().splitlines()[-lines:])


def quote(messages: Iterable[tuple[str, str]]) -> str:
    """The ends of the first few (test, message) pairs."""
    first = sorted(messages)[:EVIDENCE_TESTS]
    return "\n\n".join(f"{test}\n{tail(message, EVIDENCE_LINES)}".strip() for test, message in first)
