"""Lines up the trials of one or more runs by task and tool, both known by their content."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from assay.errors import InputError
from assay.records.benchmark import ALREADY_PASSES, Benchmark
from assay.records.run import GROUND_TRUTH, RunManifest, TaskInfo, ToolInfo, Trial
from assay.stats.paired import FEWEST_DECISIVE_TASKS
from assay.suite.parts import by_suite
from assay.suite.runs import Run, supersedes

_ROLES = ("candidate", "baseline", "control")
_TaskKey = tuple[str, str | int]


@dataclass(frozen=True)
class ToolTrials:
    """One tool's trials of one task, all from one run."""

    folder: Path
    trials: tuple[Trial | None, ...]  # None where a trial has not been run
    beyond: tuple[Trial, ...] = ()  # samples past the n that every task has
    frugal: bool = False  # its run may end them at the first failure

    @property
    def recorded(self) -> list[Trial]:
        return [trial for trial in self.trials if trial]

    @property
    def every(self) -> list[Trial]:
        return [*self.recorded, *self.beyond]

    @property
    def solved(self) -> tuple[bool | None, ...]:
        return tuple(trial.solved if trial else None for trial in self.trials)

    @property
    def passes(self) -> int:
        return self.solved.count(True)

    @property
    def clean_solves(self) -> list[Trial]:
        return [trial for trial in self.recorded if trial.solved and not trial.suspicions]

    @property
    def faulted(self) -> bool:
        return any(trial.solved is None for trial in self.recorded)

    @property
    def streak(self) -> int:
        """The passes before the first trial that is not one. A frugal run knows this as a full one does."""
        return len(list(takewhile(bool, self.solved)))

    @property
    def stopped(self) -> bool:
        """A failure decided pass^n, so the trials after it are not due."""
        return self.frugal and self.solved[self.streak : self.streak + 1] == (False,)

    @property
    def unrun(self) -> int:
        return 0 if self.stopped else self.trials.count(None)

    @property
    def complete(self) -> bool:
        return self.stopped or None not in self.solved

    @property
    def cut_short(self) -> bool:
        return self.stopped and None in self.solved


@dataclass(frozen=True)
class TaskResults:
    task: TaskInfo
    cells: dict[str, ToolTrials] = field(default_factory=dict)  # for each tool that was given the task

    def first_trials(self) -> "TaskResults":
        """They alone are run whatever the results, so figures from them have no bias in a frugal run."""
        cells = {name: replace(cell, trials=cell.trials[:1]) for name, cell in self.cells.items()}
        return replace(self, cells=cells)

    def fails_a_control(self, tools: dict[str, ToolInfo]) -> bool:
        return any(_control_failed(tools[name], self.task, cell) for name, cell in self.cells.items())


@dataclass(frozen=True)
class PooledRuns:
    runs: Sequence[Run]
    n: int
    tools: dict[str, ToolInfo]  # by the name that the report shows
    rows: list[TaskResults]
    rules: int | None  # those that scored every trial; None before the first

    @property
    def benchmark(self) -> Benchmark | None:
        return self.runs[0].manifest.suite.benchmark

    @property
    def suites(self) -> list[RunManifest]:
        """One for each suite of each run."""
        return [part.manifest for run in self.runs for part in by_suite(run)]

    @cached_property
    def frugal(self) -> bool:
        return any(cell.cut_short for row in self.rows for cell in row.cells.values())

    @property
    def controlled(self) -> bool:
        """Whether the controls were to run on every task."""
        return all(run.manifest.controls_first for run in self.runs)

    @property
    def growths(self) -> int:
        """How often tasks or trials were added: within a run, or by a tool's later run on its suite."""
        count = 0
        seen: defaultdict[tuple[str, tuple[str, str]], set[_TaskKey]] = defaultdict(set)
        for run, given in zip(self.runs, keyed_tasks(self.runs), strict=True):
            manifest, keys = run.manifest, {key for _, key in given}
            rivals = [tool for tool in manifest.tools if tool.role != "control"]
            earlier = [seen[manifest.suite.name, _identity(tool)] for tool in rivals]
            sizes = {*manifest.earlier_sizes} - {manifest.size}
            if len(self.runs) == 1:  # a trial run on a few tasks could have had no winner
                sizes = {size for size in sizes if size.tasks >= FEWEST_DECISIVE_TASKS}
            count += len(sizes) + any(tasks and not keys <= tasks for tasks in earlier)
            for tasks in earlier:
                tasks.update(keys)
        return count


def pool(runs: Sequence[Run]) -> PooledRuns:
    """Trials are never mixed or counted twice: a cell comes whole from the first run that completed it."""
    _refuse_unlike(runs)
    runs = list(map(_without_pilots, runs))
    n = min(run.manifest.n for run in runs)
    names = _names([tool for run in runs for tool in run.manifest.tools])
    tools: dict[str, ToolInfo] = {}
    rows: dict[_TaskKey, TaskResults] = {}
    for run, given in zip(runs, keyed_tasks(runs), strict=True):
        recorded = _by_cell(run.trials)
        for tool in run.manifest.tools:
            name = names[_identity(tool)]
            tools.setdefault(name, tool)
            numbers = range(1, (1 if tool.role == "control" else n) + 1)
            for task, key in given:
                trials = recorded[task.id, task.content_hash, tool.name, tool.content_hash]
                extra = range(n + 1, run.manifest.samples.get(tool.name, {}).get(task.id, 0) + 1)
                beyond = tuple(trials[number] for number in extra if number in trials)
                cell = ToolTrials(run.folder, tuple(map(trials.get, numbers)), beyond, run.manifest.frugal)
                cells = rows.setdefault(key, TaskResults(task)).cells
                if name not in cells or _precedence(tool, task, cell) > _precedence(tool, task, cells[name]):
                    cells[name] = cell
    in_order = dict(sorted(tools.items(), key=lambda entry: _ROLES.index(entry[1].role)))
    return PooledRuns(runs, n, in_order, list(rows.values()), _one_scorer(tools, list(rows.values())))


