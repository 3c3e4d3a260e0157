"""Many commands may read a suite, or one may write it.

The lock is on the folder itself, so it leaves no file, and a read-only suite can take it.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.errors import InputError


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    with _opened(folder) as descriptor:
        try:
            is_free = _take(descriptor, fcntl.LOCK_SH)
        except OSError:
            is_free = True  # this file system has no locks, so no mine can take the folder either
        if not is_free:
            raise InputError(
                f"`assay mine` or `assay import` is writing to {folder}.", "Repeat this command when it ends."
            )
        yield


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    with _opened(folder) as descriptor:
        if not _take(descriptor, fcntl.LOCK_EX):
            raise InputError(
                f"{folder} is in use by `assay run`, `score`, `validate` or `export`."
                if _take(descriptor, fcntl.LOCK_SH)
                else f"Another `assay mine` or `assay import` is writing to {folder}.",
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
