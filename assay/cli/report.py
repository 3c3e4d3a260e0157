"""`assay report`"""

from datetime import datetime
from pathlib import Path

import click

from assay.records.formats import FORMATS, Format


@click.command()
@click.argument("folders", metavar="SUITE|RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--format", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--redact", is_flag=True, help="Leave out all code, paths, messages and private names.")
@click.option(
    "--cutoff",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="Also split the results at a model's training cut-off.",
)
@click.option(
    "--tasks-per-month", type=int, metavar="N", help="Give the monthly bill of metered tools, for N tasks."
)
@click.option("--seats", type=int, metavar="N", help="Give the monthly bill of tools with a seat_usd.")
@click.option("--suite", metavar="NAME", help="Only this one of a run's suites.")
def report(
    folders: tuple[Path, ...],
    format: Format,
    redact: bool,
    cutoff: datetime | None,
    suite: str | None,
    **workload: int | None,
) -> None:
    """Show a suite's yield or contents, or compare the tools of one or more runs."""
    from assay import reports

    day = cutoff.date() if cutoff else None
    page = reports.report(*folders, format=format, redact=redact, cutoff=day, suite=suite, **workload)
    # As bytes, because the page says that it is UTF-8 whatever the locale is.
    click.echo(page.encode(), nl=False)
