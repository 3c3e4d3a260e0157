"""`assay score`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import running_options, wider_option
from assay.cli.run import TASK_HELP, conclude


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option(
    "--predictions",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="JSON lines with instance_id, model_patch and model_name_or_path; or with task_id and completion.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="run", show_default=True, help="The run's folder."
)
@click.option("--task", "tasks", multiple=True, metavar="ID", help=TASK_HELP)
@click.option(
    "--tests",
    type=click.Choice(["visible", "hidden"]),
    help="Whether the answers' author saw the failing tests.  [default: unknown]",
)
@click.option("--require-pass", is_flag=True, help="Exit 1 unless every prediction passes.")
@wider_option
@running_options
def score(suite: Path, require_pass: bool, config: Path | None, **wanted: Any) -> int:
    """Score patches or completions that were made elsewhere against the tasks in SUITE.

    A task with no patch counts as unsolved. Completions are scored on the problems that they cover, and the
    report says if those are a subset. --timeout replaces the tests' time limit; assay.toml changes nothing.
    """
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.config import ConfigFile
    from assay.suite import load_suite
    from assay.trials.predictions import ScoreRequest, score_predictions

    if config:
        ConfigFile.read(config)
    opened = load_suite(suite)
    with open_cache() as cache, show_progress() as progress:
        finished = score_predictions(opened, ScoreRequest(**wanted), cache, progress)
    return conclude(finished, require_pass)
