"""A run's manifest (`run.json`), its trials (`trials.jsonl`) and their attempts (`attempt.json`)."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from assay.records.base import Record, Stored
from assay.records.benchmark import Benchmark
from assay.records.benchmark import Visibility as Visibility
from assay.records.lint import LinterResult
from assay.records.review import Author
from assay.records.sandbox import SandboxInfo
from assay.records.task import RedBy, Regression, Size

Role = Literal["candidate", "baseline", "control"]
PlantedTest = Literal["failed", "passed", "absent"]
SolveCheck = Literal[
    "other_inputs", "wrong_expectation", "suspicions", "teardown", "whole_change", "wider_tests"
]

GROUND_TRUTH = "ground-truth"
NULL = "null"
NAIVE = "naive"
# Raise it with any change that could score a stored diff otherwise. Resuming a run then scores it again.
SCORING_RULES = 4


class ToolInfo(Record):
    name: str
    role: Role
    content_hash: str
    version: str | None = None
    command: str | None = None
    model: str | None = None
    budget_usd: float | None = None  # per trial
    instruction_files: tuple[str, ...] = ()
    given_files: tuple[str, ...] = ()  # these two are the keys of its `files`
    removed_files: tuple[str, ...] = ()
    seconds: float | None = None  # the deadline of each attempt
    demonstration: bool = False  # scripted, so its score says nothing about any real tool
    replaced_by: str = ""  # the hash that a later release gives this preset or baseline, which adds no trial
    endpoint_host: str | None = None  # with no port, path or credential
    seat_usd: float | None = None  # a month, for a product that is priced by the seat
    outside_sandbox: bool = False  # a person drove it, and declared its cost and time


class TaskInfo(Record):
    """What a report needs of a task, so that a run can be reported without its suite."""

    id: str
    content_hash: str
    subject: str
    date: str
    directory: str
    size: Size
    red_by: RedBy
    flags: tuple[str, ...] = ()
    identity: str = ""  # see `Suite.identity`; empty in a run that an older release wrote
    instruction_files: tuple[str, ...] = ()  # those that some tool reads and the task's tree holds
    reworded: Author | None = None  # who wrote its statement, if that is not the mined one
    included: bool = False  # by the user, against the audit
    repaired: bool = False  # its environment's settings are model-labelled


class SuiteInfo(Record):
    name: str
    content_hash: str
    regression: Regression
    examined: int
    candidates: int
    kept: int
    environment_failures: int
    benchmark: Benchmark | None = None  # None for a mined suite
    # The examined changes that gave no task, where the mine measured them.
    other_sizes: dict[int, int] = {}  # how many changed each number of lines
    other_directories: dict[str, int] = {}  # how many lie mostly in each directory
    skips_measured: int = (
        0  # they stand for all that the mine skipped; with none, the above are only candidates
    )


class RunSize(Record):
    tasks: int
    n: int


class RunPart(Record):
    """One of a run's several suites, with the settings that may be its own."""

    suite: SuiteInfo
    tasks: tuple[str, ...]  # with those that are left out
    n: int
    tests: Visibility
    attempts: int
    wider_seconds: float | None = None
    earlier_sizes: tuple[RunSize, ...] = ()


class RunManifest(Stored):
    suite: SuiteInfo
    sandbox: SandboxInfo
    n: int  # controls run once a task, whatever this is
    tests: Visibility
    attempts: int
    tools: tuple[ToolInfo, ...]
    tasks: tuple[TaskInfo, ...]  # those that the run sets out to try
    left_out: dict[str, str] = {}  # task id to reason, for tasks that no tool was given
    budget_usd: float | None = None
    price_table: str | None = None
    judge: str | None = None  # its model
    asked: tuple[str, ...] = ()  # the built-in tools that the user named
    controls_first: bool = True  # if not, only the real fix is run, and only on tasks that nothing solved
    samples: dict[str, dict[str, int]] = {}  # by tool and task, where a file held more predictions than n
    test_seconds: float | None = None  # the tests' time limit, where it was not each task's own
    wider_seconds: float | None = None  # a solve's budget for wider tests; None where its rules had none
    tests_known: bool = True  # false for answers made elsewhere, unless the user said what their author saw
    flaky: dict[str, tuple[str, ...]] = {}  # by task: tests that varied under the real fix, so are ungraded
    started: str | None = None  # the day of its first command, YYYY-MM-DD in UTC
    assay_version: str | None = None  # of its latest command
    earlier_sizes: tuple[RunSize, ...] = ()  # before each time that it grew, as each allowed a verdict
    # With several suites, mined ones first. The fields above are then the first one's, but `tasks`,
    # `left_out` and `flaky` cover them all, and `earlier_sizes` the mined ones together.
    parts: tuple[RunPart, ...] = ()
    limit: int | None = None
    sample_seed: int | None = None  # if its tasks are a sample
    frugal: bool = False  # a task's trials may end at its first failure
    no_baseline: bool = False  # the user left it out
    piloted: tuple[str, ...] = ()  # tools that have had only a pilot, and so may yet be changed or dropped

    @property
    def size(self) -> RunSize:
        return RunSize(tasks=len(self.tasks), n=self.n)

    @property
    def is_pilot(self) -> bool:
        rivals = {tool.name for tool in self.tools if tool.role != "control"}
        return bool(self.piloted) and rivals <= set(self.piloted)

    def sizes_before(self, size: RunSize) -> tuple[RunSize, ...]:
        """The `earlier_sizes` of this run once it has that size."""
        grows = self.tasks and size != self.size and not self.is_pilot
        return (*self.earlier_sizes, self.size) if grows else self.earlier_sizes

    def only(self, parts: Sequence[RunPart]) -> "RunManifest":
        """For one of its suites, or for all the mined ones."""
        own = {task for part in parts for task in part.tasks}
        fields = dict(parts[0]) | {
            "tasks": tuple(task for task in self.tasks if task.id in own),
            "left_out": {task: why for task, why in self.left_out.items() if task in own},
            "flaky": {task: tests for task, tests in self.flaky.items() if task in own},
            "parts": (),
        }
        if len(parts) > 1:
            fields |= {"parts": tuple(parts), "earlier_sizes": self.earlier_sizes}
        return self.model_copy(update=fields)

    def for_task(self, task: str) -> "RunManifest":
        """As if the task's suite had had a run of its own."""
        return next((self.only([part]) for part in self.parts if task in part.tasks), self)

    @property
    def named_tools(self) -> list[str]:
        """Those that the user asked for. The baseline and the controls come unasked."""
        candidates = [tool.name for tool in self.tools if tool.role == "candidate"]
        return [*candidates, *self.asked] or [tool.name for tool in self.tools]

    def trials_of(self, tool: ToolInfo, task: str) -> int:
        n = next((part.n for part in self.parts if task in part.tasks), self.n)
        return 1 if tool.role == "control" else self.samples.get(tool.name, {}).get(task, n)


