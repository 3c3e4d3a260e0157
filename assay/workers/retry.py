"""Second chances for faults that pass."""

from collections.abc import Callable
from typing import TypeVar

from assay.cancellation import Cancellation
from assay.errors import NetworkError, SandboxError

PAUSES_SECONDS = (1, 4)
T = TypeVar("T")


def retrying(work: Callable[[], T], cancellation: Cancellation) -> T:
    for pause in PAUSES_SECONDS:
        try:
            return work()
        except (NetworkError, SandboxError):
            cancellation.check(wait=pause)
    return work()
