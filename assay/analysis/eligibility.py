"""Which tasks and tools are compared. A task counts for every tool or for none."""

from collections import defaultdict
from dataclasses import dataclass

from assay.analysis.pooling import PooledRuns, TaskResults
from assay.records.comparison import Exclusion, LeftOut


@dataclass(frozen=True)
class Eligible:
    tools: list[str]  # those that completed a task; any other would leave nothing to compare
    contenders: list[str]  # the same, less the controls
    unmeasured: list[str]  # the candidates and the baseline that completed none
    rows: list[TaskResults]
    due: list[TaskResults]  # the same, and those that lack only trials which a tool should have had
    exclusions: list[Exclusion | None]  # for each row of the pool
    left_out: list[LeftOut]
    waiting: int  # tasks that could still count, and have trials to run

    def excluded(self, reason: Exclusion) -> int:
        return sum(len(group.tasks) for group in self.left_out if group.reason is reason)


def eligible(pool: PooledRuns) -> Eligible:
    completed = {name for row in pool.rows for name, cell in row.cells.items() if cell.complete}
    expected = [name for name, tool in pool.tools.items() if pool.controlled or tool.role != "control"]
    tools = [name for name in expected if name in completed]
    contenders = [name for name in tools if pool.tools[name].role != "control"]
    # With only the controls done, every task is still waiting for the tools.
    needed = tools if contenders else expected
    exclusions = [_exclusion(pool, row, needed) for row in pool.rows]
    rows: dict[str, TaskResults] = {}
    for index, row in enumerate(pool.rows):
        # Two versions of one commit's task are not two independent tasks.
        if exclusions[index] is None and rows.setdefault(row.task.id, row) is not row:
            exclusions[index] = Exclusion.OTHER_VERSION
    waiting = exclusions.count(Exclusion.UNFINISHED) + sum(
        any(row.cells[name].unrun for name in expected if name in row.cells) for row in rows.values()
    )
    due = dict(rows)
    for row, exclusion in zip(pool.rows, exclusions, strict=True):
        if exclusion in (Exclusion.MISSING_TRIALS, Exclusion.UNFINISHED) and not _never_offered(pool, row):
            due.setdefault(row.task.id, row)
    left_out = _left_out(pool, exclusions)
    unmeasured = [name for name, tool in pool.tools.items() if tool.role != "control" and name not in tools]
    return Eligible(
        tools, contenders, unmeasured, list(rows.values()), list(due.values()), exclusions, left_out, waiting
    )


def _never_offered(pool: PooledRuns, row: TaskResults) -> bool:
    """A task that was lost in its controls is lost whichever tool would have solved it."""
    controls = {name for name in row.cells if pool.tools[name].role == "control"}
    return any(row.cells[name].faulted for name in controls) and not any(
        row.cells[name].recorded for name in row.cells.keys() - controls
    )


def _exclusion(pool: PooledRuns, row: TaskResults, tools: list[str]) -> Exclusion | None:
    if row.fails_a_control(pool.tools):
        return Exclusion.CONTROL_FAILED
    if any(name not in row.cells for name in tools):
        return Exclusion.NOT_SHARED
    cells = [row.cells[name] for name in tools]
    if all(cell.complete for cell in cells):
        return None
    if any(cell.faulted and not cell.complete for cell in cells):
        return Exclusion.MISSING_TRIALS
    return Exclusion.UNFINISHED


def _left_out(pool: PooledRuns, exclusions: list[Exclusion | None]) -> list[LeftOut]:
    groups = defaultdict(list)
    given = {row.task.id for row in pool.rows}
    withheld = {task: why for run in pool.runs for task, why in run.manifest.left_out.items()}
    for task, why in withheld.items():
        if task not in given:
            groups[Exclusion.WITHHELD, why].append(task)
    for row, exclusion in zip(pool.rows, exclusions, strict=True):
        if exclusion:
            groups[exclusion, ""].append(row.task.id)
    found = [
        LeftOut(reason=reason, detail=why, tasks=tuple(tasks)) for (reason, why), tasks in groups.items()
    ]
    return sorted(found, key=lambda group: -len(group.tasks))
