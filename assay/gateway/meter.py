"""One try's calls, its share of the budgets, and the decision to end its tool."""

import re
import threading
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from assay.gateway.clock import CallClock
from assay.gateway.ledger import Room, RunLedger, known_cost, room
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
class RunBudget:
    """The whole run's budget, shared by the trials under way on every machine."""

    limit: float | None = None
    ledger: RunLedger = field(default_factory=RunLedger)

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and self.ledger.is_spent(self.limit)


class Meter:
    """The calls of one try at one attempt."""

    def __init__(
        self, ledger_file: Path, run_budget: RunBudget, budget: float | None = None, model: str = ""
    ) -> None:
        self.stop: Stop | None = None
        self.stopped = threading.Event()  # ends the tool's sandbox
        self.run_budget = run_budget
        self.model = model
        self.clock = CallClock()
        self.last: Call | None = None  # what the tool last got from its own model
        self.cause = ""  # of Stop.PROVIDER
        self.gave_up = False  # the tool hung up on a call that was being held, and got no answer since
        self.overflows = self.cut_replies = 0
        self._ledger_file = ledger_file
        self._budget = budget
        self._calls: dict[str, Call] = {}
        self._reserved: dict[str, float] = {}
        self._own_failures: set[object] = set()
        self._main_model_seen = False
        self._refusals = self._in_a_row = 0

    @property
    def calls(self) -> list[Call]:
        return list(self._calls.values())

    @property
    def has_call_under_way(self) -> bool:
        return bool(self._reserved)

    @property
    def has_budget(self) -> bool:
        return self._budget is not None or self.run_budget.limit is not None

    def reserve(self, call_id: str, dollars: float) -> bool:
        """False if the call must wait for others to end, or if `stop` says that it will never be sent."""
        if self._budget is not None:
            reserved = sum(self._reserved.values()) if self._reserved else None
            # A trial may spend exactly its budget, and `record` ends one that has passed it.
            if room(self._budget, self._settled(), reserved, dollars) is Room.LATER:
                return False
        if self.stop is None and self.run_budget.limit is not None:
            found = self.run_budget.ledger.reserve(call_id, dollars, self.run_budget.limit)
            if found is Room.NEVER:
                self.halt(Stop.RUN_BUDGET)
            if found is not Room.NOW:
                return False
        if self.stop is None:
            self._reserved[call_id] = dollars
        return self.stop is None

    def release(self, call_id: str) -> None:
        if self._reserved.pop(call_id, None) is not None and self.run_budget.limit is not None:
            self.run_budget.ledger.release(call_id)

    def record(self, call: Call) -> None:
        if call.result is CallResult.REFUSED:
            self._refusals += 1
            if self._refusals > _REFUSALS_KEPT:
                return
        earlier = self._calls.get(call.id)
        added = known_cost([call]) - known_cost([earlier] if earlier else [])
        self.run_budget.ledger.enter(self._ledger_file, call, added)
        self._calls[call.id] = call
        if self._budget is not None and self._settled() > self._budget:
            self.halt(Stop.TRIAL_BUDGET)

    def delivered(self, call: Call) -> None:
        """The tool has been given the reply to this call."""
        if call.result is CallResult.BAD_REQUEST:
            self._own_failures.add(_kind(call))
        self._main_model_seen |= call.model == self.model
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
        return model == self.model or not self._main_model_seen

    def is_own_failure(self, call: Call) -> bool:
        """Whether a control has already shown this kind of failure to be the tool's."""
        return _kind(call) in self._own_failures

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
