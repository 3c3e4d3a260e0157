"""How a language declares the linters, formatters and type checkers that a project has configured."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

from assay.ecosystems.base import Failure, Provisioner
from assay.history import Snapshot
from assay.records.lint import LinterKind, LintFinding
from assay.records.lock import Lock

LINTERS = "/opt/assay/linters"
ReadFindings = Callable[[str], Iterable[LintFinding]]  # raises ValueError for output that is no report


@dataclass(frozen=True)
class LintedProject:
    """As it is when the task starts, so nothing of the fix reaches a tool by way of a linter."""

    parent: Snapshot
    folder: str
    day: date
    lock: Lock  # the task's
    is_test: Callable[[str], bool]


@dataclass(frozen=True)
class LinterPackage:
    """A program that the task's environment lacks. It is mounted apart, so the task's lock stays as it is."""

    name: str
    conda: tuple[str, ...] = ()  # specs; the first that can be had is taken, as of the commit's day
    lock: Callable[[Provisioner], Lock | Failure] | None = None  # its build leaves bin/NAME
    launcher: str = ""  # a script to take its place on the PATH, where it needs variables of its own

    @property
    def folder(self) -> str:
        return f"{LINTERS}/{self.name}"

    @property
    def program(self) -> str:
        return f"{self.folder}/bin/{self.name}"


@dataclass(frozen=True, kw_only=True)
class Linter:
    """Its paths are relative to `folder`, where it starts, in the task's activated environment."""

    name: str
    kind: LinterKind
    folder: str
    covers: Callable[[str], bool]
    command: str  # a formatter's rewrites the files
    takes: Literal["files", "folders", "nothing"] = "files"  # those that changed, as "$@"
    read: ReadFindings | None = None  # its standard output; None for a formatter
    exit_codes: tuple[int, ...] = (1,)  # those that mean findings
    keeps_cache: bool = False  # in WARM, where it must be keyed by content or by the files' times
    package: LinterPackage | None = None


def by_line(pattern: str) -> ReadFindings:
    """For a finding on each line. The groups are named `path`, `line`, `message` and, maybe, `rule`."""

    def read(output: str) -> Iterator[LintFinding]:
        for found in re.finditer(f"^{pattern}$", output, re.M):
            yield LintFinding.model_validate({key: text for key, text in found.groupdict().items() if text})

    return read
