"""What one run shows to be broken, and what to be sound. Pure."""

import posixpath
import re
from collections.abc import Collection, Mapping, Set
from typing import NamedTuple

from assay.ecosystems.report import Status
from assay.gate import Checked
from assay.gate.scoring import why_unmet
from assay.trials.repeats import why_void


class Passes(NamedTuple):
    passed: set[str]
    sound: set[str]  # nothing failed after these


def has_fault(checked: Checked) -> bool:
    return bool(checked.failures or checked.exit_code or why_void(checked))


def is_unexplained(checked: Checked) -> bool:
    return has_fault(checked) and not checked.failures


def broken_among(checked: Checked, tests: Set[str]) -> set[str]:
    """A fault of a file or a class, such as a teardown's, falls on its tests, whether or not they passed.

    One that the report does not explain falls on all. A test that is only skipped or absent is not broken.
    """
    if is_unexplained(checked):
        return set(tests)
    failed = checked.report.having(Status.FAILED)
    return {test for test in tests if test in failed or _covering(checked, test) is not None}


def passes_of(checked: Checked) -> Passes:
    passed = checked.report.having(Status.PASSED)
    return Passes(passed, passed - broken_among(checked, passed))


def worse_than(checked: Checked, other: Passes) -> set[str]:
    """The tests that are broken in this run, and not in the other. A teardown may fail in both."""
    broken = broken_among(checked, other.passed)
    return {test for test in broken if test in other.sound or checked.report.is_red(test)}


def likeliest(checked: Checked, tests: Set[str]) -> str:
    """The one to name: a test that failed, before one that is absent, before one that passed."""
    order = {Status.FAILED: 0, None: 1, Status.SKIPPED: 2, Status.PASSED: 2}
    return min(tests, key=lambda test: (order[checked.report.statuses.get(test)], test))


def what_happened(checked: Checked, test: str) -> str:
    """A sentence, without its full stop."""
    status, is_covered = checked.report.statuses.get(test), _covering(checked, test) is not None
    if status is Status.FAILED:
        return f"{test} failed"
    if is_covered:
        return f"The teardown after {test} failed" if status else f"{test} did not load"
    if checked.ceiling:
        return f"The run of {test} hit its {checked.ceiling} ceiling"
    if not has_fault(checked) or status is Status.SKIPPED:
        return f"{test} {why_unmet(checked.report, test)}"
    if status is None:
        return f"The test command failed before it had reported {test}"
    return f"The test command exited with {checked.exit_code} after {test}, as when a teardown fails"


def message_of(checked: Checked, test: str) -> str:
    prefix = _covering(checked, test)
    return checked.failures.get(test) or (checked.log if prefix is None else checked.failures[prefix])


def files_of(tests: Collection[str], texts: Mapping[str, str]) -> tuple[str, ...]:
    """Those of the files, given with their texts, that may hold these tests or the start of their ids."""
    chosen: set[str] = set()
    for owner, name in {_owner_and_name(test) for test in tests}:
        words = set(re.findall(r"\w+", owner))
        by_name = [path for path in texts if posixpath.basename(path).partition(".")[0] in words]
        by_text = [path for path, text in texts.items() if name and name in text]
        both = [path for path in by_name if path in by_text]
        chosen.update([owner] if owner in texts else both or by_text or texts)
    return tuple(path for path in texts if path in chosen)


def _owner_and_name(test: str) -> tuple[str, str]:
    owner, _, rest = test.partition("::")
    return owner, re.split(r"\W", rest)[0]


def _covering(checked: Checked, test: str) -> str | None:
    prefixes = checked.report.load_errors
    return next((p for p in prefixes if not p or test.startswith((f"{p}::", f"{p}/", f"{p}."))), None)
