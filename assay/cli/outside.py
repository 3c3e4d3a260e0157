"""`assay tasks checkout` and `submit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli.output import writing_to
from assay.errors import InputError

if TYPE_CHECKING:
    from assay.config import ConfigFile
    from assay.records.run import Visibility

_PATH = click.Path(path_type=Path)
_MOST_DECLARED = 10**9

config_option = click.option("--config", type=_PATH, metavar="FILE", help="Settings.  [default: assay.toml]")


def read_settings(config: Path | None) -> "ConfigFile":
    from assay.config import FILE_NAME, ConfigFile

    path = config or Path(FILE_NAME)
    return ConfigFile.read(path) if config or path.exists() else ConfigFile()


@click.command()
@click.argument("folder", metavar="SUITE", type=_PATH)
@click.argument("name", metavar="ID")
@click.option("--out", required=True, type=_PATH, help="A new folder, outside the suite and its repository.")
@click.option("--run", type=_PATH, help="Give the tests and the prompt that this run's tools got.")
@click.option(
    "--tests",
    type=click.Choice(["visible", "hidden"]),
    help="Whether the tool sees the failing tests.  [default: as `assay run`]",
)
def checkout(folder: Path, name: str, out: Path, run: Path | None, tests: "Visibility | None") -> None:
    """Write a task's starting tree and prompt, for a tool that a person drives."""
    from assay.cache import open_cache
    from assay.review.checkout import PROMPT_FILE, check_out
    from assay.suite import load_suite
    from assay.suite.runs import load_run

    suite, held = load_suite(folder), load_run(run) if run else None
    task = suite.task(suite.find(name))
    with open_cache() as cache, writing_to(out):
        tests = check_out(suite, task, tests, held, out, cache)
    click.echo(f"{out} is ready, with {tests} tests. Give your tool the prompt in {out / PROMPT_FILE}.")
    click.echo("Score its work with `assay tasks submit`.")


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--tool", required=True, metavar="NAME", help="The product's name in the report.")
@click.option("--run", required=True, type=_PATH, help="The run's folder, which may be new.")
@click.option("--cost", type=float, metavar="USD", help="What this trial cost.  [default: unknown]")
@click.option("--seconds", type=float, metavar="S", help="How long it took.  [default: unknown]")
@click.option("--suite", type=_PATH, help="If it has moved, or the checkout was made with another cache.")
@click.option(
    "-n", type=click.IntRange(min=1), metavar="N", help="A new run's trials of each task.  [default: 1]"
)
@click.option(
    "--sandbox",
    type=click.Choice(["auto", "docker", "bwrap"]),
    default="auto",
    help="Where the tests run.  [default: as the run]",
)
@config_option
def submit(config: Path | None, **given: Any) -> None:
    """Score the work in a checkout as one trial of a run.

    Reports mark it as made outside the sandbox. Nothing in DIR runs on the host, and its .git is not read.
    """
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.config.tools import ToolTables
    from assay.reports.document import one_line
    from assay.review import submit as submitting

    for name in ("cost", "seconds"):
        if given[name] is not None and not 0 <= given[name] <= _MOST_DECLARED:
            raise InputError(f"--{name} must be a number from 0 to {_MOST_DECLARED:,}, not {given[name]}.")
    settings = read_settings(config).validate(ToolTables).tools.get(given["tool"])
    with open_cache() as cache, show_progress() as progress:
        trial = submitting.submit(submitting.Submission(settings=settings, **given), cache, progress)
    verdict = f"{trial.task} {trial.tool} {trial.trial}: {trial.outcome}, outside the sandbox. {trial.detail}"
    click.echo(one_line(verdict).strip().encode())
