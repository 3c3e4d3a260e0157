"""A suite's manifest and its yield."""

from typing import Literal

from assay.records.base import Record, Stored
from assay.records.benchmark import Benchmark, Listing, RowOutcome
from assay.records.review import ReviewCounts
from assay.records.sandbox import Limits, SandboxInfo
from assay.records.task import Regression, Size
from assay.records.verdict import Outcome, Reason

Walk = Literal["changes", "commits"]


class Source(Record):
    name: str
    location: str  # a path, or a URL without credentials
    rev: str  # as asked for
    revision: str  # as resolved
    object_format: str = "sha1"


class Selection(Record):
    walk: Walk = "changes"
    limit: int | None = None
    want: int | None = None  # the walk ends at the change that gives this many tasks
    since: str | None = None
    until: str | None = None
    commits: tuple[str, ...] = ()
    path: str | None = None


class MineSettings(Record):
    selection: Selection
    regression: Regression
    limits: Limits
    sandbox: SandboxInfo
    overrides: str  # hash of what assay.toml says about environments


class Manifest(Stored):
    """`suite.json`. An unfinished mine keeps the same record as `mining.json`."""

    source: Source
    settings: MineSettings
    tasks: dict[str, str] = {}  # id to content hash, newest first
    content_hash: str = ""
    benchmark: Benchmark | None = None  # None for a mined suite
    problems: dict[str, Listing] = {}  # by task id
    reports: dict[str, str] = {}  # the hashes of the yield report's files, by extension, to notice edits
    rows: dict[str, RowOutcome | None] = {}  # of SWE-bench's format, by id; None if it was never asked for

    @property
    def is_of_repositories(self) -> bool:
        """Its tasks are changes to whole repositories, and not problems of a few files each."""
        return self.benchmark is None or bool(self.rows)


class Examined(Record):
    commit: str
    outcome: Outcome
    reason: Reason | None
    date: str
    subject: str
    detail: str = ""
    task: str | None = None
    directory: str | None = None  # this and the size are known for candidates, and a sample of the rest
    size: Size | None = None
    project: str | None = None  # this and what follows are known for candidates only
    ecosystem: str | None = None

    @property
    def is_ordinary_skip(self) -> bool:
        """It lacks tests or code. Any other skipped commit has no parent to be compared with."""
        return self.reason in (Reason.NO_TEST_CHANGES, Reason.NO_SOURCE_CHANGES)


class ProjectYield(Record):
    project: str  # its folder; empty at the repository's root
    ecosystem: str  # or the language that no ecosystem runs
    candidates: int
    kept: int
    rejected: int
    environment_failures: int


class Yield(Stored):
    """`yield.json`: examined = skipped + candidates; candidates = kept + rejected + environment failures."""

    source: Source
    settings: MineSettings
    examined: int
    candidates: int
    kept: int
    skipped: dict[Reason, int]
    rejected: dict[Reason, int]
    environment_failures: dict[Reason, int]
    warnings: tuple[str, ...] = ()
    projects: tuple[ProjectYield, ...] = ()  # most candidates first
    commits: tuple[Examined, ...]


class ReviewedYield(Yield):
    """What `assay report SUITE` prints once the suite has been reviewed."""

    review: ReviewCounts


class WalkCounts(Stored):
    """What `mine --dry-run` prints."""

    source: Source
    examined: int
    candidates: int
    skipped: dict[Reason, int]
