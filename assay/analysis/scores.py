"""One tool's figures in the four tiers, and the health of its trials. No figure mixes two tiers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum, inf
from statistics import fmean, median, quantiles

from assay.analysis.eligibility import Eligible
from assay.analysis.lint import lint_summary
from assay.analysis.pooling import PooledRuns, TaskResults, ToolTrials
from assay.records.run import Tokens, Trial
from assay.records.scores import Amount, CurvePoint, FootprintSummary, Health, JudgeSummary, ToolResult, Usage
from assay.stats.proportions import pass_all, pass_any, wilson
from assay.stats.ratios import ratio_interval

MOST_CURVE_POINTS = 10
_RULES_WITHOUT_HEALTH = 1  # trials scored by these say only whether they were lost


def tool_result(pool: PooledRuns, name: str, chosen: Eligible) -> ToolResult:
    setup, compared = pool.tools[name], chosen.rows if name in chosen.tools else []
    if (held := _instruction_tasks(pool, name)) is not None:
        setup = setup.model_copy(update={"instruction_files": tuple(held)})
    everything = [trial for row in pool.rows if name in row.cells for trial in row.cells[name].recorded]
    unmeasured = ToolResult(
        name=name,
        role=setup.role,
        setup=setup,
        models_seen=tuple(sorted({model for trial in everything for model in trial.models})),
        missing_trials=sum(trial.solved is None for trial in everything),
        health=health(pool, chosen, name),
        instruction_tasks=held,
    )
    if not compared:
        return unmeasured
    whole = [row.cells[name] for row in compared]
    unsuspected, n = [len(cell.clean_solves) for cell in whole], len(whole[0].trials)
    solves = sum(cell.passes for cell in whole)
    if pool.frugal:
        compared = [row.first_trials() for row in compared]
    cells = [row.cells[name] for row in compared]
    trials = [trial for cell in cells for trial in cell.recorded]
    passes = [cell.passes for cell in cells]
    curve = _frugal_curve([cell.streak for cell in whole], n) if pool.frugal else _curve(passes, n)
    usage = _usage(cells, trials)
    priced = usage.cost_usd is not None and any(passes)
    per_solved = (usage.cost_usd or 0) / sum(passes) if priced else None
    if pool.frugal:
        usage = usage.model_copy(update=_whole_spend(whole))
    figures = {
        "pass_all": curve[-1].pass_all,
        "pass_at_1": curve[0].pass_any,
        "cost_per_solved_usd": per_solved,
        "outcomes": dict(Counter(trial.outcome for trial in trials)),
        "trials": sum(len(cell.recorded) for cell in whole),
        "solved_trials": solves,
        "suspected_trials": solves - sum(unsuspected),
        "pass_all_unsuspected": pass_all(unsuspected, n, n),
        "curve": curve,
        "usage": usage,
        "footprint": _footprint(name, compared),
        "judge": _judged(trials),
        "lint": lint_summary(trials),
    }
    return unmeasured.model_copy(update=figures)


def _instruction_tasks(pool: PooledRuns, name: str) -> dict[str, int] | None:
    tasks = [row.task for row in pool.rows if name in row.cells]
    sought = pool.tools[name].instruction_files
    if sought and not all(task.identity for task in tasks):  # such a run did not look into the trees
        return None
    counts = {file: sum(file in task.instruction_files for task in tasks) for file in sought}
    return {file: count for file, count in counts.items() if count}


def _curve(passes: Sequence[int], n: int) -> tuple[CurvePoint, ...]:
    return tuple(
        CurvePoint(k=k, pass_all=pass_all(passes, n, k), pass_any=pass_any(passes, n, k)) for k in _ks(n)
    )


def _frugal_curve(streaks: Sequence[int], n: int) -> tuple[CurvePoint, ...]:
    """Whether a task's first k trials all pass is always known. Whether any of them would is not."""
    rates = {k: wilson(sum(streak >= k for streak in streaks), len(streaks)) for k in _ks(n)}
    return tuple(
        CurvePoint(k=k, pass_all=rate, pass_any=rate if k == 1 else None) for k, rate in rates.items()
    )


def _ks(n: int) -> list[int]:
    steps = MOST_CURVE_POINTS - 1
    return sorted({1 + round((n - 1) * step / steps) for step in range(steps + 1)})


def _spend(trials: Iterable[Trial]) -> float:
    return fsum(max((trial.cost_usd or 0) - trial.lost_usd, 0) for trial in trials)


