"""Finding a problem's graded tests by running its reference solution, where its reader cannot name them."""

from assay.ecosystems.base import Failure
from assay.ecosystems.report import Status
from assay.environments import Environment
from assay.errors import AssayError
from assay.gate import Checked, Checker
from assay.mining.verdicts import last_error, stopped, tail
from assay.records.base import Stored, digest
from assay.records.benchmark import ALREADY_PASSES, REFERENCE_FAILS
from assay.records.lock import Lock
from assay.records.task import RedBy, Task
from assay.workers.context import WorkerContext

UNKNOWN_TESTS = "(the tests)"  # stands for tests that were never seen to run, so that nothing passes
_FILE = "grading.json"


class ReferenceResult(Stored):
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...] = ()
    red_by: RedBy = "assertion"
    flags: tuple[str, ...] = ()
    note: str = ""


def run_reference(context: WorkerContext, task: Task, lock: Lock) -> ReferenceResult:
    """What a working reference shows is cached, so that an interrupted import goes on where it was."""
    environment = context.environments.build(lock)
    if isinstance(environment, Failure):
        raise AssayError(
            f"The environment for {task.directory} could not be built: {environment.detail}",
            tail(environment.log),
        )
    key = digest(task, environment.key)[:32]
    if stored := context.cache.find("gradings", key):
        return ReferenceResult.load(stored / _FILE)
    result = _green_then_red(context.checker, task, environment)
    if REFERENCE_FAILS not in result.flags:
        context.cache.entry("gradings", key, lambda folder: result.save(folder / _FILE))
    return result


def _green_then_red(checker: Checker, task: Task, environment: Environment) -> ReferenceResult:
    """A benchmark grades every test that its reference passes, where mining leaves out the doubtful ones."""
    green = checker.check(task, environment, task.solution_tree)
    passed = green.report.having(Status.PASSED)
    if green.failures or not passed:
        seen = sorted(passed | green.report.having(Status.FAILED)) or [UNKNOWN_TESTS]
        return ReferenceResult(fail_to_pass=tuple(seen), flags=(REFERENCE_FAILS,), note=_why(green))
    red = checker.check(task, environment, task.base_tree).report
    targets = passed - red.having(Status.PASSED)
    return ReferenceResult(
        fail_to_pass=tuple(sorted(targets)),
        pass_to_pass=tuple(sorted(passed - targets)),
        red_by="load" if any(map(red.unloadable, targets)) else "assertion",
        flags=() if targets else (ALREADY_PASSES,),
    )


def _why(checked: Checked) -> str:
    if lost := stopped(checked):
        return lost.detail
    test, message = min(checked.failures.items(), default=("", checked.log))
    return f"{test}: {last_error(message)}".removeprefix(": ")
