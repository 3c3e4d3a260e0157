"""The four tiers, a section each."""

from assay.analysis.phrases import counted, listed, percent
from assay.records.comparison import Comparison, ToolResult
from assay.reports import comparison_tests
from assay.reports.comparison_front import cost_per_solved
from assay.reports.document import Block, Cell, Noted, Number, Paragraph, Section, Table
from assay.reports.wording import dollars, duration


def sections(report: Comparison) -> list[Section]:
    tools = [tool for tool in report.tools if tool.usage and tool.role != "control"]
    found = [
        Section("Tier 1: tests", comparison_tests.blocks(report, tools), starts_page=True),
        Section("Tier 2: cost and time", _usage(tools)),
    ]
    if not report.public or any(tool.footprint for tool in tools):
        found.append(Section("Tier 3: footprint", _footprint(tools)))
    if not report.public or any(tool.judge for tool in tools):
        found.append(Section("Tier 4: judge (model-labelled)", _judge(tools)))
    return found


def _usage(tools: list[ToolResult]) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in tools:
        if usage := tool.usage:
            spent: Cell = Noted("unknown", f"{usage.unpriced_trials:,} of {tool.trials:,} unpriced")
            if usage.cost_usd is not None:
                spent = Noted(dollars(usage.cost_usd), f"{dollars(usage.cost_usd / tool.trials)} a trial")
            time = Noted(duration(usage.median_seconds), f"90th: {duration(usage.p90_seconds)}")
            tokens = usage.tokens
            counts = tokens.input, tokens.cache_read + tokens.cache_write, tokens.output
            metered = any(counts) or not usage.unpriced_trials
            means = (f"{count / tool.trials:,.0f}" if metered else "unknown" for count in counts)
            rows.append([tool.name, spent, cost_per_solved(tool), time, *means])
    titles = ["Spent", "Per solved task", "Median time", "Tokens in", "Cached", "Tokens out"]
    note = (
        "On the compared tasks. Cost per solved task is all spend, failures included, over the trials that "
        "passed, with a 95% bootstrap interval. Tokens are means for one trial. Times cover "
        "every trial, solved or not."
    )
    for tool in tools:
        if tool.usage and tool.usage.estimated_trials:
            trials = counted(tool.usage.estimated_trials, "trial")
            note += f" In {trials} of {tool.name}, the provider gave no count and tokens are estimated."
    return [Table(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]


def _footprint(tools: list[ToolResult]) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in tools:
        if reach := tool.footprint:
            ratio = reach.median_ratio_to_real_fix
            medians = f"{reach.median_lines:,g}", "unknown" if ratio is None else f"{ratio:.2f}x"
            strayed = percent(reach.touching_other_files / reach.trials)
            rows.append([tool.name, f"{reach.trials:,}", *medians, f"{reach.median_files:,g}", strayed])
    if not rows:
        return [Paragraph("No solved trial has a footprint to set against the real fix.")]
    titles = ["Solved trials", "Lines", "Against the real fix", "Files", "Touched other files"]
    note = (
        "Lines, their ratio to the real fix's, and files are medians over solved trials. Tools solved "
        "different tasks, and a smaller change is not always a better one."
    )
    if absent := [tool.name for tool in tools if not tool.footprint]:
        note += f" Nothing to measure for {listed(absent)}."
    return [Table(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]


def _judge(tools: list[ToolResult]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            Noted(tool.name, f"judged by {listed(judged.models)}"),
            "none" if judged.mean_score is None else f"{judged.mean_score:.1f}",
            f"{judged.scored:,}",
            f"{judged.unreadable:,}",
            "unknown" if judged.cost_usd is None else dollars(judged.cost_usd),
        ]
        for tool in tools
        if (judged := tool.judge)
    ]
    if not rows:
        return [Paragraph("No trial was judged.")]
    titles = ["Mean score, 1 to 5", "Trials scored", "Unreadable replies", "Judge's cost"]
    note = "These scores are a model's opinion. No person checked them, and they play no part in the verdict."
    return [Table(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]
