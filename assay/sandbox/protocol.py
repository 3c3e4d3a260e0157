"""The sandbox seam. Data enters and leaves as streams, so the sandbox need not share our file system."""

import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol

from assay.errors import SandboxError
from assay.records.sandbox import Ceiling, Image, Limits, Root, SandboxInfo
from assay.sandbox.archives import ArchiveFile, unpack

WORK = "/work"
OUT = "/out"
HOME = "/home/assay"
STATE = "/opt/assay/state"
WRITABLE = (WORK, OUT, HOME, STATE, "/tmp")  # empty at the start, and gone at the end
USER_ID = 1000
HOST_NAME = "assay"
PROBE = Limits(seconds=30, memory_mb=64, cpus=1, processes=32, disk_mb=8, output_mb=1)  # for a trial job


class AbsentError(SandboxError):
    """The machine does not have this back end at all, so `auto` passes over it without a word."""


@dataclass(frozen=True)
class Layer:
    """A host folder that never changes, named by its content."""

    key: str
    source: Path
    target: str


@dataclass(frozen=True)
class Archive:
    """A tar file, unpacked before the command starts."""

    target: str
    content: bytes | ArchiveFile = field(repr=False)
    kept_as: str = ""  # with a name, it is put in the target as it is, for the command to unpack

    def chunks(self) -> Iterable[bytes]:
        return [self.content] if isinstance(self.content, bytes) else self.content.chunks()

    def files(self) -> dict[str, bytes]:
        return unpack(b"".join(self.chunks()))


@dataclass(frozen=True)
class Job:
    command: str  # for sh, in WORK; both of its outputs go to the log
    limits: Limits
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    path: tuple[str, ...] = ()  # searched before the root's own PATH
    inputs: tuple[Archive, ...] = ()
    layers: tuple[Layer, ...] = ()  # read-only
    base: Layer | None = None  # WORK starts as a copy-on-write view of it; see `Sandbox.copies_on_write`
    root: Root = field(default_factory=Root)
    hosts: tuple[str, ...] = ()  # more names for its own loopback address
    on_disk: bool = False  # writes to real disk, with no disk ceiling
    collect: str = f"tar -c -C {OUT} ."  # runs once the command's last process is dead; prints the output
    collect_mb: int = 64
    channel: socket.socket | None = None  # the command reads it on descriptor 3 and writes it on 4
    stop: threading.Event | None = None  # setting it brings the deadline forward to now
    # The seconds so far that do not count toward the time limit, a wait in progress included. Another thread
    # calls it several times a second.
    excused: Callable[[], float] | None = None


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None when the sandbox had to be killed, or the command wrecked it
    ceiling: Ceiling | None
    collected: bool  # the output is whole
    oversize: bool  # the output went over `collect_mb`
    log: str  # its start and its end, when it is long
    seconds: float

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and self.ceiling is None and self.collected


class Sandbox(Protocol):
    @property
    def info(self) -> SandboxInfo: ...

    @property
    def copies_on_write(self) -> bool:
        """Whether a job may have a `base`."""

    def run(self, job: Job, output: IO[bytes]) -> Finished:
        """Run one job in a fresh sandbox, and leave nothing of it.

        Raises SandboxError when the sandbox itself fails, and CancelledError when the command is stopping.
        """

    def image(self, root: Root, recorded: Image | None = None) -> Image | None:
        """The image that jobs with this root will run on: the recorded one, where it can still be had."""
