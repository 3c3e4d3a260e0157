"""`assay tasks`."""

from collections.abc import Sequence
from pathlib import Path

import click

from assay.errors import InputError

_SUITE = click.argument("folder", metavar="SUITE", type=click.Path(path_type=Path))
_ONE = click.argument("name", metavar="ID")
_SOME = click.argument("names", metavar="ID...", nargs=-1, required=True)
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
@_SOME
def reset(folder: Path, names: tuple[str, ...]) -> None:
    """Forget the decisions on tasks, and their rewordings."""
    from assay.review import decisions
    from assay.suite import load_suite

    suite = load_suite(folder)
    decisions.reset(suite, ids := suite.select(names))
    _echo_status(folder, ids)


def _echo_status(folder: Path, ids: Sequence[str]) -> None:
    from assay.cache import open_cache
    from assay.reports.document import one_line
    from assay.review.sheets import task_sheets
    from assay.suite import load_suite

    with open_cache() as cache:
        for sheet in task_sheets(load_suite(folder), ids, cache):
            click.echo(one_line(f"{sheet.task.id}  {sheet.status}").encode())
