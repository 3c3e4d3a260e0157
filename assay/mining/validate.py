"""Running the gate again from what a suite stores, and comparing the graded tests in both directions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.ecosystems.report import Report
from assay.environments import Environments
from assay.gate import Checker, GradedTests, find_graded_tests
from assay.history import MissingObjectError
from assay.mining.findings import stopped, tail
from assay.progress import Progress
from assay.records.lock import Lock
from assay.records.sandbox import Image
from assay.records.task import Task
from assay.records.validation import Drift, Grade, Standing, TaskValidation, Validation
from assay.suite import Suite
from assay.suite.damage import DamagedError
from assay.suite.layout import Layout
from assay.workers import Machine, Placement, open_backend, retrying, together_then_alone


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
    results, cases = {}, []
    for name in names:
        try:
            task = suite.task(name)
            cases.append(_Case(task, suite.lock(task), suite.image(task)))
        except DamagedError as error:
            results[name] = TaskValidation(id=name, status=Standing.EDITED, detail=str(error))
    with (
        suite.held(),
        open_backend(Placement(kind, mined_in.kind, jobs, scheduler), cache, progress) as machines,
        machines.executor(partial(_open_validator, suite, timeout)) as team,
    ):
        for result, doubted in together_then_alone(
            team,
            _Validator.validate,
            cases,
            lambda result: result.status is Standing.DRIFTED,
            progress,
            ("Validating", "Repeating alone what drifted"),
            lambda result: (result.status.replace("_", " "), f"{result.id} {result.status}"),
        ):
            results[result.id] = _after(doubted, result)
        info = machines.sandbox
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


class _Case(NamedTuple):
    task: Task
    lock: Lock
    image: Image | None


@contextmanager
def _open_validator(suite: Suite, timeout: float | None, machine: Machine) -> Iterator["_Validator"]:
    cache, sandbox = machine.cache, machine.sandbox
    here = replace(suite, folder=machine.folder(suite.folder, [Layout(Path()).objects]))
    with here.objects(cache) as store:
        yield _Validator(machine, Environments(cache, sandbox), Checker(cache, sandbox, store), timeout)


@dataclass(frozen=True)
class _Validator:
    machine: Machine
    environments: Environments
    checker: Checker
    timeout: float | None

    def validate(self, case: _Case) -> TaskValidation:
        try:
            return retrying(partial(self._run, *case), self.machine.cache.cancellation)
        except MissingObjectError as error:
            detail = f"The suite's objects are damaged: {error}"
            return TaskValidation(id=case.task.id, status=Standing.EDITED, detail=detail)

    def _run(self, task: Task, lock: Lock, image: Image | None) -> TaskValidation:
        self.machine.sandbox.image(lock.root, image)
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
