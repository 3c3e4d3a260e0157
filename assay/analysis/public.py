"""A run on a public benchmark, in the figures that are published for it."""

from collections.abc import Sequence
from math import fsum
from statistics import fmean

from assay.analysis.eligibility import Eligible
from assay.analysis.phrases import counted, percent
from assay.analysis.pooling import PooledRuns, TaskResults
from assay.records.benchmark import Benchmark
from assay.records.public import PublicScore, Rates
from assay.records.run import Trial
from assay.records.scores import Estimate
from assay.stats.proportions import pass_any, score_interval, wilson

_USUAL_KS = (1, 5, 10, 100)


def public_scores(pool: PooledRuns, chosen: Eligible) -> list[PublicScore]:
    """Those of the tools that the user named come last, where a script looks for them."""
    if pool.benchmark is None:
        return []
    asked = {name for run in pool.runs for name in run.manifest.named_tools}
    named = [name for name, tool in pool.tools.items() if tool.name in asked]
    unasked = [name for name, tool in pool.tools.items() if tool.role == "baseline" and name not in named]
    return [
        _score(pool, pool.benchmark, name, _rows(pool, chosen, name), signed=named != [name])
        for name in (*unasked, *named)
    ]


def _rows(pool: PooledRuns, chosen: Eligible, name: str) -> list[TaskResults]:
    """A control also answers for the tasks that it caused to be left out."""
    if pool.tools[name].role == "control":
        return [row for row in pool.rows if name in row.cells and row.cells[name].complete]
    return chosen.rows if name in chosen.tools else []


def _score(
    pool: PooledRuns, benchmark: Benchmark, name: str, rows: Sequence[TaskResults], signed: bool
) -> PublicScore:
    everything = [trial for row in pool.rows if name in row.cells for trial in row.cells[name].every]
    rows = [row.first_trials() for row in rows] if pool.frugal else rows
    by_task = [[trial for trial in row.cells[name].every if trial.solved is not None] for row in rows]
    trials = [trial for each in by_task for trial in each]
    passed = sum(bool(trial.solved) for trial in trials)
    faults = sum(trial.solved is None for trial in everything)
    subset = f" ({len(rows)} of {benchmark.size})" if len(rows) < benchmark.size else ""
    line = f"{benchmark.name}{subset}: {passed}/{len(trials)} passed"
    line += f" ({percent(passed / len(trials), exact=True)})" if trials else ""
    line += " at the first trial" if pool.frugal and pool.tools[name].role != "control" else ""
    line += f" by {name}" if signed else ""
    line += f", and {counted(faults, 'harness fault')}" if faults else ""
    score = PublicScore(tool=name, line=line, passed=passed, trials=len(trials), harness_faults=faults)
    if not trials:
        return score
    attempts, fewest = pool.runs[0].manifest.attempts, min(map(len, by_task))
    languages: dict[str, list[list[Trial]]] = {}
    for row, each in zip(rows, by_task, strict=True):
        languages.setdefault(row.task.directory, []).append(each)
    formed = [trial.well_formed for trial in trials if trial.well_formed is not None]
    costs = [trial.cost_usd for trial in everything if trial.cost_usd is not None]
    figures = {
        "overall": _rates(by_task, attempts),
        "languages": {language: _rates(each, attempts) for language, each in sorted(languages.items())},
        "pass_at": {k: _pass_at(by_task, k, attempts) for k in sorted({*_USUAL_KS, fewest}) if k <= fewest},
        "edit_formats": tuple(sorted({trial.edit_format for trial in trials if trial.edit_format})),
        "well_formed": wilson(sum(formed), len(formed)) if formed else None,
        "cost_usd": fsum(costs) if len(costs) == len(everything) else None,
    }
    return score.model_copy(update=figures)


def _rates(by_task: Sequence[Sequence[Trial]], attempts: int) -> Rates:
    after = tuple(_pass_at(by_task, 1, attempt) for attempt in range(1, attempts + 1))
    return Rates(tasks=len(by_task), after_attempt=after)


def _pass_at(by_task: Sequence[Sequence[Trial]], k: int, attempts: int) -> Estimate:
    passes = [sum(bool(trial.solved) and trial.attempts <= attempts for trial in each) for each in by_task]
    sizes = list(map(len, by_task))
    if len(set(sizes)) == 1:
        return pass_any(passes, sizes[0], k)
    # With uneven samples, a task counts as one observation, which is the least that it is worth.
    mean = fmean(pass_any([passed], size, k).value for passed, size in zip(passes, sizes, strict=True))
    return score_interval(mean, len(by_task))
