"""The yield report: how many tasks a history gave, and where the other commits went."""

from collections.abc import Mapping

from assay.analysis import yields
from assay.analysis.groups import day_of
from assay.analysis.phrases import counted
from assay.analysis.yields import Cause, environment_causes
from assay.records.suite import ReviewedYield, Yield
from assay.records.verdict import Outcome, Reason
from assay.reports import wording
from assay.reports.document import (
    Appendix,
    Bar,
    Block,
    Cell,
    Code,
    DataTable,
    Document,
    Facts,
    Heading,
    Noted,
    Number,
    Paragraph,
    Prose,
    Section,
    Series,
    StackedChart,
    Tile,
)
from assay.reports.wording import share_bar, with_interval
from assay.stats.proportions import score_interval, wilson

MOST_LISTED = 1000
MOST_WARNINGS = 8
MOST_CAUSES = 5


def yield_page(report: Yield) -> Document:
    failures = sum(report.environment_failures.values())
    sections = [_funnel(report), *_losses(report)] if report.examined else []
    if report.candidates:
        sections[1:1] = [_over_time(report)]
        sections.append(_coverage(report))
    if len(report.projects) > 1:
        sections[1:1] = [_by_project(report)]
    if isinstance(report, ReviewedYield):
        sections[1:1] = [Section("Review", [Paragraph(wording.review(report.review))])]
    warnings = list(report.warnings[:MOST_WARNINGS])
    if (want := report.settings.selection.want) and report.kept < want:
        warnings.insert(0, f"The selection holds fewer than the {counted(want, 'task')} wanted.")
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
    reason, count = _commonest(report.rejected | report.environment_failures)[0]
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
    blocks: list[Block] = [DataTable(["Stage", Number("Count"), f"Share of {unit}s (95% interval)"], rows)]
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
            Appendix(title, DataTable(["Commit", "Date", "Verdict", "Subject"], listed)),
        ],
    )


def _tallies(title: str, tallies: list[yields.Tally]) -> DataTable:
    counts = [Number("Candidates"), Number("Env. failures"), Number("Kept")]
    rows: list[list[Cell]] = [
        [
            tally.label,
            *(f"{count:,}" for count in (tally.candidates, tally.environment_failures, tally.kept)),
            share_bar(tally.kept, tally.candidates),
        ]
        for tally in tallies
    ]
    return DataTable([title, *counts, "Share kept (95% interval)"], rows)


def _settings(report: Yield) -> Section:
    settings, limits, selection = report.settings, report.settings.limits, report.settings.selection
    chosen = [
        "Plain commits" if selection.walk == "commits" else "Changes (a merged pull request is one)",
        selection.limit and f"the newest {selection.limit:,}",
        selection.want and f"stopping at {counted(selection.want, 'task')}",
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


def _losses(report: Yield) -> list[Section]:
    losses = [
        *_reasons("Rejected", report.rejected, report.candidates, "candidates"),
        *_reasons("Skipped without running", report.skipped, report.examined, "all examined"),
    ]
    found = [Section("Why the rest gave no task", losses)] if losses else []
    if report.candidates:
        found.append(Section("Environment failures", _environment_failures(report)))
    return found


def _commonest(counts: Mapping[Reason, int]) -> list[tuple[Reason, int]]:
    return sorted((pair for pair in counts.items() if pair[1]), key=lambda pair: (-pair[1], pair[0]))


def _reasons(title: str, counts: Mapping[Reason, int], total: int, whole: str) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            Noted(reason, Prose(f"{reason.meaning} {reason.remedy}".strip())),
            f"{count:,}",
            share_bar(count, total, "muted"),
        ]
        for reason, count in _commonest(counts)
    ]
    columns: list[str | Number] = ["Reason", Number("Count"), f"Share of {whole} (95% interval)"]
    return [Heading(f"{title} ({sum(counts.values()):,})"), DataTable(columns, rows)] if rows else []


def _environment_failures(report: Yield) -> list[Block]:
    failures = sum(report.environment_failures.values())
    if not failures:
        return [Paragraph("None: no candidate was lost for want of a working environment.")]
    blocks: list[Block] = [
        Paragraph(
            f"No environment worked for {failures:,} of {counted(report.candidates, 'candidate')}: "
            f"{with_interval(wilson(failures, report.candidates))}. That says nothing against those commits."
        )
    ]
    causes = environment_causes(report)
    for reason, count in _commonest(report.environment_failures):
        blocks += [
            Heading(f"{reason} ({count:,})"),
            Paragraph(Prose(f"{reason.meaning} {reason.remedy}")),
            _causes([cause for cause in causes if cause.reason is reason]),
        ]
    advice = "Settings go in `assay.toml`. `assay explain SUITE COMMIT` shows the deciding log lines."
    return [*blocks, Paragraph(Prose(advice), "note")]


def _causes(causes: list[Cause]) -> DataTable:
    rows: list[list[Cell]] = [
        [
            Code(cause.detail) if cause.detail else "(none recorded)",
            f"{cause.count:,}",
            Code(cause.example[:12]),
        ]
        for cause in causes[:MOST_CAUSES]
    ]
    if rest := causes[MOST_CAUSES:]:
        rows.append([f"({counted(len(rest), 'other cause')})", f"{sum(each.count for each in rest):,}", ""])
    return DataTable(["Cause", Number("Count"), "For example"], rows)
