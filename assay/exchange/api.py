"""`assay.import_benchmark`."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path

from assay.cache import open_cache
from assay.errors import InputError
from assay.exchange.importing import ImportRequest, import_suite
from assay.exchange.problems import Reader
from assay.progress import Progress
from assay.suite import Suite

StrPath = str | os.PathLike[str]
BENCHMARKS = ("humaneval", "polyglot")  # `assay.exchange.NAME` has a function `read_NAME`


def import_benchmark(
    benchmark: str,
    source: StrPath,
    out: StrPath = "suite",
    *,
    languages: Sequence[str] = (),
    limit: int | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    timeout: float | None = None,
    config: StrPath | None = None,
    force: bool = False,
) -> Suite:
    """Make a suite of a public benchmark's problems, as `assay import` does."""
    request = ImportRequest(
        os.fspath(source),
        Path(out),
        languages,
        limit,
        sandbox,
        jobs,
        timeout,
        Path(config) if config else None,
        force,
    )
    with open_cache() as cache:
        return import_suite(reader(benchmark), request, cache, Progress())


def reader(benchmark: str) -> Reader:
    if benchmark not in BENCHMARKS:
        raise InputError(f"There is no benchmark {benchmark!r}.", f"Choose from {', '.join(BENCHMARKS)}.")
    read: Reader = getattr(importlib.import_module(f"assay.exchange.{benchmark}"), f"read_{benchmark}")
    return read
