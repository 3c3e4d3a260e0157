"""What was compared, in enough detail to run it again."""

from collections.abc import Iterable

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
        blocks.append(Paragraph("This copy is redacted: it has no code, path, message or test name.", "note"))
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
            ("Instruction files", ", ".join(setup.instruction_files) or "None"),
            ("Hash", Code(setup.content_hash)),
        ]
    )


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
