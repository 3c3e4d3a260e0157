"""`assay import`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import running_options


@click.command("import")
@click.argument("benchmark", metavar="humaneval|polyglot")
@click.argument("source")
@click.option(
    "--out", type=click.Path(path_type=Path), default="suite", show_default=True, help="The suite's folder."
)
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N problems of each language."
)
@click.option("--language", "languages", multiple=True, metavar="L", help="Only this one. May be repeated.")
@click.option("--force", is_flag=True, help="Replace files that were edited, or that Assay did not write.")
@running_options
def import_(benchmark: str, scheduler: str | None, **wanted: Any) -> None:
    """Turn a public benchmark into a suite of tasks.

    SOURCE is a file, a folder, a git repository or a URL. For humaneval it may also be `builtin`: five
    problems that come with Assay. --timeout is the time limit that each task's tests will have.
    """
    from assay import reports
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.exchange.importing import import_suite
    from assay.exchange.problems import ImportRequest

    if scheduler:
        click.echo("Warning: an import runs on this machine, so --scheduler changes nothing.", err=True)
    with open_cache() as cache, show_progress() as progress:
        suite = import_suite(benchmark, ImportRequest(**wanted), cache, progress)
    click.echo(reports.report(suite.folder).encode(), nl=False)
