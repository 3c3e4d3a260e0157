"""The part of the yield report that says why commits gave no task, and what would win them back."""

from collections.abc import Mapping

from assay.analysis.phrases import counted
from assay.analysis.yields import Cause, environment_causes
from assay.records.suite import Yield
from assay.records.verdict import Reason
from assay.reports.document import Block, Cell, Code, Heading, Noted, Number, Paragraph, Prose, Section, Table
from assay.reports.wording import share_bar, with_interval
from assay.stats.proportions import wilson

MOST_CAUSES = 5


def sections(report: Yield) -> list[Section]:
    losses = [
        *_reasons("Rejected", report.rejected, report.candidates, "candidates"),
        *_reasons("Skipped without running", report.skipped, report.examined, "all examined"),
    ]
    found = [Section("Why the rest gave no task", losses)] if losses else []
    if report.candidates:
        found.append(Section("Environment failures", _environment_failures(report)))
    return found


def commonest(counts: Mapping[Reason, int]) -> list[tuple[Reason, int]]:
    return sorted((pair for pair in counts.items() if pair[1]), key=lambda pair: (-pair[1], pair[0]))


def _reasons(title: str, counts: Mapping[Reason, int], total: int, whole: str) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            Noted(reason, Prose(f"{reason.meaning} {reason.remedy}".strip())),
            f"{count:,}",
            share_bar(count, total, "muted"),
        ]
        for reason, count in commonest(counts)
    ]
    columns: list[str | Number] = ["Reason", Number("Count"), f"Share of {whole} (95% interval)"]
    return [Heading(f"{title} ({sum(counts.values()):,})"), Table(columns, rows)] if rows else []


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
    for reason, count in commonest(report.environment_failures):
        blocks += [
            Heading(f"{reason} ({count:,})"),
            Paragraph(Prose(f"{reason.meaning} {reason.remedy}")),
            _causes([cause for cause in causes if cause.reason is reason]),
        ]
    advice = "Settings go in `assay.toml`. `assay explain SUITE COMMIT` shows the deciding log lines."
    return [*blocks, Paragraph(Prose(advice), "note")]


def _causes(causes: list[Cause]) -> Table:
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
    return Table(["Cause", Number("Count"), "For example"], rows)
