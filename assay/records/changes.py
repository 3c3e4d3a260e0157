"""What `assay compare --json` prints."""

from assay.records.base import Record, Stored
from assay.records.scores import Estimate


class SettingChange(Record):
    tool: str | None  # None for a setting of the whole run
    setting: str
    before: str | None  # None where it was not set, or not recorded
    after: str | None


class Flip(Record):
    """A task whose trials all passed, or all failed, in just one of the runs."""

    task: str
    subject: str
    before: int  # trials passed
    after: int


class ToolChange(Record):
    tool: str
    tasks: int  # that it completed in both runs
    pass_all_before: Estimate
    pass_all_after: Estimate
    pass_at_1_before: Estimate
    pass_at_1_after: Estimate
    p_value: float  # two-sided for a drop, and 1 for a rise
    p_adjusted: float
    worse: bool
    flips: tuple[Flip, ...]  # the largest drop first


class RunChanges(Stored):
    n: int
    worse: tuple[str, ...]  # the tools whose drop is significant
    sentence: str
    caveats: tuple[str, ...]
    setup: tuple[SettingChange, ...]
    tools: tuple[ToolChange, ...]
