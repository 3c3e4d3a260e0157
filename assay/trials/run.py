"""A whole run: tools are made ready, each task is vetted, and only then is money spent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.environments import Environment
from assay.errors import AssayError
from assay.gateway.meter import Purse
from assay.jobs import Pool, open_pool
from assay.jobs.progress import Progress
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, Trial
from assay.sandbox import Layer
from assay.suite.runs import MANIFEST_FILE, Run, load_run
from assay.tools.command import Command
from assay.tools.controls import DO_NOTHING, GroundTruth
from assay.tools.prepare import endpoint_of, with_files, with_key
from assay.tools.roster import Entrant, control_info
from assay.trials.bench import Bench, open_bench
from assay.trials.exam import build_environment
from assay.trials.folder import RunFolder, Slot, open_run_folder
from assay.trials.judge import Judge
from assay.trials.plan import Plan
from assay.trials.preflight import preflight
from assay.trials.reachable import find_fix
from assay.trials.trial import Assignment, TrialRunner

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
    entrants = list(map(with_key, plan.entrants))
    judge = Judge(endpoint_of(plan.judge, "The judge"), plan.judge.budget_usd) if plan.judge else None
    earlier = RunManifest.load(out / MANIFEST_FILE) if (out / MANIFEST_FILE).is_file() else None
    prefer = (earlier or plan.suite.manifest.settings).sandbox.kind
    progress.stage("Starting the sandbox")
    with (
        open_bench(plan.suite, cache, kind, prefer, plan.prices, Purse(plan.budget)) as bench,
        open_run_folder(out, plan.manifest(bench.sandbox.info)) as folder,
        open_pool(jobs, cache.cancellation) as pool,
    ):
        bench.purse.add(folder.spent())
        _Conductor(plan, bench, folder, TrialRunner(bench, plan, out, judge), pool, progress).conduct(
            entrants
        )
    return load_run(out)


@dataclass(frozen=True)
class _Conductor:
    """It alone writes the run's records."""

    plan: Plan
    bench: Bench
    folder: RunFolder
    runner: TrialRunner
    pool: Pool
    progress: Progress

    def conduct(self, entrants: Sequence[Entrant]) -> None:
        entrants = [self._ready(entrant) for entrant in entrants]
        controls = (GroundTruth(self.bench.store, self.plan.tasks), DO_NOTHING)
        self._run_all(
            "Controls",
            [
                Assignment(Slot(task, tool.name, 1), Entrant(control_info(tool.name), tool))
                for task in self.plan.tasks
                for tool in controls
            ],
        )
        if all(trial.solved is None for trial in self.folder.trials.values()):
            cause = next(iter(self.folder.trials.values())).detail
            raise AssayError(f"No task could be run. {cause}", "Repeat the command once that is put right.")
        sound = [task for task in self.plan.tasks if self._controls_hold(task)]
        if any(entrant.prompted for entrant in entrants):
            self._set_aside_reachable(sound, entrants)
        left_out = self.folder.manifest.left_out
        self._run_all(
            "Trials", list(self._interleaved([task for task in sound if task not in left_out], entrants))
        )

    def _ready(self, entrant: Entrant) -> Entrant:
        slots = (
            Slot(task, entrant.info.name, trial + 1)
            for task in self.plan.tasks
            for trial in range(self.plan.n)
        )
        self.progress.stage(f"Preparing {entrant.info.name}")
        entrant = with_files(entrant, self.bench.cache, self.bench.environments)
        if entrant.preset and not all(map(self.folder.is_scored, slots)):
            newest = next(iter(self.plan.tasks.values()))
            preflight(self.bench, entrant, self.plan.suite.lock(newest).root)
        return entrant

    def _controls_hold(self, task: str) -> bool:
        return [self.folder.trials[Slot(task, name, 1)].solved for name in (GROUND_TRUTH, NULL)] == [
            True,
            False,
        ]

    def _set_aside_reachable(self, tasks: list[str], entrants: Sequence[Entrant]) -> None:
        tools = [entrant.tool for entrant in entrants if isinstance(entrant.tool, Command)]
        layers = [layer for tool in tools for layer in tool.layers]
        for task, place in self.pool.map(lambda task: self._find_fix(task, layers), tasks):
            if place:
                self.folder.leave_out(task, FIX_REACHABLE)
                self.progress.note(f"{task} is set aside for every tool: its fix can be read in {place}")

    def _find_fix(self, task: str, tool_layers: list[Layer]) -> str | None:
        record = self.plan.tasks[task]
        environment = build_environment(self.bench, self.plan.suite, record)
        layers = [*tool_layers, *(environment.layers if isinstance(environment, Environment) else ())]
        return find_fix(
            self.bench.store, self.bench.store.compare(record.test_tree, record.solution_tree), layers
        )

    def _interleaved(self, tasks: list[str], entrants: Sequence[Entrant]) -> Iterator[Assignment]:
        """Tools take turns, and turns at going first, so that a provider's bad hour falls on all alike.

        One task is finished before the next, so that a run cut short still has tasks that can be compared.
        """
        for position, task in enumerate(tasks):
            planted_reports = self.folder.trials[Slot(task, GROUND_TRUTH, 1)].planted_test == "failed"
            for trial in range(self.plan.n):
                first = (position + trial) % max(len(entrants), 1)
                for entrant in (*entrants[first:], *entrants[:first]):
                    yield Assignment(Slot(task, entrant.info.name, trial + 1), entrant, planted_reports)

    def _run_all(self, description: str, assignments: list[Assignment]) -> None:
        waiting = [each for each in assignments if not self.folder.is_scored(each.slot)]
        if waiting:
            self.progress.stage(description, len(waiting))
        unstarted = 0
        for _, trial in self.pool.map(self._run_if_affordable, waiting):
            if trial is None:
                unstarted += 1
                continue
            self.folder.add(trial)
            self.progress.spent(self.bench.purse.spent)
            self.progress.advance(
                trial.outcome.replace("_", " "), f"{trial.task} {trial.tool} {trial.trial}: {trial.outcome}"
            )
        if unstarted:
            self.progress.note(
                f"The budget ran out with {unstarted} trials not started. Raise --budget to resume."
            )

    def _run_if_affordable(self, assignment: Assignment) -> Trial | None:
        if self.bench.purse.empty and assignment.entrant.info.role != "control":
            return None
        return self.runner.run(assignment)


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
        for trial in range(1 if tool.role == "control" else manifest.n)
    }
    return bool(wanted) and wanted <= solved
