"""The comparison report: a front page that stands alone, then what lies behind it."""

from assay.analysis.phrases import counted, listed
from assay.analysis.pooling import Pool
from assay.records.comparison import Comparison
from assay.records.formats import Format
from assay.reports import comparison_front as front
from assay.reports import comparison_public, comparison_setup, comparison_tiers
from assay.reports.document import Document, Section
from assay.reports.formats import render
from assay.reports.grid import grid


def render_comparison(report: Comparison, pool: Pool, format: Format) -> str:
    return render(report, lambda: _document(report, pool), format)


def _document(report: Comparison, pool: Pool) -> Document:
    tools = counted(sum(tool.role != "control" for tool in report.tools), "tool")
    sections = [front.scores(report), *front.paired_tests(report), front.basis(report)]
    if pool.benchmark:
        sections[:0] = comparison_public.section(report, pool.benchmark)
    if any(tool.usage and tool.role != "control" for tool in report.tools):
        sections += comparison_tiers.sections(report)
    sections.append(comparison_setup.section(report))
    sections += comparison_public.answers(report, pool)
    if report.grid:
        sections.append(Section("Every task", [grid(report, pool)]))
    return Document(
        kind="Comparison report",
        subject=listed(list(dict.fromkeys(run.suite.name for run in report.runs))),
        scope=f"{tools} on {counted(report.tasks, 'task')}, {counted(report.n, 'trial')} each",
        finding=comparison_public.finding(report) if report.public else report.verdict.sentence,
        warnings=report.caveats,
        sections=sections,
        closing=[score.line for score in report.public],
    )
