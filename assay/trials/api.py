"""`assay.run` and `assay.forecast`."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assay.cache import open_cache
from assay.progress import Progress
from assay.records.formats import WIDER_SECONDS
from assay.records.run import Visibility
from assay.suite import load_suite
from assay.suite.runs import Run, load_run
from assay.tools.specs import Wanted
from assay.trials import run as running
from assay.trials.dry_run import forecast_lines
from assay.trials.plan import Plan
from assay.trials.request import RunRequest, plan_run
from assay.trials.store import begun_run

StrPath = str | os.PathLike[str]


def run(
    suite: StrPath | Sequence[StrPath],
    tools: Sequence[Wanted],
    out: StrPath = "run",
    *,
    n: int | None = None,
    tests: Visibility | None = None,
    attempts: int | None = None,
    tasks: Sequence[str] = (),
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    frugal: bool = False,
    baseline: bool = True,
    pilot: int | None = None,
    budget: float | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    config: StrPath | None = None,
    wider_seconds: float = WIDER_SECONDS,
) -> Run:
    """Have tools attempt the tasks of a suite, or of several, as `assay run` does.

    Each is a name, a `Tool`, or a function from the start of a file to its completion. `n`, `tests` and
    `attempts` default to a public benchmark's protocol, or else to 5, "visible" and 1.
    A run that is already in `out` is resumed or grown.
    """
    request = RunRequest(
        tools,
        n=n,
        tests=tests,
        attempts=attempts,
        tasks=tasks,
        limit=limit,
        sample=sample,
        seed=seed,
        frugal=frugal,
        baseline=baseline,
        pilot=pilot,
        budget=budget,
        timeout=timeout,
        config=Path(config) if config else None,
        wider_seconds=wider_seconds,
    )
    plans = _plans(suite, request, out)
    with open_cache() as cache:
        return running.run(plans, Path(out), cache, sandbox, jobs, Progress(), scheduler)


def forecast(
    suite: StrPath | Sequence[StrPath],
    tools: Sequence[Wanted],
    out: StrPath = "run",
    *,
    like: Sequence[StrPath] = (),
    jobs: int | None = None,
    config: StrPath | None = None,
    **options: Any,
) -> str:
    """What `assay run --dry-run` prints. It spends nothing. `options` choose the trials, as for `run`."""
    plans = _plans(suite, RunRequest(tools, config=Path(config) if config else None, **options), out)
    alike = [load_run(Path(folder)) for folder in like]
    return "".join(f"{line}\n" for line in forecast_lines(plans, Path(out), alike, jobs))


def _plans(suite: StrPath | Sequence[StrPath], request: RunRequest, out: StrPath) -> list[Plan]:
    folders = [suite] if isinstance(suite, str | os.PathLike) else suite
    plans = plan_run(list(map(load_suite, folders)), request, begun_run(Path(out)))
    for warning in plans[0].warnings:
        warnings.warn(warning, stacklevel=3)
    return plans
