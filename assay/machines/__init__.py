"""Where a command's jobs run: on this machine, or on the workers of a Dask cluster."""

import importlib.util
from contextlib import AbstractContextManager

from assay.cache import Cache
from assay.errors import InputError
from assay.jobs.progress import Progress
from assay.machines.local import open_this_machine
from assay.machines.protocol import Machine, Machines, Placement

__all__ = ["Machine", "Machines", "Placement", "open_machines"]


def open_machines(placement: Placement, cache: Cache, progress: Progress) -> AbstractContextManager[Machines]:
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
    from assay.machines.cluster.coordinator import open_cluster

    progress.stage("Joining the cluster")
    return open_cluster(placement.scheduler, placement, progress)
