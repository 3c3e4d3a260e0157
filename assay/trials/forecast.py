"""What the trials that a command would run may cost, and how long they may take. Nothing here spends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import fsum, inf
from pathlib import Path
from statistics import fmean

from assay.errors import InputError
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, ToolInfo, Trial
from assay.stats.totals import total_range
from assay.suite.runs import MANIFEST_FILE, Run, load_run
from assay.trials.plan import Plan

_Cell = dict[int, Trial]  # one tool's scored trials of one task, by number


@dataclass(frozen=True)
class Range:
    low: float = 0
    high: float = 0

    def __add__(self, other: "Range") -> "Range":
        """As if both went the same way, which can only widen it."""
        return Range(self.low + other.low, self.high + other.high)


@dataclass(frozen=True)
class ToolForecast:
    """For the trials that are still to run."""

    tool: ToolInfo
    trials: int  # at most, in a frugal run
    tasks_seen: int  # those with earlier trials, on which the rest is based
    usd: Range | None  # None with no earlier trial, or with one whose price is unknown
    likely_usd: float  # at the mean seen so far
    seconds: Range | None  # one trial after another


@dataclass(frozen=True)
class Work:
    """What a tool has left on one suite."""

    n: int
    frugal: bool
    untried: int  # tasks
    begun: list[int]  # for each other task, the trials that it lacks

    @property
    def trials(self) -> int:
        return self.untried * self.n + sum(self.begun)


def forecast(plans: Sequence[Plan], own: Run | None, others: Sequence[Run]) -> list[ToolForecast]:
    """`own` is the run that the plans continue. The `others` only show what trials are like."""
    return [_of_tool(spec.info, plans, own, others) for spec in plans[0].tools]


def runs_beside(out: Path, plans: Sequence[Plan]) -> Iterator[Run]:
    """Those in the same folder that gave one of these tools some of these suites' tasks."""
    tools = {spec.info.content_hash for spec in plans[0].tools}
    tasks = {task for plan in plans for task in plan.suite.manifest.tasks}
    for path in sorted(out.resolve().parent.glob(f"*/{MANIFEST_FILE}")):
        with suppress(InputError, OSError):  # nobody named it, so it may be anything
            manifest = RunManifest.load(path)
            has_tool = any(tool.content_hash in tools for tool in manifest.tools)
            if has_tool and any(task.id in tasks for task in manifest.tasks):
                yield load_run(path.parent)


def _of_tool(tool: ToolInfo, plans: Sequence[Plan], own: Run | None, others: Sequence[Run]) -> ToolForecast:
    work = [_work_left(plan, tool, own) for plan in plans]
    alike = [run for run in others if run.manifest.attempts in {plan.attempts for plan in plans}]
    seen: dict[str, _Cell] = {}
    for run in [*alike, own] if own else alike:
        seen |= _cells(run, tool)
    cells, trials = list(seen.values()), sum(each.trials for each in work)
    if not cells:
        nothing = None if trials else Range()
        return ToolForecast(tool, trials, 0, nothing, 0, nothing)
    times = [fmean(map(_seconds, cell.values())) for cell in cells]
    seconds = sum((range_of(each, cells, times) for each in work), Range())
    if any(trial.cost_usd is None for cell in cells for trial in cell.values()):
        return ToolForecast(tool, trials, len(cells), None if trials else Range(), 0, seconds)
    costs = [fmean(map(_cost, cell.values())) for cell in cells]
    usd = sum((range_of(each, cells, costs, tool.budget_usd or inf) for each in work), Range())
    likely = fmean(costs) * sum(_likely_trials(each, cells) for each in work)
    return ToolForecast(tool, trials, len(cells), usd, likely, seconds)


def control_seconds(plans: Sequence[Plan], own: Run | None, others: Iterable[Run]) -> Range:
    """They build the environments. Nothing, where no earlier run has timed them."""
    by_task: dict[str, list[Trial]] = {}
    for run in [*others, own] if own else others:
        by_task |= _controls(run)
    times = [fsum(trial.overhead_seconds for trial in trials) for trials in by_task.values()]
    return Range(*total_range(times, tasks_to_control(plans, own))) if times else Range()


def tasks_to_control(plans: Sequence[Plan], own: Run | None) -> int:
    done = _controls(own) if own else {}
    return sum(len(done.get(task, ())) < 2 for plan in plans for task in plan.tasks)


def _controls(run: Run) -> dict[str, list[Trial]]:
    by_task = defaultdict(list)
    for trial in run.trials:
        if trial.tool in (GROUND_TRUTH, NULL) and trial.solved is not None:
            by_task[trial.task].append(trial)
    return by_task


def _cells(run: Run, tool: ToolInfo) -> dict[str, _Cell]:
    cells: dict[str, _Cell] = defaultdict(dict)
    for trial in run.trials:
        if trial.tool_hash == tool.content_hash and trial.solved is not None:
            cells[trial.task][trial.trial] = trial
    return cells


def _seconds(trial: Trial) -> float:
    return (trial.seconds or 0) + trial.overhead_seconds


def _cost(trial: Trial) -> float:
    return (trial.cost_usd or 0) + ((trial.judgement.cost_usd or 0) if trial.judgement else 0)


def _work_left(plan: Plan, tool: ToolInfo, own: Run | None) -> Work:
    cells, tasks = _cells(own, tool) if own else {}, plan.tasks.keys() - plan.left_out.keys()
    if own:
        if any(each.name == tool.name and each.replaced_by for each in own.manifest.tools):
            return Work(plan.n, plan.frugal, 0, [])
        tasks -= own.manifest.left_out.keys()
        tasks -= {trial.task for trial in own.trials if trial.tool == GROUND_TRUTH and trial.solved is False}
    lacking = [
        sum(number not in cell for number in range(1, plan.n + 1))
        for task, cell in cells.items()
        if task in tasks and (not plan.frugal or all(trial.solved for trial in cell.values()))
    ]
    return Work(plan.n, plan.frugal, len(tasks - cells.keys()), list(filter(None, lacking)))


def range_of(work: Work, cells: Sequence[_Cell], amounts: Sequence[float], ceiling: float = inf) -> Range:
    """A task's trials are taken to cost alike, so tasks are drawn. Each amount is for one trial."""
    begun = Range(*total_range(amounts, len(work.begun), ceiling))
    each = fmean(work.begun) if work.begun else 0
    if not work.frugal:
        untried = Range(*total_range(amounts, work.untried, ceiling))
        return Range(untried.low * work.n + begun.low * each, untried.high * work.n + begun.high * each)
    fewest, most = zip(*(_frugal_trials(cell, work.n) for cell in cells), strict=True)
    low, _ = total_range([a * b for a, b in zip(amounts, fewest, strict=True)], work.untried)
    _, high = total_range([a * b for a, b in zip(amounts, most, strict=True)], work.untried, ceiling * work.n)
    return Range(low + begun.low, high + begun.high * each)


def _likely_trials(work: Work, cells: Sequence[_Cell]) -> float:
    share = fmean(fmean(_frugal_trials(cell, work.n)) for cell in cells) / work.n if work.frugal else 1
    return work.trials * share


def _frugal_trials(cell: _Cell, n: int) -> tuple[int, int]:
    """The fewest and the most trials that a frugal run would have made of a task with these results."""
    for number in range(1, n + 1):
        if number not in cell:
            return number, n
        if not cell[number].solved:
            return number, number
    return n, n
