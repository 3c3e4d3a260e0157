"""The results on each of a report's several suites."""

from collections.abc import Iterator

from assay.analysis.phrases import counted, listed
from assay.records.comparison import Comparison, SuiteResults
from assay.reports.document import Block, Cell, DataTable, Heading, Number, Paragraph, Section
from assay.reports.wording import compact_bar, cost_per_solved


def suites_section(report: Comparison) -> list[Section]:
    if not report.suites:
        return []
    pooled = [suite.name for suite in report.suites if suite.pooled]
    note = f"The rest of this report is on {listed(pooled)}{' together' if len(pooled) > 1 else ''}."
    if len(pooled) < len(report.suites):
        note += " A public benchmark's score is never pooled with another."
    note += " `assay report RUN --suite NAME` gives one suite's whole report."
    blocks = [block for suite in report.suites for block in _suite(suite)]
    return [Section("Suite by suite", [*blocks, Paragraph(note, "note")])]


def _suite(suite: SuiteResults) -> Iterator[Block]:
    apart = "" if suite.pooled else ", not pooled"
    yield Heading(f"{suite.name}, {counted(suite.tasks, 'task')}{apart}")
    rows: list[list[Cell]] = [
        [
            tool.name,
            *(compact_bar(rate) if rate else "no score" for rate in (tool.pass_all, tool.pass_at_1)),
            "by the seat" if tool.setup.seat_usd is not None else cost_per_solved(tool),
        ]
        for tool in suite.tools
        if tool.role != "control"
    ]
    if rows:
        yield DataTable(["Tool", *map(Number, [f"pass^{suite.n}", "pass@1", "Cost per solved task"])], rows)
    if not suite.pooled:
        yield from (Paragraph(score.line) for score in suite.public)
    yield from (Paragraph(caveat, "note") for caveat in suite.caveats)
