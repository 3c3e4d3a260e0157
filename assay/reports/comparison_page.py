"""The comparison report: a front page that stands alone, then what lies behind it."""

from assay.analysis.phrases import counted, listed
from assay.analysis.pooling import PooledRuns
from assay.records.comparison import Comparison
from assay.reports.decision_sections import decision_section, suspicions_section, tasks_section
from assay.reports.document import Document
from assay.reports.lint_section import lint_section
from assay.reports.public_sections import answers_section, benchmark_section, public_finding
from assay.reports.results_sections import head_to_head, results_section
from assay.reports.setup_sections import basis_section, setup_section
from assay.reports.suite_sections import suites_section
from assay.reports.tier_sections import tier_sections


def comparison_page(report: Comparison, pool: PooledRuns) -> Document:
    tools = counted(sum(tool.role != "control" for tool in report.tools), "tool")
    trials = ("up to " if report.frugal else "") + counted(report.n, "trial")
    sections = [
        decision_section(report),
        *(benchmark_section(report, pool.benchmark) if pool.benchmark else ()),
        results_section(report),
        *suites_section(report),
        *tasks_section(report, pool),
        *suspicions_section(report),
        *head_to_head(report),
        *lint_section(report),
        basis_section(report),
    ]
    if any(tool.usage and tool.role != "control" for tool in report.tools):
        sections += tier_sections(report)
    sections.append(setup_section(report))
    sections += answers_section(report, pool)
    return Document(
        kind="Comparison report",
        subject=listed(list(dict.fromkeys(run.suite.name for run in report.runs))),
        scope=f"{tools} on {counted(report.tasks, 'task')}, {trials} each",
        finding=public_finding(report) if report.public else report.verdict.sentence,
        warnings=report.caveats,
        sections=sections,
        closing=[score.line for score in report.public],
    )
