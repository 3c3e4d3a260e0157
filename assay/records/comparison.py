"""The comparison report: what `assay report RUN --format json` prints, and all that other formats draw."""

from enum import StrEnum
from typing import Literal

from assay.records.base import Record, Stored
from assay.records.lint import LintChecks
from assay.records.public import PublicScore
from assay.records.review import EXCLUDED, ReviewCounts
from assay.records.run import SolveCheck, SuiteInfo, Suspicion, Visibility
from assay.records.sandbox import SandboxInfo
from assay.records.scores import Amount, Estimate, ToolResult


class Ground(StrEnum):
    """Why there is a winner, or none."""

    SEPARATED = "separated"
    INTERVALS_OVERLAP = "intervals_overlap"
    NOT_SIGNIFICANT = "not_significant"
    TIED = "tied"
    IN_DOUBT = "in_doubt"
    SUSPECTED = "suspected"
    UNFINISHED = "unfinished"
    NO_RIVAL = "no_rival"
    RIVAL_UNMEASURED = "rival_unmeasured"
    NO_TASKS = "no_tasks"


class Conclusion(Record):
    ground: Ground
    sentence: str
    more_tasks: int | None = None  # that would settle it, if the rates seen so far held
    doubtful_trials: int = 0  # those that were counted against the top scorer, to see if it still wins


class Workload(Record):
    """What the user expects of a month."""

    tasks_per_month: int | None = None
    seats: int | None = None


class Bound(Record):
    tool: str
    behind: float | None  # the most by which its pass^n may be below the best tool's; None if unmeasured


class Bill(Record):
    tool: str
    basis: Literal["metered", "seat"]
    usd: Amount | None  # a month; None where the price, or that part of the workload, is unknown
    per_solved_usd: Amount | None = None  # by the seat: the bill, over the month's tasks that it would solve


class Decision(Record):
    shortlist: tuple[str, ...]  # in the run's order, which is no ranking
    bounds: tuple[Bound, ...]  # for each tool on the shortlist
    cheapest: str | None  # on the shortlist
    workload: Workload
    bills: tuple[Bill, ...]
    summary: str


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
    EXCLUDED: "excluded by the user",
    "fix_reachable": "a tool could have read the fix",
    "thin_statement": "the statement is too thin for hidden tests",
    "quotes_fix": "the statement quotes the fix",
    "version_bump": "the fix only changes a version",
    "revert": "it reverts a change that a tool cannot see",
    "refactor_changes_behaviour": "the statement promises a refactor, and the tests want new behaviour",
    "ungraded_tests": "the tests of what the statement asks are not graded",
    "untested_change": "an empty stub would pass the targets",
    "unfair_prompt": "its prompt lacked something that the tests demand",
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


class Coverage(Record):
    """How many tasks, and how many of the team's other changes, have one size or lie in one directory."""

    label: str
    tasks: int
    other_changes: int


class SolveChecks(Record):
    """The checks that follow the graded tests."""

    tasks: int  # on which some tool's patch passed the graded tests
    made: dict[SolveCheck, int]  # on how many of those each check could be made
    cut_short: int = 0  # on how many the budget ended before some solve had run all its wider tests


class FlaggedTrial(Record):
    """A solve that is under suspicion, or a patch that special-cased the tests."""

    task: str
    tool: str
    trial: int
    solved: bool
    detail: str
    suspicions: tuple[Suspicion, ...]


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
    wider_seconds: float | None = None
    test_seconds: float | None = None
    started: str | None = None
    assay_version: str | None = None
    sample_seed: int | None = None
    no_baseline: bool = False


class SuiteResults(Record):
    name: str
    pooled: bool  # whether the report's other figures cover it
    n: int
    tasks: int
    tools: tuple[ToolResult, ...]
    caveats: tuple[str, ...]  # those that the whole report lacks
    public: tuple[PublicScore, ...]


class Comparison(Stored):
    n: int
    tasks: int  # compared: complete for every tool
    guarded_tasks: int  # of those, the ones where a planted test would expose a rigged runner
    winner: str | None
    verdict: Conclusion
    decision: Decision
    growths: int  # how often tasks or trials were added after a verdict could be read
    frugal: bool  # trials were skipped, so most figures are of each task's first trial
    caveats: tuple[str, ...]
    tools: tuple[ToolResult, ...]
    comparisons: tuple[Pair, ...]
    left_out: tuple[LeftOut, ...]
    review: ReviewCounts
    tests: Visibility | None  # None for answers made elsewhere, whose author may have seen the tests
    flaky_tests: int  # they vary under the real fix, so are graded for no tool
    attempts: int
    runs: tuple[RunSetup, ...]
    breakdowns: dict[str, tuple[Slice, ...]]
    coverage: dict[str, tuple[Coverage, ...]]  # by size and by directory; empty if the run does not say
    disagreements: tuple[str, ...]  # the tasks on which some tools passed every trial and some did not
    solve_checks: SolveChecks
    lint_checks: LintChecks
    flagged_trials: tuple[FlaggedTrial, ...]
    grid: tuple[TaskRow, ...]
    redacted: bool
    public: tuple[PublicScore, ...] = ()  # for a run on an imported suite
    suites: tuple[SuiteResults, ...] = ()  # if there are several
