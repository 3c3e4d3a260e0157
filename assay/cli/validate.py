"""`assay validate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli.options import running_options
from assay.errors import AssayError

if TYPE_CHECKING:
    from assay.records.validation import Validation


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option(
    "--task", "tasks", multiple=True, metavar="ID", help="Only this task; a prefix will do. May be repeated."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@running_options
def validate(
    suite: Path,
    tasks: tuple[str, ...],
    as_json: bool,
    sandbox: str,
    jobs: int | None,
    scheduler: str | None,
    timeout: float | None,
    config: Path | None,
) -> int:
    """Check that the tasks in SUITE still hold.

    Rebuilds each environment from its lock and runs the gate again. A task carries its own settings, so
    assay.toml changes nothing. Exits 1 if a task drifted or was edited, and 3 if the only fault is an
    environment that could not be built.
    """
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.config import ConfigFile
    from assay.mining import validate as validating
    from assay.reports import printable
    from assay.suite import load_suite

    if config:
        ConfigFile.read(config)
    opened = load_suite(suite)
    with open_cache() as cache, show_progress() as progress:
        result = validating.validate(opened, tasks, cache, sandbox, jobs, timeout, progress, scheduler)
    click.echo(result.to_json().strip() if as_json else "\n".join(map(printable, _lines(result))))
    if result.drifted or result.edited:
        return 1
    return AssayError.exit_code if result.environment_failures else 0


def _lines(result: "Validation") -> Iterator[str]:
    for task in result.tasks:
        if task.detail or task.drift:
            yield f"{task.id}  {task.status}"
            yield from (f"    {line}" for line in task.detail.splitlines())
            for drift in task.drift:
                yield f"    {drift.test}"
                yield f"        was {drift.recorded}, now {drift.now} ({drift.seen})"
    yield from result.notes
    yield (
        f"{result.valid} of {len(result.tasks)} tasks valid in {result.sandbox.kind}: "
        f"{result.drifted} drifted, {result.edited} edited, "
        f"{result.environment_failures} environment failures."
    )
