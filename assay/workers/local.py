"""Jobs as threads of the coordinator."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.records.sandbox import SandboxInfo
from assay.sandbox import Sandbox, open_sandbox
from assay.workers.executor import JobExecutor, Kit
from assay.workers.pool import Item, Pool, Result, open_pool
from assay.workers.protocol import WHOLE, Backend, Lent, Opener, Placement


@contextmanager
def open_this_machine(placement: Placement, cache: Cache) -> Iterator[Backend]:
    with open_sandbox(cache, placement.sandbox, placement.prefer) as sandbox:
        yield _OneMachine(cache, sandbox, placement.jobs)


class _OneMachine:
    def __init__(self, cache: Cache, sandbox: Sandbox, jobs: int | None) -> None:
        self._cache, self._sandbox, self._jobs = cache, sandbox, jobs

    @property
    def sandbox(self) -> SandboxInfo:
        return self._sandbox.info

    @contextmanager
    def executor(self, opener: Opener[Kit], *lent: object) -> Iterator[JobExecutor[Kit]]:
        with (
            opener(_Here(self._cache, self._sandbox, lent)) as kit,
            open_pool(self._jobs, self._cache.cancellation) as pool,
        ):
            yield _Threads(kit, pool, self._jobs)


@dataclass(frozen=True)
class _Here:
    cache: Cache
    sandbox: Sandbox
    lent: tuple[object, ...]

    def folder(self, path: Path, parts: Sequence[Path] = WHOLE) -> Path:
        return path

    def borrow(self, kind: type[Lent]) -> Lent:
        return next(each for each in self.lent if isinstance(each, kind))


class _Threads(JobExecutor[Kit]):
    def __init__(self, kit: Kit, pool: Pool, jobs: int | None) -> None:
        self._kit, self._pool, self._jobs = kit, pool, jobs

    def everywhere(self, work: Callable[[Kit, Item], object], item: Item) -> None:
        work(self._kit, item)

    @property
    def serial(self) -> bool:
        return self._jobs == 1

    def _start(self, work: Callable[[Kit, Item], Result], item: Item, alone: bool) -> Future[Result]:
        return self._pool.executor.submit(work, self._kit, item)

    def _slots(self, running: int, alone: bool) -> int:
        return 1 if alone else self._pool.slots(running)
