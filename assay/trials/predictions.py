"""Scoring patches that were made elsewhere. They get the same controls and the same check as a run."""

from collections.abc import Sequence
from pathlib import Path

from assay.cache import Cache
from assay.jobs.progress import Progress
from assay.records.base import digest
from assay.records.run import ToolInfo
from assay.suite import Suite
from assay.suite.runs import Run
from assay.tools.predictions import Predicted, read_predictions
from assay.tools.roster import Entrant
from assay.trials.plan import Plan, select_tasks
from assay.trials.run import run


def score_predictions(
    suite: Suite,
    file: Path,
    prefixes: Sequence[str],
    out: Path,
    cache: Cache,
    kind: str,
    jobs: int | None,
    progress: Progress,
    scheduler: str | None,
) -> Run:
    tasks, by_tool = select_tasks(suite, prefixes), read_predictions(file, suite)
    for name, patches in by_tool.items():
        if absent := tasks.keys() - patches.keys():
            progress.note(
                f"{name} has no prediction for {len(absent)} of {len(tasks)} tasks, which count as unsolved."
            )
    n = max(len(trials) for patches in by_tool.values() for trials in patches.values())
    with suite.objects(cache) as store:
        entrants = [
            Entrant(
                ToolInfo(name=name, role="candidate", content_hash=digest(name, patches)),
                Predicted(name, patches, store, tasks),
                prompted=False,
            )
            for name, patches in by_tool.items()
        ]
        return run(Plan(suite, tasks, entrants, n, "hidden"), out, cache, kind, jobs, progress, scheduler)
