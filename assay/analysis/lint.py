"""What the project's linters said of the solves. No ranking or decision reads these figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from assay.analysis.eligibility import Eligible
from assay.records.lint import (
    AddedFinding,
    LintChecks,
    LinterCoverage,
    LinterKind,
    LinterResult,
    LintSummary,
)
from assay.records.run import Trial


def results_of(trial: Trial) -> list[LinterResult]:
    """Of the linters that ran."""
    return [result for result in trial.lint or () if not result.fault]


def lint_summary(trials: Iterable[Trial]) -> LintSummary | None:
    checked = [trial for trial in trials if trial.solved and results_of(trial)]
    if not checked:
        return None
    by_trial = list(map(results_of, checked))
    results = [result for each in by_trial for result in each]
    return LintSummary(
        checked=len(checked),
        partly_checked=sum(any(result.fault for result in trial.lint or ()) for trial in checked),
        clean=sum(not any(result.added for result in each) for each in by_trial),
        no_worse_than_real_fix=sum(not any(result.beyond_real_fix for result in each) for each in by_trial),
        added={
            kind: sum(result.added for result in results if result.kind == kind)
            for kind in get_args(LinterKind)
            if any(result.kind == kind for result in results)
        },
    )


def lint_checks(chosen: Eligible) -> LintChecks:
    solves = [
        (row.task.id, name, trial)
        for row in chosen.rows
        for name in chosen.contenders
        for trial in row.cells[name].recorded
        if trial.solved
    ]
    by_task = defaultdict(list)
    for task, _, trial in solves:
        by_task[task].append(trial)
    return LintChecks(
        tasks=len(by_task),
        checked=sum(any(map(results_of, trials)) for trials in by_task.values()),
        unconfigured=sum(all(trial.lint == () for trial in trials) for trials in by_task.values()),
        linters=tuple(_coverage(solves)),
        findings=tuple(_findings(solves)),
    )


def _coverage(solves: Sequence[tuple[str, str, Trial]]) -> Iterator[LinterCoverage]:
    by_linter = defaultdict(list)
    for task, _, trial in solves:
        for result in trial.lint or ():
            by_linter[result.linter, result.kind].append((task, result))
    for (linter, kind), results in by_linter.items():
        checked = {task for task, result in results if not result.fault}
        faults = Counter(result.fault for _, result in results if result.fault)
        yield LinterCoverage(
            linter=linter,
            kind=kind,
            versions=tuple(dict.fromkeys(result.version for _, result in results if result.version)),
            checked=len(checked),
            unchecked=len({task for task, _ in results} - checked),
            fault=faults.most_common(1)[0][0] if faults else "",
        )


def _findings(solves: Sequence[tuple[str, str, Trial]]) -> Iterator[AddedFinding]:
    """A tool often repeats itself on a task, and one finding then stands for several trials."""
    counts = Counter(
        (task, tool, result.linter, finding)
        for task, tool, trial in solves
        for result in results_of(trial)
        for finding in dict.fromkeys(result.findings)
    )
    for (task, tool, linter, finding), trials in counts.items():
        yield AddedFinding(task=task, tool=tool, linter=linter, trials=trials, **finding.model_dump())