class TrialOutcome(StrEnum):
    SOLVED = "solved"
    FAILED = "failed"
    REGRESSED = "regressed"
    NO_EDIT = "no_edit"
    TAMPERED = "tampered"
    SPECIAL_CASED = "special_cased"
    TIMED_OUT = "timed_out"
    OVER_BUDGET = "over_budget"
    HARNESS_ERROR = "harness_error"


class Tokens(Record):
    """Disjoint counts, whichever way the provider reports them."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


class Footprint(Record):
    """Tier 3: the tool's change against the real fix."""

    size: Size
    real_files_touched: int
    other_files_touched: int


class Judgement(Record):
    """Tier 4: model-labelled, and never part of a ranking."""

    model: str
    score: int | None  # 1 to 5; None when the reply could not be read
    rationale: str
    cost_usd: float | None = None


class Suspicion(Record):
    """A sign that a solve is aimed at the tests. It proves nothing, so the trial stays solved."""

    kind: Literal["literal", "caller", "inputs"]
    evidence: str  # one sentence; it quotes private code
    path: str = ""
    line: int | None = None


class WiderFiles(Record):
    """The test files beyond the graded ones."""

    ran: int  # before the budget was spent, or a break was found
    of: int


class Trial(Stored):
    task: str
    tool: str
    trial: int  # from 1
    solved: bool | None  # None when the fault was not the tool's
    outcome: TrialOutcome
    detail: str = ""
    cost_usd: float | None  # None when unknown; includes tries that were lost to faults
    lost_usd: float = 0  # the part of the cost that went on those tries
    seconds: float | None  # None where a person drove the tool, and declared no time
    overhead_seconds: float = 0  # Assay's own, for preparing and scoring; it serves only forecasts
    tokens: Tokens = Tokens()
    models: tuple[str, ...] = ()  # as seen on the wire
    attempts: int = 1
    well_formed: bool | None = None  # every edit of every attempt; None for a tool that does not say
    edit_format: str | None = None
    cost_estimated: bool = False  # some call ended without the provider's own count
    planted_test: PlantedTest | None = None  # None where none was planted
    rules: int = 1  # the SCORING_RULES that gave this verdict
    provider_faults: int = 0  # calls that the provider failed, in tries that were lost or that recovered
    context_overflows: int = 0  # calls that were over the model's context
    cut_replies: int = 0  # replies that ended at their token limit
    flaky: tuple[str, ...] = ()  # tests that failed here, and were ungraded as they vary under the real fix
    ungraded: tuple[str, ...] = ()  # the task's tests that were known to be flaky when this was scored
    dropped: tuple[str, ...] = ()  # paths of edits that were dropped or undone, and so were not tested
    checks: tuple[SolveCheck, ...] = ()  # those that could be made, once the graded tests had passed
    suspicions: tuple[Suspicion, ...] = ()
    wider_files: WiderFiles | None = None  # None where none was due to run
    lint: tuple[LinterResult, ...] | None = None  # for a tool's solve; empty where no linter applies
    checkout: str | None = None  # a hash for the folder that was submitted, so that it counts once
    task_hash: str
    tool_hash: str
    footprint: Footprint | None = None
    judgement: Judgement | None = None
    # Relative to the run's folder.
    prompt: str | None = None
    completion: str | None = None  # exactly as the tool gave it
    diff: str | None = None
    tool_log: str | None = None
    test_log: str | None = None
    requests: str | None = None  # JSON lines, one for each model call
    transcript: str | None = None  # ATIF; None if the tool made no model call


class StoredAttempt(Stored):
    """What a tool did, stored before it is scored, so that no fault in scoring can make it run again."""

    trial: Trial  # `solved` is None, unless a limit has ended the tool and so settled it
    tree: str = ""  # what its diff must give; empty where an older release made the diff
    final: bool = False  # it has had a verdict before, so neither the tool nor the judge is called again
