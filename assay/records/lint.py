"""What the project's own linters say of a solve, and of a tool's solves. None of it bears on the score."""

from typing import Literal

from assay.records.base import Record

LinterKind = Literal["lint", "format", "types"]


class LintFinding(Record):
    path: str
    line: int | None = None
    rule: str = ""
    message: str  # it may quote private code


class LinterResult(Record):
    """One linter on one solve."""

    linter: str
    kind: LinterKind
    version: str = ""  # empty for one that came with the task's environment
    fault: str = ""  # why it could not be installed or run; the counts then say nothing
    added: int = 0  # findings that the parent does not have
    beyond_real_fix: int = 0  # of those, how many more than the real fix adds, rule by rule
    findings: tuple[LintFinding, ...] = ()  # the first of the added ones


class LintSummary(Record):
    """One tool's solves of the compared tasks."""

    checked: int  # by one linter or more
    partly_checked: int  # of those, the ones on which some other linter could not run
    clean: int  # they add no finding
    no_worse_than_real_fix: int
    added: dict[LinterKind, int]  # findings


class LinterCoverage(Record):
    """Numbers of compared tasks."""

    linter: str
    kind: LinterKind
    versions: tuple[str, ...]
    checked: int
    unchecked: int  # it could be run on none of their solves
    fault: str  # the commonest reason


class AddedFinding(LintFinding):
    task: str
    tool: str
    linter: str
    trials: int  # that have it


class LintChecks(Record):
    tasks: int  # compared, and solved by some tool
    checked: int  # of those, the ones on which a linter ran
    unconfigured: int  # no linter that Assay knows is configured for the changed files
    linters: tuple[LinterCoverage, ...]
    findings: tuple[AddedFinding, ...]
