"""Jobs that would all do the same work at once let one of them go first."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._firsts: dict[Hashable, threading.Event] = {}

    @contextmanager
    def after_the_first(self, work: Hashable) -> Iterator[None]:
        """The first runs at once. The others wait for it to end, however it does, and then run together."""
        own = threading.Event()
        first = self._firsts.setdefault(work, own)
        if first is not own:
            first.wait()
        try:
            yield
        finally:
            own.set()
