"""`assay compare`"""

from pathlib import Path

import click


@click.command()
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--suite", metavar="NAME", help="Only this one of the runs' suites.")
def compare(before: Path, after: Path, as_json: bool, suite: str | None) -> int:
    """Say what changed between two runs. Exit 1 if a tool of the same name did significantly worse."""
    from assay.reports.render import compare_runs, render_changes

    changes = compare_runs(before, after, suite)
    click.echo(render_changes(changes, "json" if as_json else "text").encode(), nl=False)
    return int(bool(changes.worse))
