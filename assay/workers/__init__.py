"""Where a command's jobs run: on this machine, or on the workers of a Dask cluster."""

import importlib.util
from contextlib import AbstractContextManager

from assay.cache import Cache
from assay.errors import InputError
from assay.progress import Progress
from assay.workers.backend import Backend, Machine, Placement
from assay.workers.context import WorkerContext
from assay.workers.executor import JobExecutor, together_then_alone
from assay.workers.local import open_this_machine
from assay.workers.once import Once
from assay.workers.pool import open_pool
from assay.workers.retry import retrying

__all__ = [
    "Backend",
    "JobExecutor",
    "Machine",
    "Once",
    "Placement",
    "WorkerContext",
    "open_backend",
    "open_pool",
    "retrying",
    "together_then_alone",
]


def open_backend(placement: Placement, cache: Cache, progress: Progress) -> AbstractContextManager[Backend]:
    if placement.jobs is not None and placement.jobs < 1:
        raise InputError(f"jobs must be at least 1, not {placement.jobs}.")
    if placement.scheduler is None:
        progress.stage("Starting the sandbox")
        return open_this_machine(placement, cache)
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "--scheduler needs Dask's `distributed` package, which is not installed.",
            "Install Assay with its `distributed` extra: `pip install '.[distributed]'` in its checkout.",
        )
    from assay.workers.cluster.coordinator import open_cluster

    progress.stage("Joining the cluster")
    return open_cluster(placement.scheduler, placement, progress)
