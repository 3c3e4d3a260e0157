"""From the folders that a user names to their report. A library is imported only when it is needed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from assay.errors import InputError
from assay.records.base import Stored
from assay.records.formats import FORMATS, Format
from assay.records.suite import ReviewedYield, Yield
from assay.reports.as_csv import Values, as_csv, commit_rows, language_rows, trial_rows
from assay.reports.document import Document
from assay.reports.yield_page import yield_page

if TYPE_CHECKING:
    from assay.records.changes import RunChanges
    from assay.suite.runs import Run

_MOST_A_MONTH = 10**9


def report(
    *folders: str | PathLike[str],
    format: Format = "text",
    redact: bool = False,
    cutoff: date | None = None,
    tasks_per_month: int | None = None,
    seats: int | None = None,
    suite: str | None = None,
) -> str:
    """A mined suite's yield, an imported suite's contents, or the comparison report of one or more runs.

    `redact` leaves out all code, paths, messages and private names. `cutoff` splits a comparison at the
    last day of a model's training data. `tasks_per_month` and `seats` add monthly bills to it.
    `suite` keeps it to one of a run's suites.
    """
    paths = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    if not paths:
        raise InputError("There is nothing to report on.", "Name a suite, or one or more runs.")
    for name, count in (("--tasks-per-month", tasks_per_month), ("--seats", seats)):
        if count is not None and not (isinstance(count, int) and 0 < count <= _MOST_A_MONTH):
            raise InputError(f"{name} must be a whole number from 1 to {_MOST_A_MONTH:,}, not {count}.")
    with _reading():
        suites = [path for path in paths if not _is_run(path)]
        if not suites:
            return _comparison(_load_runs(paths, suite), format, redact, cutoff, tasks_per_month, seats)
        if len(paths) > 1:
            raise InputError(f"{suites[0]} is a suite, and only runs can be reported together.")
        if suite:
            raise InputError(f"--suite picks one of a run's suites, and {suites[0]} is a suite.")
        if cutoff:
            raise InputError(f"A cut-off splits a run's results, and {suites[0]} is a suite.")
        if tasks_per_month or seats:
            raise InputError(f"A monthly bill comes from a run's costs, and {suites[0]} is a suite.")
        return _suite(suites[0], format, redact)


def compare_runs(before: Path, after: Path, suite: str | None = None) -> "RunChanges":
    from assay.analysis.changes import run_changes

    with _reading():
        for folder in (before, after):
            if not _is_run(folder):
                raise InputError(f"{folder} is a suite, and only runs can be compared.")
        return run_changes(*_load_runs([before, after], suite))


def _load_runs(folders: list[Path], suite: str | None) -> list["Run"]:
    from assay.suite.parts import by_origin, suite_named
    from assay.suite.prompts import refuse_other_prompts
    from assay.suite.runs import load_run

    runs = [suite_named(run, suite) if suite else run for run in map(load_run, folders)]
    refuse_other_prompts([by_origin(run)[0] for run in runs])
    return runs


def render_changes(changes: "RunChanges", format: Literal["text", "json"]) -> str:
    from assay.reports.changes_page import changes_page

    return _render(changes, lambda: changes_page(changes), (), format)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def render_yield(report: Yield, format: Format) -> str:
    return _render(report, lambda: yield_page(report), commit_rows(report), format)


def _is_run(folder: Path) -> bool:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}.", "Name the folder that `assay mine` or `assay run` wrote.")
    if (folder / "run.json").exists():
        return True
    if any((folder / name).exists() for name in ("suite.json", "mining.json", "yield.json")):
        return False
    raise InputError(f"{folder} is neither a suite nor a run: it has no suite.json and no run.json.")


def _suite(folder: Path, format: Format, redact: bool) -> str:
    from assay.analysis.redaction import redact_contents
    from assay.reports.contents_page import contents_page, suite_contents
    from assay.suite import load_suite

    unfinished = (folder / "mining.json").exists() and not (folder / "suite.json").exists()
    if (folder / "yield.json").exists() and not unfinished:
        return _yield(folder, format, redact)
    suite = load_suite(folder)
    if suite.manifest.benchmark is None:
        raise InputError(f"{folder} has no yield.json.", "Repeat the `assay mine` command.")
    contents = suite_contents(suite, suite.manifest.benchmark)
    contents = redact_contents(contents) if redact else contents
    return _render(contents, lambda: contents_page(contents), language_rows(contents), format)


def _yield(suite: Path, format: Format, redact: bool) -> str:
    from assay.analysis.redaction import redact_yield
    from assay.suite import load_suite
    from assay.suite.layout import Layout

    path = suite / "yield.json"
    found = Yield.load(path)
    lost = [*found.rejected.values(), *found.environment_failures.values()]
    if (
        min(found.kept, *lost, *found.skipped.values(), 0) < 0
        or found.candidates != found.kept + sum(lost)
        or found.examined != found.candidates + sum(found.skipped.values())
        or found.examined != len(found.commits)
    ):
        raise InputError(f"{path} is damaged: its counts do not add up.", "Repeat the `assay mine` command.")
    shown = redact_yield(found) if redact else found
    if Layout(suite).review.exists():
        shown = ReviewedYield(**dict(shown), review=load_suite(suite).review_counts())
    return render_yield(shown, format)


def _comparison(
    runs: list["Run"],
    format: Format,
    redact: bool,
    cutoff: date | None,
    tasks_per_month: int | None,
    seats: int | None,
) -> str:
    from assay.analysis.comparison import compare
    from assay.analysis.pooling import pool
    from assay.analysis.redaction import redact_runs
    from assay.analysis.suites import suite_pools, suite_results
    from assay.records.comparison import Workload
    from assay.reports.comparison_page import comparison_page
    from assay.suite.parts import by_origin

    runs = redact_runs(runs) if redact else runs
    pooled, pools = pool([by_origin(run)[0] for run in runs]), suite_pools(runs)
    whole = compare(pooled, cutoff, redact, Workload(tasks_per_month=tasks_per_month, seats=seats))
    alone = {name: compare(each) for name, each in pools.items()}
    suites = tuple(suite_results(name, each, whole) for name, each in alone.items())
    comparison = whole.model_copy(update={"suites": suites})
    # Without their headers.
    apart = (
        islice(trial_rows(alone[each.name], pools[each.name]), 1, None) for each in suites if not each.pooled
    )
    rows = chain(trial_rows(comparison, pooled), *apart)
    return _render(comparison, lambda: comparison_page(comparison, pooled), rows, format)


def _render(record: Stored, compose: Callable[[], Document], rows: Iterable[Values], format: Format) -> str:
    match format:
        case "json":
            return record.to_json()
        case "csv":
            return as_csv(rows)
        case "text":
            from assay.reports.as_text import as_text

            return as_text(compose())
        case "markdown":
            from assay.reports.as_markdown import as_markdown

            return as_markdown(compose())
        case "html":
            from assay.reports.as_html import as_html

            return as_html(compose())
    raise InputError(f"There is no report format {format!r}.", f"Choose from {', '.join(FORMATS)}.")
