"""The coordinator's Dask client: jobs as ordinary futures, and answers to the workers' questions."""

import asyncio
import concurrent.futures
import pickle
import uuid
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]
from distributed import KilledWorker

from assay.errors import AssayError
from assay.workers.cluster import coordinator_calls, worker
from assay.workers.cluster.compatibility import software
from assay.workers.cluster.worker_connection import WorkerConnection

T = TypeVar("T")
POLL_SECONDS = 1
ANSWER_SECONDS = 60  # for every worker to answer a greeting, or to stop its jobs


class SchedulerConnection:
    def __init__(self, client: Any) -> None:
        self._client, self._command = client, f"assay-{uuid.uuid4().hex}"
        self._pending: set[Future[Any]] = set()
        self._jobs: set[Future[Any]] = set()
        self._lent: dict[str, object] = {}
        self._dismissed = False
        self.threads: dict[str, int] = client.nthreads()  # by worker, and kept up to date
        client.subscribe_topic(coordinator_calls.TOPIC, self._hear)
        self._liveness_task = client.submit(int, key=self._command)  # see `CoordinatorCalls`
        self._hold(self._poll_workers(), self._pending)

    def lend(self, *objects: object) -> None:
        self._lent |= {type(each).__name__: each for each in objects}

    def start(self, job: Callable[[WorkerConnection], T], on: str | None = None) -> Future[T]:
        """Dask runs a job again elsewhere if its worker is lost, and still gives one result."""
        if self._liveness_task.cancelled():
            raise _scheduler_lost()
        task = self._client.submit(
            pickle.loads,
            pickle.dumps(_Sealed(worker.perform, (self._command, software(), cloudpickle.dumps(job)))),
            key=f"assay-job-{uuid.uuid4().hex}",  # or Dask would merge identical jobs
            **({"workers": [on], "allow_other_workers": True} if on else {}),
        )
        return self._hold(self._result(task), self._jobs)

    def ask_every_worker(self, function: Callable[..., object], *arguments: object) -> dict[str, Any]:
        """By address: the value or the exception."""

        async def ask() -> dict[str, Any]:
            return dict(await self._client.run(function, *arguments, on_error="return"))

        try:
            return self._hold(ask(), self._pending).result(ANSWER_SECONDS)
        except OSError:
            raise AssayError(
                f"The cluster did not answer within {ANSWER_SECONDS} s.", "Look for a worker that is stuck."
            ) from None

    def dismiss(self) -> None:
        """A worker that cannot be told now finds out by itself, once the client has closed."""
        if self._dismissed:
            return
        self._dismissed = True
        for job in list(self._jobs):
            job.cancel()
        if self._client.status == "running":
            with suppress(AssayError):
                self.ask_every_worker(worker.dismiss, self._command)
        for pending in list(self._pending):
            pending.cancel()

    def _hold(self, work: Coroutine[Any, Any, T], among: set[Future[Any]]) -> Future[T]:
        future = asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)
        among.add(future)
        future.add_done_callback(among.discard)
        return future

    async def _result(self, task: Any) -> Any:
        try:
            return pickle.loads(await task)
        except KilledWorker as error:
            raise AssayError(
                f"{error.allowed_failures + 1} workers were lost while running one job, "
                f"the last being {error.last_worker.address}.",
                "Their logs may say why. Finished work is saved; repeat the command to resume.",
            ) from None
        except (concurrent.futures.CancelledError, OSError):
            raise _scheduler_lost() from None
        finally:
            task.release()

    def _hear(self, event: tuple[float, Sequence[Any]]) -> None:
        command, *question = event[1]
        if command == self._command:
            self._hold(self._answer(*question), self._pending)

    async def _answer(self, address: str, question: str, request: bytes) -> None:
        answer = await asyncio.to_thread(self._serve, request)
        while True:
            with suppress(OSError):
                await self._client.run(coordinator_calls.deliver, question, answer, workers=[address])
                return
            await asyncio.sleep(2 * POLL_SECONDS)
            if address not in self.threads:
                return

    def _serve(self, request: bytes) -> bytes:
        try:
            name, method, arguments = pickle.loads(request)
            return pickle.dumps(getattr(self._lent[name], method)(*arguments))
        except Exception as error:  # noqa: BLE001 - raised in the job that asked, which would else wait for ever
            return pickle.dumps(AssayError(f"The coordinator could not serve it: {error}"))

    async def _poll_workers(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(OSError):
                self.threads = await self._client.nthreads()


def _scheduler_lost() -> AssayError:
    return AssayError(
        "The connection to the scheduler was lost.", "Finished work is saved; repeat the command to resume."
    )


class _Sealed:
    """A call that is made by unpickling it.

    Dask opens a task on the scheduler and in the worker's message loop. Neither may need Assay: the scheduler
    need not have it, and a worker without it must fail the job and not its own connection.
    """

    def __init__(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self._call = (function, arguments)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call
