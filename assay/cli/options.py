"""Options that every command which runs code shares."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from assay.records.formats import WIDER_SECONDS

Command = TypeVar("Command", bound=Callable[..., object])


def finite(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give a finite number")
    return value


sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(["auto", "docker", "bwrap"]),
    default="auto",
    show_default=True,
    help="Where code runs.",
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    callback=finite,
    metavar="SECONDS",
    help="Time limit for one run in the sandbox.",
)
config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Settings.  [default: assay.toml here, then in the repository]",
)


def wider_option(command: Command) -> Command:
    return click.option(
        "--wider-seconds",
        type=click.FloatRange(min=0),
        default=WIDER_SECONDS,
        show_default=True,
        callback=finite,
        metavar="SECONDS",
        help="Time for looking for breaks in other test files, after each solve. 0 looks for none.",
    )(command)


def running_options(command: Command) -> Command:
    options = [
        sandbox_option,
        click.option(
            "--jobs",
            type=click.IntRange(min=1),
            metavar="N",
            help="Jobs at once.  [default: one a core, and more while cores idle]",
        ),
        timeout_option,
        click.option(
            "--scheduler",
            metavar="ADDRESS",
            help="Run the jobs on this Dask cluster, such as tls://10.0.0.5:8786.",
        ),
        config_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command
