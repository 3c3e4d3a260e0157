"""One run's outcomes, by test id."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum


class Status(IntEnum):
    """Worst last. A test reported more than once takes its worst status."""

    PASSED = 1
    SKIPPED = 2
    FAILED = 3


@dataclass
class Report:
    statuses: dict[str, Status] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    # Reported collection and compile errors, by the id prefix that they cover; "" covers everything.
    load_errors: dict[str, str] = field(default_factory=dict)

    def add(self, test: str, status: Status, message: str = "") -> None:
        if status > self.statuses.get(test, 0):
            self.statuses[test] = status
            if message:
                self.messages[test] = message

    def having(self, status: Status) -> set[str]:
        return {test for test, found in self.statuses.items() if found is status}

    def unloadable(self, test: str) -> bool:
        return test not in self.statuses and any(
            not prefix or test.startswith((f"{prefix}::", f"{prefix}/", f"{prefix}."))
            for prefix in self.load_errors
        )

    def is_red(self, test: str) -> bool:
        return self.statuses.get(test) is Status.FAILED or self.unloadable(test)


def json_event(line: str | bytes) -> object:
    """None for a line that a crash cut short, or that a test printed."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


Reader = Callable[[Mapping[str, bytes]], Report]  # given what the test command left in OUT
