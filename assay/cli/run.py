"""`assay run`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli.options import running_options

if TYPE_CHECKING:
    from assay.trials.plan import Plan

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
@click.option(
    "-n", type=_COUNT, default=5, show_default=True, metavar="N", help="Trials for each task and tool."
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="run", show_default=True, help="The run's folder."
)
@click.option(
    "--tests",
    type=click.Choice(["visible", "hidden"]),
    default="visible",
    show_default=True,
    help="Whether a tool sees the failing tests.",
)
@click.option(
    "--attempts",
    type=_COUNT,
    default=1,
    metavar="N",
    help="Show a tool its failures, and let it try up to N times.",
)
@click.option(
    "--task", "tasks", multiple=True, metavar="ID", help="Only this task; a prefix will do. May be repeated."
)
@click.option("--limit", type=_COUNT, metavar="N", help="Only the newest N tasks.")
@click.option("--budget", type=float, metavar="USD", help="Stop once the whole run has spent this.")
@click.option("--require-pass", is_flag=True, help="Exit 1 unless the named tools solve every trial.")
@click.option(
    "--dry-run", is_flag=True, help="Count the trials, say what they could detect, and run nothing."
)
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
    with. Repeat the command to resume a run, or to retry trials that were lost to faults.
    """
    from assay import reports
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
    click.echo(reports.report(out).encode(), nl=False)
    if require_pass and not running.all_solved(finished, wanted["tools"]):
        click.echo("--require-pass was not met: some trial was not solved.", err=True)
        return 1
    return 0


def _forecast(plan: "Plan") -> Iterator[str]:
    from assay.errors import InputError
    from assay.tools.prepare import with_key
    from assay.trials.forecast import smallest_lead

    tasks, tools = len(plan.tasks), [entrant.info for entrant in plan.entrants]
    names = ", ".join(tool.name for tool in tools) or "none"
    yield f"{tasks * len(tools) * plan.n} trials: {tasks} tasks x {len(tools)} tools ({names}) x {plan.n}."
    yield f"{2 * tasks} control runs, which cost nothing."
    if plan.left_out:
        yield f"{len(plan.left_out)} more tasks are left out: their statements are thin, or quote the fix."
    if tools and all(tool.budget_usd for tool in tools):
        most = sum(tool.budget_usd or 0 for tool in tools) * tasks * plan.n
        yield f"The budgets of all the trials add up to ${most:,.2f}."
    if lead := smallest_lead(tasks, len(tools)):
        yield f"Smallest detectable difference in pass^{plan.n}:"
        yield f"  {100 * lead.at_best / tasks:.0f} points ({lead.at_best} tasks) over a tool that solves none"
        yield f"  {100 * lead.mid_range / tasks:.0f} points ({lead.mid_range} tasks) around one half"
    else:
        yield f"No difference can be detected with {tasks} tasks, not even all against none. Mine more."
    for entrant in plan.entrants:
        try:
            with_key(entrant)
        except InputError as error:
            yield f"Not ready: {error.cause}"
