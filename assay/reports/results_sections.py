"""The scores, the health of the trials behind them, and the paired tests."""

from assay.analysis.phrases import counted, dollars, listed, p_value
from assay.records.comparison import Comparison, Pair
from assay.reports import wording
from assay.reports.document import Bar, Block, Cell, DataTable, Noted, Number, Paragraph, Section, Tone
from assay.stats.paired import growth_factor

_SIGNS = {
    "missing": "Missing",
    "provider_faults": "Provider faults",
    "context_overflows": "Context overflows",
    "cut_replies": "Cut replies",
    "flaky_tests": "Flaky tests",
    "dropped_edits": "Dropped edits",
}


def results_section(report: Comparison) -> Section:
    n = report.n
    columns = [f"pass^{n}: passed every trial", "pass@1: passed a single trial"]
    if n == 1:
        columns = ["pass^1, which is also pass@1"]
    rows: list[list[Cell]] = []
    controlled = all(run.controls_first for run in report.runs)
    for tool in (each for each in report.tools if controlled or each.role != "control"):
        tone: Tone = "accent" if tool.role == "candidate" else "muted"
        rates = (tool.pass_all, tool.pass_at_1)[: len(columns)]
        name = Noted(tool.name, notes) if (notes := wording.role_notes(tool)) else tool.name
        rows.append([name, *(wording.bar(rate, tone) if rate else "no score" for rate in rates)])
    note = "Shares of tasks, with 95% intervals."
    if n == 1:
        note += " One trial a task shows nothing of how consistent a tool is."
    if not controlled:
        note += " The reference solution was run where no sample passed; a task that it fails is left out."
    elif any(tool.role == "control" for tool in report.tools):
        note += " Controls run once a task, and a task that fails one is left out for every tool."
    blocks: list[Block] = [DataTable(["Tool", *columns], rows), Paragraph(note, "note")]
    return Section("Results", [*blocks, *_health(report)])


def head_to_head(report: Comparison) -> list[Section]:
    if not report.comparisons:
        return []
    columns: list[str | Number] = ["A vs B", "A less B, in points"]
    columns += map(Number, ["Only A", "Only B", "p", "Adjusted p", "Intervals"])
    rows: list[list[Cell]] = [
        [
            f"{pair.a} vs {pair.b}",
            _difference(pair),
            f"{pair.only_a:,}",
            f"{pair.only_b:,}",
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
    if report.growths:
        note += (
            f" The run has grown {counted(report.growths, 'time')}, and each size was a chance of a false "
            f"verdict, so adjusted p is also multiplied by {growth_factor(report.growths):,}."
        )
    return [Section("Head to head", [DataTable(columns, rows), Paragraph(note, "note")])]


def _difference(pair: Pair) -> Bar:
    value, low, high = pair.difference.value, pair.difference.low, pair.difference.high
    label, interval = f"{value * 100:+.1f}" if value else "0.0", f"{low * 100:+.1f} to {high * 100:+.1f}"
    return Bar((1 + value) / 2, label, ((1 + low) / 2, (1 + high) / 2), interval, "muted", origin=0.5)


def _health(report: Comparison) -> list[Block]:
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
    if all(getattr(tool.health, sign) == 0 for tool in report.tools for sign in _SIGNS):
        return [Paragraph(" ".join(["Health: no trial is missing or impaired.", *notes]), "note")]
    table = DataTable(["Health", *map(Number, ["Trials", *_SIGNS.values()])], rows)
    return [table, Paragraph(" ".join(notes), "note")] if notes else [table]
