"""What changed between two runs."""

from assay.analysis.phrases import counted, p_value
from assay.records.changes import RunChanges, ToolChange
from assay.reports.document import Block, Cell, DataTable, Document, Noted, Number, Paragraph, Section
from assay.reports.wording import compact_bar

MOST_FLIPS = 50


def changes_page(changes: RunChanges) -> Document:
    flipped = [Section(f"Tasks that flipped: {tool.tool}", _flips(tool, changes.n)) for tool in changes.tools]
    return Document(
        kind="Changes",
        subject="one run against an earlier one",
        scope=f"{counted(len(changes.tools), 'tool')}, {counted(changes.n, 'trial')} of each task",
        finding=changes.sentence,
        warnings=changes.caveats,
        sections=[Section("Scores", _scores(changes)), Section("Set-up", _setup(changes)), *flipped],
    )


def _scores(changes: RunChanges) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in changes.tools:
        name, p = Noted(tool.tool, counted(tool.tasks, "task")), p_value(tool.p_adjusted)
        rows.append(
            [name, f"pass^{changes.n}", *map(compact_bar, (tool.pass_all_before, tool.pass_all_after)), p]
        )
        if changes.n > 1:
            rows.append(["", "pass@1", *map(compact_bar, (tool.pass_at_1_before, tool.pass_at_1_after)), ""])
    note = (
        "On the tasks that a tool completed in both runs, with 95% intervals. The test is exact and "
        "paired by task, and a drop is significant when its adjusted p is at most 0.05."
    )
    columns = map(Number, ["Before", "After", "Adjusted p"])
    return [DataTable(["Tool", "Measure", *columns], rows), Paragraph(note, "note")]


def _setup(changes: RunChanges) -> list[Block]:
    rows: list[list[Cell]] = [
        [each.tool or "(the run)", each.setting, each.before or "(none)", each.after or "(none)"]
        for each in changes.setup
    ]
    return [
        DataTable(["Tool", "Setting", "Before", "After"], rows) if rows else Paragraph("Nothing changed.")
    ]


def _flips(tool: ToolChange, n: int) -> list[Block]:
    rows: list[list[Cell]] = [
        [Noted(flip.subject, flip.task), f"{flip.before} of {n}", f"{flip.after} of {n}"]
        for flip in tool.flips[:MOST_FLIPS]
    ]
    blocks: list[Block] = [DataTable(["Task", Number("Before"), Number("After")], rows)] if rows else []
    if unshown := len(tool.flips) - len(rows):
        blocks.append(Paragraph(f"--json lists {unshown:,} more.", "note"))
    return blocks
