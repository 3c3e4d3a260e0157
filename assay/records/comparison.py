"""The comparison report: what `assay report RUN --format json` prints, and all that other formats draw."""

from enum import StrEnum

from assay.records.base import Record, Stored
from assay.records.public import PublicScore
from assay.records.run import SuiteInfo, Visibility
from assay.records.sandbox import SandboxInfo
from assay.records.scores import Estimate, ToolResult


class Ground(StrEnum):
    """Why there is a winner, or none."""

    SEPARATED = "separated"
    INTERVALS_OVERLAP = "intervals_overlap"
    NOT_SIGNIFICANT = "not_significant"
    TIED = "tied"
    IN_DOUBT = "in_doubt"
    NO_RIVAL = "no_rival"
    RIVAL_UNMEASURED = "rival_unmeasured"
    NO_TASKS = "no_tasks"


class Conclusion(Record):
    ground: Ground
    sentence: str
    more_tasks: int | None = None  # that would settle it, if the rates seen so far held
    doubtful_trials: int = 0  # those that were counted against the top scorer, to see if it still wins


class Exclusion(StrEnum):
    """Why a task is compared for no tool."""

    WITHHELD = "withheld"
    CONTROL_FAILED = "control_failed"
    NOT_SHARED = "not_shared"
    OTHER_VERSION = "other_version"
    UNFINISHED = "unfinished"
    MISSING_TRIALS = "missing_trials"


# Why a run gives a task to no tool. Any other reason is shown as it stands, and redacted.
WITHHOLDING = {
    "fix_reachable": "a tool could have read the fix",
    "thin_statement": "the statement is too thin for hidden tests",
    "quotes_fix": "the statement quotes the fix",
    "flaky_targets": "every target test varies under the real fix",
}


class LeftOut(Record):
    reason: Exclusion
    detail: str = ""
    tasks: tuple[str, ...]


class Pair(Record):
    a: str
    b: str
    only_a: int  # tasks on which a passed every trial and b did not
    only_b: int
    difference: Estimate  # a's pass^n less b's
    p_value: float
    p_adjusted: float
    intervals_overlap: bool


class Slice(Record):
    label: str
    tasks: int
    pass_all: dict[str, Estimate]


class TaskRow(Record):
    id: str
    subject: str
    left_out: Exclusion | None
    solved: dict[str, tuple[bool | None, ...]]  # for each tool given the task; None for a missing trial


class RunSetup(Record):
    suite: SuiteInfo
    sandbox: SandboxInfo
    n: int
    budget_usd: float | None
    price_table: str | None
    controls_first: bool = True
    test_seconds: float | None = None


class Comparison(Stored):
    n: int
    tasks: int  # compared: complete for every tool
    guarded_tasks: int  # of those, the ones where a planted test would expose a rigged runner
    winner: str | None
    verdict: Conclusion
    caveats: tuple[str, ...]
    tools: tuple[ToolResult, ...]
    comparisons: tuple[Pair, ...]
    left_out: tuple[LeftOut, ...]
    tests: Visibility | None  # None for answers made elsewhere, whose author may have seen the tests
    flaky_tests: int  # they vary under the real fix, so are graded for no tool
    attempts: int
    runs: tuple[RunSetup, ...]
    breakdowns: dict[str, tuple[Slice, ...]]
    grid: tuple[TaskRow, ...]
    redacted: bool
    public: tuple[PublicScore, ...] = ()  # for a run on an imported suite
