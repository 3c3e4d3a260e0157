"""Resuming a run: what each slot still needs, and which records no longer count.

A stored diff is scored again; its tool does not run again.
"""

import re
from enum import Enum, auto

from assay.gateway.faults import is_overflow
from assay.gateway.ledger import read_calls
from assay.records.call import CallResult
from assay.records.run import (
    NULL,
    SCORING_RULES,
    StoredAttempt,
    Trial,
    TrialOutcome,
)
from assay.trials.plan import Plan
from assay.trials.store import REQUESTS_FILE, RunFolder, Slot


class Outstanding(Enum):
    NOTHING = auto()
    ATTEMPT = auto()
    VERDICT = auto()  # its attempt is stored
    NEW_VERDICT = auto()


def outstanding(folder: RunFolder, plan: Plan, slot: Slot) -> Outstanding:
    trial = folder.trials.get(slot)
    if trial is None or trial.solved is None:
        if folder.has_attempt(slot):
            return Outstanding.VERDICT
        return Outstanding.NOTHING if folder.is_retired(slot.tool) else Outstanding.ATTEMPT
    if trial.rules < SCORING_RULES or trial.task_hash != plan.tasks[slot.task].content_hash:
        return Outstanding.NEW_VERDICT
    failed_tests = (
        not trial.solved and trial.test_log is not None and trial.outcome is not TrialOutcome.NO_EDIT
    )
    newly_flaky = set(folder.manifest.flaky.get(slot.task, ())) - set(trial.ungraded)
    return (
        Outstanding.NEW_VERDICT if failed_tests and newly_flaky and slot.tool != NULL else Outstanding.NOTHING
    )


def reopened(folder: RunFolder, slot: Slot) -> StoredAttempt:
    """The attempt behind a verdict. What a limit settled stays settled."""
    trial = folder.trials[slot]
    if folder.has_attempt(slot):
        stored = folder.load_attempt(slot)
        judged = stored.trial.model_copy(update={"judgement": trial.judgement})
        return stored.model_copy(update={"trial": judged, "final": True})
    if trial.outcome is TrialOutcome.NO_EDIT:
        trial = trial.model_copy(update={"solved": None})
    elif trial.test_log is not None:
        trial = trial.model_copy(update={"solved": None, "detail": ""})
    return StoredAttempt(trial=trial, final=True)


def forget_unversioned(folder: RunFolder, plan: Plan) -> None:
    """Nothing shows that a Python tool without a `version` is still the one that made the stored trials."""
    for spec in plan.tools:
        if not spec.resumable:
            folder.forget(spec.info.name)


def forget_unused_pilot(folder: RunFolder) -> None:
    """Sets aside a pilot's trials of the tools and tasks that the user then changed or did without."""
    before, now = folder.opened_as, folder.manifest
    hashes = {tool.name: tool.content_hash for tool in now.tools}
    for tool in before.tools:
        if tool.name in before.piloted and hashes.get(tool.name) != tool.content_hash:
            folder.forget(tool.name)
    if unused := {task.id for task in before.tasks} - {task.id for task in now.tasks}:
        for tool in before.tools:
            folder.forget(tool.name, unused)


def void_unmeasured(folder: RunFolder, plan: Plan) -> None:
    """Makes missing the trials for which scoring the diff again would not correct the first rules."""
    replayed = {spec.info.name for spec in plan.tools if not spec.prompted}
    for slot, trial in list(folder.trials.items()):
        if trial.rules >= SCORING_RULES or trial.solved is None:
            continue
        # The real fix and patches made elsewhere cost nothing to make again, and may have lost files.
        free = slot.tool in replayed or any(each.name == slot.tool for each in folder.controls)
        if cause := "The scoring rules have changed." if free else _never_measured(folder, trial):
            folder.keep_earlier(slot)
            lost = {"solved": None, "outcome": TrialOutcome.HARNESS_ERROR, "detail": cause}
            folder.add(trial.model_copy(update=lost))


def _never_measured(folder: RunFolder, trial: Trial) -> str:
    if trial.solved or trial.rules > 1 or trial.outcome is TrialOutcome.OVER_BUDGET:
        return ""
    if re.match(r"It changed nothing and exited with 12[67]\.", trial.detail):
        return "The tool did not start."
    calls = read_calls(folder.path / Slot.of(trial).folder / REQUESTS_FILE)
    sent = [call for call in calls if call.result is not CallResult.REFUSED]
    if sent and sent[-1].result is CallResult.BAD_REQUEST and not is_overflow(sent[-1].detail):
        return f"The provider refused its last call, and no control was run. {sent[-1].detail}"
    return ""
