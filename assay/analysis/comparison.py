"""Runs in, the comparison record out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import get_args

from assay.analysis import groups
from assay.analysis.conclusion import caveats, conclude
from assay.analysis.decision import decide
from assay.analysis.eligibility import Eligible, eligible
from assay.analysis.lint import lint_checks
from assay.analysis.pooling import PooledRuns, TaskResults
from assay.analysis.public import public_scores
from assay.analysis.ranking import rank_run
from assay.analysis.scenarios import as_scored
from assay.analysis.scores import tool_result
from assay.records.comparison import (
    Comparison,
    Coverage,
    FlaggedTrial,
    RunSetup,
    Slice,
    SolveChecks,
    TaskRow,
    Workload,
)
from assay.records.review import EXCLUDED, ReviewCounts
from assay.records.run import GROUND_TRUTH, SolveCheck, Trial, TrialOutcome
from assay.stats.proportions import wilson

_MOST_PERIODS = 6
_NO_CODE = "no code"
_RED_BY = {"assertion": "a test fails", "load": "the tests do not load"}


def compare(
    pool: PooledRuns, cutoff: date | None = None, redacted: bool = False, workload: Workload | None = None
) -> Comparison:
    chosen = eligible(pool)
    ranking = rank_run(chosen, pool.growths)
    passed = as_scored(chosen).most.values()
    manifests = [run.manifest for run in pool.runs]
    tools = tuple(tool_result(pool, name, chosen) for name in pool.tools)
    flaky = {(task, test) for each in manifests for task, tests in each.flaky.items() for test in tests}
    return Comparison(
        n=pool.n,
        tasks=len(chosen.rows),
        guarded_tasks=sum(map(_guarded, chosen.rows)),
        winner=ranking.winner,
        verdict=conclude(ranking, pool, chosen),
        decision=decide(chosen, tools, ranking.winner, workload or Workload()),
        growths=pool.growths,
        frugal=pool.frugal,
        caveats=tuple(caveats(pool, chosen, tools)),
        tools=tools,
        comparisons=tuple(ranking.pairs),
        left_out=tuple(chosen.left_out),
        review=_review(chosen),
        tests=manifests[0].tests if all(each.tests_known for each in manifests) else None,
        flaky_tests=len(flaky),
        attempts=manifests[0].attempts,
        runs=tuple(RunSetup.model_validate(manifest, from_attributes=True) for manifest in pool.suites),
        breakdowns=_breakdowns(pool, chosen, cutoff),
        coverage=_coverage(pool, chosen),
        disagreements=tuple(
            row.task.id for row, *marks in zip(chosen.rows, *passed, strict=True) if len(set(marks)) > 1
        ),
        solve_checks=_solve_checks(chosen),
        lint_checks=lint_checks(chosen),
        flagged_trials=tuple(_flagged_trials(pool)),
        public=tuple(public_scores(pool, chosen)),
        grid=tuple(
            TaskRow(
                id=row.task.id,
                subject=row.task.subject,
                left_out=exclusion,
                solved={name: cell.solved for name, cell in row.cells.items()},
            )
            for row, exclusion in zip(pool.rows, chosen.exclusions, strict=True)
        ),
        redacted=redacted,
    )


def _review(chosen: Eligible) -> ReviewCounts:
    tasks = [row.task for row in chosen.due]
    return ReviewCounts(
        excluded=sum(len(group.tasks) for group in chosen.left_out if group.detail == EXCLUDED),
        included=sum(task.included for task in tasks),
        reworded=Counter(task.reworded for task in tasks if task.reworded),
        repaired=sum(task.repaired for task in tasks),
    )


def _guarded(row: TaskResults) -> bool:
    real_fix = row.cells[GROUND_TRUTH].recorded if GROUND_TRUTH in row.cells else []
    return any(trial.planted_test == "failed" for trial in real_fix)


def _breakdowns(pool: PooledRuns, chosen: Eligible, cutoff: date | None) -> dict[str, tuple[Slice, ...]]:
    rows, n = chosen.rows, pool.n
    if not rows or not chosen.contenders:
        return {}
    groupings = {
        "directory": groups.by_directory(rows, lambda row: row.task.directory),
        "size": groups.by_size(rows, lambda row: row.task.size),
        "date": groups.by_period(rows, lambda row: row.task.date, _MOST_PERIODS),
        "red_by": {label: [row for row in rows if row.task.red_by == red] for red, label in _RED_BY.items()},
    }
    slices = {
        name: tuple(_slice(label, group, chosen.contenders, n) for label, group in grouping.items() if group)
        for name, grouping in groupings.items()
        if not pool.benchmark  # its problems have one date, and their languages are reported elsewhere
    }
    if cutoff:  # an empty side stays, because "no task is newer than the model" is the finding
        sides = groups.around(rows, lambda row: row.task.date, cutoff)
        slices["cutoff"] = tuple(_slice(label, side, chosen.contenders, n) for label, side in sides.items())
    return slices


def _slice(label: str, rows: Sequence[TaskResults], tools: Sequence[str], n: int) -> Slice:
    passed = {name: sum(row.cells[name].passes == n for row in rows) for name in tools}
    rates = {name: wilson(count, len(rows)) for name, count in passed.items() if rows}
    return Slice(label=label, tasks=len(rows), pass_all=rates)


def _coverage(pool: PooledRuns, chosen: Eligible) -> dict[str, tuple[Coverage, ...]]:
    other_sizes, other_directories = Counter[str](), Counter[str]()
    for suite in {each.suite.name: each.suite for each in pool.suites}.values():
        for lines, count in suite.other_sizes.items():
            other_sizes[groups.size_label(lines) if lines else _NO_CODE] += count
        for directory, count in suite.other_directories.items():
            other_directories[groups.directory_label(directory)] += count
    if not (chosen.rows and other_sizes.total() and other_directories.total()):
        return {}
    sizes = Counter(groups.size_label(row.task.size.lines) for row in chosen.rows)
    directories = Counter(groups.directory_label(row.task.directory) for row in chosen.rows)

    def combined_share(name: str) -> float:
        return directories[name] / directories.total() + other_directories[name] / other_directories.total()

    ranked = sorted(directories + other_directories, key=lambda name: (-combined_share(name), name))
    by_size = (
        Coverage(label=size, tasks=sizes[size], other_changes=other_sizes[size])
        for size in (_NO_CODE, *groups.SIZES)
    )
    by_directory = (
        Coverage(
            label=label,
            tasks=sum(directories[name] for name in names),
            other_changes=sum(other_directories[name] for name in names),
        )
        for label, names in groups.with_tail_folded([(name, [name]) for name in ranked]).items()
    )
    return {
        "size": tuple(group for group in by_size if group.tasks or group.other_changes),
        "directory": tuple(by_directory),
    }


def _solve_checks(chosen: Eligible) -> SolveChecks:
    by_task = [
        [trial for name in chosen.contenders for trial in row.cells[name].every] for row in chosen.rows
    ]
    return SolveChecks(
        tasks=sum(any(trial.solved or trial.checks for trial in trials) for trials in by_task),
        made={
            check: sum(any(check in trial.checks for trial in trials) for trials in by_task)
            for check in get_args(SolveCheck)
        },
        cut_short=sum(any(map(_is_cut_short, trials)) for trials in by_task),
    )


def _is_cut_short(trial: Trial) -> bool:
    return bool(trial.solved and trial.wider_files and trial.wider_files.ran < trial.wider_files.of)


def _flagged_trials(pool: PooledRuns) -> Iterator[FlaggedTrial]:
    for row in pool.rows:
        for name, cell in row.cells.items():
            for trial in cell.every:
                if trial.suspicions or trial.outcome == TrialOutcome.SPECIAL_CASED:
                    yield FlaggedTrial(
                        task=row.task.id,
                        tool=name,
                        trial=trial.trial,
                        solved=bool(trial.solved),
                        detail=trial.detail,
                        suspicions=trial.suspicions,
                    )
