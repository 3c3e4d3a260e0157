"""What `assay run --dry-run` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.analysis.phrases import counted, dollars, listed, round_dollars
from assay.cache import open_cache
from assay.errors import InputError
from assay.sandbox.rlimits import cores
from assay.suite.runs import Run
from assay.tools.prepare import with_key
from assay.trials.forecast import (
    Range,
    ToolForecast,
    control_seconds,
    forecast,
    runs_beside,
    tasks_to_control,
)
from assay.trials.growing import preview
from assay.trials.plan import Plan, smallest_lead
from assay.trials.store import begun_run, spent_in
from assay.workers.pool import JOBS_PER_CORE

_ENOUGH_TASKS = 5  # with fewer, the range misses too often


def forecast_lines(plans: Sequence[Plan], out: Path, like: Sequence[Run], jobs: int | None) -> Iterator[str]:
    own, problems = begun_run(out), []
    try:
        with open_cache() as cache:
            plans = preview(plans, own, cache)
    except InputError as error:
        own = None
        problems.append(error.cause)
    found = [*runs_beside(out, plans), *like]
    others = list({run.folder: run for run in found if not own or run.folder != own.folder}.values())
    tools = forecast(plans, own, others)
    yield from _counts(plans, own, tools)
    yield from _power(plans)
    if any(each.trials for each in tools):
        yield ""
        yield from _cost(tools, own, plans[0].budget)
        yield from _duration(tools, control_seconds(plans, own, others), jobs)
        yield from _basis(tools, [run.folder for run in (own, *others) if run])
    for spec in plans[0].tools:
        try:
            with_key(spec)
        except InputError as error:
            problems.append(error.cause)
    yield from (f"Not ready: {cause}" for cause in problems)


def _counts(plans: Sequence[Plan], own: Run | None, forecasts: Sequence[ToolForecast]) -> Iterator[str]:
    tools = [spec.info for spec in plans[0].tools]
    names = ", ".join(tool.name for tool in tools) or "none"
    for plan in plans:
        tasks, suite = len(plan.tasks), f"{plan.name}: " if len(plans) > 1 else ""
        trials = tasks * len(tools) * plan.n
        yield f"{suite}{trials} trials: {tasks} tasks x {len(tools)} tools ({names}) x {plan.n}."
    left = sum(each.trials for each in forecasts)
    if own:
        yield f"{left} of them are still to run in {own.folder}."
    if plans[0].frugal:
        yield "--frugal will run fewer: a task's trials end at its first failure."
    yield f"{2 * tasks_to_control(plans, own)} control runs, which cost nothing."
    if left_out := sum(len(plan.left_out) for plan in plans):
        yield f"{left_out} more tasks are left out as unfair or excluded: `assay tasks list` says why."
    if tools and all(tool.budget_usd for tool in tools):
        most = sum((each.tool.budget_usd or 0) * each.trials for each in forecasts)
        yield f"The budgets of all the trials add up to ${most:,.2f}."


def _power(plans: Sequence[Plan]) -> Iterator[str]:
    pooled = [plan for plan in plans if not plan.suite.manifest.benchmark] or plans[:1]
    tasks = sum(len(plan.tasks) for plan in pooled)
    if lead := smallest_lead(tasks, len(plans[0].tools)):
        yield f"Smallest detectable difference in pass^{pooled[0].n}:"
        yield f"  {100 * lead.at_best / tasks:.0f} points ({lead.at_best} tasks) over a tool that solves none"
        yield f"  {100 * lead.mid_range / tasks:.0f} points ({lead.mid_range} tasks) around one half"
    else:
        yield f"No difference can be detected with {tasks} tasks, not even all against none. Use more."


def _cost(tools: Sequence[ToolForecast], own: Run | None, budget: float | None) -> Iterator[str]:
    total = sum((each.usd for each in tools if each.usd), Range())
    is_known = all(each.usd for each in tools)
    yield f"Cost still to come: {_dollar_range(total) if is_known else 'unknown'}"
    for each in tools:
        if each.usd:
            yield f"  {each.tool.name}: {_dollar_range(each.usd)}, for {counted(each.trials, 'trial')}"
        else:
            why = "its price is unknown" if each.tasks_seen else "it has no earlier trial"
            yield f"  {each.tool.name}: unknown, as {why}"
    if is_known and total.high:
        yield f"At the rates seen so far, about {round_dollars(sum(each.likely_usd for each in tools))}."
    yield from _baseline_share(tools, is_known)
    spent = spent_in(own.folder) if own else 0
    if spent and is_known:
        whole = _dollar_range(total + Range(spent, spent))
        yield f"The whole bill: {whole}, with the {dollars(spent)} that is spent already."
    if budget and is_known and spent + total.high > budget:
        yield f"--budget {'will probably' if spent + total.low > budget else 'may'} stop the run unfinished."


def _baseline_share(tools: Sequence[ToolForecast], is_known: bool) -> Iterator[str]:
    total = sum(each.likely_usd for each in tools)
    for each in tools:
        if each.tool.role == "baseline" and each.trials:
            share = f"{each.trials / sum(other.trials for other in tools):.0%} of the trials"
            if is_known and total:
                share = f"about {each.likely_usd / total:.0%} of that cost"
            yield f"{each.tool.name}, the baseline, is {share}. --no-baseline leaves it out."


def _duration(tools: Sequence[ToolForecast], controls: Range, jobs: int | None) -> Iterator[str]:
    if not all(each.seconds for each in tools):
        yield "Duration: unknown"
        return
    total = sum((each.seconds for each in tools if each.seconds), controls)
    trials = sum(each.trials for each in tools)
    fewest, most = (min(count, trials) for count in (jobs or cores(), jobs or cores() * JOBS_PER_CORE))
    at_once = counted(most, "job") if fewest == most else f"{fewest} to {most} jobs"
    yield f"Duration: {_time(total.low / most)} to {_time(total.high / fewest)}, with {at_once} at once"


def _basis(tools: Sequence[ToolForecast], folders: Sequence[Path]) -> Iterator[str]:
    due = [each for each in tools if each.trials]
    if seen := [f"{each.tool.name} on {counted(each.tasks_seen, 'task')}" for each in due if each.tasks_seen]:
        yield f"From earlier trials of {listed(seen)}."
        yield from (f"  {folder}" for folder in folders)
    if any(each.tasks_seen < _ENOUGH_TASKS for each in due):
        yield (
            f"A sound range needs earlier trials on {_ENOUGH_TASKS} tasks or more. `--pilot 10` pays for\n"
            "one trial of each tool on 10 tasks, and they count toward the run."
        )


def _dollar_range(amounts: Range) -> str:
    return f"{round_dollars(amounts.low)} to {round_dollars(amounts.high)}"


def _time(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
