"""Scoring answers that were made elsewhere. They get the same check as a run's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.errors import InputError
from assay.progress import Progress
from assay.records.base import digest
from assay.records.formats import WIDER_SECONDS
from assay.records.review import EXCLUDED
from assay.records.run import ToolInfo, Visibility
from assay.records.task import Task
from assay.suite import Suite
from assay.suite.runs import Run
from assay.tools.predictions import Predicted, Sampled, read_predictions
from assay.tools.specs import ToolSpec
from assay.trials.plan import Plan, check_some_remain
from assay.trials.prompt import prompts_for
from assay.trials.run import run
from assay.trials.selection import select_tasks


@dataclass(frozen=True)
class ScoreRequest:
    predictions: Path
    out: Path
    tasks: Sequence[str] = ()
    sandbox: str = "auto"
    jobs: int | None = None
    timeout: float | None = None  # for the tests, in place of each task's own
    scheduler: str | None = None
    tests: Visibility | None = None  # what the answers' author saw, if the user knows
    wider_seconds: float = WIDER_SECONDS


def score_predictions(suite: Suite, request: ScoreRequest, cache: Cache, progress: Progress) -> Run:
    found = read_predictions(request.predictions, suite)
    tasks = {
        name: with_time_limit(task, request.timeout)
        for name, task in select_tasks(suite, request.tasks).items()
    }
    by_tool = found.by_tool
    answered = {task for answers in by_tool.values() for task in answers} & tasks.keys()
    if not answered:
        raise InputError(f"{request.predictions} has no prediction for any of the chosen tasks.")
    prompts = prompts_for(suite, tasks.values(), request.tests or "hidden", cache)
    # An author who answered such a task may have seen its tests. One who did not was not given it.
    left_out = {
        name: why
        for name, why in prompts.left_out.items()
        if request.tests or name not in answered or why == EXCLUDED
    }
    check_some_remain(answered, {name: why for name, why in left_out.items() if name in answered})
    tasks = {name: task for name, task in tasks.items() if name not in left_out}
    if found.passed_over:
        progress.note(f"Passing over the rows for problems that {suite.folder} lacks: {found.passed_over}.")
    if found.are_completions:  # the report then says that it covers a subset
        tasks = {name: task for name, task in tasks.items() if name in answered}
    for name, answers in by_tool.items():
        if absent := tasks.keys() - answers.keys():
            progress.note(
                f"{name} has no prediction for {len(absent)} of {len(tasks)} tasks, which count as unsolved."
            )
    counts = {
        name: {task: len(each) for task, each in answers.items() if task in tasks}
        for name, answers in by_tool.items()
    }
    n = min(count for by_task in counts.values() for count in by_task.values())
    samples = {
        name: {task: count for task, count in by_task.items() if count > n}
        for name, by_task in counts.items()
    }
    if any(samples.values()) and not suite.manifest.benchmark:
        most = max(count for by_task in counts.values() for count in by_task.values())
        raise InputError(
            f"{request.predictions} holds from {n} to {most} predictions for a task.",
            "Give each task the same number for each model.",
        )
    tools = [
        ToolSpec(
            ToolInfo(name=name, role="candidate", content_hash=_hash(name, answers, request.timeout)),
            Sampled(name, answers) if found.are_completions else Predicted(name, answers, tasks),
            prompted=False,
        )
        for name, answers in by_tool.items()
    ]
    plan = Plan(
        suite,
        tasks,
        tools,
        n,
        "hidden",
        prompts,
        left_out=left_out,
        controls_first=not found.are_completions,
        samples={name: more for name, more in samples.items() if more},
        test_seconds=request.timeout,
        wider_seconds=request.wider_seconds,
        author_saw=request.tests,
    )
    return run([plan], request.out, cache, request.sandbox, request.jobs, progress, request.scheduler)


def with_time_limit(task: Task, seconds: float | None) -> Task:
    limits = task.limits.model_copy(update={"seconds": seconds})
    return task.model_copy(update={"limits": limits}) if seconds else task


def _hash(name: str, answers: object, timeout: float | None) -> str:
    """Scores under different time limits are never mixed."""
    return digest(name, answers, timeout) if timeout else digest(name, answers)
