"""Running the gate again from what a suite stores, and comparing the graded tests in both directions."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.ecosystems.report import Report
from assay.gate import GradedTests, find_graded_tests
from assay.history import MissingObjectError
from assay.mining.gate import hang_as_red
from assay.mining.verdicts import stopped, tail
from assay.progress import Progress
from assay.records.task import Task
from assay.records.validation import Drift, Grade, TaskValidation, Validation, ValidationStatus
from assay.services.running import ServiceError
from assay.suite import Suite
from assay.suite.damage import DamagedError
from assay.workers import Placement, WorkerContext, open_backend, retrying, together_then_alone
from assay.workers.context import open_suite_context


def validate(
    suite: Suite,
    task_ids: Sequence[str],
    cache: Cache,
    kind: str,
    jobs: int | None,
    timeout: float | None,
    progress: Progress,
    scheduler: str | None = None,
) -> Validation:
    names = suite.select(task_ids)
    mined_in = suite.manifest.settings.sandbox
    results, tasks = {}, []
    for name in names:
        try:
            task = suite.task(name)
            suite.lock(task)  # these may be damaged too
            suite.image(task)
        except DamagedError as error:
            results[name] = TaskValidation(id=name, status=ValidationStatus.EDITED, detail=str(error))
        else:
            tasks.append(task)
    with (
        suite.held(),
        open_backend(Placement(kind, mined_in.kind, jobs, scheduler), cache, progress) as backend,
        backend.executor(partial(open_suite_context, suite, tasks)) as executor,
    ):
        for result, doubted in together_then_alone(
            executor,
            partial(_validate_task, timeout=timeout),
            tasks,
            lambda result: result.status is ValidationStatus.DRIFTED,
            progress,
            ("Validating", "Repeating alone what drifted"),
            lambda result: (result.status.replace("_", " "), f"{result.id} {result.status}"),
        ):
            results[result.id] = _after(doubted, result)
        info = backend.sandbox
    counts = Counter(result.status for result in results.values())
    same_root = (info.kind, info.image) == (mined_in.kind, mined_in.image)
    return Validation(
        sandbox=info,
        valid=counts[ValidationStatus.VALID],
        drifted=counts[ValidationStatus.DRIFTED],
        edited=counts[ValidationStatus.EDITED],
        environment_failures=counts[ValidationStatus.ENVIRONMENT_FAILURE],
        notes=()
        if same_root
        else (f"The suite was mined on another root file system ({mined_in.image or mined_in.kind}).",),
        tasks=tuple(results[name] for name in names),
    )


def _after(first: TaskValidation | None, result: TaskValidation) -> TaskValidation:
    if first is None or result.status is not ValidationStatus.VALID:
        return result
    what = ", ".join(drift.test for drift in first.drift[:5]) or first.detail
    return result.model_copy(update={"detail": f"valid alone, but not beside other jobs: {what}"})


def _validate_task(opened: tuple[WorkerContext, Suite], task: Task, timeout: float | None) -> TaskValidation:
    context, suite = opened
    try:
        return retrying(partial(_run_again, context, suite, task, timeout), context.cache.cancellation)
    except ServiceError as error:
        detail = f"{error.cause}\n{tail(error.log)}"
        return TaskValidation(id=task.id, status=ValidationStatus.ENVIRONMENT_FAILURE, detail=detail)
    except MissingObjectError as error:
        detail = f"The suite's objects are damaged: {error}"
        return TaskValidation(id=task.id, status=ValidationStatus.EDITED, detail=detail)


def _run_again(context: WorkerContext, suite: Suite, task: Task, timeout: float | None) -> TaskValidation:
    lock = suite.lock(task)
    context.sandbox.image(lock.root, suite.image(task))
    environment = context.environments.build(lock)
    if isinstance(environment, Failure):
        detail = f"{environment.detail}\n{tail(environment.log)}".strip()
        return TaskValidation(id=task.id, status=ValidationStatus.ENVIRONMENT_FAILURE, detail=detail)
    limits = task.limits.model_copy(update={"seconds": timeout or task.limits.seconds})
    reports = []
    for tree in (task.base_tree, task.solution_tree) * 2:
        checked = context.checker.check(task.model_copy(update={"limits": limits}), environment, tree)
        if not checked.installed and tree == task.solution_tree:
            detail = f"the project could not be built\n{tail(checked.log)}"
            return TaskValidation(id=task.id, status=ValidationStatus.ENVIRONMENT_FAILURE, detail=detail)
        if tree == task.base_tree:
            checked = hang_as_red(task, checked)
        if lost := stopped(checked):
            return TaskValidation(id=task.id, status=ValidationStatus.DRIFTED, detail=lost.detail)
        reports.append(checked.report)
    drift = compare(task, reports[0::2], reports[1::2])
    return TaskValidation(
        id=task.id, status=ValidationStatus.DRIFTED if drift else ValidationStatus.VALID, drift=drift
    )


def compare(task: Task, reds: Sequence[Report], greens: Sequence[Report]) -> tuple[Drift, ...]:
    recorded = _by_test(task)
    now = _by_test(find_graded_tests(reds, greens, datetime.now(UTC).date(), known=recorded))

    def seen(test: str) -> str:
        red, green = (", ".join(_outcome(report, test) for report in side) for side in (reds, greens))
        return f"without the fix: {red}; with it: {green}"

    return tuple(
        Drift(
            test=test, recorded=recorded.get(test, "ungraded"), now=now.get(test, "ungraded"), seen=seen(test)
        )
        for test in sorted((recorded.keys() | now.keys()) - set(task.excluded))
        if recorded.get(test) != now.get(test)
    )


def _by_test(graded: Task | GradedTests) -> dict[str, Grade]:
    return {
        **dict.fromkeys(graded.pass_to_pass, "pass_to_pass"),
        **dict.fromkeys(graded.fail_to_pass, "fail_to_pass"),
    }


def _outcome(report: Report, test: str) -> str:
    status = report.statuses.get(test)
    return status.name.lower() if status else "did not load" if report.unloadable(test) else "missing"
