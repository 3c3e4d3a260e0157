"""Would it merge? The project's own linters on the solves, beside the test score and no part of it."""

from assay.analysis.phrases import counted, listed, percent
from assay.records.comparison import Comparison
from assay.records.lint import LintChecks
from assay.records.scores import ToolResult
from assay.reports.document import Appendix, Block, Cell, Code, DataTable, Noted, Number, Paragraph, Section

MOST_FINDINGS = 200
_MOST_VERSIONS = 3
_KINDS = {"lint": "lint", "format": "formatting", "types": "typing"}


def lint_coverage(checks: LintChecks) -> str:
    sentence = (
        f"The project's own could be run on {checks.checked:,} of {counted(checks.tasks, 'solved task')}."
    )
    if checks.unconfigured:
        sentence += f" On {checks.unconfigured:,}, none that Assay knows is configured for the changed files."
    return sentence


def lint_section(report: Comparison) -> list[Section]:
    checks = report.lint_checks
    if not checks.linters:
        return []
    blocks: list[Block] = [
        Paragraph(
            f"The project's linters, formatters and type checkers ran on {checks.checked:,} of "
            f"{counted(checks.tasks, 'solved task')}. They play no part in the score or the verdict."
        )
    ]
    if tools := [tool for tool in report.tools if tool.role != "control" and tool.lint]:
        blocks += _by_tool(tools)
    blocks.append(_by_linter(checks))
    if checks.findings:
        blocks.append(_findings(checks))
    return [Section("Would it merge?", blocks)]


def _by_tool(tools: list[ToolResult]) -> list[Block]:
    rows: list[list[Cell]] = []
    note = (
        "A finding is new if the parent has none like it. Formatting is counted in lines. Tools solved "
        "different tasks, so these shares are no ranking."
    )
    for tool in tools:
        if lint := tool.lint:
            counts = (lint.clean, lint.no_worse_than_real_fix)
            shares = (f"{count:,} ({percent(count / lint.checked)})" for count in counts)
            added = ", ".join(f"{count:,} {_KINDS[kind]}" for kind, count in lint.added.items() if count)
            rows.append([tool.name, f"{lint.checked:,} of {tool.solved_trials:,}", *shares, added or "none"])
    partly = [
        f"{lint.partly_checked:,} of {tool.name}"
        for tool in tools
        if (lint := tool.lint) and lint.partly_checked
    ]
    if partly:
        note += f" Some linters could not run on these checked solves: {listed(partly)}."
    titles = ["Solves checked", "No new finding", "No worse than the real fix"]
    return [DataTable(["Tool", *map(Number, titles), "New findings"], rows), Paragraph(note, "note")]


def _by_linter(checks: LintChecks) -> DataTable:
    rows: list[list[Cell]] = []
    for each in checks.linters:
        versions = (
            listed(each.versions)
            if len(each.versions) <= _MOST_VERSIONS
            else f"{len(each.versions)} releases"
        )
        name: Cell = Noted(each.linter, versions) if each.versions else each.linter
        rows.append([name, f"{each.checked:,} of {each.checked + each.unchecked:,}", each.fault or "none"])
    return DataTable(["Linter", Number("Tasks checked"), "Commonest fault"], rows)


def _findings(checks: LintChecks) -> Appendix:
    rows: list[list[Cell]] = [
        [
            Noted(each.tool, counted(each.trials, "trial")),
            Code(each.task),
            f"{each.linter} {each.rule}".strip(),
            Noted(each.message, f"{each.path}:{each.line}" if each.line else each.path),
        ]
        for each in checks.findings[:MOST_FINDINGS]
    ]
    title = "New findings" if len(rows) == len(checks.findings) else f"The first {len(rows)} new findings"
    return Appendix(title, DataTable(["Tool", "Task", "Rule", "Finding"], rows))
