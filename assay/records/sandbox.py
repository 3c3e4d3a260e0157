"""What a sandbox is asked to enforce, and what it did enforce."""

from enum import StrEnum
from typing import Literal

from assay.records.base import Record, Stored

SandboxKind = Literal["docker", "bwrap"]


class Limits(Record):
    """Ceilings for one run. They have no defaults here, so that a task always stores its own."""

    seconds: float
    memory_mb: int
    cpus: int
    processes: int
    disk_mb: int
    output_mb: int


class Ceiling(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    OUTPUT = "output"


class Root(Record):
    """What the user asked of the root file system. Only Docker can give anything but the default."""

    image: str | None = None
    dockerfile: str | None = None
    system_packages: tuple[str, ...] = ()


class Image(Stored):
    """A root image as it was built."""

    id: str
    base: str | None  # the registry's digest; None when it was bootstrapped or built from a Dockerfile
    recipe: str


class SandboxInfo(Record):
    kind: SandboxKind
    ceilings: Literal["cgroups", "rlimits"]
    image: str | None = None  # by digest; None when the root is the host's system folders

    @property
    def root_pinned(self) -> bool:
        return self.image is not None
