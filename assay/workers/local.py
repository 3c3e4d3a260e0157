"""Jobs as threads of the coordinator."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.records.sandbox import SandboxInfo
from assay.sandbox import Sandbox, open_sandbox
from assay.workers.backend import WHOLE, Backend, Lent, Opener, Placement
from assay.workers.executor import Context, Item, JobExecutor, Result
from assay.workers.pool import ThreadPool, open_pool


@contextmanager
def open_this_machine(placement: Placement, cache: Cache) -> Iterator[Backend]:
    with open_sandbox(cache, placement.sandbox, placement.prefer) as sandbox:
        yield _LocalBackend(cache, sandbox, placement.jobs)


class _LocalBackend:
    def __init__(self, cache: Cache, sandbox: Sandbox, jobs: int | None) -> None:
        self._cache, self._sandbox, self._jobs = cache, sandbox, jobs

    @property
    def sandbox(self) -> SandboxInfo:
        return self._sandbox.info

    @contextmanager
    def executor(self, opener: Opener[Context], *lent: object) -> Iterator[JobExecutor[Context]]:
        with (
            opener(_LocalMachine(self._cache, self._sandbox, lent)) as context,
            open_pool(self._jobs, self._cache.cancellation) as pool,
        ):
            yield _ThreadExecutor(context, pool, self._jobs)


@dataclass(frozen=True)
class _LocalMachine:
    cache: Cache
    sandbox: Sandbox
    lent: tuple[object, ...]

    def folder(self, path: Path, parts: Sequence[Path] = WHOLE) -> Path:
        return path

    def borrow(self, kind: type[Lent]) -> Lent:
        return next(each for each in self.lent if isinstance(each, kind))


class _ThreadExecutor(JobExecutor[Context]):
    def __init__(self, context: Context, pool: ThreadPool, jobs: int | None) -> None:
        self._context, self._pool, self._jobs = context, pool, jobs

    def everywhere(self, work: Callable[[Context, Item], object], item: Item) -> None:
        work(self._context, item)

    @property
    def serial(self) -> bool:
        return self._jobs == 1

    def _start(self, work: Callable[[Context, Item], Result], item: Item, alone: bool) -> Future[Result]:
        return self._pool.executor.submit(work, self._context, item)

    def _slots(self, running: int, alone: bool) -> int:
        return 1 if alone else self._pool.slots(running)
