"""Running the gate again from what a suite stores, and comparing the graded tests in both directions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from assay.cache import Cache
from assay.ecosystems.protocol import Failure
from assay.ecosystems.report import Report
from assay.environments import Environments
from assay.errors import InputError
from assay.gate import Checker, Grades, grade
from assay.history import MissingObjectError
from assay.jobs import open_pool, retrying
from assay.jobs.progress import Progress
from assay.mining.findings import stopped, tail
from assay.records.lock import Lock
from assay.records.task import Task
from assay.records.validation import Drift, Grade, Standing, TaskValidation, Validation
from assay.sandbox import Sandbox, open_sandbox
from assay.suite import Suite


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
    progress.stage("Starting the sandbox")
    mined_in = suite.manifest.settings.sandbox
    with open_sandbox(cache, kind, prefer=mined_in.kind) as sandbox, suite.objects(cache) as store:
        validator = _Validator(
            suite, sandbox, Environments(cache, sandbox), Checker(cache, sandbox, store), timeout
        )
        results: dict[str, TaskValidation] = {}
        waiting = names
        # Tests that depend on timing may fail only because of their neighbours.
        for description, width in (("Validating", jobs), ("Repeating alone what drifted", 1)):
            if waiting:
                progress.stage(description, len(waiting))
            with open_pool(width, cache.cancellation) as pool:
                for name, result in pool.map(
                    lambda n: retrying(partial(validator.validate, n), cache.cancellation), waiting
                ):
                    results[name] = _after(results.get(name), result)
                    progress.advance(result.status.replace("_", " "), f"{name} {result.status}")
            crowded = width != 1 and len(waiting) > 1
            waiting = [name for name in waiting if crowded and results[name].status is Standing.DRIFTED]
        info = sandbox.info
    counts = Counter(result.status for result in results.values())
    same_root = (info.kind, info.image) == (mined_in.kind, mined_in.image)
    return Validation(
        sandbox=info,
        valid=counts[Standing.VALID],
        drifted=counts[Standing.DRIFTED],
        edited=counts[Standing.EDITED],
        environment_failures=counts[Standing.ENVIRONMENT_FAILURE],
        notes=()
        if same_root
        else (f"The suite was mined on another root file system ({mined_in.image or mined_in.kind}).",),
        tasks=tuple(results[name] for name in names),
    )


def _after(first: TaskValidation | None, result: TaskValidation) -> TaskValidation:
    if first is None or result.status is not Standing.VALID:
        return result
    what = ", ".join(drift.test for drift in first.drift[:5]) or first.detail
    return result.model_copy(update={"detail": f"valid alone, but not beside other jobs: {what}"})


@dataclass(frozen=True)
class _Validator:
    suite: Suite
    sandbox: Sandbox
    environments: Environments
    checker: Checker
    timeout: float | None

    def validate(self, name: str) -> TaskValidation:
        try:
            task = self.suite.task(name)
            lock = self.suite.lock(task)
        except InputError as error:
            return TaskValidation(id=name, status=Standing.EDITED, detail=error.cause)
        try:
            return self._run(task, lock)
        except MissingObjectError as error:
            return TaskValidation(
                id=name, status=Standing.EDITED, detail=f"The suite's objects are damaged: {error}"
            )

    def _run(self, task: Task, lock: Lock) -> TaskValidation:
        self.sandbox.image(lock.root, self.suite.image(task))
        environment = self.environments.build(lock)
        if isinstance(environment, Failure):
            detail = f"{environment.detail}\n{tail(environment.log)}".strip()
            return TaskValidation(id=task.id, status=Standing.ENVIRONMENT_FAILURE, detail=detail)
        limits = task.limits.model_copy(update={"seconds": self.timeout or task.limits.seconds})
        reports = []
        for tree in (task.base_tree, task.solution_tree) * 2:
            checked = self.checker.check(task.model_copy(update={"limits": limits}), environment, tree)
            if not checked.installed and tree == task.solution_tree:
                detail = f"the project could not be built\n{tail(checked.log)}"
                return TaskValidation(id=task.id, status=Standing.ENVIRONMENT_FAILURE, detail=detail)
            if lost := stopped(checked):
                return TaskValidation(id=task.id, status=Standing.DRIFTED, detail=lost.detail)
            reports.append(checked.report)
        drift = compare(task, reports[0::2], reports[1::2])
        return TaskValidation(id=task.id, status=Standing.DRIFTED if drift else Standing.VALID, drift=drift)


def compare(task: Task, reds: Sequence[Report], greens: Sequence[Report]) -> tuple[Drift, ...]:
    recorded = _by_test(task)
    now = _by_test(grade(reds, greens, datetime.now(UTC).date(), known=recorded))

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


def _by_test(graded: Task | Grades) -> dict[str, Grade]:
    return {
        **dict.fromkeys(graded.pass_to_pass, "pass_to_pass"),
        **dict.fromkeys(graded.fail_to_pass, "fail_to_pass"),
    }


def _outcome(report: Report, test: str) -> str:
    status = report.statuses.get(test)
    return status.name.lower() if status else "did not load" if report.unloadable(test) else "missing"
