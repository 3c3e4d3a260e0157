"""Builds a Meson, autotools or Make project, and writes down how to run the selected files."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path

from . import autotools, cache, make, meson, own_script
from .build import list_products, stamps
from .planned import WHOLE_TARGET, PlannedRun, build_errors
from .targets import ConfigureError, capture

CHECKED_OUT = 1_000_000_000  # any time will do that is before the build


def main(tracked: str, work: str, products: str, jobs: str, *selection: str) -> None:
    known = {os.path.join(work, path) for path in os.fsdecode(Path(tracked).read_bytes()).split("\0")}
    # Make goes by times. What a tool's own build left must look older than its sources, to be made again.
    for path in stamps(work):
        os.utime(path, (CHECKED_OUT - (path not in known),) * 2, follow_symlinks=False)
    before = stamps(work)
    files = [os.path.abspath(path) for path in selection]
    with cache.used_for(before):
        try:
            runs, failure = _build(jobs, files, known)
        except ConfigureError as error:
            runs, failure = [PlannedRun("", [], "", error=str(error))], ""
    times = {path: os.lstat(path).st_mtime_ns for path in stamps(work)}
    built = {"runs": list(map(asdict, runs)), "failure": failure, "times": times}
    Path(os.environ["ASSAY_BUILT"]).write_text(json.dumps(built))
    list_products(work, before, products)


def _build(jobs: str, files: list[str], known: set[str]) -> tuple[list[PlannedRun], str]:
    """The runs, and the errors of building the product, which need not concern the tests."""
    arguments = shlex.split(os.environ.get("ASSAY_CONFIGURE_ARGS", ""))
    if os.environ["ASSAY_BUILD_SYSTEM"] == "meson":
        return meson.build(jobs, files, arguments)
    autotools.configure(arguments, known)
    status, log = capture("make", "-k", f"-j{jobs}")
    failure = build_errors(log) if status else ""
    if os.environ.get(WHOLE_TARGET):
        return make.whole_target(files), failure
    if suites := autotools.suites():
        runs = autotools.runs(suites, jobs, files)
    else:
        runs = _by_makefile(jobs, files)
    return runs or make.whole_target(files), failure


def _by_makefile(jobs: str, files: list[str]) -> list[PlannedRun]:
    dry_run = make.DryRun(files)
    return [
        run
        for file in files
        for run in dry_run.programs(file, jobs) or dry_run.calls(file) or own_script.runs(file)
    ]
