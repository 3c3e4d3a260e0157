"""The durable record of model calls, from which all spend is added up."""

import os
import threading
import time
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from assay.errors import InputError
from assay.records.call import Call
from assay.records.run import Tokens

LEASE_SECONDS = 120  # a reservation lapses unless it is renewed, as its worker may have been lost


class Room(Enum):
    NOW = auto()
    LATER = auto()
    NEVER = auto()


def room(limit: float, spent: float, reserved: float | None, dollars: float) -> Room:
    """Whether a call that could cost `dollars` may be sent. `reserved` is None if no call is under way.

    One that does not fit goes alone, since it may well cost far less than it could.
    """
    if reserved is None:
        return Room.NOW if spent < limit else Room.NEVER
    return Room.NOW if spent + reserved + dollars <= limit else Room.LATER


class RunLedger:
    """A run's files of calls, and their total. The coordinator keeps it, and lends it to workers."""

    def __init__(self, spent: float = 0) -> None:
        self._spent = spent
        self._reserved: dict[str, tuple[float, float]] = {}  # by call: the dollars, and when they lapse
        self._lock = threading.Lock()

    def reserve(self, call_id: str, dollars: float, limit: float) -> Room:
        with self._lock:
            found = room(limit, self._spent, self._reserved_dollars(), dollars)
            if found is Room.NOW:
                self._reserved[call_id] = (dollars, time.monotonic() + LEASE_SECONDS)
            return found

    def renew(self, call_id: str, dollars: float) -> None:
        with self._lock:
            self._reserved[call_id] = (dollars, time.monotonic() + LEASE_SECONDS)

    def release(self, call_id: str) -> None:
        with self._lock:
            self._reserved.pop(call_id, None)

    def is_spent(self, limit: float) -> bool:
        with self._lock:
            return room(limit, self._spent, self._reserved_dollars(), 0) is Room.NEVER

    def _reserved_dollars(self) -> float | None:
        held = [dollars for dollars, lapses in self._reserved.values() if lapses > time.monotonic()]
        return sum(held) if held else None

    def enter(self, file: Path, call: Call, dollars: float) -> None:
        """`dollars` is what this line adds to the last one about the same call."""
        with self._lock:
            _append(file, call)
            self._spent += dollars

    def calls(self, file: Path) -> list[Call]:
        return read_calls(file)

    def spent(self) -> float:
        return self._spent


def _append(file: Path, call: Call) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab+") as stream:
        if stream.tell():
            stream.seek(-1, os.SEEK_END)
            if stream.read(1) != b"\n":  # torn by a crash
                stream.write(b"\n")
        stream.write(call.to_json(indent=None).encode())


def read_calls(file: Path) -> list[Call]:
    """The last word on each call, in the order in which they were made."""
    calls: dict[str, Call] = {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        try:
            call = Call.from_json(line, str(file))
        except InputError:
            continue  # a torn line; the one written before the call was sent stands in for it
        calls[call.id] = call
    return list(calls.values())


def known_cost(calls: Iterable[Call]) -> float:
    return sum(call.cost_usd or 0 for call in calls)


def total_cost(calls: list[Call]) -> float | None:
    return None if any(call.cost_usd is None for call in calls) else round(known_cost(calls), 10)


def total_tokens(calls: list[Call]) -> Tokens:
    return Tokens(**{kind: sum(getattr(call.tokens, kind) for call in calls) for kind in Tokens.model_fields})


def models_seen(calls: Iterable[Call]) -> tuple[str, ...]:
    return tuple(sorted({name for call in calls for name in (call.model, call.served_by) if name}))
