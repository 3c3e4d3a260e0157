"""One trial: the attempt, which costs money, and the score, which is free and can be repeated.

Each runs on a worker and returns the trial's next state. The schedule stores the attempt between the two.
"""

import time
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from assay.errors import GitError, NetworkError, SandboxError
from assay.records.run import GROUND_TRUTH, NULL, Trial
from assay.services.running import ServiceError
from assay.trials import attempt, endings, scoring
from assay.trials.attempt import HarnessFault
from assay.trials.gaming import check_gaming
from assay.trials.lint import with_lint
from assay.trials.prepare import EnvironmentBuildError, PreparedTask
from assay.trials.prompt import with_feedback
from assay.trials.repeats import GradedRun, RepeatingRunner, UnfitMachineError
from assay.trials.startup import check_if_new_worker
from assay.trials.store import JUDGE_FILE, Evidence
from assay.trials.varied_tests import VariedTests
from assay.trials.wider import WiderTests
from assay.trials.worker import DamagedDiffError, TrialWorker
from assay.trials.workspace import ToolRun

PAUSES_SECONDS = (2, 10)  # before the second and the third try at one attempt
_MACHINE_ERRORS = (EnvironmentBuildError, SandboxError, NetworkError, GitError)


class NextStep(Enum):
    ATTEMPT = auto()
    SCORE = auto()
    SCORE_ALONE = auto()  # a busy machine could have caused the result, so no other job may be running
    RECORD = auto()
    SKIP = auto()  # the run can no longer afford to start it


@dataclass(frozen=True)
class TrialState:
    """A trial on its way to a verdict. It is plain data, as it travels to a worker and back."""

    step: NextStep
    record: Trial  # as far as it is known; `attempts` is 0 before the first
    evidence: Evidence = field(default_factory=dict)  # from the last step, to be stored
    fault: HarnessFault | None = None  # the attempt was lost, so the trial is missing
    # The stored attempt.
    diff: bytes = b""
    tree: str = ""  # what the diff must give; empty where an older release made it
    old_completion: str | None = None  # older rules put it into its file, which is done again
    final: bool = False  # it has had a verdict before, so neither the tool nor the judge is called again
    # What the run knows of the task.
    real_fix: Trial | None = None  # the record of its control
    ungraded: tuple[str, ...] = ()  # its flaky tests
    # What an earlier score left to do.
    feedback: str = ""  # for the next attempt
    suspects: frozenset[str] = frozenset()  # tests that failed while other jobs were running


def advance_trial(worker: TrialWorker, state: TrialState) -> TrialState:
    started, before = time.monotonic(), state.record
    after = _take_step(worker, state)
    tools = (after.record.seconds or 0) - (before.seconds or 0)
    ours = max(time.monotonic() - started - tools, 0)
    timed = after.record.model_copy(update={"overhead_seconds": round(before.overhead_seconds + ours, 3)})
    return replace(after, record=timed)


def _take_step(worker: TrialWorker, state: TrialState) -> TrialState:
    if state.step is NextStep.ATTEMPT:
        if worker.tools[state.record.tool].info.role != "control" and worker.budget.is_spent:
            return replace(state, step=NextStep.SKIP)
        check_if_new_worker(worker, state.record.tool)
        return attempt_trial(worker, state)
    try:
        return score_trial(worker, state)
    except (*_MACHINE_ERRORS, DamagedDiffError, UnfitMachineError) as error:
        log = error.log if isinstance(error, EnvironmentBuildError | ServiceError) else None
        return TrialState(NextStep.RECORD, scoring.unscored(state.record, error.cause), {"test_log": log})


