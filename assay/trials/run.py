"""A whole run: tools are made ready, each task is vetted, and only then is money spent."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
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
from assay.records.run import GROUND_TRUTH, NULL, ToolInfo
from assay.suite.parts import joined
from assay.suite.runs import Run, load_run
from assay.tools.command import Command
from assay.tools.prepare import endpoint_of, with_key
from assay.trials.growing import continuing, grown
from assay.trials.plan import Plan
from assay.trials.prepare import build_environment
from assay.trials.preset_locks import store_locks
from assay.trials.reachable import find_fix
from assay.trials.resuming import Outstanding, forget_unused_pilot, forget_unversioned, void_unmeasured
from assay.trials.schedule import Schedule
from assay.trials.selection import sample_order
from assay.trials.startup import check_judge, check_start, preflight
from assay.trials.store import RunFolder, Slot, begun_run, open_run_folder, spent_in
from assay.trials.worker import TrialWorker, open_trial_worker
from assay.workers import JobExecutor, Placement, open_backend

FIX_REACHABLE = "fix_reachable"


def run(
    plans: Sequence[Plan],
    out: Path,
    cache: Cache,
    kind: str,
    jobs: int | None,
    progress: Progress,
    scheduler: str | None = None,
) -> Run:
    """One plan for each suite. They differ only in their tasks and protocol."""
    earlier = begun_run(out)
    plans = continuing(plans, earlier)
    # A missing key is named before anything starts. Holding the keys spares their command a second run.
    _keys = _read_keys(plans[0]) if scheduler is None else None
    prefer = (earlier.manifest if earlier else plans[0].suite.manifest.settings).sandbox.kind
    with ExitStack() as stack:
        backends = []
        for plan in plans:
            stack.enter_context(plan.suite.held())
            placement = Placement(kind, prefer, jobs, scheduler)
            backends.append(stack.enter_context(open_backend(placement, cache, progress)))
            kind = backends[0].sandbox.kind
        manifests = [plan.manifest(backends[0].sandbox, cache) for plan in plans]
        resume = partial(grown, manifests=manifests, plans=plans)
        folder = stack.enter_context(open_run_folder(out, joined(manifests, None), resume))
        ledger, backoffs, suites = RunLedger(spent_in(out)), Backoffs(), []
        for plan, backend in zip(plans, backends, strict=True):
            opener = partial(open_trial_worker, plan, out)
            executor = stack.enter_context(backend.executor(opener, ledger, backoffs))
            schedule = Schedule(plan, folder, ledger, executor, progress)
            suites.append(_SuiteRun(plan, folder, executor, schedule, progress))
        _run_suites(suites, folder, progress)
    return load_run(out)


def _run_suites(suites: Sequence["_SuiteRun"], folder: RunFolder, progress: Progress) -> None:
    forget_unused_pilot(folder)
    forget_unversioned(folder, suites[0].plan)
    void_unmeasured(folder, suites[0].plan)
    for suite in suites:
        suite.check_tools()
    # Only now has the run grown, so that a new tool which cannot start leaves it as it was.
    folder.amend(piloted=() if all(suite.is_whole for suite in suites) else folder.manifest.piloted)
    for suite in suites:
        suite.run_all()
    for tool in folder.manifest.tools:
        if tool.replaced_by:
            progress.note(
                f"{tool.name} has changed since this run began, so its stored diffs are scored and it "
                "adds no trial. Use another --out to measure it as it is."
            )
    if unstarted := sum(suite.schedule.unaffordable for suite in suites):
        progress.note(f"The budget ran out with {unstarted} trials not started. Raise --budget to resume.")


@dataclass(frozen=True)
class _SuiteRun:
    plan: Plan
    folder: RunFolder
    executor: JobExecutor[TrialWorker]
    schedule: Schedule
    progress: Progress

    @property
    def tasks(self) -> list[str]:
        """A pilot's are the first that a sample would draw, so that a sample can use their trials."""
        plan = self.plan
        if plan.pilot is None:
            return list(plan.tasks)
        order = sample_order(map(plan.suite.task, plan.prompts.texts), 0)
        return [task for task in order if task in plan.tasks and self._may_hold(task)][: plan.pilot]

    @property
    def is_whole(self) -> bool:
        """A pilot that is the whole run allows a verdict, and so binds as a run does."""
        usable = sum(map(self._may_hold, self.plan.tasks))
        return self.plan.pilot is None or (self.plan.n == 1 and self.plan.pilot >= usable)

    def run_all(self) -> None:
        tasks = self.tasks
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
        if self.schedule.pause:
            raise AssayError(
                f"The run is paused. {self.schedule.pause}",
                "No trial was failed for it. Repeat the command once the provider answers again.",
            )

    def check_tools(self) -> None:
        """Whatever costs nothing comes first. A tool with no attempt left to make is not called."""
        store_locks(self.plan.tools, self.folder.path, self.executor, self.progress)
        tasks = list(filter(self._may_hold, self.tasks))
        due = [
            spec
            for spec in self.plan.tools
            if any(self.schedule.is_due(slot) for task in tasks for slot in self._slots(task, spec.info))
        ]
        for spec in due:
            self.progress.stage(f"Preparing {spec.info.name}")
            self.executor.everywhere(preflight, spec.info.name)
        for spec in sorted(due, key=lambda each: each.model is not None):
            self.executor.everywhere(check_start, spec.info.name)
        if due and self.plan.judge:
            self.executor.everywhere(check_judge, "the judge")

    def _slots(self, task: str, tool: ToolInfo) -> list[Slot]:
        trials = 1 if self.plan.pilot else self.folder.manifest.trials_of(tool, task)
        return [Slot(task, tool.name, trial + 1) for trial in range(trials)]

    def _check_something_ran(self) -> None:
        trials = [trial for trial in self.folder.trials.values() if trial.task in self.plan.tasks]
        if trials and all(trial.solved is None for trial in trials):
            cause = trials[0].detail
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
        """Sets aside those whose fix a tool could read. An exercise is no release of any package."""
        if any(spec.prompted for spec in self.plan.tools) and self.plan.suite.manifest.is_of_repositories:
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
        """Stored diffs of other tasks and tools are scored too, so that no verdict of older rules remains."""
        due = list(self._interleaved(tasks))
        rivals = [tool for tool in self.folder.manifest.tools if tool.role != "control"]
        every = {slot for task in self.plan.tasks for tool in rivals for slot in self._slots(task, tool)}
        stored = [
            slot
            for slot in sorted(every.difference(due))
            if self.schedule.outstanding(slot) in (Outstanding.VERDICT, Outstanding.NEW_VERDICT)
        ]
        self.schedule.complete("Trials", [*stored, *due])

    def _interleaved(self, tasks: list[str]) -> Iterator[Slot]:
        """Tools take turns, and turns at going first, so that a provider's bad hour falls on all alike.

        One task is finished before the next, so that a run cut short still has tasks that can be compared.
        """
        for position, task in enumerate(tasks):
            by_tool = (self._slots(task, spec.info) for spec in self.plan.tools)
            for trial, turn in enumerate(zip_longest(*by_tool)):
                first = (position + trial) % len(turn)
                yield from filter(None, (*turn[first:], *turn[:first]))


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
