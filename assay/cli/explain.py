"""`assay explain`."""

from pathlib import Path

import click


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.argument("commit")
def explain(suite: Path, commit: str) -> None:
    """Say why COMMIT was kept or lost, with the deciding log lines."""
    from assay.mining import explain as explaining
    from assay.reports import printable

    click.echo("\n".join(map(printable, explaining.explain(suite, commit))))
