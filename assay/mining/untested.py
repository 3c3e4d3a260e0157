"""A commit whose own tests cannot pass here gives no task, since an empty stub would solve it."""

import re
from dataclasses import replace

from assay.audit import Flag, untested
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.needs import Need
from assay.ecosystems.report import Report, Status
from assay.mining.verdicts import CommitResult, quote
from assay.records.task import Task
from assay.records.verdict import Reason

# Looser than what makes a failure ours elsewhere: here the commit is lost either way.
_SERVICE = r"(broker|database|server|docker|redis|postgres|mysql|mongo|kafka|rabbit|amqp|memcache)"
_ABSENT = re.compile(
    rf"(?i)connection refused|ECONNREFUSED|\b(no|needs?|requires?|without|set)( \w+)? \W?\w*{_SERVICE}"
    rf"|{_SERVICE}.{{0,30}}\b(not (available|running|reachable|set)|un(available|reachable|set)|is required)"
)


def untested_change(kept: CommitResult, task: Task, change: ChangeView) -> CommitResult | None:
    assert kept.green
    hollow = _hollow(kept.green).intersection(task.fail_to_pass)
    if not (hollow or Flag.UNTESTED_CHANGE in task.flags):
        return None
    targets = tuple(test for test in task.fail_to_pass if test not in hollow)
    idle = untested(change.commit.store, task.model_copy(update={"fail_to_pass": targets}))
    if not idle:
        return None
    reason, detail, quoted = _why_idle(idle, kept.green, kept.ecosystem, change)
    note = "Its only targets are old tests that need the code to load, so an empty stub would pass."
    evidence = f"{quoted}\n\n{note}".strip()
    return replace(kept, reason=reason, detail=detail, evidence=evidence, graded=None, green=None, plan=None)


def _hollow(green: Report) -> set[str]:
    """The tests that pass only because all their subtests were skipped."""
    with_skips = {test.rpartition("/")[0] for test in green.having(Status.SKIPPED)}
    return with_skips - {test.rpartition("/")[0] for test in green.having(Status.PASSED)}


def _why_idle(names: list[str], green: Report, ecosystem: str, change: ChangeView) -> tuple[Reason, str, str]:
    """Why the change's own tests did not pass with the fix: a reason, its detail and its evidence."""
    unpassed = green.statuses.keys() - green.having(Status.PASSED)
    own = {test for test in unpassed if any(name in test for name in names)} or unpassed
    messages = {test: green.messages.get(test, "") for test in sorted(own)}
    for test, message in messages.items():
        need = ECOSYSTEMS[ecosystem].need(message, change)
        if not need and _ABSENT.search(message):
            need = Need(Reason.NEEDS_SERVICE, "a database or another service")
        if need:
            return need.reason, f"needs {need.what}", quote({test: message})
    if own & green.having(Status.FAILED):
        return Reason.STILL_RED, "its new tests fail", quote(messages)
    return Reason.NO_TESTS_EXECUTED, "its new tests are skipped", quote(messages)
