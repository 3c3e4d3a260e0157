"""A public benchmark's own figures, and the answers themselves when one problem was run."""

from collections.abc import Iterator
from pathlib import Path

from assay.analysis.phrases import counted, dollars
from assay.analysis.pooling import PooledRuns
from assay.records.benchmark import Benchmark
from assay.records.comparison import Comparison, Exclusion
from assay.records.public import PublicScore, Rates
from assay.records.run import Trial
from assay.reports.document import (
    Block,
    Cell,
    CodeBlock,
    DataTable,
    Heading,
    Noted,
    Number,
    Paragraph,
    Section,
)
from assay.reports.setup_sections import EXCLUSIONS
from assay.reports.task_grid import excerpt
from assay.reports.wording import compact_bar, with_interval
from assay.suite.runs import trial_file

_MOST_ANSWERS = 10
_VERDICTS = {True: "PASS", False: "FAIL", None: "HARNESS FAULT, which is not a wrong answer"}


def public_finding(report: Comparison) -> str:
    """With one tool there is no contest, and the score is the news."""
    score = report.public[-1]
    if report.comparisons or not score.pass_at:
        return report.verdict.sentence
    return f"{score.tool} has a pass@1 of {with_interval(score.pass_at[1])}."


def benchmark_section(report: Comparison, benchmark: Benchmark) -> list[Section]:
    scores = [score for score in report.public if score.overall]
    if not scores:
        return []
    blocks = [*_by_language(scores, report.attempts), *_pass_at(scores)]
    if report.attempts > 1 or any(score.edit_formats for score in scores):
        blocks += _edits(scores)
    return [Section(benchmark.name, blocks)]


def _by_language(scores: list[PublicScore], attempts: int) -> Iterator[Block]:
    def row(label: str, rates: Rates) -> list[Cell]:
        return [Noted(label, counted(rates.tasks, "task")), *map(compact_bar, rates.after_attempt)]

    titles = [f"After attempt {number + 1}" for number in range(attempts)] if attempts > 1 else ["pass@1"]
    for score in scores:
        several = len(score.languages) > 1
        if score.overall and (several or attempts > 1):
            rows = [row(language, rates) for language, rates in score.languages.items()]
            yield Heading(f"Pass rate of {score.tool}")
            yield DataTable(
                ["Language", *map(Number, titles)], [*rows, row("all", score.overall)] if several else rows
            )


def _pass_at(scores: list[PublicScore]) -> Iterator[Block]:
    ks = sorted({k for score in scores for k in score.pass_at})
    rows: list[list[Cell]] = [
        [
            score.tool,
            f"{score.passed:,} of {score.trials:,}",
            *(compact_bar(score.pass_at[k]) if k in score.pass_at else "none" for k in ks),
        ]
        for score in scores
    ]
    yield DataTable(["Tool", Number("Passed"), *(Number(f"pass@{k}") for k in ks)], rows)
    yield Paragraph("pass@k is the chance that one of k samples passes, with its 95% interval.", "note")


def _edits(scores: list[PublicScore]) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [
            score.tool,
            ", ".join(score.edit_formats) or "unknown",
            compact_bar(score.well_formed) if score.well_formed else "unknown",
            "unknown" if score.cost_usd is None else dollars(score.cost_usd),
        ]
        for score in scores
    ]
    yield DataTable(["Tool", "Edit format", Number("Well-formed edits"), Number("Total cost")], rows)
    yield Paragraph("Well-formed is the share of trials in which the tool could apply every edit.", "note")


def answers_section(report: Comparison, pool: PooledRuns) -> list[Section]:
    if len(pool.rows) != 1:
        return []
    [row] = pool.rows
    cells = [(score.tool, row.cells[score.tool]) for score in report.public if score.tool in row.cells]
    blocks = [
        block
        for name, cell in cells
        for trial in cell.every[:_MOST_ANSWERS]
        for block in _answer(
            f"{name}, trial {trial.trial}" if len(cell.every) > 1 else name, trial, cell.folder
        )
    ]
    if report.grid[0].left_out is Exclusion.CONTROL_FAILED:
        blocks.append(Paragraph(f"NOT SCORED: this problem {EXCLUSIONS[Exclusion.CONTROL_FAILED]}."))
    return [Section(row.task.subject or row.task.id, blocks)] if blocks else []


def _answer(author: str, trial: Trial, folder: Path) -> Iterator[Block]:
    shown = [
        (f"Completion by {author}", trial.completion)
        if trial.completion
        else (f"Edit by {author}", trial.diff),
        ("The tests' output", None if trial.solved else trial.test_log),
    ]
    for title, relative in shown:
        if path := trial_file(folder, relative) if relative else None:
            yield Heading(title)
            yield CodeBlock(excerpt(path, head=4_000, tail=2_000))
    yield Paragraph(f"{_VERDICTS[trial.solved]}: {author}. {trial.detail}".strip())
