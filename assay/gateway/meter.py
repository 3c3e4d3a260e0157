"""Budgets, and the decision to end a tool."""

import threading
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from assay.gateway.ledger import Books, known_cost
from assay.records.call import Call, CallResult

_FAULTS = (CallResult.PROVIDER_FAULT, CallResult.DENIED)
# Tools retry a failing provider for many minutes. Past this many faults in a row the try is not worth saving.
_FAULTS_IN_A_ROW = 8
_REFUSALS_KEPT = 200  # they cost the tool nothing, so without a limit it could fill the host's disk


class Stop(Enum):
    TRIAL_BUDGET = auto()
    RUN_BUDGET = auto()
    PROVIDER = auto()


@dataclass(frozen=True)
class Purse:
    """The whole run's budget, shared by the trials under way on every machine."""

    limit: float | None = None
    books: Books = field(default_factory=Books)

    @property
    def empty(self) -> bool:
        return self.limit is not None and self.books.spent() >= self.limit


class Meter:
    """The calls of one try at one trial."""

    def __init__(self, ledger: Path, purse: Purse, budget: float | None = None, model: str = "") -> None:
        self.stop: Stop | None = None
        self.stopped = threading.Event()  # ends the tool's sandbox
        self._ledger = ledger
        self._purse = purse
        self._budget = budget
        self._model = model
        self._calls: dict[str, Call] = {}
        self._refusals = 0

    @property
    def calls(self) -> list[Call]:
        return list(self._calls.values())

    @property
    def has_budget(self) -> bool:
        return self._budget is not None or self._purse.limit is not None

    def admits(self) -> bool:
        """Calls still open count at their estimate, so a burst of them cannot outrun a budget."""
        if self._over_budget():
            self._halt(Stop.TRIAL_BUDGET)
        elif self._purse.empty:
            self._halt(Stop.RUN_BUDGET)
        return self.stop is None

    def record(self, call: Call) -> None:
        if call.result is CallResult.REFUSED:
            self._refusals += 1
            if self._refusals > _REFUSALS_KEPT:
                return
        earlier = self._calls.get(call.id)
        added = known_cost([call]) - known_cost([earlier] if earlier else [])
        self._purse.books.enter(self._ledger, call, added)
        self._calls[call.id] = call
        if call.result is CallResult.OPEN:
            return
        latest = self._main_calls()[-_FAULTS_IN_A_ROW:]
        if self._over_budget():
            self._halt(Stop.TRIAL_BUDGET)
        elif sum(each.result in _FAULTS for each in latest) == _FAULTS_IN_A_ROW:
            self._halt(Stop.PROVIDER)

    def provider_fault(self, timed_out: bool) -> Call | None:
        """The fault that kept the tool from finishing, if there was one."""
        main = self._main_calls()
        if timed_out and not main:
            unanswered = (
                call for call in self.calls if call.result is CallResult.OPEN and not call.tokens.output
            )
            return next(unanswered, None)
        faults = [call for call in main if call.result in _FAULTS]
        never_recovered = bool(main) and main[-1].result in _FAULTS
        waited_out_the_clock = timed_out and 2 * len(faults) > len(main)
        held_up = never_recovered or waited_out_the_clock or self.stop is Stop.PROVIDER
        return faults[-1] if faults and held_up else None

    def _main_calls(self) -> list[Call]:
        """Those to the configured model, so that a failing side call for a title excuses nothing."""
        sent = [call for call in self.calls if call.result not in (CallResult.REFUSED, CallResult.OPEN)]
        return [call for call in sent if call.model == self._model] or sent

    def _over_budget(self) -> bool:
        return self._budget is not None and known_cost(self.calls) > self._budget

    def _halt(self, reason: Stop) -> None:
        if self.stop is None:
            self.stop = reason
            self.stopped.set()
