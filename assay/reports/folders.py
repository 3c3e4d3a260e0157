"""From the folders that a user names to the report that they hold."""

from datetime import date
from os import PathLike
from pathlib import Path

from assay.errors import InputError
from assay.records.formats import Format
from assay.records.suite import Yield
from assay.reports.yield_page import render_yield


def report(
    *folders: str | PathLike[str], format: Format = "text", redact: bool = False, cutoff: date | None = None
) -> str:
    """A mined suite's yield, an imported suite's contents, or the comparison report of one or more runs.

    `redact` leaves out all code, paths, messages and private names. `cutoff` splits a comparison at the
    last day of a model's training data.
    """
    paths = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    if not paths:
        raise InputError("There is nothing to report on.", "Name a suite, or one or more runs.")
    try:
        suites = [path for path in paths if not _is_run(path)]
        if not suites:
            return _comparison(paths, format, redact, cutoff)
        if len(paths) > 1:
            raise InputError(f"{suites[0]} is a suite, and only runs can be reported together.")
        if cutoff:
            raise InputError(f"A cut-off splits a run's results, and {suites[0]} is a suite.")
        return _suite(suites[0], format, redact)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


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
    from assay.reports.contents_page import render_contents
    from assay.suite import load_suite

    unfinished = (folder / "mining.json").exists() and not (folder / "suite.json").exists()
    if (folder / "yield.json").exists() and not unfinished:
        return _yield(folder, format, redact)
    suite = load_suite(folder)
    if suite.manifest.benchmark is None:
        raise InputError(f"{folder} has no yield.json.", "Repeat the `assay mine` command.")
    return render_contents(suite, suite.manifest.benchmark, format, redact)


def _yield(suite: Path, format: Format, redact: bool) -> str:
    from assay.analysis.redaction import redact_yield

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
    return render_yield(redact_yield(found) if redact else found, format)


def _comparison(folders: list[Path], format: Format, redact: bool, cutoff: date | None) -> str:
    from assay.analysis.comparison import compare
    from assay.analysis.pooling import pool
    from assay.analysis.redaction import redact_runs
    from assay.reports.comparison_page import render_comparison
    from assay.suite.runs import load_run

    runs = [load_run(folder) for folder in folders]
    pooled = pool(redact_runs(runs) if redact else runs)
    return render_comparison(compare(pooled, cutoff, redact), pooled, format)
