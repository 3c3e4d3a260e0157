"""Tier 1 in detail: consistency, outcomes by kind, and results by kind of task."""

from collections.abc import Iterator

from assay.analysis.phrases import counted
from assay.records.comparison import Comparison, Slice, ToolResult
from assay.records.run import TrialOutcome
from assay.reports.document import Block, Cell, Heading, Line, LineChart, Noted, Number, Paragraph, Table
from assay.reports.wording import compact_bar

_OUTCOMES = {
    TrialOutcome.SOLVED: "every graded test passed",
    TrialOutcome.FAILED: "a target test did not pass",
    TrialOutcome.REGRESSED: "broke a test that passed",
    TrialOutcome.NO_EDIT: "changed nothing",
    TrialOutcome.TAMPERED: "interfered with the tests",
    TrialOutcome.TIMED_OUT: "ran out of time",
    TrialOutcome.OVER_BUDGET: "ran out of budget",
}
_BREAKDOWNS = {
    "cutoff": ("around the training cut-off", "Committed"),
    "directory": ("by directory", "Directory"),
    "size": ("by the size of the real fix", "Lines changed"),
    "date": ("by date", "Period"),
    "red_by": ("by how the task starts", "Without the fix"),
}
_CUTOFF_NOTE = (
    "A model may have seen the older fixes in training. A gap suggests that but does not prove it, since "
    "the two sides are different tasks."
)


def blocks(report: Comparison, tools: list[ToolResult]) -> list[Block]:
    return [
        Paragraph(
            "The tests are the only tier that ranks. The four tiers are never blended into one number."
        ),
        *(_curve(tools) if report.n > 1 else ()),
        Heading("Trials by outcome"),
        _outcomes(tools),
        *_breakdowns(report, tools),
    ]


def _curve(tools: list[ToolResult]) -> Iterator[Block]:
    yield Heading("Consistency: pass^k, the chance that k trials of a task all pass")
    lines = [Line(tool.name, [point.pass_all for point in tool.curve]) for tool in tools]
    yield LineChart("k", [point.k for point in tools[0].curve], lines)
    rows: list[list[Cell]] = [
        [f"pass^{points[0].k}", *(compact_bar(point.pass_all) for point in points)]
        for points in zip(*(tool.curve for tool in tools), strict=True)
    ]
    best_of = Noted(f"pass@{tools[0].curve[-1].k}", "at least one trial passes")
    rows.append([best_of, *(compact_bar(tool.curve[-1].pass_any) for tool in tools)])
    yield Table(["Measure", *_names(tools)], rows)


def _outcomes(tools: list[ToolResult]) -> Table:
    rows: list[list[Cell]] = [
        [
            Noted(outcome, _OUTCOMES[outcome]) if outcome in _OUTCOMES else outcome,
            *(f"{tool.outcomes.get(outcome, 0):,}" for tool in tools),
        ]
        for outcome in TrialOutcome
        if any(outcome in tool.outcomes for tool in tools)
    ]
    rows.append(["All trials compared", *(f"{tool.trials:,}" for tool in tools)])
    return Table(["Outcome", *_names(tools)], rows)


def _breakdowns(report: Comparison, tools: list[ToolResult]) -> Iterator[Block]:
    def row(part: Slice) -> list[Cell]:
        rates = (compact_bar(part.pass_all[tool.name]) if part.tasks else "none" for tool in tools)
        return [Noted(part.label, counted(part.tasks, "task")), *rates]

    for name, (heading, title) in _BREAKDOWNS.items():
        if parts := report.breakdowns.get(name):
            yield Heading(f"pass^{report.n} {heading}")
            yield Table([title, *_names(tools)], [row(part) for part in parts])
            if name == "cutoff":
                yield Paragraph(_CUTOFF_NOTE, "note")
    if report.breakdowns:
        yield Paragraph("These groups are small and many, so some gaps will appear by chance alone.", "note")


def _names(tools: list[ToolResult]) -> list[Number]:
    return [Number(tool.name) for tool in tools]
