"""A cluster as a command's back end. Dask places the jobs; this only keeps its slots full."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from distributed.comm.addressing import get_address_host

from assay.errors import InputError
from assay.progress import Progress
from assay.workers.backend import Backend, Opener, Placement
from assay.workers.cluster import worker
from assay.workers.cluster.client import open_client
from assay.workers.cluster.compatibility import check_software, software
from assay.workers.cluster.scheduler_connection import SchedulerConnection
from assay.workers.cluster.transfer import FileServer
from assay.workers.cluster.worker_connection import PickledOpener, SandboxChoice
from assay.workers.executor import Context, Item, JobExecutor, Result, as_finished


@contextmanager
def open_cluster(address: str, placement: Placement, progress: Progress) -> Iterator[Backend]:
    with open_client(address, progress) as client:
        connection = SchedulerConnection(client)
        try:
            _greet_workers(connection)
            yield _ClusterBackend(connection, placement, progress)
        except ImportError:
            _greet_workers(connection)  # names one that joined late and has no Assay
            raise
        finally:
            connection.dismiss()


def _greet_workers(connection: SchedulerConnection) -> None:
    for address, greeting in sorted(connection.ask_every_worker(worker.greet).items()):
        _check_greeting(address, greeting)


def _check_greeting(address: str, greeting: tuple[str, dict[str, str]] | Exception) -> None:
    if isinstance(greeting, OSError):
        return  # it has just left; if it comes back, its first job makes the same check
    if isinstance(greeting, Exception):
        raise InputError(
            f"Worker {address}: It cannot run Assay {software()['Assay']}: {greeting}.",
            "Install the same version there, and restart the worker.",
        )
    name, found = greeting
    try:
        check_software(found, software())
    except InputError as error:
        raise worker.on_worker(name, error) from None


class _ClusterBackend(JobExecutor[Any]):
    def __init__(self, connection: SchedulerConnection, placement: Placement, progress: Progress) -> None:
        self._connection, self._jobs, self._progress = connection, placement.jobs, progress
        self._workers: set[str] | None = None
        self._threads_by_worker()
        first = partial(worker.choose_sandbox, SandboxChoice(placement.sandbox, placement.prefer))
        self.sandbox, self._choice = connection.start(first).result()

    @contextmanager
    def executor(self, opener: Opener[Context], *lent: object) -> Iterator[JobExecutor[Context]]:
        try:
            pickled = PickledOpener(cloudpickle.dumps(opener))
        except Exception as error:  # noqa: BLE001 - a tool's own pickling may raise anything
            raise InputError(
                f"A Python tool cannot be sent to the workers: {error}.",
                "Keep only plain data in it, and open connections and files inside `attempt`.",
            ) from None
        self._connection.lend(pickled, FileServer(), *lent)
        try:
            self._progress.stage("Preparing the workers")
            self.everywhere(_nothing, None)
            yield self
        finally:
            self._connection.dismiss()

    def everywhere(self, work: Callable[[Any, Item], object], item: Item) -> None:
        job = partial(worker.with_context, self._choice, work, item, False)
        addresses = list(self._threads_by_worker())
        list(as_finished(partial(self._connection.start, job), lambda _: len(addresses), addresses))

    @property
    def serial(self) -> bool:
        return self._jobs == 1

    def _start(self, work: Callable[[Any, Item], Result], item: Item, alone: bool) -> Future[Result]:
        return self._connection.start(partial(worker.with_context, self._choice, work, item, alone))

    def _slots(self, running: int, alone: bool) -> int:
        """At least one, since a cluster that scales by itself grows only when a job is waiting."""
        threads = self._threads_by_worker()
        if alone:
            machines = len(set(map(get_address_host, threads))) or 1
            return min(machines, self._jobs or machines)
        return self._jobs or sum(threads.values()) or 1

    def _threads_by_worker(self) -> dict[str, int]:
        """Threads by worker. Tells the user of changes."""
        threads = self._connection.threads
        for address in sorted((self._workers or set()) - threads.keys()):
            self._progress.note(f"Worker {address} has left. Any jobs that it had will run again.")
        if not threads and self._workers != set():
            self._progress.note("The cluster has no workers. Waiting for one.")
        self._workers = set(threads)
        return threads


def _nothing(context: object, item: None) -> None:
    """A job that only has its worker open its context."""
