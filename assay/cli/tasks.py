"""`assay tasks`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli.outside import checkout, config_option, read_settings, submit
from assay.errors import InputError

if TYPE_CHECKING:
    from assay.suite import Suite

_SUITE = click.argument("folder", metavar="SUITE", type=click.Path(path_type=Path))
_ONE = click.argument("name", metavar="ID")
_SOME = click.argument("names", metavar="ID...", nargs=-1, required=True)
_ANY = click.argument("names", metavar="[ID]...", nargs=-1)
_WHY = click.option("--why", default="", metavar="TEXT", help="A note, which is kept with the decision.")


@click.group()
def tasks() -> None:
    """Review a suite's tasks, and try them in any tool.

    An ID may be a prefix or a commit. Decisions are kept in the suite, and survive mining again.
    """


@tasks.command("list")
@_SUITE
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--html", "as_html", is_flag=True, help="Print one page with every statement, prompt and patch."
)
@click.option("--flagged", is_flag=True, help="Only the tasks that the audit flags.")
def list_(folder: Path, as_json: bool, as_html: bool, flagged: bool) -> None:
    """List the tasks, with their flags and the runs that use them."""
    from assay.cache import open_cache
    from assay.reports.task_sheets import list_as_html, list_as_json, list_as_text
    from assay.review.sheets import task_sheets
    from assay.suite import load_suite

    if as_json and as_html:
        raise InputError("Give either --json or --html.")
    suite = load_suite(folder)
    with open_cache() as cache:
        sheets = [
            sheet for sheet in task_sheets(suite, suite.select(()), cache) if sheet.flags or not flagged
        ]
    if as_json:
        page = list_as_json(sheets)
    else:
        page = list_as_html(sheets, suite) if as_html else list_as_text(sheets, suite)
    click.echo(page.encode(), nl=False)


@tasks.command()
@_SUITE
@_ONE
def show(folder: Path, name: str) -> None:
    """Show a task's flags, statement, prompts and patches."""
    from assay.cache import open_cache
    from assay.reports.task_sheets import sheet_as_text
    from assay.review.sheets import task_sheets
    from assay.suite import load_suite

    suite = load_suite(folder)
    with open_cache() as cache:
        (sheet,) = task_sheets(suite, [suite.find(name)], cache)
    click.echo(sheet_as_text(sheet).encode(), nl=False)


@tasks.command()
@_SUITE
@_SOME
@_WHY
def exclude(folder: Path, names: tuple[str, ...], why: str) -> None:
    """Keep tasks out of runs, scores and exports."""
    from assay.review import decisions
    from assay.suite import load_suite

    suite = load_suite(folder)
    decisions.exclude(suite, ids := suite.select(names), why)
    _echo_status(folder, ids)


@tasks.command()
@_SUITE
@_SOME
@_WHY
def include(folder: Path, names: tuple[str, ...], why: str) -> None:
    """Undo an exclusion, or use a task that the audit leaves out.

    An excluded task that the audit leaves out too needs this twice.
    """
    from assay.cache import open_cache
    from assay.review import decisions
    from assay.suite import load_suite

    suite = load_suite(folder)
    with open_cache() as cache:
        decisions.include(suite, ids := suite.select(names), why, cache)
    _echo_status(folder, ids)


@tasks.command()
@_SUITE
@_ONE
@click.option("--file", required=True, type=click.Path(path_type=Path), help="The new statement, as text.")
def reword(folder: Path, name: str, file: Path) -> None:
    """Give a task another statement, which is audited like any other."""
    from assay.records.review import Rewording
    from assay.review import decisions
    from assay.suite import load_suite

    suite = load_suite(folder)
    task_id = suite.find(name)
    decisions.reword(suite, task_id, Rewording(text=decisions.read_statement(file), by="user"))
    _echo_status(folder, [task_id])


