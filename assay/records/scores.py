"""One tool's figures in a report."""

from pydantic import Field

from assay.records.base import Record
from assay.records.lint import LintSummary
from assay.records.run import Role, Tokens, ToolInfo, TrialOutcome


class Estimate(Record):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def lies_above(self, other: "Estimate") -> bool:
        return self.low > other.high


class Amount(Record):
    """Dollars or seconds, with a 95% interval."""

    value: float
    low: float | None = None  # None when there is too little to resample
    high: float | None = None  # None also when the data set no upper bound

    def times(self, factor: float) -> "Amount":
        low, high = (end and end * factor for end in (self.low, self.high))
        return Amount(value=self.value * factor, low=low, high=high)


class CurvePoint(Record):
    k: int
    pass_all: Estimate
    pass_any: Estimate | None  # unknown above k = 1 in a frugal run


class Usage(Record):
    """Tier 2, over the compared tasks. In a frugal run, all but `cost_usd` is of their first trials."""

    cost_usd: float | None  # None when any trial's price is unknown
    unpriced_trials: int
    estimated_trials: int  # with a call whose tokens the provider never counted
    cost_per_solved_low: float | None  # None when there is too little to resample
    cost_per_solved_high: float | None  # None also when the data set no upper bound
    median_seconds: float | None  # None when any trial's time is unknown
    p90_seconds: float | None
    tokens: Tokens
    trials: int  # that the tokens are summed over
    cost_per_trial: Amount | None = None
    seconds_per_solved: Amount | None = None  # the time of all trials, over those that passed


class FootprintSummary(Record):
    """Tier 3, over solves that are under no suspicion."""

    trials: int
    median_lines: float
    median_ratio_to_real_fix: float | None
    median_files: float
    touching_other_files: int


class JudgeSummary(Record):
    """Tier 4: model-labelled."""

    models: tuple[str, ...]
    scored: int
    unreadable: int
    mean_score: float | None
    cost_usd: float | None


class Health(Record):
    """Numbers of trials, over all tasks. None where the run is too old to have recorded it."""

    trials: int
    missing: int  # lost to a fault, or not run
    provider_faults: int | None
    context_overflows: int | None
    cut_replies: int | None
    flaky_tests: int | None
    dropped_edits: int | None
    lost_usd: float  # spent on tries that were lost to faults, and no part of the tool's cost


class ToolResult(Record):
    """A tool that completed no task has no figures."""

    name: str  # with part of its hash, where two tools share a name
    role: Role
    setup: ToolInfo
    models_seen: tuple[str, ...]
    missing_trials: int  # over all tasks: lost to faults that were not the tool's
    health: Health
    instruction_tasks: dict[str, int] | None  # how many tasks hold each file that it reads; None if unknown
    pass_all: Estimate | None = None
    pass_at_1: Estimate | None = None
    cost_per_solved_usd: float | None = None
    outcomes: dict[TrialOutcome, int] = Field(default_factory=dict)
    trials: int = 0
    solved_trials: int = 0
    suspected_trials: int = 0  # of the solved ones
    pass_all_unsuspected: Estimate | None = None  # with those counted as failures
    curve: tuple[CurvePoint, ...] = ()
    usage: Usage | None = None
    footprint: FootprintSummary | None = None
    judge: JudgeSummary | None = None
    lint: LintSummary | None = None

    @property
    def cost_per_solved(self) -> Amount | None:
        if self.usage is None or self.cost_per_solved_usd is None:
            return None
        low, high = self.usage.cost_per_solved_low, self.usage.cost_per_solved_high
        return Amount(value=self.cost_per_solved_usd, low=low, high=high)
