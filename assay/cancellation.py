"""One switch that stops every sandbox, child process and wait of a command."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from assay.errors import CancelledError


class Cancellation:
    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._lock = threading.Lock()
        self._stoppers: list[Callable[[], object]] = []

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            stoppers = list(self._stoppers)
        for stop in stoppers:
            stop()

    def check(self, wait: float = 0) -> None:
        """Raise if cancelled now, or within `wait` seconds."""
        if self._cancelled.wait(wait):
            raise CancelledError("Stopped.")

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Call `stop` on cancellation, and discard whatever the block concluded from being stopped."""
        with self._lock:
            self._stoppers.append(stop)
        try:
            self.check()
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)
            self.check()