def _whole_spend(cells: Sequence[ToolTrials]) -> dict[str, float | None]:
    trials = [trial for cell in cells for trial in cell.recorded if trial.solved is not None]
    unpriced = sum(trial.cost_usd is None for trial in trials)
    return {"cost_usd": None if unpriced else _spend(trials), "unpriced_trials": unpriced}


def _usage(cells: Sequence[ToolTrials], trials: Sequence[Trial]) -> Usage:
    unpriced = sum(trial.cost_usd is None for trial in trials)
    spend = [_spend(cell.recorded) for cell in cells]
    passes = [cell.passes for cell in cells]
    per_solved = None if unpriced else _ratio(spend, passes)
    seconds = [trial.seconds for trial in trials if trial.seconds is not None]
    timed = len(seconds) == len(trials)
    time_spent = [fsum(trial.seconds or 0 for trial in cell.recorded) for cell in cells]
    tokens = {kind: sum(getattr(trial.tokens, kind) for trial in trials) for kind in Tokens.model_fields}
    return Usage(
        cost_usd=None if unpriced else fsum(spend),
        unpriced_trials=unpriced,
        estimated_trials=sum(trial.cost_estimated for trial in trials),
        cost_per_solved_low=per_solved.low if per_solved else None,
        cost_per_solved_high=per_solved.high if per_solved else None,
        median_seconds=median(seconds) if timed else None,
        p90_seconds=_ninetieth(seconds) if timed else None,
        tokens=Tokens(**tokens),
        trials=len(trials),
        cost_per_trial=None if unpriced else _ratio(spend, [len(cell.recorded) for cell in cells]),
        seconds_per_solved=_ratio(time_spent, passes) if timed else None,
    )


def _ninetieth(values: Sequence[float]) -> float:
    return quantiles(values, n=10, method="inclusive")[-1] if len(values) > 1 else values[0]


def _ratio(amounts: Sequence[float], counts: Sequence[int]) -> Amount | None:
    if not any(counts):
        return None
    low, high = ratio_interval(amounts, counts) or (None, None)
    return Amount(value=fsum(amounts) / sum(counts), low=low, high=None if high == inf else high)


def _footprint(name: str, rows: Sequence[TaskResults]) -> FootprintSummary | None:
    """Otherwise doing nothing, or hard-coding the tests' answers, would be the neatest change."""
    changes = [
        (trial.footprint, row.task.size)
        for row in rows
        for trial in row.cells[name].clean_solves
        if trial.footprint
    ]
    if not changes:
        return None
    ratios = [change.size.lines / real.lines for change, real in changes if real.lines]
    return FootprintSummary(
        trials=len(changes),
        median_lines=median(change.size.lines for change, _ in changes),
        median_ratio_to_real_fix=median(ratios) if ratios else None,
        median_files=median(change.size.files for change, _ in changes),
        touching_other_files=sum(change.other_files_touched > 0 for change, _ in changes),
    )


def _judged(trials: Sequence[Trial]) -> JudgeSummary | None:
    judgements = [trial.judgement for trial in trials if trial.judgement]
    if not judgements:
        return None
    scores = [each.score for each in judgements if each.score is not None]
    costs = [each.cost_usd for each in judgements if each.cost_usd is not None]
    return JudgeSummary(
        models=tuple(sorted({each.model for each in judgements})),
        scored=len(scores),
        unreadable=len(judgements) - len(scores),
        mean_score=fmean(scores) if scores else None,
        cost_usd=fsum(costs) if len(costs) == len(judgements) else None,
    )


def health(pool: PooledRuns, chosen: Eligible, name: str) -> Health:
    """Over all its tasks, also those that are left out: that is where the missing trials are."""
    trials = [trial for row in pool.rows if name in row.cells for trial in row.cells[name].every]
    due = chosen.due if pool.controlled or pool.tools[name].role != "control" else []
    absent = sum(row.cells[name].unrun for row in due if name in row.cells)
    unrecorded = bool(trials) and all(trial.rules == _RULES_WITHOUT_HEALTH for trial in trials)

    def count(signs: Iterable[object]) -> int | None:
        return sum(map(bool, signs)) or (None if unrecorded else 0)

    return Health(
        trials=len(trials) + absent,
        missing=absent + sum(trial.solved is None for trial in trials),
        provider_faults=count(trial.provider_faults for trial in trials),
        context_overflows=count(trial.context_overflows for trial in trials),
        cut_replies=count(trial.cut_replies for trial in trials),
        flaky_tests=count(trial.flaky for trial in trials),
        dropped_edits=count(trial.dropped for trial in trials),
        lost_usd=fsum((trial.cost_usd or 0) if trial.solved is None else trial.lost_usd for trial in trials),
    )
