"""Lines up the trials of one or more runs by task and tool, both known by their hashes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from assay.errors import InputError
from assay.records.run import GROUND_TRUTH, TaskInfo, ToolInfo, Trial
from assay.suite.runs import Run

_ROLES = ("candidate", "baseline", "control")


@dataclass(frozen=True)
class Cell:
    """One tool's trials of one task, all from one run."""

    folder: Path
    trials: tuple[Trial | None, ...]  # None where a trial has not been run

    @property
    def recorded(self) -> list[Trial]:
        return [trial for trial in self.trials if trial]

    @property
    def solved(self) -> tuple[bool | None, ...]:
        return tuple(trial.solved if trial else None for trial in self.trials)

    @property
    def passes(self) -> int:
        return self.solved.count(True)

    @property
    def faulted(self) -> bool:
        return any(trial.solved is None for trial in self.recorded)

    @property
    def complete(self) -> bool:
        return None not in self.solved


@dataclass(frozen=True)
class Row:
    task: TaskInfo
    cells: dict[str, Cell] = field(default_factory=dict)  # for each tool that was given the task


@dataclass(frozen=True)
class Pool:
    runs: Sequence[Run]
    n: int
    tools: dict[str, ToolInfo]  # by the name that the report shows
    rows: list[Row]


def pool(runs: Sequence[Run]) -> Pool:
    """Trials are never mixed or counted twice: a cell comes whole from the first run that completed it."""
    _refuse_unlike(runs)
    n = min(run.manifest.n for run in runs)
    names = _names([tool for run in runs for tool in run.manifest.tools])
    tools: dict[str, ToolInfo] = {}
    rows: dict[tuple[str, str], Row] = {}
    for run in runs:
        recorded = _by_cell(run.trials)
        given = [task for task in run.manifest.tasks if task.id not in run.manifest.left_out]
        for tool in run.manifest.tools:
            name = names[_identity(tool)]
            tools.setdefault(name, tool)
            numbers = range(1, (1 if tool.role == "control" else n) + 1)
            for task in given:
                trials = recorded[task.id, task.content_hash, tool.name, tool.content_hash]
                cell = Cell(run.folder, tuple(map(trials.get, numbers)))
                cells = rows.setdefault((task.id, task.content_hash), Row(task)).cells
                if name not in cells or _precedence(tool, cell) > _precedence(tool, cells[name]):
                    cells[name] = cell
    in_order = dict(sorted(tools.items(), key=lambda entry: _ROLES.index(entry[1].role)))
    return Pool(runs, n, in_order, list(rows.values()))


def control_failed(tool: ToolInfo, cell: Cell) -> bool:
    """The real fix must solve a task, and no change must not."""
    return tool.role == "control" and (tool.name != GROUND_TRUTH) in cell.solved


def _precedence(tool: ToolInfo, cell: Cell) -> tuple[bool, int, int]:
    return control_failed(tool, cell), -cell.solved.count(None), len(cell.recorded)


def _by_cell(trials: Sequence[Trial]) -> defaultdict[tuple[str, str, str, str], dict[int, Trial]]:
    cells: defaultdict[tuple[str, str, str, str], dict[int, Trial]] = defaultdict(dict)
    for trial in trials:
        cell = cells[trial.task, trial.task_hash, trial.tool, trial.tool_hash]
        # Only a fault may be retried. A second line for a scored trial would be a second chance.
        if trial.trial not in cell or cell[trial.trial].solved is None:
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
        for setting in ("tests", "attempts"):
            ours, theirs = getattr(first.manifest, setting), getattr(other.manifest, setting)
            if ours != theirs:
                raise InputError(
                    f"{first.folder} ran with --{setting} {ours} and {other.folder} with --{setting} "
                    f"{theirs}, so their scores cannot be compared.",
                    "Report them separately.",
                )
