"""Ceilings for bubblewrap where control groups are not allowed.

Resource limits bind one process at a time and cannot say that they bit. So the sandbox's totals are also
polled, and the limits sit a little higher, to hold the line between two polls.
"""

import contextlib
import os
import resource
from collections.abc import Sequence
from pathlib import Path

from assay.records.sandbox import Ceiling, Limits


class Polled:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._pid = 0

    def admit(self, pid: int) -> None:
        self._pid = pid
        # Data, not address space: virtual machines reserve far more than they use.
        lower(pid, resource.RLIMIT_DATA, 2 * self._limits.memory_mb * 1024 * 1024)
        lower(pid, resource.RLIMIT_NPROC, 2 * self._limits.processes)

    def breached(self) -> Ceiling | None:
        threads = pages = 0
        inside = Path(f"/proc/{self._pid}/root/proc")
        with contextlib.suppress(OSError):
            if inside.samefile("/proc"):
                return None  # it has not entered its own root yet
            for name in filter(str.isdecimal, os.listdir(inside)):
                with contextlib.suppress(OSError, IndexError):
                    threads += len(os.listdir(inside / name / "task"))
                    sizes = (inside / name / "statm").read_text().split()
                    pages += int(sizes[1]) - int(sizes[2])  # resident and not shared
        if threads > self._limits.processes:
            return Ceiling.PROCESSES
        if pages * resource.getpagesize() > self._limits.memory_mb * 1024 * 1024:
            return Ceiling.MEMORY
        return None


def share_of(cores: Sequence[int], count: int, serial: int) -> set[int]:
    """The cores for one sandbox. Sandboxes take turns at them."""
    return {cores[(serial * count + step) % len(cores)] for step in range(count)}


def lower(pid: int, which: int, value: int) -> None:
    _, hard = resource.prlimit(pid, which)
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.prlimit(pid, which, (value, value))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
