"""What marks a suite as a public benchmark, and the protocol that it is run by."""

from typing import Literal

from assay.records.base import Record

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
