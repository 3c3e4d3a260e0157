"""A task, and the plan by which any attempt at it is checked."""

from typing import Literal

from assay.records.base import Record, Stored
from assay.records.sandbox import Limits, SandboxKind

RedBy = Literal["assertion", "load"]
Regression = Literal["touched", "full"]


class Protected(Record):
    """What belongs to the test half, and is therefore put back before any test runs."""

    paths: tuple[str, ...]  # gitignore patterns
    sections: dict[str, tuple[str, ...]] = {}  # file name to the sections that configure the runner
    mixed: dict[str, str] = {}  # gitignore pattern to the ecosystem that splits such files by their syntax


class CheckPlan(Record):
    """All that `check` needs, so that nothing is inferred twice."""

    environment: str  # the lock's key
    test_tree: str  # the parent with the test half
    project: str = ""  # the project's folder; empty at the repository's root
    installs: tuple[str, ...] = ()  # project folders to install from the work tree
    protected: Protected
    selection: tuple[str, ...]  # relative to the project
    command: str
    report_format: str
    variables: dict[str, str] = {}
    limits: Limits


class Size(Record):
    files: int
    lines: int  # added and removed


class Repair(Record):
    """Settings that a tool proposed, and without which the commit was lost."""

    tool: str
    model: str = ""
    settings: str  # JSON, with the keys of `[environment]`

    @property
    def label(self) -> str:
        return f"settings proposed by {self.tool} (model-labelled)"


class Task(CheckPlan, Stored):
    id: str
    commit: str
    base_commit: str
    date: str  # the committer's, ISO 8601 in UTC
    subject: str
    base_tree: str
    solution_tree: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    excluded: tuple[str, ...] = ()  # seen to vary, so never graded
    red_by: RedBy
    flags: tuple[str, ...] = ()
    sandbox: SandboxKind
    directory: str  # where most of the fix lies
    size: Size  # of the fix's code
    repair: Repair | None = None
    content_hash: str = ""  # covers these fields, the statement and both patches
