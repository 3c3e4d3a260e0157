"""`assay mine`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import running_options


@click.command()
@click.argument("repo")
@click.option(
    "--out", type=click.Path(path_type=Path), default="suite", show_default=True, help="The suite's folder."
)
@click.option("--rev", default="HEAD", show_default=True, help="Where the walk starts.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Examine only the newest N changes.")
@click.option("--want", type=click.IntRange(min=1), metavar="N", help="Stop at the newest N tasks.")
@click.option("--since", metavar="DATE", help="Only changes committed on or after this date (UTC).")
@click.option("--until", metavar="DATE", help="Only changes committed on or before this date (UTC).")
@click.option("--commit", "commits", multiple=True, metavar="SHA", help="Only this commit. May be repeated.")
@click.option("--path", metavar="DIR", help="Only changes that touch this folder.")
@click.option(
    "--walk",
    type=click.Choice(["changes", "commits"]),
    default="changes",
    show_default=True,
    help="A merged pull request as one change, or every non-merge commit.",
)
@click.option(
    "--regression",
    type=click.Choice(["touched", "full"]),
    default="touched",
    show_default=True,
    help="Grade the test files that a change touches, or all of them.",
)
@click.option("--retry", is_flag=True, help="Examine the suite's environment failures again.")
@click.option("--prune", is_flag=True, help="Also take out the tasks that this selection leaves out.")
@click.option("--force", is_flag=True, help="Replace files that were edited, or that Assay did not write.")
@click.option("--dry-run", is_flag=True, help="Count the candidates; run and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@running_options
def mine(dry_run: bool, as_json: bool, **arguments: Any) -> None:
    """Turn the history of REPO into a suite of tasks.

    REPO is a work tree, a bare repository or a git URL. Repeat the command to resume it, or to add new
    commits. No task is taken out unless --prune is given.
    """
    from assay.cache import open_cache
    from assay.mining import mine as mining
    from assay.mining.request import MineRequest

    request = MineRequest(**arguments)
    if dry_run:
        with open_cache() as cache:
            counts = mining.count_candidates(request, cache)
        lines = [f"examined    {counts.examined:>7}", f"skipped     {counts.examined - counts.candidates:>7}"]
        lines += [f"  {number:>17}  {reason}" for reason, number in counts.skipped.items()]
        click.echo(
            counts.to_json().strip()
            if as_json
            else "\n".join([*lines, f"candidates  {counts.candidates:>7}"])
        )
        return

    from assay.cli.progress import show_progress
    from assay.reports import render_yield

    with open_cache() as cache, show_progress() as progress:
        report = mining.mine(request, cache, progress)
    click.echo(render_yield(report, "json" if as_json else "text").rstrip("\n"))
    click.echo(
        f"\nThe suite is in {request.out}; open {request.out / 'yield.html'} for the full report.", err=True
    )
