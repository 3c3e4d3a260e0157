"""A whole run: tools are made ready, each task is vetted, and only then is money spent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from assay.cache import Cache
from assay.errors import AssayError
from assay.gateway.ledger import Books
from assay.jobs import Team
from assay.jobs.progress import Progress
from assay.machines import Placement, open_machines
from assay.records.benchmark import ALREADY_PASSES
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, ToolInfo
from assay.suite.runs import MANIFEST_FILE, Run, load_run
from assay.trials.folder import RunFolder, Slot, open_run_folder
from assay.trials.kit import Order, TrialKit, open_kit, read_keys
from assay.trials.plan import Plan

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
    if scheduler is None:
        read_keys(plan)  # a missing one is named before anything starts
    earlier = RunManifest.load(out / MANIFEST_FILE) if (out / MANIFEST_FILE).is_file() else None
    prefer = (earlier or plan.suite.manifest.settings).sandbox.kind
    with (
        open_machines(Placement(kind, prefer, jobs, scheduler), cache, progress) as machines,
        open_run_folder(out, plan.manifest(machines.sandbox)) as folder,
    ):
        books = Books(folder.spent())
        with machines.team(partial(open_kit, plan, out), books) as team:
            _Conductor(plan, folder, books, team, progress).conduct()
    return load_run(out)


@dataclass(frozen=True)
class _Conductor:
    """It alone writes the run's records."""

    plan: Plan
    folder: RunFolder
    books: Books
    team: Team[TrialKit]
    progress: Progress

    def conduct(self) -> None:
        tasks = list(self.plan.tasks)
        for entrant in self.plan.entrants:
            if not all(
                self.folder.is_scored(slot) for task in tasks for slot in self._slots(task, entrant.info)
            ):
                self.progress.stage(f"Preparing {entrant.info.name}")
                self.team.everywhere(TrialKit.ready, entrant.info.name)
        if self.folder.manifest.controls_first:
            # Last task first, so that the exams still at hand afterwards are those of the first trials.
            self._run_controls(tasks[::-1], GROUND_TRUTH, NULL)
            self._check_something_ran()
            self._run_trials(self._fair([task for task in tasks if self._controls_hold(task)]))
        else:
            self._run_trials(tasks)
            self._check_something_ran()
            solved = {slot.task for slot, trial in self.folder.trials.items() if trial.solved}
            self._run_controls([task for task in tasks if task not in solved], GROUND_TRUTH)

    def _slots(self, task: str, tool: ToolInfo) -> list[Slot]:
        return [
            Slot(task, tool.name, trial + 1) for trial in range(self.folder.manifest.trials_of(tool, task))
        ]

    def _check_something_ran(self) -> None:
        trials = self.folder.trials.values()
        if trials and all(trial.solved is None for trial in trials):
            cause = next(iter(trials)).detail
            raise AssayError(f"No task could be run. {cause}", "Repeat the command once that is put right.")

    def _controls_hold(self, task: str) -> bool:
        real, null = (self.folder.trials[Slot(task, name, 1)].solved for name in (GROUND_TRUTH, NULL))
        return bool(real) and (null is False or ALREADY_PASSES in self.plan.tasks[task].flags)

    def _fair(self, tasks: list[str]) -> list[str]:
        """Sets aside those whose fix a tool could read. A public benchmark is no release of any package."""
        if any(entrant.prompted for entrant in self.plan.entrants) and not self.plan.suite.manifest.benchmark:
            for task, place in self.team.map(TrialKit.find_fix, tasks):
                if place:
                    self.folder.leave_out(task, FIX_REACHABLE)
                    self.progress.note(f"{task} is set aside for every tool: its fix can be read in {place}")
        return [task for task in tasks if task not in self.folder.manifest.left_out]

    def _run_controls(self, tasks: list[str], *names: str) -> None:
        self._run_all("Controls", [Order(Slot(task, name, 1)) for task in tasks for name in names])

    def _run_trials(self, tasks: list[str]) -> None:
        self._run_all("Trials", list(self._interleaved(tasks)))

    def _interleaved(self, tasks: list[str]) -> Iterator[Order]:
        """Tools take turns, and turns at going first, so that a provider's bad hour falls on all alike.

        One task is finished before the next, so that a run cut short still has tasks that can be compared.
        """
        for position, task in enumerate(tasks):
            control = self.folder.trials.get(Slot(task, GROUND_TRUTH, 1))
            planted_reports = (
                self.folder.manifest.controls_first
                and control is not None
                and control.planted_test == "failed"
            )
            by_tool = (self._slots(task, entrant.info) for entrant in self.plan.entrants)
            for trial, turn in enumerate(zip_longest(*by_tool)):
                first = (position + trial) % len(turn)
                yield from (Order(slot, planted_reports) for slot in (*turn[first:], *turn[:first]) if slot)

    def _run_all(self, description: str, orders: list[Order]) -> None:
        waiting = [order for order in orders if not self.folder.is_scored(order.slot)]
        if waiting:
            self.progress.stage(description, len(waiting))
        unstarted = 0
        for order, done in self.team.map(TrialKit.run, waiting):
            if done is None:
                unstarted += 1
                continue
            self.folder.add(done)
            self.progress.spent(self.books.spent())
            outcome = done.trial.outcome
            self.progress.advance(outcome.replace("_", " "), f"{' '.join(map(str, order.slot))}: {outcome}")
        if unstarted:
            self.progress.note(
                f"The budget ran out with {unstarted} trials not started. Raise --budget to resume."
            )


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
