"""What one machine holds for a run's trials, on top of the context that every command's workers have."""

import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from assay.ecosystems.base import Failure
from assay.errors import AssayError
from assay.gateway.ledger import RunLedger
from assay.gateway.meter import RunBudget
from assay.gateway.provider import Backoffs, Provider
from assay.records.run import Trial
from assay.tools.controls import DO_NOTHING, GroundTruth
from assay.tools.prepare import endpoint_of, with_files, with_key
from assay.tools.specs import ToolSpec, control_info
from assay.trials.judge import Judge
from assay.trials.linters import TaskLinters
from assay.trials.plan import Plan
from assay.trials.prepare import EnvironmentBuildError, PreparedTask, prepare_task
from assay.trials.repeats import RealFixRuns
from assay.trials.store import CHECKS_FOLDER, REQUESTS_FILE, Slot
from assay.workers import Machine, Once, WorkerContext
from assay.workers.context import open_suite_context

_TASKS_KEPT = 16  # each holds a copy of its tree, and a task's trials run close together


class DamagedDiffError(AssayError):
    """A run's `diff.patch` was edited."""


class TrialWorker:
    """It reads keys from its own process's environment. No key is ever part of a plan, a job or a result."""

    def __init__(self, machine: Machine, context: WorkerContext, plan: Plan, out: Path) -> None:
        self.context, self.plan = context, plan
        self._machine = machine
        self._out = out  # on the coordinator's machine; it serves only to name files
        self.budget = RunBudget(plan.budget, machine.borrow(RunLedger))
        self.backoffs = machine.borrow(Backoffs)
        controls = (GroundTruth(context.store, plan.tasks), DO_NOTHING)
        specs = [*map(with_key, plan.tools), *(ToolSpec(control_info(each.name), each) for each in controls)]
        self.tools = {spec.info.name: spec for spec in specs}
        self.providers = {name: self.provider(f"{name}.{REQUESTS_FILE}") for name in self.tools}
        self.judge: Judge | None = None
        if plan.judge:
            endpoint, cancellation = endpoint_of(plan.judge, "The judge"), context.cache.cancellation
            self.judge = Judge(
                endpoint, plan.judge.budget_usd, plan.prices, self.budget, self.backoffs, cancellation
            )
        self.real_fix_runs: dict[str, RealFixRuns] = defaultdict(RealFixRuns)  # by task
        self.preflights = {name: Once[None]() for name in self.tools}
        self.start_checks = {name: Once[None]() for name in self.tools}
        self._installed = {name: Once[ToolSpec]() for name in self.tools}
        self._prepared = functools.lru_cache(_TASKS_KEPT)(lambda task_id: Once[PreparedTask | Failure]())
        self.linters = functools.lru_cache(_TASKS_KEPT)(
            lambda name: TaskLinters(context, self.prepared_task(name))
        )
        self._prepared_lock = threading.Lock()
        self._trees: set[str] = set()  # those that tools made here, and so are in the store

    def provider(self, file_name: str) -> Provider:
        return Provider(self.backoffs, self._out / CHECKS_FOLDER / file_name)

    def ledger_file(self, trial: Trial, name: str = REQUESTS_FILE) -> Path:
        return self._out / Slot.of(trial).folder / name

    def installed_tool(self, name: str) -> ToolSpec:
        def install() -> ToolSpec:
            spec, context = self.tools[name], self.context
            here = replace(spec, folder=spec.folder and self._machine.folder(spec.folder))
            if spec.preset and (lock := spec.preset.lock_in_run):
                here = replace(here, lock=self._machine.folder(self._out, [lock]) / lock)
            return with_files(here, context.cache, context.environments, context.store)

        return self._installed[name].get(install)

    def prepared_task(self, task_id: str) -> PreparedTask:
        """Preparing one may be minutes of compiling, so the task's other trials wait for it."""
        with self._prepared_lock:
            once = self._prepared(task_id)
        plan = self.plan
        task, prompt = plan.tasks[task_id], plan.prompts.texts[task_id]
        prepared = once.get(lambda: prepare_task(self.context, plan.suite, task, plan.tests, prompt))
        if isinstance(prepared, Failure):
            raise EnvironmentBuildError(
                f"The environment could not be built: {prepared.detail}", prepared.log
            )
        return prepared

    def diff_of(self, prepared: PreparedTask, tree: str) -> bytes:
        self._trees.add(tree)
        return b"" if tree == prepared.start_tree else self.context.store.patch(prepared.start_tree, tree)

    def tree_of(self, prepared: PreparedTask, diff: bytes, expected: str) -> str:
        """What a stored diff gives. `expected` is empty where it is not known."""
        if expected in self._trees:
            return expected
        tree = self.context.store.apply(prepared.start_tree, diff)
        if expected and tree != expected:
            raise DamagedDiffError("The stored diff is not the one that the tool made. Restore the file.")
        return tree


@contextmanager
def open_trial_worker(plan: Plan, out: Path, machine: Machine) -> Iterator[TrialWorker]:
    with open_suite_context(plan.suite, plan.tasks.values(), machine) as (context, suite):
        yield TrialWorker(machine, context, replace(plan, suite=suite), out)
