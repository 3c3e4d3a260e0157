"""One command's stay on one worker: opened by its first job, and closed when the command ends or vanishes."""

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
from assay.workers.cluster.compatibility import check_equipment, equipment
from assay.workers.cluster.folders import Shelf, receive
from assay.workers.cluster.line import CHECK_SECONDS, Line
from assay.workers.once import Once
from assay.workers.protocol import WHOLE, Lent


@dataclass(frozen=True)
class Terms:
    """The sandbox to open. The first worker settles it for the rest."""

    kind: str
    prefer: str | None = None
    first_worker: str = ""
    equipment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Orders:
    """Lent by the coordinator, so that what all jobs share travels once to each worker."""

    pickled: bytes

    def opener(self) -> bytes:
        return self.pickled


@dataclass(frozen=True)
class WorkerMachine:
    cache: Cache
    sandbox: Sandbox
    line: Line

    def folder(self, path: Path, parts: Sequence[Path] = WHOLE) -> Path:
        shelf, copy = self.borrow(Shelf), Path(tempfile.mkdtemp(dir=self.cache.scratch), "copy")
        copy.mkdir()
        receive(shelf, shelf.listing(path, parts), self.cache, copy)
        return copy

    def borrow(self, kind: type[Lent]) -> Lent:
        return self.line.borrow(kind)


class Visit:
    def __init__(self, worker: Worker, command: str, forget: Callable[[], object]) -> None:
        self.cancellation = Cancellation()
        self._line = Line(worker, command, self.cancellation)
        self._opened = ExitStack()
        self._machine, self._kit = Once[WorkerMachine](), Once[Any]()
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

    def machine(self, terms: Terms) -> WorkerMachine:
        machine = self._machine.get(lambda: self._opened.enter_context(self._open_machine(terms)))
        check_equipment(equipment(machine.sandbox.info), terms.equipment, terms.first_worker)
        return machine

    def kit(self, terms: Terms) -> Any:
        return self._kit.get(lambda: self._open_kit(self.machine(terms)))

    def end(self) -> None:
        """Returns once no job is running and all is closed."""
        self._dismissed.set()
        self._closed.wait()

    @contextmanager
    def _open_machine(self, terms: Terms) -> Iterator[WorkerMachine]:
        with open_cache() as opened:
            cache = replace(opened, cancellation=self.cancellation)
            with open_sandbox(cache, terms.kind, terms.prefer) as sandbox:
                yield WorkerMachine(cache, sandbox, self._line)

    def _open_kit(self, machine: WorkerMachine) -> object:
        try:
            opener = pickle.loads(machine.borrow(Orders).opener())
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"A Python tool cannot be loaded: {error}.",
                "Install its module on every worker, or define the tool in the script that calls Assay.",
            ) from None
        return self._opened.enter_context(opener(machine))

    def _keep(self, forget: Callable[[], object]) -> None:
        try:
            with self._opened:
                while not self._dismissed.wait(CHECK_SECONDS) and self._line.is_up():
                    pass
                self.cancellation.cancel()
                with self._job_ended:
                    self._job_ended.wait_for(lambda: not self._jobs)
        finally:
            self._closed.set()
            # Until the coordinator has gone, jobs may still be on their way, and must find the visit ended.
            while self._line.is_up():
                time.sleep(CHECK_SECONDS)
            forget()
