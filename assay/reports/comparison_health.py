"""The run's health: for each tool, the trials that something other than the tool may have decided."""

from assay.analysis.phrases import listed
from assay.records.comparison import Comparison
from assay.reports.document import Block, Cell, Number, Paragraph, Table
from assay.reports.wording import dollars

_SIGNS = {
    "missing": "Missing",
    "provider_faults": "Provider faults",
    "context_overflows": "Context overflows",
    "cut_replies": "Cut replies",
    "flaky_tests": "Flaky tests",
    "dropped_edits": "Dropped edits",
}


def blocks(report: Comparison) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in report.tools:
        counts = [getattr(tool.health, sign) for sign in _SIGNS]
        if tool.role != "control" or any(counts):
            cells = ("unknown" if count is None else f"{count:,}" for count in counts)
            rows.append([tool.name, f"{tool.health.trials:,}", *cells])
    notes = []
    if any(tool.health.missing for tool in report.tools):
        notes.append("A missing trial was lost to a fault or has not run, and counts against no tool.")
    if report.flaky_tests:
        notes.append(
            f"Tests that vary under the real fix, and are graded for no tool: {report.flaky_tests:,}."
        )
    if losers := [tool for tool in report.tools if tool.health.lost_usd]:
        sums = listed([f"{dollars(tool.health.lost_usd)} for {tool.name}" for tool in losers])
        notes.append(f"Spend that was lost to faults is left out of the costs: {sums}.")
    if not rows:
        return []
    table = Table(["Health", *map(Number, ["Trials", *_SIGNS.values()])], rows)
    return [table, Paragraph(" ".join(notes), "note")] if notes else [table]
