"""`assay.run`."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from assay.cache import open_cache
from assay.progress import Progress
from assay.records.formats import WIDER_SECONDS
from assay.records.run import Visibility
from assay.suite import load_suite
from assay.suite.runs import Run
from assay.tools.specs import Wanted
from assay.trials import run as running
from assay.trials.plan import RunRequest, plan_run

StrPath = str | os.PathLike[str]


def run(
    suite: StrPath,
    tools: Sequence[Wanted],
    out: StrPath = "run",
    *,
    n: int | None = None,
    tests: Visibility | None = None,
    attempts: int | None = None,
    tasks: Sequence[str] = (),
    limit: int | None = None,
    budget: float | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    config: StrPath | None = None,
    wider_seconds: float = WIDER_SECONDS,
) -> Run:
    """Have tools attempt a suite's tasks, as `assay run` does.

    Each is a name, a `Tool`, or a function from the start of a file to its completion. `n`, `tests` and
    `attempts` default to a public benchmark's protocol, or else to 5, "visible" and 1.
    """
    request = RunRequest(
        tools,
        n,
        tests,
        attempts,
        tasks,
        limit,
        budget,
        timeout,
        Path(config) if config else None,
        wider_seconds,
    )
    plan = plan_run(load_suite(suite), request)
    for warning in plan.warnings:
        warnings.warn(warning, stacklevel=2)
    with open_cache() as cache:
        return running.run(plan, Path(out), cache, sandbox, jobs, Progress(), scheduler)
