"""`assay run`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli.options import running_options, wider_option

if TYPE_CHECKING:
    from assay.suite.runs import Run
    from assay.trials.plan import Plan

TASK_HELP = "Only this task: its id, a prefix, or a problem's function. May be repeated."
_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option(
    "--tool",
    "tools",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A tool from assay.toml, or ground-truth, null or naive. May be repeated.",
)
@click.option("-n", type=_COUNT, metavar="N", help="Trials for each task and tool.  [default: 5]")
@click.option(
    "--out", type=click.Path(path_type=Path), default="run", show_default=True, help="The run's folder."
)
@click.option(
    "--tests",
    type=click.Choice(["visible", "hidden"]),
    help="Whether a tool sees the failing tests.  [default: visible]",
)
@click.option(
    "--attempts",
    type=_COUNT,
    metavar="N",
    help="Show a tool its failures, and let it try up to N times.  [default: 1]",
)
@click.option("--task", "tasks", multiple=True, metavar="ID", help=TASK_HELP)
@click.option("--limit", type=_COUNT, metavar="N", help="Only the first N tasks, which are the newest.")
@click.option("--budget", type=float, metavar="USD", help="For the whole run. At most one call goes past it.")
@click.option("--require-pass", is_flag=True, help="Exit 1 unless the named tools solve every trial.")
@click.option(
    "--dry-run", is_flag=True, help="Count the trials, say what they could detect, and run nothing."
)
@wider_option
@running_options
def run(
    suite: Path,
    out: Path,
    require_pass: bool,
    dry_run: bool,
    sandbox: str,
    jobs: int | None,
    scheduler: str | None,
    **wanted: Any,
) -> int:
    """Have coding tools attempt the tasks in SUITE, and score them.

    --timeout is a tool's time for one attempt (default 1800); the tests keep the limit that they were mined
    with. Repeat the command to resume a run that was stopped or paused. That also scores its stored diffs
    again, at no cost, where the scoring rules have changed.

    An imported suite has its own defaults for -n, --tests and --attempts: its benchmark's.
    """
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.suite import load_suite
    from assay.trials import run as running
    from assay.trials.plan import RunRequest, plan_run

    plan = plan_run(load_suite(suite), RunRequest(**wanted))
    for warning in plan.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if dry_run:
        click.echo("\n".join(_forecast(plan)))
        return 0
    with open_cache() as cache, show_progress() as progress:
        finished = running.run(plan, out, cache, sandbox, jobs, progress, scheduler)
    return conclude(finished, require_pass)


def conclude(finished: "Run", require_pass: bool) -> int:
    """Print the report. Exit 1 is for wrong answers, so a fault of ours alone gives another code."""
    from assay import reports
    from assay.errors import AssayError
    from assay.trials.run import all_solved

    click.echo(reports.report(finished.folder).encode(), nl=False)
    names = finished.manifest.named_tools
    if not require_pass or all_solved(finished, names):
        return 0
    theirs = [trial for trial in finished.trials if trial.tool in names]
    faults = [trial for trial in theirs if trial.outcome == "harness_error"]
    if faults and not any(trial.solved is False for trial in theirs):
        raise AssayError(
            f"--require-pass could not be decided, for a harness fault: {faults[0].detail}",
            "Repeat the command to try again.",
        )
    click.echo("--require-pass was not met: some trial was not solved.", err=True)
    return 1


def _forecast(plan: "Plan") -> Iterator[str]:
    from assay.errors import InputError
    from assay.tools.prepare import with_key
    from assay.trials.plan import smallest_lead

    tasks, tools = len(plan.tasks), [spec.info for spec in plan.tools]
    names = ", ".join(tool.name for tool in tools) or "none"
    yield f"{tasks * len(tools) * plan.n} trials: {tasks} tasks x {len(tools)} tools ({names}) x {plan.n}."
    yield f"{2 * tasks} control runs, which cost nothing."
    if plan.left_out:
        yield f"{len(plan.left_out)} more tasks are unfair or excluded: `assay tasks list` says why."
    if tools and all(tool.budget_usd for tool in tools):
        most = sum(tool.budget_usd or 0 for tool in tools) * tasks * plan.n
        yield f"The budgets of all the trials add up to ${most:,.2f}."
    if lead := smallest_lead(tasks, len(tools)):
        yield f"Smallest detectable difference in pass^{plan.n}:"
        yield f"  {100 * lead.at_best / tasks:.0f} points ({lead.at_best} tasks) over a tool that solves none"
        yield f"  {100 * lead.mid_range / tasks:.0f} points ({lead.mid_range} tasks) around one half"
    else:
        yield f"No difference can be detected with {tasks} tasks, not even all against none. Use more."
    for spec in plan.tools:
        try:
            with_key(spec)
        except InputError as error:
            yield f"Not ready: {error.cause}"