@tasks.command()
@_SUITE
@_ANY
@click.option("--github", metavar="URL", help="The repository, on github.com or your own server.")
@click.option("--gitlab", metavar="URL", help="The project, on gitlab.com or your own server.")
@click.option(
    "--token-env",
    metavar="NAME",
    help="The token's variable.  [default: GITHUB_TOKEN for github.com, GITLAB_TOKEN for gitlab.com]",
)
@click.option("--api", metavar="URL", help="For a server whose API is not at its usual place.")
def fetch(
    folder: Path,
    names: tuple[str, ...],
    github: str | None,
    gitlab: str | None,
    token_env: str | None,
    api: str | None,
) -> None:
    """Add the linked issue's and pull request's text to statements.

    Each is taken as it stood before the fix. No task that is already reworded changes.
    """
    from assay.analysis.phrases import counted
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.review.linked_text import fetch_statements
    from assay.review.trackers.opening import open_tracker

    if bool(github) == bool(gitlab):
        raise InputError("Give either --github or --gitlab.")
    suite = _mined_suite(folder)
    ids = suite.select(names)
    with (
        open_cache() as cache,
        show_progress() as progress,
        open_tracker(
            "github" if github else "gitlab", github or gitlab or "", api, token_env, progress
        ) as tracker,
    ):
        count = fetch_statements(suite, ids, tracker, cache, progress)
    click.echo(f"Reworded {counted(count, 'task')} from the tracker.")


@tasks.command()
@_SUITE
@_ANY
@click.option("--budget", type=float, metavar="USD", help="For the whole command.")
@config_option
def draft(folder: Path, names: tuple[str, ...], budget: float | None, config: Path | None) -> None:
    """Have the model under [rewording] write statements, which must pass the audit.

    It is sent each task's statement and tests, and never the fix. With no ID, it drafts for the tasks that
    their statements keep out of a hidden run.
    """
    from assay.analysis.phrases import counted, dollars
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.gateway.prices import Prices
    from assay.review.drafts import DraftTables, draft_statements

    if budget is not None and not 0 < budget < math.inf:
        raise InputError(f"--budget must be a number above 0, not {budget}.")
    suite = _mined_suite(folder)
    ids = suite.select(names) if names else []
    tables = read_settings(config).validate(DraftTables)
    if not (model := tables.rewording):
        raise InputError(
            "No model is set.", "Add to assay.toml a [rewording] table with `model` and `endpoint`."
        )
    prices = Prices(tables.prices)
    with open_cache() as cache, show_progress() as progress:
        count, cost = draft_statements(suite, ids, model, prices, budget, cache, progress)
    price = dollars(cost) if prices.knows(model.model, model.endpoint) else "an unknown cost"
    click.echo(f"Reworded {counted(count, 'task')} (model-labelled), for {price}.")


@tasks.command()
@_SUITE
@_SOME
def reset(folder: Path, names: tuple[str, ...]) -> None:
    """Forget the decisions on tasks, and their rewordings."""
    from assay.review import decisions
    from assay.suite import load_suite

    suite = load_suite(folder)
    decisions.reset(suite, ids := suite.select(names))
    _echo_status(folder, ids)


tasks.add_command(checkout)
tasks.add_command(submit)


def _mined_suite(folder: Path) -> "Suite":
    from assay.suite import load_suite

    suite = load_suite(folder)
    if suite.manifest.benchmark:
        raise InputError(f"{folder} was imported, and a benchmark's statements are its own.")
    if not suite.manifest.tasks:
        raise InputError(f"{folder} has no tasks.", f"`assay report {folder}` says why.")
    return suite


def _echo_status(folder: Path, ids: Sequence[str]) -> None:
    from assay.cache import open_cache
    from assay.reports.document import one_line
    from assay.review.sheets import task_sheets
    from assay.suite import load_suite

    with open_cache() as cache:
        for sheet in task_sheets(load_suite(folder), ids, cache):
            click.echo(one_line(f"{sheet.task.id}  {sheet.status}").encode())
