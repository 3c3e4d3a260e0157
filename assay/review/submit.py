"""Scoring a checkout into a run. Its changes are stored as an attempt, and go on from there as any other."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from assay.cache import Cache
from assay.config.tools import ToolSettings, check_tool_name
from assay.errors import AssayError, InputError
from assay.gateway.ledger import RunLedger
from assay.gateway.provider import Backoffs
from assay.progress import Progress
from assay.records.base import digest
from assay.records.review import Checkout
from assay.records.run import (
    GROUND_TRUTH,
    NULL,
    SCORING_RULES,
    RunManifest,
    StoredAttempt,
    TaskInfo,
    ToolInfo,
    Trial,
)
from assay.records.task import Task
from assay.review.checkout import START_AGAIN, open_checkout, prompt_in
from assay.review.work_folder import changes_in
from assay.suite import Suite
from assay.suite.runs import Run
from assay.trials.attempt import unattempted
from assay.trials.plan import Plan, task_info
from assay.trials.predictions import with_time_limit
from assay.trials.prompt import prompts_for, start_tree
from assay.trials.refusals import is_same_task
from assay.trials.resuming import void_unmeasured
from assay.trials.schedule import Schedule
from assay.trials.store import Evidence, RunFolder, Slot, begun_run, open_run_folder, spent_in
from assay.trials.worker import open_trial_worker
from assay.workers import Placement, open_backend


@dataclass(frozen=True)
class Submission:
    folder: Path
    tool: str
    run: Path
    cost: float | None = None
    seconds: float | None = None
    settings: ToolSettings | None = None  # the tool's table in assay.toml
    suite: Path | None = None
    n: int | None = None  # for a run that is not there yet
    sandbox: str = "auto"


def submit(submission: Submission, cache: Cache, progress: Progress) -> Trial:
    checkout, suite, task = open_checkout(submission.folder, submission.suite, cache)
    tool, out = _described(submission), submission.run
    earlier = begun_run(out)
    if earlier:
        _check_settings(earlier.manifest.for_task(task.id), submission)
    prompt = prompt_in(earlier, suite, task, checkout.tests, cache)
    if digest(prompt) != checkout.prompt:
        raise InputError(f"{submission.folder} has another prompt than {out} gives.", START_AGAIN)
    attempt, evidence = _attempt(submission, checkout, suite, task, cache)
    plan = (
        _scoring_plan(earlier, suite, task, cache)
        if earlier
        else _new_plan(submission, checkout, suite, cache)
    )

    prefer = (earlier.manifest if earlier else suite.manifest.settings).sandbox.kind
    kind = prefer if earlier else submission.sandbox
    with suite.held(), open_backend(Placement(kind, prefer), cache, progress) as backend:
        manifest = earlier.manifest if earlier else plan.manifest(backend.sandbox, cache)
        with open_run_folder(out, manifest, lambda run: run.manifest) as folder:
            if folder.manifest != manifest:
                raise InputError(f"{out} has changed meanwhile.", "Repeat the command.")
            tool = _as_held(manifest, tool, is_described=submission.settings is not None)
            slot = _slot_for(folder, tool, attempt)
            _enter(folder, plan, tool)
            _store(folder, slot, tool, attempt, evidence | {"prompt": prompt})
            ledger = RunLedger(spent_in(out))
            with backend.executor(partial(open_trial_worker, plan, out), ledger, Backoffs()) as executor:
                _score(folder, plan, slot, Schedule(plan, folder, ledger, executor, progress))
            trial = folder.trials[slot]
    if trial.solved is None:
        raise AssayError(trial.detail, "Repeat the command once that is put right.")
    return trial


def _described(submission: Submission) -> ToolInfo:
    try:
        name = check_tool_name(submission.tool)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    fields = ("version", "model", "seat_usd", "demonstration")
    described = submission.settings.model_dump(include=set(fields)) if submission.settings else {}
    content_hash = digest(name, "outside the sandbox", described.get("version"), described.get("model"))
    return ToolInfo(name=name, role="candidate", content_hash=content_hash, outside_sandbox=True, **described)


def _check_settings(manifest: RunManifest, submission: Submission) -> None:
    if submission.n not in (None, manifest.n):
        raise InputError(f"{submission.run} holds a run with -n {manifest.n}.", "Leave -n out.")
    if submission.sandbox not in ("auto", manifest.sandbox.kind):
        raise InputError(f"{submission.run} holds a run with --sandbox {manifest.sandbox.kind}.")


def _attempt(
    submission: Submission, checkout: Checkout, suite: Suite, task: Task, cache: Cache
) -> tuple[StoredAttempt, Evidence]:
    start = start_tree(task, checkout.tests)
    with suite.objects(cache) as store:
        changes = changes_in(submission.folder, store, task, start)
        diff = store.patch(start, changes.tree)
    known = {
        "cost_usd": submission.cost,
        "seconds": submission.seconds,
        "attempts": 1,
        "rules": SCORING_RULES,
        "dropped": changes.dropped,
        "checkout": digest(checkout.id, str(submission.folder.resolve())),
        "task_hash": task.content_hash,
    }
    trial = unattempted(Slot(task.id, submission.tool, 1)).model_copy(update=known)
    return StoredAttempt(trial=trial, tree=changes.tree, final=True), {"diff": diff}


def _new_plan(submission: Submission, checkout: Checkout, suite: Suite, cache: Cache) -> Plan:
    """Of the whole suite, so that nobody picks the tasks by which of them the tool solved."""
    prompts = prompts_for(suite, suite.tasks, checkout.tests, cache)
    tasks = {task.id: task for task in suite.tasks if task.id not in prompts.left_out}
    return Plan(suite, tasks, [], submission.n or 1, checkout.tests, prompts, left_out=prompts.left_out)


def _scoring_plan(run: Run, suite: Suite, task: Task, cache: Cache) -> Plan:
    """With the tasks that older rules scored, as no report mixes two scorers."""
    manifest = run.manifest.for_task(task.id)
    due = {task.id, *(trial.task for trial in run.trials if trial.rules < SCORING_RULES)}
    held = [each for each in manifest.tasks if each.id in due]
    tasks = {
        each.id: with_time_limit(suite.task(each.id), manifest.test_seconds)
        for each in held
        if each.id in suite.manifest.tasks
    }
    plan = Plan(
        suite,
        tasks,
        [],
        manifest.n,
        manifest.tests,
        prompts_for(suite, tasks.values(), manifest.tests, cache),
        controls_first=manifest.controls_first,
        test_seconds=manifest.test_seconds,
    )
    for each in held:
        if each.id not in tasks or not is_same_task(run, each, task_info(suite, tasks[each.id]), plan):
            raise InputError(f"The task {each.id} of {run.folder} is not the same in {suite.folder}.")
    return plan if manifest.wider_seconds is None else replace(plan, wider_seconds=manifest.wider_seconds)


def _as_held(manifest: RunManifest, tool: ToolInfo, is_described: bool) -> ToolInfo:
    """With no table in assay.toml, it stays as the run knows it."""
    held = next((each for each in manifest.tools if each.name.casefold() == tool.name.casefold()), tool)
    if not held.outside_sandbox or held.name != tool.name:
        raise InputError(f"The run has another tool called {held.name}.", "Choose another name.")
    if is_described and held.content_hash != tool.content_hash:
        raise InputError(f"The run holds {tool.name} with another version or model.", "Choose another name.")
    return tool if is_described else held


def _slot_for(folder: RunFolder, tool: ToolInfo, attempt: StoredAttempt) -> Slot:
    """The tool's next trial of the task, unless the checkout is there already."""
    task = attempt.trial.task
    n = folder.manifest.trials_of(tool, task)
    for slot in (Slot(task, tool.name, number) for number in range(1, n + 1)):
        if not folder.has_attempt(slot):
            return slot
        if (stored := folder.load_attempt(slot)).trial.checkout == attempt.trial.checkout:
            if stored.tree != attempt.tree:  # a second chance, with the verdict in view
                raise InputError(
                    f"This checkout is trial {slot.trial} of {tool.name} already, and has changed since.",
                    "Each trial needs a checkout of its own.",
                )
            return slot
    raise InputError(
        f"{tool.name} has had all its trials of {task}: the run's n is {n}.",
        "For more, repeat `assay run` with a larger -n.",
    )


