"""Finding a problem's graded tests by running it, where its reader cannot name them."""

from dataclasses import dataclass

from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.ecosystems.report import Status
from assay.environments import Environment, Environments
from assay.errors import AssayError
from assay.gate import Checked, Checker
from assay.mining.verdicts import last_error, stopped, tail
from assay.records.base import Stored, digest
from assay.records.benchmark import ALREADY_PASSES, REFERENCE_FAILS
from assay.records.lock import Lock
from assay.records.task import RedBy, Task

UNKNOWN_TESTS = "(the tests)"  # stands for tests that were never seen to run, so that nothing passes
_FILE = "grading.json"


class Grading(Stored):
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...] = ()
    red_by: RedBy = "assertion"
    flags: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Grader:
    cache: Cache
    environments: Environments
    checker: Checker

    def grade(self, task: Task, lock: Lock) -> Grading:
        """What a working reference shows is cached, so that an interrupted import goes on where it was."""
        environment = self.environments.build(lock)
        if isinstance(environment, Failure):
            raise AssayError(
                f"The environment for {task.directory} could not be built: {environment.detail}",
                tail(environment.log),
            )
        key = digest(task, environment.key)[:32]
        if stored := self.cache.find("gradings", key):
            return Grading.load(stored / _FILE)
        grading = self._run(task, environment)
        if REFERENCE_FAILS not in grading.flags:
            self.cache.entry("gradings", key, lambda folder: grading.save(folder / _FILE))
        return grading

    def _run(self, task: Task, environment: Environment) -> Grading:
        green = self.checker.check(task, environment, task.solution_tree)
        passed = green.report.having(Status.PASSED)
        if green.failures or not passed:
            seen = sorted(passed | green.report.having(Status.FAILED)) or [UNKNOWN_TESTS]
            return Grading(fail_to_pass=tuple(seen), flags=(REFERENCE_FAILS,), note=_why(green))
        red = self.checker.check(task, environment, task.base_tree).report
        targets = passed - red.having(Status.PASSED)
        return Grading(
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
