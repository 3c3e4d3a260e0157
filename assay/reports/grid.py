"""The grid of tasks by tools."""

from collections.abc import Iterator

from assay.analysis.pooling import Pool
from assay.records.comparison import Comparison
from assay.reports.comparison_front import EXCLUSIONS
from assay.reports.document import Grid, GridRow
from assay.reports.evidence import pack


def grid(report: Comparison, pool: Pool) -> Grid:
    tools = [tool.name for tool in report.tools]
    contenders = [tool.name for tool in report.tools if tool.role != "control" and tool.pass_all]

    def rows() -> Iterator[GridRow]:
        for task, pooled in zip(report.grid, pool.rows, strict=True):
            yield GridRow(
                id=task.id,
                subject=task.subject,
                left_out=EXCLUSIONS[task.left_out] if task.left_out else "",
                solved=[task.solved.get(name, ()) for name in tools],
                disputed=not task.left_out and len({all(task.solved[name]) for name in contenders}) > 1,
                evidence=pack([pooled.cells.get(name) for name in tools]),
            )

    opens = "outcome, cost and time" if report.redacted else "prompt, diff, test log and model calls"
    return Grid(tools, rows, f"Choose a cell to see each trial's {opens}.")
