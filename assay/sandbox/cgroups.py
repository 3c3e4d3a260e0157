"""Ceilings for bubblewrap through control groups, version 1 or 2, where this user may make them."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.records.sandbox import Ceiling, Limits

MOUNT = Path("/sys/fs/cgroup")
CONTROLLERS = ("memory", "pids", "cpu")
PERIOD_MICROSECONDS = 100_000
# Swap may not be accounted. The CPU controller is often not handed to users, and version 1 refuses a quota
# above its parent's; affinity holds that ceiling too.
OPTIONAL = ("memory.swap.max", "memory.memsw.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us")
COUNTERS = (
    (Ceiling.MEMORY, "memory.events", "oom_kill"),
    (Ceiling.MEMORY, "memory.oom_control", "oom_kill"),
    (Ceiling.PROCESSES, "pids.events", "max"),
)


def parents() -> dict[str, Path]:
    """Where new groups go, by controller. Raises OSError or KeyError where there is no such place."""
    own = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        own.update(dict.fromkeys(controllers.split(","), path.lstrip("/")))
    if (MOUNT / "cgroup.controllers").exists():
        # A version 2 group that holds processes cannot hand controllers down, so ours go beside it.
        return dict.fromkeys(CONTROLLERS, MOUNT / Path(own[""]).parent)
    return {controller: MOUNT / controller / own[controller] for controller in CONTROLLERS}


@dataclass(frozen=True)
class ControlGroup:
    folders: dict[str, Path]
    limits: Limits

    def admit(self, pid: int) -> None:
        for folder in set(self.folders.values()):
            (folder / "cgroup.procs").write_text(str(pid))

    def breached(self) -> Ceiling | None:
        for ceiling, name, counter in COUNTERS:
            if self._counts(name).get(counter):
                return ceiling
        return Ceiling.MEMORY if is_thrashing(self._counts("memory.stat"), self.limits) else None

    def _counts(self, name: str) -> dict[str, int]:
        path = self.folders[name.partition(".")[0]] / name
        lines = path.read_text().splitlines() if path.exists() else ()
        return {counter: int(count) for counter, count in map(str.split, lines)}


def is_thrashing(memory: Mapping[str, int], limits: Limits) -> bool:
    """Just under the ceiling the kernel may evict a program's code for minutes, and never kill it."""
    return (
        sum(memory.get(name, 0) for name in ("rss", "anon", "shmem")) > 0.95 * limits.memory_mb * 1024 * 1024
    )


@contextlib.contextmanager
def group(under: dict[str, Path], name: str, limits: Limits) -> Iterator[ControlGroup]:
    folders = {controller: parent / name for controller, parent in under.items()}
    try:
        for folder in folders.values():
            folder.mkdir(exist_ok=True)
        for file, value in _settings(limits, unified=len(set(under.values())) == 1).items():
            path = folders[file.partition(".")[0]] / file
            try:
                with path.open("r+") as control:  # never creates a file, so a mere folder is found out
                    control.write(str(value))
            except OSError:
                if file not in OPTIONAL:
                    raise
        yield ControlGroup(folders, limits)
    finally:
        for folder in set(folders.values()):
            remove(folder)


def remove(folder: Path) -> None:
    for _ in range(200):  # a killed process takes a moment to leave its group
        with contextlib.suppress(OSError):
            folder.rmdir()
        if not folder.exists():
            return
        time.sleep(0.01)


def _settings(limits: Limits, unified: bool) -> dict[str, object]:
    memory, quota = limits.memory_mb * 1024 * 1024, limits.cpus * PERIOD_MICROSECONDS
    if unified:
        return {
            "memory.max": memory,
            "memory.swap.max": 0,
            "pids.max": limits.processes,
            "cpu.max": f"{quota} {PERIOD_MICROSECONDS}",
        }
    return {
        "memory.limit_in_bytes": memory,
        "memory.memsw.limit_in_bytes": memory,
        "pids.max": limits.processes,
        "cpu.cfs_period_us": PERIOD_MICROSECONDS,
        "cpu.cfs_quota_us": quota,
    }
