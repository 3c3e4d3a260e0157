"""A suite's folder: where everything is, and the lock by which many commands read it or one writes it.

The lock is on the folder itself, so it leaves no file, and a read-only suite can take it.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.errors import InputError


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / "suite.json"

    @property
    def unfinished(self) -> Path:
        return self.folder / "mining.json"

    @property
    def review(self) -> Path:
        return self.folder / "review.json"

    @property
    def attributes(self) -> Path:
        return self.folder / ".gitattributes"

    @property
    def tasks(self) -> Path:
        return self.folder / "tasks"

    @property
    def objects(self) -> Path:
        return self.folder / "objects"

    @property
    def verdicts(self) -> Path:
        return self.folder / "verdicts"

    def verdict(self, commit: str) -> Path:
        return self.verdicts / f"{commit}.json"

    def lock(self, key: str) -> Path:
        return self.folder / "environments" / f"{key}.json"

    def image(self, key: str) -> Path:
        return self.folder / "environments" / f"{key}.image.json"

    def yield_report(self, extension: str = "json") -> Path:
        return self.folder / f"yield.{extension}"

    @contextmanager
    def locked_for_reading(self) -> Iterator[None]:
        with _opened(self.folder) as descriptor:
            try:
                is_free = _take(descriptor, fcntl.LOCK_SH)
            except OSError:
                is_free = True  # this file system has no locks, so no mine can take the folder either
            if not is_free:
                raise InputError(
                    f"`assay mine` or `assay import` is writing to {self.folder}.",
                    "Repeat this command when it ends.",
                )
            yield

    @contextmanager
    def locked_for_review(self) -> Iterator[None]:
        """Two reviews take turns. A run under way has read the decisions already, so it is no obstacle."""
        with self.locked_for_reading(), _opened(self.tasks) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    @contextmanager
    def locked_for_writing(self) -> Iterator[None]:
        with _opened(self.folder) as descriptor:
            if not _take(descriptor, fcntl.LOCK_EX):
                raise InputError(
                    f"{self.folder} is in use by `assay run`, `score`, `validate` or `export`."
                    if _take(descriptor, fcntl.LOCK_SH)
                    else f"Another `assay mine` or `assay import` is writing to {self.folder}.",
                    "Wait for it, or choose another `--out`.",
                )
            yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
