"""A bounded window of jobs over an executor. Results come back to the caller, who alone writes them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from assay.cancellation import Cancellation
from assay.workers.throttle import SAMPLE_SECONDS, Throttle

Item = TypeVar("Item")
Result = TypeVar("Result")


def as_finished(
    start: Callable[[Item], Future[Result]], slots: Callable[[int], int], items: Iterable[Item]
) -> Iterator[tuple[Item, Result]]:
    """`slots` says how many jobs may run, given how many do.

    A deque of items is used as it is, so the caller may change it between results. A fault starts no more
    jobs, and is raised once the rest have ended.
    """
    waiting = items if isinstance(items, deque) else deque(items)
    running: dict[Future[Result], Item] = {}
    fault: BaseException | None = None
    while running or (waiting and not fault):
        for _ in range(0 if fault else min(len(waiting), slots(len(running)) - len(running))):
            item = waiting.popleft()
            running[start(item)] = item
        for future in wait(running, SAMPLE_SECONDS, FIRST_COMPLETED).done:
            item = running.pop(future)
            if error := future.exception():
                fault = fault or error
            else:
                yield item, future.result()
    if fault:
        raise fault


@dataclass(frozen=True)
class Pool:
    executor: Executor
    slots: Callable[[int], int]

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        return as_finished(lambda item: self.executor.submit(work, item), self.slots, items)


@contextmanager
def open_pool(jobs: int | None, cancellation: Cancellation) -> Iterator[Pool]:
    throttle = Throttle()
    with ThreadPoolExecutor(jobs or throttle.most) as executor:
        try:
            yield Pool(executor, (lambda _: jobs) if jobs else throttle.slots)
        except BaseException:
            cancellation.cancel()  # or leaving this block would wait for every running job
            raise
