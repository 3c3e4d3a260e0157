"""A whole run: tools are made ready, each task is vetted, and only then is money spent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from assay.cache import Cache
from assay.environments import Environment
from assay.errors import AssayError
from assay.gateway.ledger import RunLedger
from assay.gateway.provider import Backoffs
from assay.progress import Progress
from assay.records.benchmark import ALREADY_PASSES
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, ToolInfo
from assay.suite.runs import MANIFEST_FILE, Run, load_run
from assay.tools.command import Command
from assay.tools.prepare import endpoint_of, with_key
from assay.trials.plan import Plan, as_begun
from assay.trials.prepare import build_environment
from assay.trials.preset_locks import store_locks
from assay.trials.reachable import find_fix
from assay.trials.resuming import Outstanding, forget_unversioned, resumed, void_unmeasured
from assay.trials.schedule import Schedule
from assay.trials.startup import check_judge, check_start, preflight
from assay.trials.store import RunFolder, Slot, open_run_folder
from assay.trials.worker import TrialWorker, open_trial_worker
from assay.workers import JobExecutor, Placement, open_backend

FIX_REACHABLE = "fix_reachable"


def run(
    plan: Plan,
    out: Path,
    cache: Cache,
    kind: str,
    jobs: int | None,
    progress: Progress,
    scheduler: str | None = None,
) -> Run:
    plan = as_begun(plan, out)
    # A missing key is named before anything starts. Holding the keys spares their command a second run.
    _keys = _read_keys(plan) if scheduler is None else None
    earlier = RunManifest.load(out / MANIFEST_FILE) if (out / MANIFEST_FILE).is_file() else None
    prefer = (earlier or plan.suite.manifest.settings).sandbox.kind
    with (
        plan.suite.held(),
        open_backend(Placement(kind, prefer, jobs, scheduler), cache, progress) as backend,
    ):
        manifest = plan.manifest(backend.sandbox, cache)
        with open_run_folder(out, manifest, partial(resumed, new=manifest, plan=plan)) as folder:
            ledger = RunLedger(folder.spent())
            with backend.executor(partial(open_trial_worker, plan, out), ledger, Backoffs()) as executor:
                schedule = Schedule(plan, folder, ledger, executor, progress)
                _RunPhases(plan, folder, executor, schedule, progress).run_all()
    return load_run(out)


@dataclass(frozen=True)
class _RunPhases:
    plan: Plan
    folder: RunFolder
    executor: JobExecutor[TrialWorker]
    schedule: Schedule
    progress: Progress

    def run_all(self) -> None:
        tasks = list(self.plan.tasks)
        forget_unversioned(self.folder, self.plan)
        void_unmeasured(self.folder, self.plan)
        store_locks(self.plan.tools, self.folder.path, self.executor, self.progress)
        self._check_tools([task for task in tasks if self._may_hold(task)])
        if self.folder.manifest.controls_first:
            # Last task first, so that the tasks still prepared afterwards are those of the first trials.
            self._run_controls(tasks[::-1], GROUND_TRUTH, NULL)
            self._check_something_ran()
            self._run_trials(self._fair([task for task in tasks if self._controls_hold(task)]))
        else:
            self._run_trials(tasks)
            self._check_something_ran()
            solved = {slot.task for slot, trial in self.folder.trials.items() if trial.solved}
            self._run_controls([task for task in tasks if task not in solved], GROUND_TRUTH)
        self._explain_what_is_left()

    def _check_tools(self, tasks: list[str]) -> None:
        """Whatever costs nothing comes first. A tool with no attempt left to make is not called."""
        due = [
            spec
            for spec in self.plan.tools
            if any(
                self.schedule.outstanding(slot) is Outstanding.ATTEMPT
                for task in tasks
                for slot in self._slots(task, spec.info)
            )
        ]
        for spec in due:
            self.progress.stage(f"Preparing {spec.info.name}")
            self.executor.everywhere(preflight, spec.info.name)
        for spec in sorted(due, key=lambda each: each.model is not None):
            self.executor.everywhere(check_start, spec.info.name)
        if due and self.plan.judge:
            self.executor.everywhere(check_judge, "the judge")

    def _slots(self, task: str, tool: ToolInfo) -> list[Slot]:
        return [
            Slot(task, tool.name, trial + 1) for trial in range(self.folder.manifest.trials_of(tool, task))
        ]

    def _check_something_ran(self) -> None:
        trials = self.folder.trials.values()
        if trials and all(trial.solved is None for trial in trials):
            cause = next(iter(trials)).detail
            raise AssayError(f"No task could be run. {cause}", "Repeat the command once that is put right.")

    def _may_hold(self, task: str) -> bool:
        """False where an earlier command has shown that the task goes to no tool."""
        controls = [self.folder.trials.get(Slot(task, name, 1)) for name in (GROUND_TRUTH, NULL)]
        known = all(trial and trial.solved is not None for trial in controls)
        return task not in self.folder.manifest.left_out and (not known or self._controls_hold(task))

    def _controls_hold(self, task: str) -> bool:
        real, null = (self.folder.trials.get(Slot(task, name, 1)) for name in (GROUND_TRUTH, NULL))
        if real is None or null is None:
            return False
        return bool(real.solved) and (null.solved is False or ALREADY_PASSES in self.plan.tasks[task].flags)

    def _fair(self, tasks: list[str]) -> list[str]:
        """Sets aside those whose fix a tool could read. A public benchmark is no release of any package."""
        if any(spec.prompted for spec in self.plan.tools) and not self.plan.suite.manifest.benchmark:
            for task, place in self.executor.map(_readable_fix, tasks):
                left_out = self.folder.manifest.left_out
                if place:
                    self.folder.leave_out(task, FIX_REACHABLE)
                    self.progress.note(f"{task} is set aside for every tool: its fix can be read in {place}")
                elif left_out.get(task) == FIX_REACHABLE:  # by older rules
                    self.folder.amend(left_out={name: why for name, why in left_out.items() if name != task})
        return [task for task in tasks if task not in self.folder.manifest.left_out]

    def _run_controls(self, tasks: list[str], *names: str) -> None:
        self.schedule.complete("Controls", [Slot(task, name, 1) for task in tasks for name in names])

    def _run_trials(self, tasks: list[str]) -> None:
        """Stored diffs of the other tasks are scored too, so that no verdict of older rules remains."""
        others = self._interleaved(sorted(self.plan.tasks.keys() - tasks))
        stored = [
            slot
            for slot in others
            if self.schedule.outstanding(slot) in (Outstanding.VERDICT, Outstanding.NEW_VERDICT)
        ]
        self.schedule.complete("Trials", [*stored, *self._interleaved(tasks)])

    def _interleaved(self, tasks: list[str]) -> Iterator[Slot]:
        """Tools take turns, and turns at going first, so that a provider's bad hour falls on all alike.

        One task is finished before the next, so that a run cut short still has tasks that can be compared.
        """
        for position, task in enumerate(tasks):
            by_tool = (self._slots(task, spec.info) for spec in self.plan.tools)
            for trial, turn in enumerate(zip_longest(*by_tool)):
                first = (position + trial) % len(turn)
                yield from filter(None, (*turn[first:], *turn[:first]))

    def _explain_what_is_left(self) -> None:
        for tool in self.folder.manifest.tools:
            if tool.replaced_by:
                self.progress.note(
                    f"{tool.name} has changed since this run began, so its stored diffs are scored and it "
                    "adds no trial. Use another --out to measure it as it is."
                )
        if self.schedule.pause:
            raise AssayError(
                f"The run is paused. {self.schedule.pause}",
                "No trial was failed for it. Repeat the command once the provider answers again.",
            )
        if unstarted := self.schedule.unaffordable:
            self.progress.note(
                f"The budget ran out with {unstarted} trials not started. Raise --budget to resume."
            )


def _read_keys(plan: Plan) -> object:
    return list(map(with_key, plan.tools)), endpoint_of(plan.judge, "The judge") if plan.judge else None


def _readable_fix(worker: TrialWorker, task_id: str) -> str | None:
    """Where in some tool's sandbox the task's fix can be read."""
    task, store = worker.plan.tasks[task_id], worker.context.store
    tools = [worker.installed_tool(name).tool for name in worker.tools]
    layers = [layer for tool in tools if isinstance(tool, Command) for layer in tool.layers]
    layers += [spec.files.as_layer(worker.context.cache) for spec in worker.tools.values() if spec.files]
    environment = build_environment(worker.context, worker.plan.suite, task)
    layers += environment.layers if isinstance(environment, Environment) else ()
    return find_fix(store, store.compare(task.test_tree, task.solution_tree), layers)


def all_solved(finished: Run, names: Sequence[str]) -> bool:
    """Whether these tools solved every trial of every task that was not left out. Missing is not solved."""
    manifest = finished.manifest
    solved = {(trial.task, trial.tool, trial.trial) for trial in finished.trials if trial.solved}
    wanted = {
        (task.id, tool.name, trial + 1)
        for task in manifest.tasks
        if task.id not in manifest.left_out
        for tool in manifest.tools
        if tool.name in names
        for trial in range(manifest.trials_of(tool, task.id))
    }
    return bool(wanted) and wanted <= solved
