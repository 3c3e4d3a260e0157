"""Jobs that need a kit: whatever is opened once on each machine, such as a store and a checker."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from assay.progress import Progress
from assay.workers.pool import Item, Result, as_finished

Kit = TypeVar("Kit")


class JobExecutor(ABC, Generic[Kit]):
    """A job may run on another machine, so `work` holds no state, and items and results are plain data."""

    def map(
        self, work: Callable[[Kit, Item], Result], items: Iterable[Item], alone: bool = False
    ) -> Iterator[tuple[Item, Result]]:
        """Results as they finish. With `alone`, no two of the jobs run on one machine at a time."""
        return as_finished(
            lambda item: self._start(work, item, alone), lambda running: self._slots(running, alone), items
        )

    @abstractmethod
    def everywhere(self, work: Callable[[Kit, Item], object], item: Item) -> None:
        """Run one job on each machine, to meet its faults early. A machine that joins later misses it."""

    @property
    @abstractmethod
    def serial(self) -> bool:
        """Whether every job runs alone anyway."""

    @abstractmethod
    def _start(self, work: Callable[[Kit, Item], Result], item: Item, alone: bool) -> Future[Result]: ...

    @abstractmethod
    def _slots(self, running: int, alone: bool) -> int: ...


def together_then_alone(
    team: JobExecutor[Kit],
    work: Callable[[Kit, Item], Result],
    items: Sequence[Item],
    doubtful: Callable[[Result], bool],
    progress: Progress,
    stages: tuple[str, str],
    label: Callable[[Result], tuple[str, str]],
) -> Iterator[tuple[Result, Result | None]]:
    """A result that a busy machine could have caused counts only once it has happened alone.

    Gives the result that counts for each item, with the doubted one that it replaces.
    """
    crowded = len(items) > 1 and not team.serial
    again: list[Item] = []
    doubted: dict[int, list[Result]] = defaultdict(list)  # by identity, as items need not be hashable
    if items:
        progress.stage(stages[0], len(items))
    for item, result in team.map(work, items):
        if crowded and doubtful(result):
            again.append(item)
            doubted[id(item)].append(result)
        else:
            yield result, None
        progress.advance(*label(result))
    if again:
        progress.stage(stages[1], len(again))
    for item, result in team.map(work, again, alone=True):
        yield result, doubted[id(item)].pop()
        progress.advance(*label(result))
