"""`assay run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli.options import running_options, wider_option

if TYPE_CHECKING:
    from assay.suite.runs import Run

TASK_HELP = "Only this task: its id, a prefix, or a problem's function. May be repeated."
_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("suites", metavar="SUITE...", nargs=-1, required=True, type=click.Path(path_type=Path))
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
@click.option(
    "--sample", type=_COUNT, metavar="N", help="Only N tasks, from across directories, sizes and dates."
)
@click.option("--seed", type=int, metavar="S", help="Draw another sample.  [default: 0]")
@click.option(
    "--frugal", is_flag=True, help="End a task's trials at its first failure, which decides pass^n."
)
@click.option("--no-baseline", "baseline", flag_value=False, default=True, help="Leave naive out.")
@click.option("--budget", type=float, metavar="USD", help="For the whole run. At most one call goes past it.")
@click.option("--require-pass", is_flag=True, help="Exit 1 unless the named tools solve every trial.")
@click.option("--dry-run", is_flag=True, help="Forecast the trials, their cost and duration. Spend nothing.")
@click.option(
    "--pilot",
    type=_COUNT,
    metavar="N",
    help="Pay for one trial of each tool on N tasks, then forecast the rest. They count toward the run.",
)
@click.option(
    "--like",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="Base the forecast on this run's trials too. May be repeated.",
)
@wider_option
@running_options
def run(
    suites: tuple[Path, ...],
    out: Path,
    require_pass: bool,
    dry_run: bool,
    like: tuple[Path, ...],
    sandbox: str,
    jobs: int | None,
    scheduler: str | None,
    **wanted: Any,
) -> int:
    """Have coding tools attempt the tasks in each SUITE, and score them.

    --timeout is a tool's time for one attempt (default 1800); the tests keep the limit that they were mined
    with. Repeat the command to resume a run that was stopped or paused. That also scores its stored diffs
    again, at no cost, where the scoring rules have changed. With one more tool or suite, a larger -n or more
    tasks, it runs only what is missing.

    An imported suite has its own defaults for -n, --tests and --attempts: its benchmark's. --limit, --sample
    and --pilot count the tasks of each suite.
    """
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.suite import load_suite
    from assay.suite.runs import load_run
    from assay.trials import run as running
    from assay.trials.dry_run import forecast_lines
    from assay.trials.request import RunRequest, plan_run
    from assay.trials.store import begun_run

    request = RunRequest(**wanted)
    if like and not (dry_run or request.pilot):
        raise click.UsageError("--like is for a forecast: add --dry-run.")
    if request.pilot and require_pass:
        raise click.UsageError("A pilot is not the whole run, so --require-pass cannot be decided.")
    alike = list(map(load_run, like))
    plans = plan_run(list(map(load_suite, suites)), request, begun_run(out))
    for warning in plans[0].warnings:
        click.echo(f"Warning: {warning}", err=True)
    if request.pilot or not dry_run:
        with open_cache() as cache, show_progress() as progress:
            finished = running.run(plans, out, cache, sandbox, jobs, progress, scheduler)
        if not request.pilot:
            return conclude(finished, require_pass)
    click.echo("\n".join(forecast_lines(plans, out, alike, jobs)))
    return 0


def conclude(finished: "Run", require_pass: bool) -> int:
    """Print the report. Exit 1 is for wrong answers, so a fault of ours alone gives another code."""
    from assay import reports
    from assay.errors import AssayError
    from assay.trials.run import all_solved

    click.echo(reports.report(finished.folder).encode(), nl=False)
    outside = {tool.name for tool in finished.manifest.tools if tool.outside_sandbox}
    names = [name for name in finished.manifest.named_tools if name not in outside]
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
