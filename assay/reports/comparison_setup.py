"""What was compared, in enough detail to run it again."""

from collections.abc import Iterable

from assay.analysis.phrases import counted
from assay.records.comparison import Comparison, RunSetup, ToolResult
from assay.reports import wording
from assay.reports.document import Block, Cell, Code, Facts, Heading, Paragraph, Section


def section(report: Comparison) -> Section:
    blocks: list[Block] = []
    for tool in report.tools:
        if tool.role != "control":
            blocks += [Heading(tool.name), _tool(tool)]
    for number, run in enumerate(report.runs, 1):
        blocks += [Heading(f"Run {number}" if len(report.runs) > 1 else "The run"), _run(run)]
    if len(report.runs) > 1:
        note = "Where two runs gave one tool the same task, only the first that completed it counts."
        blocks.append(Paragraph(note, "note"))
    if report.redacted:
        note = "This copy is redacted: it has no code, path, message, test name or name that is not public."
        blocks.append(Paragraph(note, "note"))
    return Section("What was compared", blocks)


def _tool(tool: ToolResult) -> Facts:
    setup = tool.setup
    return _known(
        [
            ("Version", setup.version),
            ("Command", Code(setup.command) if setup.command else None),
            ("Model", setup.model),
            ("Models seen", ", ".join(tool.models_seen) or "None"),
            ("Budget for a trial", _budget(setup.budget_usd)),
            ("Time for an attempt", wording.duration(setup.seconds) if setup.seconds else None),
            ("Instruction files", _instruction_files(tool)),
            ("Hash", Code(setup.content_hash)),
        ]
    )


def _instruction_files(tool: ToolResult) -> str:
    if tool.instruction_tasks is None:
        sought = ", ".join(tool.setup.instruction_files)
        return f"Unknown: it looks for {sought}, and the run does not record what the tasks held"
    held = (f"{file}, in {counted(tasks, 'task')}" for file, tasks in tool.instruction_tasks.items())
    return "; ".join(held) or "None"


def _run(run: RunSetup) -> Facts:
    return _known(
        [
            ("Suite", run.suite.name),
            ("Suite's hash", Code(run.suite.content_hash)),
            ("Trials of a task", f"{run.n:,}"),
            ("Time for the tests", wording.duration(run.test_seconds) if run.test_seconds else None),
            ("Sandbox", wording.sandbox(run.sandbox)),
            ("Budget", _budget(run.budget_usd)),
            ("Price table", run.price_table or "None"),
        ]
    )


def _budget(usd: float | None) -> str:
    return "No limit" if usd is None else wording.dollars(usd)


def _known(facts: Iterable[tuple[str, Cell | None]]) -> Facts:
    return Facts([(name, value) for name, value in facts if value])