def _without_pilots(run: Run) -> Run:
    """Trying a new tool on a few tasks takes nothing from the results of the others."""
    if run.manifest.is_pilot or not run.manifest.piloted:
        return run
    tools = tuple(tool for tool in run.manifest.tools if tool.name not in run.manifest.piloted)
    return replace(run, manifest=run.manifest.model_copy(update={"tools": tools}))


def keyed_tasks(runs: Sequence[Run]) -> list[list[tuple[TaskInfo, _TaskKey]]]:
    """Each run's tasks, with a key that one task has in every run, even one that stores no identities."""
    identified = ((task, key) for run in runs for task, key in _keyed(run) if task.identity)
    known = {(task.id, task.content_hash): key for task, key in identified if not task.reworded}
    return [
        [
            (task, key if task.identity else known.get((task.id, task.content_hash), key))
            for task, key in keyed
        ]
        for keyed in map(_keyed, runs)
    ]


def _keyed(run: Run) -> Iterator[tuple[TaskInfo, _TaskKey]]:
    """The tasks that went to the tools. Twins within a run, such as repeated problems, stay two tasks."""
    uses = Counter[str]()
    for task in run.manifest.tasks:
        if task.id not in run.manifest.left_out:
            uses[task.identity] += 1
            yield (
                task,
                (task.identity, uses[task.identity]) if task.identity else (task.id, task.content_hash),
            )


def _one_scorer(tools: dict[str, ToolInfo], rows: Sequence[TaskResults]) -> int | None:
    folders = {
        trial.rules: cell.folder
        for row in rows
        if not row.fails_a_control(tools)
        for cell in row.cells.values()
        for trial in cell.every
        if trial.solved is not None
    }
    if len(folders) > 1:
        older, newer = min(folders), max(folders)
        raise InputError(
            f"{folders[older]} holds trials that were scored by version {older} of the rules, and they "
            f"cannot be compared with those of version {newer} in {folders[newer]}.",
            f"Resume {folders[older]} by repeating its command. That scores its stored diffs again for free, "
            "with no call to a model.",
        )
    return next(iter(folders), None)


def _control_failed(tool: ToolInfo, task: TaskInfo, cell: ToolTrials) -> bool:
    """The real fix must solve a task, and no change must not, unless the benchmark is known to allow it."""
    if tool.name == GROUND_TRUTH:
        return False in cell.solved
    return tool.role == "control" and True in cell.solved and ALREADY_PASSES not in task.flags


def _precedence(tool: ToolInfo, task: TaskInfo, cell: ToolTrials) -> tuple[bool, int, int]:
    """Complete cells tie, or a later full run would replace just the failures of a frugal one."""
    progress = (0, 0) if cell.complete else (-cell.solved.count(None), len(cell.recorded))
    return _control_failed(tool, task, cell), *progress


def _by_cell(trials: Sequence[Trial]) -> defaultdict[tuple[str, str, str, str], dict[int, Trial]]:
    cells: defaultdict[tuple[str, str, str, str], dict[int, Trial]] = defaultdict(dict)
    for trial in trials:
        cell = cells[trial.task, trial.task_hash, trial.tool, trial.tool_hash]
        if trial.trial not in cell or supersedes(trial, cell[trial.trial]):
            cell[trial.trial] = trial
    return cells


def _identity(tool: ToolInfo) -> tuple[str, str]:
    return tool.name, "" if tool.role == "control" else tool.content_hash


def _names(tools: Sequence[ToolInfo]) -> dict[tuple[str, str], str]:
    identities = set(map(_identity, tools))
    uses = Counter(name for name, _ in identities)
    return {(name, key): f"{name}@{key[:8]}" if uses[name] > 1 and key else name for name, key in identities}


def _refuse_unlike(runs: Sequence[Run]) -> None:
    first, *others = runs
    for other in others:
        if _origin(first) != _origin(other):
            raise InputError(
                f"{first.folder} ran on {_origin(first)} and {other.folder} on {_origin(other)}. A public "
                "benchmark's score is never pooled with another.",
                "Report them separately.",
            )
        if first.manifest.tests != other.manifest.tests:
            for run in (first, other):
                if not run.manifest.tests_known:
                    raise InputError(
                        f"It is unknown whether the author of the answers in {run.folder} saw the tests, so "
                        "they cannot be compared with a run with --tests visible.",
                        "If it did, use `assay score --tests visible`. Otherwise report them separately.",
                    )
        for setting in ("tests", "attempts", "wider-seconds"):
            ours, theirs = (getattr(run.manifest, setting.replace("-", "_")) for run in (first, other))
            if ours != theirs and None not in (ours, theirs):
                raise InputError(
                    f"{first.folder} ran with --{setting} {ours} and {other.folder} with --{setting} "
                    f"{theirs}, so their scores cannot be compared.",
                    "Report them separately.",
                )


def _origin(run: Run) -> str:
    benchmark = run.manifest.suite.benchmark
    return benchmark.name if benchmark else "a mined suite"