def _enter(folder: RunFolder, plan: Plan, tool: ToolInfo) -> None:
    """Adds the tool, and what the verdicts to come will depend on."""
    tools = {each.name: each for each in folder.manifest.tools} | {tool.name: tool}
    tasks = tuple(_as_now(each, plan) if each.id in plan.tasks else each for each in folder.manifest.tasks)
    folder.amend(tools=tuple(tools.values()), tasks=tasks)
    if folder.manifest.wider_seconds is None and not folder.manifest.suite.benchmark:  # by older rules
        folder.amend(wider_seconds=plan.wider_seconds)


def _as_now(held: TaskInfo, plan: Plan) -> TaskInfo:
    now = task_info(plan.suite, plan.tasks[held.id], held.instruction_files)
    # A report takes an identity to mean that the run looked for instruction files, which older ones did not.
    return now if held.identity or now.reworded else now.model_copy(update={"identity": ""})


def _store(folder: RunFolder, slot: Slot, tool: ToolInfo, attempt: StoredAttempt, evidence: Evidence) -> None:
    """A checkout that comes again changes only what is declared, as a cost may be known only later."""
    changed = {"trial": slot.trial, "tool_hash": tool.content_hash}
    if folder.has_attempt(slot):
        changed = attempt.trial.model_dump(include={"cost_usd", "seconds"}, exclude_none=True)
        attempt, evidence = folder.load_attempt(slot), {}
    folder.save_attempt(
        attempt.model_copy(update={"trial": attempt.trial.model_copy(update=changed)}), evidence
    )
    if slot in folder.trials:
        folder.add(folder.trials[slot].model_copy(update=changed))


def _score(folder: RunFolder, plan: Plan, slot: Slot, schedule: Schedule) -> None:
    """The other tools' diffs too, where the rules have changed or this finds a test to be flaky."""
    void_unmeasured(folder, plan)
    scored = [each for each, trial in folder.trials.items() if trial.solved is not None]
    tasks = [
        task for task in plan.tasks if task == slot.task or any(task == each.task for each in folder.trials)
    ]
    schedule.complete("Controls", [Slot(task, each.name, 1) for task in tasks for each in folder.controls])
    others = [each for each in scored if each.task in plan.tasks and each.tool not in (GROUND_TRUTH, NULL)]
    schedule.complete("Scoring", list(dict.fromkeys([slot, *others])))
