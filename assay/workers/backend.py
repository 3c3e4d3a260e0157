"""What a coordinator and its jobs may assume, wherever the jobs run."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from assay.cache import Cache
from assay.records.sandbox import SandboxInfo
from assay.sandbox import Sandbox
from assay.workers.executor import Context, JobExecutor

Lent = TypeVar("Lent")
WHOLE = (Path(),)


@dataclass(frozen=True)
class Placement:
    sandbox: str = "auto"
    prefer: str | None = None  # the kind that `auto` tries first
    jobs: int | None = None
    scheduler: str | None = None


class Machine(Protocol):
    """The machine that a worker context is opened on."""

    @property
    def cache(self) -> Cache: ...

    @property
    def sandbox(self) -> Sandbox: ...

    def folder(self, path: Path, parts: Sequence[Path] = WHOLE) -> Path:
        """Where to read these parts of a folder of the coordinator's."""

    def borrow(self, kind: type[Lent]) -> Lent:
        """The coordinator's object of this type. Use only its methods, and only with plain data."""


Opener = Callable[[Machine], AbstractContextManager[Context]]


class Backend(Protocol):
    @property
    def sandbox(self) -> SandboxInfo: ...

    def executor(
        self, opener: Opener[Context], *lent: object
    ) -> AbstractContextManager[JobExecutor[Context]]:
        """The command's one executor. `opener` must pickle, and `lent` objects must be thread-safe.

        On leaving, no job is running.
        """
