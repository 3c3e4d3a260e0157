"""The comparison's front page: the scores, the paired tests, and what they rest on."""

from assay.analysis.phrases import counted, p_value
from assay.records.comparison import WITHHOLDING, Comparison, Exclusion, Pair, ToolResult
from assay.records.run import GROUND_TRUTH, SuiteInfo
from assay.reports import comparison_health, wording
from assay.reports.document import Bar, Block, Cell, Facts, Noted, Number, Paragraph, Section, Table, Tone
from assay.reports.wording import dollars, duration
from assay.stats.proportions import wilson

EXCLUSIONS = {
    Exclusion.WITHHELD: "went to no tool",
    Exclusion.CONTROL_FAILED: "failed a control (the real fix must pass, and no change must fail)",
    Exclusion.NOT_SHARED: "did not go to every tool, or changed between runs",
    Exclusion.OTHER_VERSION: "gave way to another version of the same task",
    Exclusion.UNFINISHED: "still had trials to run",
    Exclusion.MISSING_TRIALS: "lost a trial to a fault that was not the tool's",
}
_MOST_EXCLUSIONS = 8
_TESTS = {
    "hidden": "Hidden from the tools.",
    "visible": "Visible to the tools. A tool can special-case visible tests, so read the diffs.",
    None: "Unknown whether they were hidden: answers that were made elsewhere may have had them in view.",
}


def scores(report: Comparison) -> Section:
    n = report.n
    columns = [f"pass^{n}: passed every trial", "pass@1: passed a single trial"]
    if n == 1:
        columns = ["pass^1, which is also pass@1"]
    rows: list[list[Cell]] = []
    controlled = all(run.controls_first for run in report.runs)
    for tool in (each for each in report.tools if controlled or each.role != "control"):
        tone: Tone = "accent" if tool.role == "candidate" else "muted"
        rates = (tool.pass_all, tool.pass_at_1)[: len(columns)]
        rows.append([named(tool), *(wording.bar(rate, tone) if rate else "no score" for rate in rates)])
    note = "Shares of tasks, with 95% intervals."
    if n == 1:
        note += " One trial a task shows nothing of how consistent a tool is."
    if not controlled:
        note += " The reference solution was run where no sample passed; a task that it fails is left out."
    elif any(tool.role == "control" for tool in report.tools):
        note += " Controls run once a task, and a task that fails one is left out for every tool."
    blocks: list[Block] = [Table(["Tool", *columns], rows), Paragraph(note, "note")]
    usage: list[list[Cell]] = [
        [
            tool.name,
            cost_per_solved(tool),
            *map(duration, (tool.usage.median_seconds, tool.usage.p90_seconds)),
        ]
        for tool in report.tools
        if tool.usage and tool.role != "control"
    ]
    if usage:
        titles = ["Cost per solved task", "Median time", "90th percentile"]
        blocks.append(Table(["Tool", *map(Number, titles)], usage))
    return Section("Results", [*blocks, *comparison_health.blocks(report)])


def named(tool: ToolResult) -> Cell:
    notes = ["demonstration"] if tool.setup.demonstration else []
    if tool.role == "baseline":
        notes.append("baseline")
    if tool.role == "control":
        notes.append("control: the real fix" if tool.name == GROUND_TRUTH else "control: no change")
    return Noted(tool.name, ", ".join(notes)) if notes else tool.name


def cost_per_solved(tool: ToolResult) -> Cell:
    usage = tool.usage
    if usage is None or tool.cost_per_solved_usd is None:
        return Noted("unknown", "price unknown" if tool.solved_trials else "nothing solved")
    low, high = usage.cost_per_solved_low, usage.cost_per_solved_high
    cost = ("about " if usage.estimated_trials else "") + dollars(tool.cost_per_solved_usd)
    if low is None:
        return Noted(cost, "too few tasks for an interval")
    interval = f"at least {dollars(low)}" if high is None else f"{dollars(low)} to {dollars(high)}"
    return Noted(cost, interval)


def paired_tests(report: Comparison) -> list[Section]:
    if not report.comparisons:
        return []
    columns: list[str | Number] = ["A vs B", "A less B, in points"]
    columns += map(Number, ["Only A : only B", "p", "Adjusted p", "Intervals"])
    rows: list[list[Cell]] = [
        [
            f"{pair.a} vs {pair.b}",
            _difference(pair),
            f"{pair.only_a:,} : {pair.only_b:,}",
            p_value(pair.p_value),
            p_value(pair.p_adjusted),
            "overlap" if pair.intervals_overlap else "apart",
        ]
        for pair in report.comparisons
    ]
    note = (
        f"Differences are in pass^{report.n}, with 95% intervals. The exact McNemar test counts tasks where "
        "only one of the two passed every trial; Holm's method adjusts for the number of pairs. To come "
        "first, a tool needs intervals that are apart and an adjusted p of at most 0.05, against every rival."
    )
    return [Section("Head to head", [Table(columns, rows), Paragraph(note, "note")])]


def _difference(pair: Pair) -> Bar:
    value, low, high = pair.difference.value, pair.difference.low, pair.difference.high
    label, interval = f"{value * 100:+.1f}" if value else "0.0", f"{low * 100:+.1f} to {high * 100:+.1f}"
    return Bar((1 + value) / 2, label, ((1 + low) / 2, (1 + high) / 2), interval, "muted", origin=0.5)


def basis(report: Comparison) -> Section:
    mined = [run.suite for run in report.runs if not run.suite.benchmark]
    facts = [
        ("Left out", _left_out(report)),
        *(("Suite's yield", _suite_yield(suite)) for suite in mined),
        ("Tests", _TESTS[report.tests]),
        *(("Regression scope", wording.regression(suite.regression)) for suite in mined),
        *(("Root image", wording.root_image(run.sandbox)) for run in report.runs),
    ]
    if unguarded := report.tasks - report.guarded_tasks:
        gap = f"{unguarded:,} of {counted(report.tasks, 'task')} had no planted test"
        facts.append(("Tampering", f"{gap} to expose a test runner that was made to pass everything."))
    if report.attempts > 1:
        facts.append(("Attempts", f"Up to {report.attempts} in each trial."))
    return Section("What this rests on", [Facts(list(dict.fromkeys(facts)))])


def _left_out(report: Comparison) -> str:
    shown, rest = report.left_out[:_MOST_EXCLUSIONS], report.left_out[_MOST_EXCLUSIONS:]
    parts = [
        f"{counted(len(group.tasks), 'task')} {EXCLUSIONS[group.reason]}"
        + (f" ({WITHHOLDING.get(group.detail, group.detail)})" if group.detail else "")
        for group in shown
    ]
    if rest:
        parts.append(f"{sum(len(group.tasks) for group in rest):,} more, for reasons that the JSON lists")
    total = f"{sum(len(group.tasks) for group in report.left_out):,} in all: " if len(parts) > 1 else ""
    return f"{total}{'; '.join(parts) or 'No task'}."


def _suite_yield(suite: SuiteInfo) -> str:
    if not 0 < suite.kept <= suite.examined:
        return f"{counted(suite.kept, 'task')}, with no record of a mine."
    return (
        f"{counted(suite.kept, 'task')} from {suite.examined:,} examined, or "
        f"{wording.with_interval(wilson(suite.kept, suite.examined))}; "
        f"{counted(suite.candidates, 'candidate')}, "
        f"{counted(suite.environment_failures, 'environment failure')}."
    )
