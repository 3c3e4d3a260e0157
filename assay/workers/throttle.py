"""How many jobs to run when the user did not say. Tests that mostly wait leave room for more."""

import time

import psutil

from assay.sandbox.rlimits import cores

JOBS_PER_CORE = 6
SAMPLE_SECONDS = 0.5
IDLE_CORES_WANTED = 0.3
MEMORY_WANTED = 2 * 1024**3


class Throttle:
    """One job a core, and more only while processors idle, so that a busy machine causes no time-outs."""

    def __init__(self) -> None:
        self._cores = cores()
        self.most = self._cores * JOBS_PER_CORE
        self._sampled = time.monotonic()
        psutil.cpu_percent()  # starts the first sample

    def slots(self, running: int) -> int:
        if time.monotonic() - self._sampled < SAMPLE_SECONDS:
            return self._cores
        self._sampled = time.monotonic()
        idle = self._cores * (1 - psutil.cpu_percent() / 100)
        if idle < IDLE_CORES_WANTED or psutil.virtual_memory().available < MEMORY_WANTED:
            return self._cores
        return min(self.most, max(self._cores, running + max(1, int(idle / 2))))
