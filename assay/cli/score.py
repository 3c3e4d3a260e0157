"""`assay score`."""

from pathlib import Path

import click

from assay.cli.options import running_options


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option(
    "--predictions",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="JSON lines with instance_id, model_patch and model_name_or_path.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="run", show_default=True, help="The run's folder."
)
@click.option(
    "--task", "tasks", multiple=True, metavar="ID", help="Only this task; a prefix will do. May be repeated."
)
@running_options
def score(
    suite: Path,
    predictions: Path,
    out: Path,
    tasks: tuple[str, ...],
    sandbox: str,
    jobs: int | None,
    scheduler: str | None,
    timeout: float | None,
    config: Path | None,
) -> None:
    """Score patches that were made elsewhere against the tasks in SUITE.

    A task with no prediction counts as unsolved. Each task carries its own settings and time limit, so
    --timeout and assay.toml change nothing.
    """
    from assay import reports
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.config import ConfigFile
    from assay.suite import load_suite
    from assay.trials.predictions import score_predictions

    if config:
        ConfigFile.read(config)
    opened = load_suite(suite)
    with open_cache() as cache, show_progress() as progress:
        score_predictions(opened, predictions, tasks, out, cache, sandbox, jobs, progress, scheduler)
    click.echo(reports.report(out).encode(), nl=False)
