"""The yield report: how many tasks a history gave, and where the other commits went."""

from assay.analysis import yields
from assay.analysis.bands import day_of
from assay.analysis.phrases import counted
from assay.records.formats import Format
from assay.records.suite import Yield
from assay.records.verdict import Outcome
from assay.reports import wording, yield_losses
from assay.reports.document import (
    Appendix,
    Bar,
    Block,
    Cell,
    Code,
    Document,
    Facts,
    Heading,
    Noted,
    Number,
    Paragraph,
    Section,
    Series,
    StackedChart,
    Table,
    Tile,
)
from assay.reports.formats import render
from assay.reports.wording import share_bar
from assay.stats.proportions import score_interval, wilson

MOST_LISTED = 1000
MOST_WARNINGS = 8


def render_yield(report: Yield, format: Format) -> str:
    return render(report, lambda: _document(report), format)


def _document(report: Yield) -> Document:
    failures = sum(report.environment_failures.values())
    sections = [_funnel(report), *yield_losses.sections(report)] if report.examined else []
    if report.candidates:
        sections[1:1] = [_over_time(report)]
        sections.append(_coverage(report))
    if len(report.projects) > 1:
        sections[1:1] = [_by_project(report)]
    warnings = list(report.warnings[:MOST_WARNINGS])
    if unshown := len(report.warnings[MOST_WARNINGS:]):
        warnings.append(f"yield.json has {counted(unshown, 'more warning')}.")
    return Document(
        kind="Yield report",
        subject=report.source.name,
        scope=_scope(report),
        finding=_finding(report),
        warnings=warnings,
        tiles=[
            Tile(f"{report.examined:,}", f"{_unit(report)}s examined"),
            Tile(f"{report.candidates:,}", "candidates"),
            Tile(f"{report.kept:,}", "tasks kept", "accent"),
            Tile(f"{failures:,}", "environment failures", "warning" if failures else "muted"),
        ],
        sections=[*sections, _settings(report)],
    )


def _unit(report: Yield) -> str:
    return "commit" if report.settings.selection.walk == "commits" else "change"


def _scope(report: Yield) -> str:
    days = {day for commit in report.commits if (day := day_of(commit.date))}
    period = f" from {min(days)} to {max(days)}" if days else ""
    return f"History{period}, at revision {report.source.revision[:12]}"


def _finding(report: Yield) -> str:
    examined = counted(report.examined, _unit(report))
    if report.kept:
        return (
            f"{examined} gave {counted(report.kept, 'task')}, with tests that failed twice "
            "without the real fix and passed twice with it."
        )
    if not report.examined:
        return f"No task was kept: the selection holds no {_unit(report)}."
    if not report.candidates:
        return f"{examined} gave no task: none could be split into a change to tests and a change to code."
    reason, count = yield_losses.commonest(report.rejected | report.environment_failures)[0]
    blame = ", an environment failure" if reason.outcome is Outcome.ENVIRONMENT_FAILURE else ""
    return (
        f"{examined} gave no task. The commonest reason, for {count:,} of "
        f"{counted(report.candidates, 'candidate')}, is {reason}{blame}."
    )


def _funnel(report: Yield) -> Section:
    unit, total = _unit(report), report.examined
    assessed = report.candidates - sum(report.environment_failures.values())
    stages = [
        (Noted("Candidates", "change both tests and code"), report.candidates),
        (Noted("Assessed", "candidates, less environment failures"), assessed),
        (Noted("Tasks kept", "red without the fix, green with it"), report.kept),
    ]
    rows: list[list[Cell]] = [["Examined", f"{total:,}", Bar(1, "100%", tone="muted")]]
    for stage, count in stages:
        rows.append([stage, f"{count:,}", share_bar(count, total, "accent")])
    blocks: list[Block] = [Table(["Stage", Number("Count"), f"Share of {unit}s (95% interval)"], rows)]
    note = f"Intervals are Wilson's, for the long-run share among {unit}s like these."
    if report.candidates:
        kept = wording.with_interval(wilson(report.kept, report.candidates))
        note = f"Of the candidates, {kept} became tasks. {note}"
    if report.kept:
        margin = (score_interval(0.5, report.kept).high - 0.5) * 100
        note += (
            f" On {counted(report.kept, 'task')}, a tool's pass rate near 50% "
            f"is known to within {margin:.0f} points either way."
        )
    return Section(f"From {unit}s to tasks", [*blocks, Paragraph(note, "note")])


def _by_project(report: Yield) -> Section:
    return Section("Yield by project", [_tallies("Project", yields.by_project(report))])


def _over_time(report: Yield) -> Section:
    periods = yields.over_time(report)
    series = [
        Series("Kept", [period.kept for period in periods], "accent"),
        Series("Rejected", [period.rejected for period in periods], "muted"),
        Series("Environment failures", [period.environment_failures for period in periods], "warning"),
    ]
    table = _tallies("Period", [period for period in periods if period.examined])
    return Section("Yield over time", [StackedChart([each.label for each in periods], series, table)])


def _coverage(report: Yield) -> Section:
    candidates = yields.candidates(report)
    listed: list[list[Cell]] = [
        [Code(each.commit[:12]), each.date[:10], each.reason or each.outcome, each.subject]
        for each in candidates[:MOST_LISTED]
    ]
    title = "Every candidate"
    if len(candidates) > MOST_LISTED:
        title = f"The newest {MOST_LISTED:,} candidates (yield.json has them all)"
    return Section(
        "What the tasks cover",
        [
            Heading("By the directory that holds most of the fix"),
            _tallies("Directory", yields.by_directory(report)),
            Heading("By the size of the fix"),
            _tallies("Lines changed", yields.by_size(report)),
            Appendix(title, Table(["Commit", "Date", "Verdict", "Subject"], listed)),
        ],
    )


def _tallies(title: str, tallies: list[yields.Tally]) -> Table:
    counts = [Number("Candidates"), Number("Env. failures"), Number("Kept")]
    rows: list[list[Cell]] = [
        [
            tally.label,
            *(f"{count:,}" for count in (tally.candidates, tally.environment_failures, tally.kept)),
            share_bar(tally.kept, tally.candidates),
        ]
        for tally in tallies
    ]
    return Table([title, *counts, "Share kept (95% interval)"], rows)


def _settings(report: Yield) -> Section:
    settings, limits, selection = report.settings, report.settings.limits, report.settings.selection
    chosen = [
        "Plain commits" if selection.walk == "commits" else "Changes (a merged pull request is one)",
        selection.limit and f"the newest {selection.limit:,}",
        selection.since and f"since {selection.since}",
        selection.until and f"until {selection.until}",
        selection.path and f"under {selection.path}",
        selection.commits and f"{len(selection.commits):,} named by hash",
    ]
    ceilings = f"{limits.seconds:g} s, {limits.memory_mb:,} MB of memory, {counted(limits.cpus, 'CPU')}"
    facts: list[tuple[str, Cell]] = [
        ("Revision", Code(report.source.revision)),
        ("Selection", ", ".join(str(part) for part in chosen if part)),
        ("Regression scope", wording.regression(settings.regression)),
        ("Sandbox", wording.sandbox(settings.sandbox)),
        ("Root image", wording.root_image(settings.sandbox)),
        ("Each test run", f"No network, {ceilings}"),
    ]
    return Section("How it was mined", [Facts(facts)])