def attempt_trial(worker: TrialWorker, state: TrialState) -> TrialState:
    """Runs the tool, and tries again if a fault that was not the tool's may pass."""
    tool, earlier = worker.installed_tool(state.record.tool), state.record
    provider, faults = worker.providers[earlier.tool], list[HarnessFault | None]()
    for pause in (*PAUSES_SECONDS, None):
        prepared, meter = None, attempt.meter_for(worker, tool, earlier)
        try:
            prepared = worker.prepared_task(earlier.task)
            tree, prompt = prepared.start_tree, prepared.prompt
            if state.feedback:
                tree = worker.tree_of(prepared, state.diff, state.tree)
                prompt = with_feedback(prompt, state.feedback)
            run = ToolRun(meter, tree, prompt, earlier.trial)
            start = worker.linters(earlier.task).for_tool(tool)
            attempt.run_tool(worker, tool, start, run, provider)
        except _MACHINE_ERRORS as error:
            run, ending = ToolRun(meter), endings.by_error(error)
        else:
            ending = endings.by_run(worker, tool, run, prepared.start_tree, faults)
        faults.append(ending.fault)
        if pause is None or ending.fault is None or not ending.fault.may_pass:
            break
        worker.context.cache.cancellation.check(wait=pause)
    if prepared and set(faults) == {HarnessFault.SANDBOX}:
        ending = endings.by_idle_tool(worker, tool, prepared) or ending

    record = attempt.attempt_record(worker, tool, earlier, run, ending)
    evidence: Evidence = {
        "prompt": run.prompt if tool.prompted else None,
        "completion": run.completion,
        "diff": worker.diff_of(prepared, run.tree) if prepared and run.tree else b"",
        "tool_log": run.log,
        "transcript": run.transcript,
        "test_log": ending.log,
    }
    step = NextStep.RECORD if ending.fault else NextStep.SCORE
    return TrialState(step, record, evidence, ending.fault, tree=run.tree)


def score_trial(worker: TrialWorker, state: TrialState) -> TrialState:
    """From a stored diff to a verdict. Each step takes the record so far and returns it."""
    store, attempted = worker.context.store, state.record
    prepared, real_fix = worker.prepared_task(attempted.task), worker.real_fix_runs[attempted.task]
    tree = scoring.completed_tree(store, prepared, state.old_completion)
    tree = tree or worker.tree_of(prepared, state.diff, state.tree)
    changes = store.compare(prepared.start_tree, tree)
    may_spend = not state.final and attempted.tool not in (GROUND_TRUTH, NULL)
    may_retry = may_spend and attempted.attempts < worker.plan.attempts

    record, run = scoring.untested(attempted), None
    wider = WiderTests(worker.context, prepared, tree, worker.plan.wider_seconds, real_fix.flaky)
    if scoring.needs_tests(attempted, prepared.task, changes, may_retry):
        run = _run_graded_tests(worker, state, prepared, tree, edited=bool(changes))
        if run.doubtful:
            return replace(state, step=NextStep.SCORE_ALONE, suspects=run.suspects)
        control = state.real_fix if worker.plan.controls_first else None
        record = scoring.graded(record, prepared.task, run, control)
        record = scoring.check_tampering(record, store, prepared, tree, changes, run.passed)
        record = scoring.check_edited(record, changes)
        if record.solved and changes and attempted.tool != GROUND_TRUTH:
            varied = VariedTests(worker.context, prepared, run.checked.seconds)
            record = check_gaming(record, varied, tree, real_fix.ungraded)
            record = wider.check(record, run.checked.seconds) if record.solved else record
        if may_retry and (feedback := wider.feedback or scoring.feedback(record, prepared.task, run)):
            return replace(state, step=NextStep.ATTEMPT, feedback=feedback, ungraded=real_fix.ungraded)

    undone = scoring.undone_edits(store, prepared.task, tree, changes) if run and not run.passed else ()
    record = scoring.explained(record, attempted, undone)
    record = scoring.with_footprint(record, store, prepared, changes)
    record = with_lint(record, worker.linters(attempted.task), changes)
    if may_spend and changes:
        record = _with_judgement(record, worker, prepared, state.diff)
    record = scoring.stamped(record, prepared.task, real_fix.ungraded)
    evidence: Evidence = {"test_log": run.log + wider.log if run else None}
    if state.old_completion is not None:
        evidence["diff"] = worker.diff_of(prepared, tree)
    return TrialState(NextStep.RECORD, record, evidence, ungraded=record.ungraded)


def _run_graded_tests(
    worker: TrialWorker, state: TrialState, prepared: PreparedTask, tree: str, edited: bool
) -> GradedRun:
    real_fix = worker.real_fix_runs[prepared.task_id]
    real_fix.flaky |= set(state.ungraded)
    alone, fixed_limit = state.step is NextStep.SCORE_ALONE, worker.plan.test_seconds is not None
    runner = RepeatingRunner(worker.context, prepared, real_fix, state.record.tool, tree, alone, fixed_limit)
    return runner.run(state.real_fix, state.suspects, edited)


def _with_judgement(record: Trial, worker: TrialWorker, prepared: PreparedTask, diff: bytes) -> Trial:
    if worker.judge is None:
        return record
    real = worker.context.store.patch(prepared.task.test_tree, prepared.task.solution_tree)
    opinion = worker.judge.assess(prepared.statement, real, diff, worker.ledger_file(record, JUDGE_FILE))
    return record.model_copy(update={"judgement": opinion})
