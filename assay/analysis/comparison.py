"""Runs in, the comparison record out."""

from collections.abc import Sequence
from datetime import date

from assay.analysis import groups
from assay.analysis.conclusion import caveats, conclude, unmeasured
from assay.analysis.eligibility import Eligible, eligible
from assay.analysis.pooling import PooledRuns, TaskResults
from assay.analysis.public import public_scores
from assay.analysis.ranking import Ranking, pairs, rank, under_doubt
from assay.analysis.scores import tool_result
from assay.records.comparison import Comparison, Ground, Pair, RunSetup, Slice, TaskRow
from assay.records.run import GROUND_TRUTH
from assay.stats.proportions import wilson

_MOST_PERIODS = 6
_RED_BY = {"assertion": "a test fails", "load": "the tests do not load"}


def compare(pool: PooledRuns, cutoff: date | None = None, redacted: bool = False) -> Comparison:
    chosen = eligible(pool)
    ranking, compared = _ranked(pool, chosen)
    manifests = [run.manifest for run in pool.runs]
    tools = tuple(tool_result(pool, name, chosen) for name in pool.tools)
    flaky = {(task, test) for each in manifests for task, tests in each.flaky.items() for test in tests}
    return Comparison(
        n=pool.n,
        tasks=len(chosen.rows),
        guarded_tasks=sum(map(_guarded, chosen.rows)),
        winner=ranking.winner,
        verdict=conclude(ranking, pool, chosen),
        caveats=tuple(caveats(pool, chosen, tools)),
        tools=tools,
        comparisons=tuple(compared),
        left_out=tuple(chosen.left_out),
        tests=manifests[0].tests if all(each.tests_known for each in manifests) else None,
        flaky_tests=len(flaky),
        attempts=manifests[0].attempts,
        runs=tuple(RunSetup.model_validate(manifest, from_attributes=True) for manifest in manifests),
        breakdowns=_breakdowns(pool, chosen, cutoff),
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


def _ranked(pool: PooledRuns, chosen: Eligible) -> tuple[Ranking, list[Pair]]:
    if not chosen.rows:
        return Ranking(Ground.NO_TASKS), []
    passed = {name: [row.cells[name].passes == pool.n for row in chosen.rows] for name in chosen.contenders}
    compared = pairs(passed)
    if unmeasured(pool, chosen, "candidate", "baseline"):  # nobody can be said to have beaten it
        return Ranking(Ground.RIVAL_UNMEASURED), compared
    return under_doubt(rank(passed, compared), chosen), compared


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
