"""The functions that `assay` exports. The command line calls the same code."""

import os
from collections.abc import Sequence
from pathlib import Path

from assay.cache import open_cache
from assay.mining import mine as mining
from assay.mining import validate as validating
from assay.mining.request import MineRequest
from assay.progress import Progress
from assay.records.suite import Walk, Yield
from assay.records.task import Regression
from assay.records.validation import Validation
from assay.suite import load_suite

StrPath = str | os.PathLike[str]


def mine(
    repo: StrPath,
    out: StrPath = "suite",
    *,
    rev: str = "HEAD",
    limit: int | None = None,
    want: int | None = None,
    since: str | None = None,
    until: str | None = None,
    commits: Sequence[str] = (),
    path: str | None = None,
    walk: Walk = "changes",
    regression: Regression = "touched",
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    config: StrPath | None = None,
    retry: bool = False,
    prune: bool = False,
    force: bool = False,
) -> Yield:
    """Mine `repo` into the folder `out`, as `assay mine` does, and return the yield."""
    request = MineRequest(
        repo=os.fspath(repo),
        out=Path(out),
        rev=rev,
        limit=limit,
        want=want,
        since=since,
        until=until,
        commits=tuple(commits),
        path=path,
        walk=walk,
        regression=regression,
        sandbox=sandbox,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        config=Path(config) if config else None,
        retry=retry,
        prune=prune,
        force=force,
    )
    with open_cache() as cache:
        return mining.mine(request, cache, Progress())


def validate(
    suite: StrPath,
    *,
    tasks: Sequence[str] = (),
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
) -> Validation:
    """Run the gate again on a suite's tasks, as `assay validate` does."""
    with open_cache() as cache:
        return validating.validate(
            load_suite(suite), tasks, cache, sandbox, jobs, timeout, Progress(), scheduler
        )
