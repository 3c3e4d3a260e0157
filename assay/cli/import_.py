"""`assay import`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import running_options


@click.command("import")
@click.argument("benchmark", metavar="humaneval|polyglot|swebench")
@click.argument("source")
@click.option(
    "--out", type=click.Path(path_type=Path), default="suite", show_default=True, help="The suite's folder."
)
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N problems of each language."
)
@click.option("--language", "languages", multiple=True, metavar="L", help="Only this one. May be repeated.")
@click.option(
    "--repos", type=click.Path(path_type=Path), metavar="DIR", help="For swebench: the folder of your clones."
)
@click.option("--task", "tasks", multiple=True, metavar="ID", help="For swebench: this row. May be repeated.")
@click.option("--retry", is_flag=True, help="For swebench: examine environment failures again.")
@click.option("--force", is_flag=True, help="Replace files that were edited, or that Assay did not write.")
@running_options
def import_(benchmark: str, **wanted: Any) -> None:
    """Turn a public benchmark into a suite of tasks.

    SOURCE is a file, a folder, a git repository or a URL. For humaneval it may also be `builtin`: five
    problems that come with Assay. --timeout is the time limit that each task's tests will have.

    For swebench, SOURCE is a file of rows. Each goes through the same gate as a mined commit. Repeat the
    command to resume it, or to add rows.
    """
    from assay import reports
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.exchange.importing import import_suite
    from assay.exchange.problems import ImportRequest

    with open_cache() as cache, show_progress() as progress:
        suite = import_suite(benchmark, ImportRequest(**wanted), cache, progress)
    click.echo(reports.report(suite.folder).encode(), nl=False)
