"""The time that one try's calls were held by the gateway, or left unanswered by the provider."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class CallClock:
    def __init__(self) -> None:
        self._heard: dict[str, float] = {}  # when each open call last showed life
        self._waiters = 0
        self._waited = self._waiting_since = 0.0
        self._lock = threading.Lock()

    def heard(self, call_id: str) -> None:
        self._heard[call_id] = time.monotonic()

    def closed(self, call_id: str) -> None:
        self._heard.pop(call_id, None)

    def silence(self) -> float | None:
        """For how long the quietest open call has sent nothing. None if no call is open."""
        heard = self._heard.copy().values()
        return time.monotonic() - min(heard) if heard else None

    @contextmanager
    def waiting(self, already: float = 0) -> Iterator[None]:
        """Stops the tool's clock, as from `already` seconds ago. Waits that overlap count once."""
        with self._lock:
            if not self._waiters:
                self._waiting_since = max(time.monotonic() - already, self._waiting_since)
            self._waiters += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiters -= 1
                if not self._waiters:
                    now = time.monotonic()
                    self._waited += now - self._waiting_since
                    self._waiting_since = now

    def waited(self) -> float:
        with self._lock:
            return self._waited + (time.monotonic() - self._waiting_since if self._waiters else 0)
