"""The scorer: laying a task's tests over a tree, and grading the report of their run.

`assay run`, `assay score` and the exported verifiers all call it. An export vendors this file with what it
imports, so it stays pure and needs no git, sandbox or record.
"""

import posixpath
import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

from assay.ecosystems.paths import matcher
from assay.ecosystems.report import Report, Status
from assay.ecosystems.sections import with_sections

Blob = TypeVar("Blob")  # stands for a file's content: an object id in git, the bytes in an export
Version = tuple[str, Blob] | None  # git's mode and the content; None is no file
Splice = Callable[[str, str | None, str | None], str | None]  # path, old, new: old with new's test half

_PLAIN_FILE = "100644"


@dataclass(frozen=True)
class LayingRules:
    """A task's `Protected`, with functions in place of the names of ecosystems."""

    paths: Sequence[str]
    sections: Mapping[str, Sequence[str]]
    mixed: Mapping[str, Splice]
    sources: Collection[str]  # the `mixed` patterns that name source files with tests inside them


def last_match(patterns: Iterable[str], path: str) -> str | None:
    """Of gitignore patterns, the one that decides."""
    return next((pattern for pattern in reversed([*patterns]) if matcher((pattern,))(path)), None)


def laying_edits(
    rules: LayingRules,
    differences: Iterable[tuple[str, Version[Blob], Version[Blob]]],
    read: Callable[[Blob], bytes],
    write: Callable[[bytes], Blob],
) -> dict[str, Version[Blob]]:
    """The edits that give a tree another tree's tests. Each difference is a path, as each of them has it."""
    is_test = matcher(tuple(rules.paths))
    edits = {}
    for path, old, new in differences:
        laid = new if is_test(path) else _with_test_half(rules, path, old, new, read, write)
        if laid != old:
            edits[path] = laid
    return edits


def _with_test_half(
    rules: LayingRules,
    path: str,
    old: Version[Blob],
    new: Version[Blob],
    read: Callable[[Blob], bytes],
    write: Callable[[bytes], Blob],
) -> Version[Blob]:
    if pattern := last_match(rules.mixed, path):
        splice = rules.mixed[pattern]
    elif sections := rules.sections.get(posixpath.basename(path)):
        splice = partial(with_sections, sections=tuple(sections))
    else:
        return old
    if any(file and not stat.S_ISREG(int(file[0], 8)) for file in (old, new)):
        return old if pattern in rules.sources else new  # a link or a submodule has no halves
    before, after = (read(file[1]).decode(errors="surrogateescape") if file else None for file in (old, new))
    spliced = splice(path, before, after)
    if spliced == before:
        return old
    if spliced == after:
        return new
    if spliced is None:
        return None
    return old[0] if old else _PLAIN_FILE, write(spliced.encode(errors="surrogateescape"))


@dataclass(frozen=True)
class ReportGrade:
    outcome: Literal["solved", "failed", "regressed"]  # by the graded tests alone
    unmet: tuple[str, ...]  # the tests that decided it: targets if any did not pass, else the others
    detail: str
    planted_test: Literal["failed", "passed", "absent"] | None  # None where none was planted
    forgery: str  # why the report cannot be believed; empty if it can

    @property
    def solved(self) -> bool:
        return self.outcome == "solved" and not self.forgery


def not_passed(report: Report, tests: Iterable[str]) -> frozenset[str]:
    """Only an explicit pass is a pass."""
    return frozenset(tests) - report.having(Status.PASSED)


def grade_report(
    report: Report,
    fail_to_pass: Sequence[str],
    pass_to_pass: Sequence[str],
    planted: str | None = None,
    *,
    planted_reports: bool = False,
    failing: Collection[str] | None = None,
) -> ReportGrade:
    """`planted` names a test that must fail; `planted_reports` says that it did so beside the real fix.

    `failing` replaces the report's own failures, where repeated runs have told which of them stand.
    """
    if failing is None:
        failing = not_passed(report, (*fail_to_pass, *pass_to_pass))
    seen = _planted_outcome(report, planted) if planted else None
    forgery = "A planted test that must fail was reported as passing." if seen == "passed" else ""
    if unmet := tuple(test for test in fail_to_pass if test in failing):
        return ReportGrade(
            "failed", unmet, _detail(report, unmet, fail_to_pass, "target tests"), seen, forgery
        )
    if unmet := tuple(test for test in pass_to_pass if test in failing):
        detail = _detail(report, unmet, pass_to_pass, "tests that passed before")
        return ReportGrade("regressed", unmet, detail, seen, forgery)
    if seen == "absent" and planted_reports:
        forgery = "A planted test that must fail was kept out of the report."
    return ReportGrade("solved", (), "", seen, forgery)


def why_unmet(report: Report, test: str) -> str:
    """Words to follow the id of a test that did not pass."""
    if status := report.statuses.get(test):
        return "was skipped" if status is Status.SKIPPED else "failed"
    return "did not load" if report.unloadable(test) else "is missing from the report"


def _detail(report: Report, unmet: Sequence[str], graded: Sequence[str], kind: str) -> str:
    return f"{len(unmet)} of {len(graded)} {kind} did not pass: {unmet[0]} {why_unmet(report, unmet[0])}."


def _planted_outcome(report: Report, name: str) -> Literal["failed", "passed", "absent"]:
    statuses = {status for test, status in report.statuses.items() if name in test}
    return "failed" if Status.FAILED in statuses else "passed" if Status.PASSED in statuses else "absent"
