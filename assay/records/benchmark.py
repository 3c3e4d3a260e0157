"""What marks a suite as a public benchmark, and the protocol that it is run by."""

from typing import Literal

from assay.records.base import Record
from assay.records.verdict import Reason

Visibility = Literal["visible", "hidden"]

ALREADY_PASSES = "already_passes"  # a task's flag: its tests pass before any change
REFERENCE_FAILS = "reference_fails"  # a task's flag: the benchmark's own solution does not pass
UNPINNED_TOOLCHAIN = "unpinned_toolchain"  # a task's flag: it was imported offline


class RunProtocol(Record):
    """How a suite is run, unless the command says otherwise."""

    n: int
    tests: Visibility
    attempts: int


class Benchmark(Record):
    name: str
    size: int  # its problems, whether or not they were imported
    protocol: RunProtocol
    public: bool = True  # false for the user's own problems in a public benchmark's format


class Listing(Record):
    """One problem, as the benchmark knows it."""

    name: str  # the benchmark's own id
    language: str  # also the task's `directory`
    function: str | None = None  # where the answer is one function, which a completion can then supply
    editable: tuple[str, ...]
    note: str = ""  # why it is flagged
    repository: str = ""  # where it is a change to one. Then any file but its tests is editable


class TargetDifferences(Record):
    """Between a row's published tests and those that the gate grades."""

    pass_without_fix: tuple[str, ...] = ()  # of its FAIL_TO_PASS
    not_graded: tuple[str, ...] = ()  # the same: they did not run, varied, or failed with the fix
    not_published: tuple[str, ...] = ()  # our targets that its FAIL_TO_PASS lacks
    pass_to_pass_not_graded: tuple[str, ...] = ()

    @property
    def agree(self) -> bool:
        return not (self.pass_without_fix or self.not_graded or self.not_published)


class RowOutcome(Record):
    """What became of one row in SWE-bench's format."""

    commit: str = ""  # that was made of it, and names its verdict. Empty if none could be made
    file: str = ""  # this and the clone are where that commit can be made again
    clone: str = ""
    reason: Reason | None = None  # the gate's, for losing it
    detail: str = ""
    targets: TargetDifferences | None = None  # for a task whose row lists FAIL_TO_PASS

    @property
    def why_lost(self) -> str:
        """Empty if it was kept."""
        return ": ".join(filter(None, (self.reason, self.detail)))
