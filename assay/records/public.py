"""What the reports say of an imported suite, and of a run on one."""

from assay.records.base import Record, Stored
from assay.records.benchmark import Benchmark, RowOutcome
from assay.records.scores import Estimate


class Flagged(Record):
    task: str
    flags: tuple[str, ...]
    note: str


class Contents(Stored):
    """What `assay report SUITE --format json` prints for an imported suite."""

    benchmark: Benchmark
    content_hash: str
    tasks: int
    languages: dict[str, int]
    seconds: float  # the tests' time limit
    flagged: tuple[Flagged, ...]
    rows: dict[str, RowOutcome] = {}  # of those in SWE-bench's format that were asked for, by instance_id


class Rates(Record):
    tasks: int
    after_attempt: tuple[Estimate, ...]  # pass@1, counting only the first attempt, the first two, and so on


class PublicScore(Record):
    """One tool's figures, in the benchmark's own terms. They count every sample, also those beyond n."""

    tool: str
    line: str  # such as "HumanEval: 109/164 passed (66.5%)"
    passed: int
    trials: int
    harness_faults: int  # not among the trials
    overall: Rates | None = None  # this and the rest are absent where no task was scored
    languages: dict[str, Rates] = {}
    pass_at: dict[int, Estimate] = {}
    edit_formats: tuple[str, ...] = ()
    well_formed: Estimate | None = None  # the share of trials with no malformed edit; None if none says
    cost_usd: float | None = None  # of all its trials, whether or not they count
