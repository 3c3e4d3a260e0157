"""Threads for jobs. Unless the user says how many, tests that mostly wait leave room for more."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from assay.cancellation import Cancellation
from assay.sandbox.rlimits import cores
from assay.workers.executor import SAMPLE_SECONDS, Item, Result, as_finished

JOBS_PER_CORE = 6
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


@dataclass(frozen=True)
class ThreadPool:
    executor: Executor
    slots: Callable[[int], int]

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        return as_finished(lambda item: self.executor.submit(work, item), self.slots, items)


@contextmanager
def open_pool(jobs: int | None, cancellation: Cancellation) -> Iterator[ThreadPool]:
    throttle = Throttle()
    with ThreadPoolExecutor(jobs or throttle.most) as executor:
        try:
            yield ThreadPool(executor, (lambda _: jobs) if jobs else throttle.slots)
        except BaseException:
            cancellation.cancel()  # or leaving this block would wait for every running job
            raise
