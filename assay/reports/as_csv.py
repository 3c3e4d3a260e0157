"""The rows behind a report, for a spreadsheet, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from assay.records.run import Trial
from assay.records.suite import Yield
from assay.reports.document import one_line

if TYPE_CHECKING:
    from assay.analysis.pooling import PooledRuns
    from assay.records.comparison import Comparison
    from assay.records.public import Contents

Values = Sequence[str | float | None]

_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"
# Where the separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(rf"(^|;)(?=[\s\"]*[{_SIGNS}])")
# Such as the commit 12345e678901, which a spreadsheet would round to a number.
_VALUE = re.compile(r"[\s($]*[\d.][\d\s.,:/%)-]*(e[+-]?\d+)?\s*|true|false|'.*", re.IGNORECASE)


def as_csv(rows: Iterable[Values]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([_text(each) if isinstance(each, str) else each for each in row] for row in rows)
    content = file.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # without it, Excel does not read UTF-8


def _text(value: str) -> str:
    """A leading apostrophe is every spreadsheet's mark of text."""
    text = one_line(value)
    return _FORMULA.sub(r"\1'", f"'{text}" if _VALUE.fullmatch(text) else text)


def trial_rows(report: "Comparison", pool: "PooledRuns") -> Iterator[Values]:
    header = "task subject date directory fix_lines left_out tool role demonstration shortlisted"
    linting = "linters_run linters_not_run lint_added lint_beyond_real_fix"
    figures = "trial outcome solved suspicions cost_usd lost_usd seconds"
    yield f"{header} {figures} {linting} outside_sandbox suite".split()
    suites = {task.id: each.suite.name for each in pool.suites for task in each.tasks}
    for row, compared in zip(pool.rows, report.grid, strict=True):
        task = row.task
        about = task.id, task.subject, task.date, task.directory, task.size.lines, compared.left_out
        for name, cell in row.cells.items():
            tool = pool.tools[name]
            whose = name, tool.role, int(tool.demonstration), int(name in report.decision.shortlist)
            for trial in cell.every:
                solved = None if trial.solved is None else int(trial.solved)
                suspicions = " ".join(each.kind for each in trial.suspicions)
                spent = trial.cost_usd, trial.lost_usd, trial.seconds
                result = trial.trial, trial.outcome, solved, suspicions
                yield (
                    *about,
                    *whose,
                    *result,
                    *spent,
                    *_lint(trial),
                    int(tool.outside_sandbox),
                    suites[task.id],
                )


def _lint(trial: Trial) -> Values:
    """The counts are empty, and not 0, where no linter ran."""
    ran = [result for result in trial.lint or () if not result.fault]
    added, beyond = sum(each.added for each in ran), sum(each.beyond_real_fix for each in ran)
    return len(ran), len(trial.lint or ()) - len(ran), *((added, beyond) if ran else (None, None))


def commit_rows(report: Yield) -> Iterator[Values]:
    fields = ("commit", "date", "subject", "outcome", "reason", "detail", "task", "project", "directory")
    yield *fields, "files", "lines"
    for each in report.commits:
        size = (each.size.files, each.size.lines) if each.size else (None, None)
        yield *(getattr(each, field) for field in fields), *size


def language_rows(contents: "Contents") -> Iterator[Values]:
    yield "benchmark", "language", "tasks"
    for language, tasks in contents.languages.items():
        yield contents.benchmark.name, language, tasks
