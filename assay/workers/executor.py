"""Running a command's jobs. Results come back to the coordinator, which alone writes them."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Generic, TypeVar

from assay.progress import Progress

SAMPLE_SECONDS = 0.5  # how often to ask whether there is room for another job
Context = TypeVar("Context")  # what a command opens once on each machine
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


class JobExecutor(ABC, Generic[Context]):
    """A job may run on another machine, so `work` holds no state, and items and results are plain data."""

    def map(
        self, work: Callable[[Context, Item], Result], items: Iterable[Item], alone: bool = False
    ) -> Iterator[tuple[Item, Result]]:
        """Results as they finish. With `alone`, no two of the jobs run on one machine at a time."""
        return as_finished(
            lambda item: self._start(work, item, alone), lambda running: self._slots(running, alone), items
        )

    @abstractmethod
    def everywhere(self, work: Callable[[Context, Item], object], item: Item) -> None:
        """Run one job on each machine, to meet its faults early. A machine that joins later misses it."""

    @property
    @abstractmethod
    def serial(self) -> bool:
        """Whether every job runs alone anyway."""

    @abstractmethod
    def _start(self, work: Callable[[Context, Item], Result], item: Item, alone: bool) -> Future[Result]: ...

    @abstractmethod
    def _slots(self, running: int, alone: bool) -> int: ...


def together_then_alone(
    executor: JobExecutor[Context],
    work: Callable[[Context, Item], Result],
    items: Sequence[Item],
    doubtful: Callable[[Result], bool],
    progress: Progress,
    stages: tuple[str, str],
    label: Callable[[Result], tuple[str, str]],
) -> Iterator[tuple[Result, Result | None]]:
    """A result that a busy machine could have caused counts only once it has happened alone.

    Gives the result that counts for each item, with the doubted one that it replaces.
    """
    crowded = len(items) > 1 and not executor.serial
    again: list[Item] = []
    doubted: dict[int, list[Result]] = defaultdict(list)  # by identity, as items need not be hashable
    if items:
        progress.stage(stages[0], len(items))
    for item, result in executor.map(work, items):
        if crowded and doubtful(result):
            again.append(item)
            doubted[id(item)].append(result)
        else:
            yield result, None
        progress.advance(*label(result))
    if again:
        progress.stage(stages[1], len(again))
    for item, result in executor.map(work, again, alone=True):
        yield result, doubted[id(item)].pop()
        progress.advance(*label(result))
