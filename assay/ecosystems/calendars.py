"""When each toolchain's releases came out, from releases.json. A release is one number: the N of Go 1.N.

Node and the JDK list only their long-term releases, and Node's count from the start of that support.
"""

import functools
from collections.abc import Iterator
from datetime import MAXYEAR, date, timedelta
from itertools import takewhile
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

RELEASES = Path(__file__).with_name("releases.json")


class Calendar(BaseModel):
    released: dict[int, date]
    # After the last one listed, the number is taken to rise by `step` every `months` or `days`.
    step: int
    months: int = 0
    days: int = 0

    def day_of(self, release: int) -> date:
        return next((day for number, day in self._releases() if number >= release), date(MAXYEAR - 1, 1, 1))

    def newest_on(self, day: date) -> int:
        """The oldest listed, for a day before it."""
        out = takewhile(lambda release: release[1] <= day, self._releases())
        return max((number for number, _ in out), default=min(self.released))

    def _releases(self) -> Iterator[tuple[int, date]]:
        yield from sorted(self.released.items())
        number, day = max(self.released.items())
        while day.year < MAXYEAR - 3:  # a commit may claim any date
            years, month = divmod(day.month - 1 + self.months, 12)
            first = date(day.year + years, month + 1, 1)
            number, day = number + self.step, first + timedelta(days=day.day - 1 + self.days)
            yield number, day


@functools.cache
def calendar(toolchain: str) -> Calendar:
    return TypeAdapter(dict[str, Calendar]).validate_json(RELEASES.read_bytes())[toolchain]
