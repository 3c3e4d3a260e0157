"""What `assay validate` found."""

from enum import StrEnum
from typing import Literal

from assay.records.base import Record, Stored
from assay.records.sandbox import SandboxInfo

Grade = Literal["fail_to_pass", "pass_to_pass", "ungraded"]


class ValidationStatus(StrEnum):
    VALID = "valid"
    DRIFTED = "drifted"
    EDITED = "edited"
    ENVIRONMENT_FAILURE = "environment_failure"


class Drift(Record):
    test: str
    recorded: Grade
    now: Grade
    seen: str  # its outcomes in the two red and the two green runs


class TaskValidation(Record):
    id: str
    status: ValidationStatus
    detail: str = ""
    drift: tuple[Drift, ...] = ()


class Validation(Stored):
    sandbox: SandboxInfo
    valid: int
    drifted: int
    edited: int
    environment_failures: int
    notes: tuple[str, ...] = ()
    tasks: tuple[TaskValidation, ...]
