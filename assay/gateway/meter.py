"""One try's calls, its share of the budgets, its time spent waiting, and the decision to end its tool."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from assay.gateway.ledger import Books, Room, known_cost, room
from assay.records.call import Call, CallResult

# Tools retry a refused request for many minutes. Past this many in a row the try is not worth saving.
_FAILURES_IN_A_ROW = 8
_REFUSALS_KEPT = 200  # they cost the tool nothing, so without a limit it could fill the host's disk


class Stop(Enum):
    TRIAL_BUDGET = auto()
    RUN_BUDGET = auto()
    PROVIDER = auto()  # it failed the control too, for longer than is worth waiting
    FAILING = auto()
    CHECKED = auto()  # a start check has seen what it came for


@dataclass(frozen=True)
class Purse:
    """The whole run's budget, shared by the trials under way on every machine."""

    limit: float | None = None
    books: Books = field(default_factory=Books)

    @property
    def empty(self) -> bool:
        return self.limit is not None and self.books.is_spent(self.limit)


class Meter:
    """The calls of one try at one attempt."""

    def __init__(self, ledger: Path, purse: Purse, budget: float | None = None, model: str = "") -> None:
        self.stop: Stop | None = None
        self.stopped = threading.Event()  # ends the tool's sandbox
        self.purse = purse
        self.last: Call | None = None  # what the tool last got from its own model
        self.cause = ""  # of Stop.PROVIDER
        self.gave_up = False  # the tool hung up on a call that was being held, and got no answer since
        self.overflows = self.cut_replies = 0
        self._ledger = ledger
        self._budget = budget
        self._model = model
        self._calls: dict[str, Call] = {}
        self._reserved: dict[str, float] = {}
        self._heard: dict[str, float] = {}  # when each open call last showed life
        self._own_failures: set[object] = set()
        self._main_model_seen = False
        self._refusals = self._in_a_row = self._waiters = 0
        self._waited = self._waiting_since = 0.0
        self._clock_lock = threading.Lock()

    @property
    def calls(self) -> list[Call]:
        return list(self._calls.values())

    @property
    def has_budget(self) -> bool:
        return self._budget is not None or self.purse.limit is not None

    def reserve(self, call_id: str, dollars: float) -> bool:
        """False if the call must wait for others to end, or if `stop` says that it will never be sent."""
        if self._budget is not None:
            reserved = sum(self._reserved.values()) if self._reserved else None
            # A trial may spend exactly its budget, and `record` ends one that has passed it.
            if room(self._budget, self._settled(), reserved, dollars) is Room.LATER:
                return False
        if self.stop is None and self.purse.limit is not None:
            found = self.purse.books.reserve(call_id, dollars, self.purse.limit)
            if found is Room.NEVER:
                self.halt(Stop.RUN_BUDGET)
            if found is not Room.NOW:
                return False
        if self.stop is None:
            self._reserved[call_id] = dollars
        return self.stop is None

    def release(self, call_id: str) -> None:
        self._heard.pop(call_id, None)
        if self._reserved.pop(call_id, None) is not None and self.purse.limit is not None:
            self.purse.books.release(call_id)

    def record(self, call: Call) -> None:
        if call.result is CallResult.REFUSED:
            self._refusals += 1
            if self._refusals > _REFUSALS_KEPT:
                return
        earlier = self._calls.get(call.id)
        added = known_cost([call]) - known_cost([earlier] if earlier else [])
        self.purse.books.enter(self._ledger, call, added)
        self._calls[call.id] = call
        if self._budget is not None and self._settled() > self._budget:
            self.halt(Stop.TRIAL_BUDGET)

    def delivered(self, call: Call) -> None:
        """The tool has been given the reply to this call."""
        if call.result is CallResult.BAD_REQUEST:
            self._own_failures.add(_kind(call))
        self._main_model_seen |= call.model == self._model
        if not self.is_main(call.model):
            return
        self.last = call
        self.overflows += call.overflow
        self.cut_replies += call.cut
        if call.result is CallResult.ANSWERED:
            self._in_a_row, self.gave_up = 0, False
        elif not call.overflow:
            self._in_a_row += 1
        if self._in_a_row >= _FAILURES_IN_A_ROW:
            self.halt(Stop.FAILING)

    def is_main(self, model: str) -> bool:
        """A failing side call, as for a title, neither ends a tool nor excuses it."""
        return model == self._model or not self._main_model_seen

    def is_own_failure(self, call: Call) -> bool:
        """Whether a control has already shown this kind of failure to be the tool's."""
        return _kind(call) in self._own_failures

    def heard(self, call_id: str) -> None:
        self._heard[call_id] = time.monotonic()

    def silence(self) -> float | None:
        """For how long the quietest open call has sent nothing. None if no call is open."""
        heard = self._heard.copy().values()
        return time.monotonic() - min(heard) if heard else None

    @contextmanager
    def waiting(self, already: float = 0) -> Iterator[None]:
        """Stops the tool's clock, as from `already` seconds ago. Waits that overlap count once."""
        with self._clock_lock:
            if not self._waiters:
                self._waiting_since = max(time.monotonic() - already, self._waiting_since)
            self._waiters += 1
        try:
            yield
        finally:
            with self._clock_lock:
                self._waiters -= 1
                if not self._waiters:
                    now = time.monotonic()
                    self._waited += now - self._waiting_since
                    self._waiting_since = now

    def waited(self) -> float:
        with self._clock_lock:
            return self._waited + (time.monotonic() - self._waiting_since if self._waiters else 0)

    def halt(self, reason: Stop, cause: str = "") -> None:
        if self.stop is None:
            self.stop, self.cause = reason, cause
            self.stopped.set()

    def _settled(self) -> float:
        """Without the estimates for calls under way, which may be far above what they will cost."""
        under_way = (call.id for call in self.calls if call.result is CallResult.OPEN)
        unsettled = self._reserved.keys() & under_way
        return known_cost(call for call in self.calls if call.id not in unsettled)


def _kind(call: Call) -> object:
    return call.path, call.model, call.status, re.sub(r"\S*\d\S*", "", call.detail)
