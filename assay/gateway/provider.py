"""What the trials know of a provider: when it may next be called, and a request that it has answered."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from assay.gateway.protocols import ApiRoute


@dataclass(frozen=True)
class ModelRequest:
    """A vetted model call, which can be sent more than once."""

    route: ApiRoute
    path: str
    model: str
    payload: bytes = field(repr=False)
    output_limit: int | None
    query: Mapping[str, str]
    headers: Mapping[str, str]


class Backoffs:
    """One for each endpoint. The coordinator keeps them, and lends them to workers."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}
        self._lock = threading.Lock()

    def hold(self, url: str, seconds: float) -> None:
        with self._lock:
            self._until[url] = max(self._until.get(url, 0), time.monotonic() + seconds)

    def seconds_left(self, url: str) -> float:
        """Not a time of day, as the machines' clocks may differ."""
        return max(self._until.get(url, 0) - time.monotonic(), 0)


@dataclass
class Provider:
    """Shared by one tool's trials on one machine."""

    backoffs: Backoffs = field(default_factory=Backoffs)
    ledger_file: Path | None = None  # for control requests, which are no part of any trial's cost
    known_good: ModelRequest | None = None
    known_seconds: float = 0  # how long it took
    answers: int = 0

    def answered(self, request: ModelRequest, seconds: float, model: str) -> None:
        """The first answered request is the control, unless it went to a side model."""
        self.answers += 1
        if self.known_good is None or self.known_good.model != model == request.model:
            self.known_good, self.known_seconds = request, seconds
