"""One command's state on one worker, from its first job until the command ends or vanishes."""

import pickle
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from distributed import Worker

from assay.cache import Cache, open_cache
from assay.cancellation import Cancellation
from assay.errors import InputError
from assay.sandbox import Sandbox, open_sandbox
from assay.workers.backend import WHOLE, Lent
from assay.workers.cluster.compatibility import check_sandbox_traits, sandbox_traits
from assay.workers.cluster.coordinator_calls import CHECK_SECONDS, CoordinatorCalls
from assay.workers.cluster.transfer import FileServer, receive
from assay.workers.once import Once


@dataclass(frozen=True)
class SandboxChoice:
    """The sandbox to open. The first worker settles it for the rest."""

    kind: str
    prefer: str | None = None
    first_worker: str = ""
    sandbox_traits: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PickledOpener:
    """Lent by the coordinator, so that what all jobs share travels once to each worker."""

    pickled: bytes

    def opener(self) -> bytes:
        return self.pickled


@dataclass(frozen=True)
class WorkerMachine:
    cache: Cache
    sandbox: Sandbox
    calls: CoordinatorCalls

    def folder(self, path: Path, parts: Sequence[Path] = WHOLE) -> Path:
        server, copy = self.borrow(FileServer), Path(tempfile.mkdtemp(dir=self.cache.scratch), "copy")
        copy.mkdir()
        receive(server, server.listing(path, parts), self.cache, copy)
        return copy

    def borrow(self, kind: type[Lent]) -> Lent:
        return self.calls.borrow(kind)


class WorkerConnection:
    def __init__(self, worker: Worker, command: str, forget: Callable[[], object]) -> None:
        self.cancellation = Cancellation()
        self._calls = CoordinatorCalls(worker, command, self.cancellation)
        self._opened = ExitStack()
        self._machine, self._context = Once[WorkerMachine](), Once[Any]()
        self._jobs, self._job_ended = 0, threading.Condition()
        self._dismissed, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._keep, args=(forget,), name=command, daemon=True).start()

    @contextmanager
    def job(self) -> Iterator[None]:
        with self._job_ended:
            self.cancellation.check()
            self._jobs += 1
        try:
            yield
        finally:
            with self._job_ended:
                self._jobs -= 1
                self._job_ended.notify()
            self.cancellation.check()  # whatever a stopped job concluded is discarded

    def machine(self, choice: SandboxChoice) -> WorkerMachine:
        machine = self._machine.get(lambda: self._opened.enter_context(self._open_machine(choice)))
        check_sandbox_traits(sandbox_traits(machine.sandbox.info), choice.sandbox_traits, choice.first_worker)
        return machine

    def context(self, choice: SandboxChoice) -> Any:
        return self._context.get(lambda: self._open_context(self.machine(choice)))

    def end(self) -> None:
        """Returns once no job is running and all is closed."""
        self._dismissed.set()
        self._closed.wait()

    @contextmanager
    def _open_machine(self, choice: SandboxChoice) -> Iterator[WorkerMachine]:
        with open_cache() as opened:
            cache = replace(opened, cancellation=self.cancellation)
            with open_sandbox(cache, choice.kind, choice.prefer) as sandbox:
                yield WorkerMachine(cache, sandbox, self._calls)

    def _open_context(self, machine: WorkerMachine) -> object:
        try:
            opener = pickle.loads(machine.borrow(PickledOpener).opener())
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"A Python tool cannot be loaded: {error}.",
                "Install its module on every worker, or define the tool in the script that calls Assay.",
            ) from None
        return self._opened.enter_context(opener(machine))

    def _keep(self, forget: Callable[[], object]) -> None:
        try:
            with self._opened:
                while not self._dismissed.wait(CHECK_SECONDS) and self._calls.is_up():
                    pass
                self.cancellation.cancel()
                with self._job_ended:
                    self._job_ended.wait_for(lambda: not self._jobs)
        finally:
            self._closed.set()
            # Until the coordinator has gone, jobs may still be on their way, and must find it ended.
            while self._calls.is_up():
                time.sleep(CHECK_SECONDS)
            forget()
