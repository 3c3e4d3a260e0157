"""What could not be resolved or built. It is tried once for all the commits of a command that need it."""

import re
import threading
from collections.abc import Callable

from assay.ecosystems.base import Failure
from assay.records.sandbox import Ceiling
from assay.sandbox import Finished

SIGNALLED = 128  # a higher exit code tells of a signal, such as a machine short of memory sends
# The relay cannot see into a tunnel to a host that is no index, so there only the step's own words tell.
NETWORK_BLIP = re.compile(
    r"(?i)(error|status|code|http)\W{1,3}(429|50[0234])\b|too many requests|bad gateway|gateway time-?out"
    r"|service (temporarily )?unavailable|connection reset|ECONNRESET|ETIMEDOUT|timed out|IncompleteRead"
)


class KnownFailures:
    """A failure that a bad moment could explain is not kept, as it says nothing of the next commit."""

    def __init__(self) -> None:
        self._kept: dict[str, Failure] = {}
        self._timed_out: set[str] = set()
        self._thread = threading.local()

    def attempt(self, key: str, work: Callable[[], Failure | None]) -> Failure | None:
        """`work` must `note` each step that it runs."""
        if known := self._kept.get(key):
            return known
        self._thread.may_pass = self._thread.timed_out = False
        failure = work()
        # Running out of time costs too much to try for every commit, and twice is no accident.
        if failure and self._thread.timed_out and key not in self._timed_out:
            self._timed_out.add(key)
        elif failure and not self._thread.may_pass:
            self._kept[key] = failure
        return failure

    def note(self, finished: Finished, source_faltered: bool = False) -> None:
        killed = not finished.ceiling and (finished.exit_code is None or finished.exit_code > SIGNALLED)
        self._thread.may_pass = not finished.succeeded and (
            killed or source_faltered or bool(NETWORK_BLIP.search(finished.log))
        )
        self._thread.timed_out = finished.ceiling is Ceiling.TIME
