"""The tasks that one machine has made ready lately."""

import functools
import threading

from assay.ecosystems.base import Failure
from assay.errors import AssayError
from assay.trials.bench import Bench
from assay.trials.exam import Exam, prepare
from assay.trials.plan import Plan
from assay.workers import Once

_KEPT = 16  # each holds a copy of its tree, and a task's trials run close together


class Exams:
    def __init__(self, bench: Bench, plan: Plan) -> None:
        self._bench, self._plan = bench, plan
        self._kept = functools.lru_cache(_KEPT)(lambda task_id: Once[Exam | Failure]())
        self._lock = threading.Lock()
        self._trees: set[str] = set()

    def get(self, task_id: str) -> Exam | Failure:
        """Preparing one may be minutes of compiling, so the task's other trials wait for it."""
        with self._lock:
            exam = self._kept(task_id)
        plan = self._plan
        return exam.get(lambda: prepare(self._bench, plan.suite, plan.tasks[task_id], plan.tests))

    def diff(self, exam: Exam, tree: str) -> bytes:
        self._trees.add(tree)
        return b"" if tree == exam.stage.tree else self._bench.store.patch(exam.stage.tree, tree)

    def tree(self, exam: Exam, diff: bytes, expected: str) -> str:
        """What a stored diff gives. `expected` is empty where it is not known."""
        if expected in self._trees:
            return expected
        tree = self._bench.store.apply(exam.stage.tree, diff)
        if expected and tree != expected:
            raise DamagedDiffError("The stored diff is not the one that the tool made. Restore the file.")
        return tree


class DamagedDiffError(AssayError):
    """A run's `diff.patch` was edited."""
