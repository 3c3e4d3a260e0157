"""A worker's calls to the coordinator. Each goes up as a Dask event, and `deliver` brings its answer."""

import asyncio
import pickle
import uuid
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any, cast

from distributed import Worker
from distributed.core import Status

from assay.cancellation import Cancellation
from assay.errors import CancelledError
from assay.workers.backend import Lent

TOPIC = "assay"  # one for all commands, since a scheduler keeps the last events of every topic for ever
CHECK_SECONDS = 2
_LEAVING = (Status.closing, Status.closed, Status.failed)

_answers: dict[str, futures.Future[bytes]] = {}


def deliver(question: str, answer: bytes) -> None:
    if waiting := _answers.pop(question, None):
        waiting.set_result(answer)


class CoordinatorCalls:
    def __init__(self, worker: Worker, command: str, cancellation: Cancellation) -> None:
        self._worker, self._command, self._cancellation = worker, command, cancellation
        self._up = True

    def borrow(self, kind: type[Lent]) -> Lent:
        return cast(Lent, _Borrowed(partial(self._ask, kind.__name__)))

    def is_up(self) -> bool:
        """Cancels the command's work here once it is not."""
        if self._up and not self._command_lives():
            self._up = False
            self._cancellation.cancel()
        return self._up

    def _command_lives(self) -> bool:
        """The coordinator holds a task named after the command, which the scheduler drops when it goes."""
        worker: Any = self._worker
        if worker.status in _LEAVING:
            return False
        asking = worker.scheduler.get_task_status(keys=[self._command])
        try:
            states = asyncio.run_coroutine_threadsafe(asking, worker.loop.asyncio_loop).result(CHECK_SECONDS)
        except OSError:  # a busy scheduler; a worker that has lost its scheduler closes
            return True
        except (futures.CancelledError, RuntimeError):  # the worker's loop has stopped
            return False
        return states[self._command] is not None

    def _ask(self, name: str, method: str, *arguments: object) -> object:
        question, request = uuid.uuid4().hex, pickle.dumps((name, method, arguments))
        answer = _answers[question] = futures.Future()
        try:
            if self._up:
                self._worker.log_event(TOPIC, [self._command, self._worker.address, question, request])
            while self._up:
                with suppress(TimeoutError):
                    answer.exception(CHECK_SECONDS)
                    break
                self.is_up()
        finally:
            _answers.pop(question, None)
        if not answer.done():
            raise CancelledError("The coordinator has gone.")
        value = pickle.loads(answer.result())
        if isinstance(value, Exception):
            raise value
        return value


class _Borrowed:
    def __init__(self, ask: Callable[..., object]) -> None:
        self._ask = ask

    def __getattr__(self, method: str) -> Callable[..., object]:
        return partial(self._ask, method)
