"""The four tiers, a section each."""

from collections.abc import Iterator

from assay.analysis.phrases import counted, dollars, listed, percent
from assay.records.comparison import Comparison, Slice
from assay.records.run import TrialOutcome
from assay.records.scores import ToolResult
from assay.reports.document import (
    Block,
    Cell,
    Curve,
    DataTable,
    Heading,
    LineChart,
    Noted,
    Number,
    Paragraph,
    Section,
)
from assay.reports.wording import compact_bar, cost_per_solved, duration

_OUTCOMES = {
    TrialOutcome.SOLVED: "every graded test passed",
    TrialOutcome.FAILED: "a target test did not pass",
    TrialOutcome.REGRESSED: "broke a test or a teardown that the real fix passes",
    TrialOutcome.NO_EDIT: "changed nothing",
    TrialOutcome.SPECIAL_CASED: "works only on the tests' inputs",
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


def tier_sections(report: Comparison) -> list[Section]:
    tools = [tool for tool in report.tools if tool.usage and tool.role != "control"]
    found = [
        Section("Tier 1: tests", _tests(report, tools), starts_page=True),
        Section("Tier 2: cost and time", _usage(tools, report.frugal)),
    ]
    if not report.public or any(tool.footprint for tool in tools):
        found.append(Section("Tier 3: footprint", _footprint(tools)))
    if not report.public or any(tool.judge for tool in tools):
        found.append(Section("Tier 4: judge (model-labelled)", _judge(tools)))
    return found


def _usage(tools: list[ToolResult], frugal: bool) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in tools:
        if usage := tool.usage:
            spent: Cell = Noted("unknown", f"{usage.unpriced_trials:,} of {tool.trials:,} unpriced")
            if usage.cost_usd is not None and usage.cost_per_trial:
                spent = Noted(dollars(usage.cost_usd), f"{dollars(usage.cost_per_trial.value)} a trial")
            time: Cell = "unknown"
            if usage.median_seconds is not None and usage.p90_seconds is not None:
                time = Noted(duration(usage.median_seconds), f"90th: {duration(usage.p90_seconds)}")
            tokens = usage.tokens
            counts = tokens.input, tokens.cache_read + tokens.cache_write, tokens.output
            metered = any(counts) or not (usage.unpriced_trials or tool.setup.outside_sandbox)
            means = (f"{count / usage.trials:,.0f}" if metered else "unknown" for count in counts)
            rows.append([tool.name, spent, cost_per_solved(tool), time, *means])
    titles = ["Spent", "Per solved task", "Median time", "Tokens in", "Cached", "Tokens out"]
    note = (
        "On the compared tasks. Cost per solved task is all spend, failures included, over the trials that "
        "passed, with a 95% bootstrap interval. Tokens are means for one trial. Times cover "
        "every trial, solved or not."
    )
    if frugal:
        note += " The run is frugal, so all but the sum spent is of each task's first trial."
    for tool in tools:
        if tool.setup.outside_sandbox:
            note += f" The cost and time of {tool.name} were declared, not measured."
        if tool.usage and tool.usage.estimated_trials:
            trials = counted(tool.usage.estimated_trials, "trial")
            note += f" In {trials} of {tool.name}, the provider gave no count and tokens are estimated."
    return [DataTable(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]


def _footprint(tools: list[ToolResult]) -> list[Block]:
    rows: list[list[Cell]] = []
    for tool in tools:
        if footprint := tool.footprint:
            ratio = footprint.median_ratio_to_real_fix
            medians = f"{footprint.median_lines:,g}", "unknown" if ratio is None else f"{ratio:.2f}x"
            strayed = percent(footprint.touching_other_files / footprint.trials)
            rows.append(
                [tool.name, f"{footprint.trials:,}", *medians, f"{footprint.median_files:,g}", strayed]
            )
    if not rows:
        return [Paragraph("No unsuspected solve has a footprint to set against the real fix.")]
    titles = ["Solved trials", "Lines", "Against the real fix", "Files", "Touched other files"]
    note = (
        "Lines, their ratio to the real fix's, and files are medians over solves that are under no "
        "suspicion. Tools solved different tasks, and a smaller change is not always a better one."
    )
    if absent := [tool.name for tool in tools if not tool.footprint]:
        note += f" Nothing to measure for {listed(absent)}."
    return [DataTable(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]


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
    return [DataTable(["Tool", *map(Number, titles)], rows), Paragraph(note, "note")]


def _tests(report: Comparison, tools: list[ToolResult]) -> list[Block]:
    return [
        Paragraph(
            "The tests are the only tier that ranks. The four tiers are never blended into one number."
        ),
        *(_curve(tools) if report.n > 1 else ()),
        Heading("First trials by outcome" if report.frugal else "Trials by outcome"),
        _outcomes(tools),
        *_breakdowns(report, tools),
    ]


def _curve(tools: list[ToolResult]) -> Iterator[Block]:
    yield Heading("Consistency: pass^k, the chance that k trials of a task all pass")
    lines = [Curve(tool.name, [point.pass_all for point in tool.curve]) for tool in tools]
    yield LineChart("k", [point.k for point in tools[0].curve], lines)
    rows: list[list[Cell]] = [
        [f"pass^{points[0].k}", *(compact_bar(point.pass_all) for point in points)]
        for points in zip(*(tool.curve for tool in tools), strict=True)
    ]
    if best := [rate for tool in tools if (rate := tool.curve[-1].pass_any)]:
        rows.append(
            [Noted(f"pass@{tools[0].curve[-1].k}", "at least one trial passes"), *map(compact_bar, best)]
        )
    yield DataTable(["Measure", *_names(tools)], rows)


def _outcomes(tools: list[ToolResult]) -> DataTable:
    rows: list[list[Cell]] = [
        [
            Noted(outcome, _OUTCOMES[outcome]) if outcome in _OUTCOMES else outcome,
            *(f"{tool.outcomes.get(outcome, 0):,}" for tool in tools),
        ]
        for outcome in TrialOutcome
        if any(outcome in tool.outcomes for tool in tools)
    ]
    rows.append(["All trials compared", *(f"{sum(tool.outcomes.values()):,}" for tool in tools)])
    return DataTable(["Outcome", *_names(tools)], rows)


def _breakdowns(report: Comparison, tools: list[ToolResult]) -> Iterator[Block]:
    def row(part: Slice) -> list[Cell]:
        rates = (compact_bar(part.pass_all[tool.name]) if part.tasks else "none" for tool in tools)
        return [Noted(part.label, counted(part.tasks, "task")), *rates]

    for name, (heading, title) in _BREAKDOWNS.items():
        if parts := report.breakdowns.get(name):
            yield Heading(f"pass^{report.n} {heading}")
            yield DataTable([title, *_names(tools)], [row(part) for part in parts])
            if name == "cutoff":
                yield Paragraph(_CUTOFF_NOTE, "note")
    if report.breakdowns:
        yield Paragraph("These groups are small and many, so some gaps will appear by chance alone.", "note")


def _names(tools: list[ToolResult]) -> list[Number]:
    return [Number(tool.name) for tool in tools]
