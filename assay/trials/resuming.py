"""Resuming a run: whether it is the one that is asked for, what carries over, and what each slot still needs.

A stored diff is scored again; its tool does not run again.
"""

import re
from enum import Enum, auto
from pathlib import Path

from assay.errors import InputError
from assay.gateway.faults import is_overflow
from assay.gateway.ledger import read_calls
from assay.records.call import CallResult
from assay.records.review import EXCLUDED
from assay.records.run import (
    GROUND_TRUTH,
    NULL,
    SCORING_RULES,
    RunManifest,
    StoredAttempt,
    TaskInfo,
    ToolInfo,
    Trial,
    TrialOutcome,
)
from assay.suite.layout import Layout
from assay.suite.runs import Run, trial_file
from assay.trials.plan import Plan
from assay.trials.store import REQUESTS_FILE, RunFolder, Slot


def resumed(earlier: Run, new: RunManifest, plan: Plan) -> RunManifest:
    old = earlier.manifest
    tools = tuple(_carried(earlier, tool, plan) for tool in new.tools)
    if difference := _difference(earlier, new.model_copy(update={"tools": tools}), plan):
        raise InputError(
            f"{earlier.folder} holds a run with {difference}.",
            "Repeat its settings to resume it, or choose another --out.",
        )
    tables = dict.fromkeys([*(old.price_table or "").split("; "), new.price_table])
    kept = {field: getattr(old, field) for field in ("flaky", "started", "earlier_sizes")}
    kept["left_out"] = new.left_out | {name: why for name, why in old.left_out.items() if why != EXCLUDED}
    price_table = "; ".join(filter(None, tables)) or None
    return new.model_copy(update=kept | {"tools": tools, "price_table": price_table})


def _carried(earlier: Run, new: ToolInfo, plan: Plan) -> ToolInfo:
    """A preset or the baseline changes with Assay. Its diffs are still scored, but it adds no trial."""
    old = next((tool for tool in earlier.manifest.tools if tool.name == new.name), new)
    if old.content_hash == new.content_hash:
        return new
    ours = new.role == "baseline" or any(each.preset and each.info == new for each in plan.tools)
    alike = (old.model, old.budget_usd, old.seconds) == (new.model, new.budget_usd, new.seconds)
    upgraded = not old.replaced_by and any(trial.rules < SCORING_RULES for trial in earlier.trials)
    if old.replaced_by == new.content_hash or (ours and alike and upgraded):
        return old.model_copy(update={"replaced_by": new.content_hash})
    return new


def _difference(earlier: Run, new: RunManifest, plan: Plan) -> str | None:
    old = earlier.manifest
    old_tools, new_tools = ({tool.name: tool.content_hash for tool in each.tools} for each in (old, new))
    afresh = {spec.info.name for spec in plan.tools if not spec.resumable}
    changed = [name for name in old_tools if old_tools[name] != new_tools.get(name) and name not in afresh]
    tasks = {task.id: task for task in new.tasks}
    same_tasks = tasks.keys() == {task.id for task in old.tasks} and all(
        _is_same(earlier, task, tasks[task.id], plan.suite.folder) for task in old.tasks
    )
    made_elsewhere = any(not spec.prompted for spec in plan.tools)  # what was seen is then a label
    differences = {
        f"-n {old.n}": old.n != new.n,
        f"--tests {old.tests}": old.tests != new.tests and not made_elsewhere,
        f"--attempts {old.attempts}": old.attempts != new.attempts,
        f"--wider-seconds {old.wider_seconds or 0:g}": old.wider_seconds not in (None, new.wider_seconds),
        f"--sandbox {old.sandbox.kind}": old.sandbox.kind != new.sandbox.kind,
        f"other tools ({', '.join(old_tools)})": old_tools.keys() != new_tools.keys(),
        f"other settings or another time limit for {', '.join(changed)}": bool(changed),
        f"other tasks ({len(old.tasks)} of the suite {old.suite.name})": not same_tasks,
        f"the judge {old.judge}" if old.judge else "no judge": old.judge != new.judge,
    }
    return next((words for words, differs in differences.items() if differs), None)


def _is_same(earlier: Run, old: TaskInfo, new: TaskInfo, suite: Path) -> bool:
    if new.reworded and not old.identity:
        return False  # that release had only mined statements
    if old.identity or old.content_hash == new.content_hash:
        return old.identity in ("", new.identity)
    # The first release stored no identity. Its control kept the prompt and the fix, which is what tools saw.
    folder, task = f"trials/{old.id}/{GROUND_TRUTH}/1", Layout(suite).tasks / new.id
    prompt, diff = (trial_file(earlier.folder, f"{folder}/{name}") for name in ("prompt.md", "diff.patch"))
    if prompt is None or diff is None:
        return False
    statement = (task / "statement.md").read_text().strip()
    return statement in prompt.read_text() and diff.read_text("latin-1") == (
        task / "solution.patch"
    ).read_text("latin-1")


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
