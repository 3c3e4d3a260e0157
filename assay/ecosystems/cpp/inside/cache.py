"""Keeping ccache exact and small."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

SPARE_BYTES = 48 * 1024 * 1024
NOT_INCLUDED = (".c", ".cc", ".cpp", ".cxx", ".md", ".txt", ".cmake", ".yml", ".yaml", ".json", ".bazel")


@contextmanager
def used_for(files: Iterable[str]) -> Iterator[None]:
    """ccache's shortcut checks the headers that a file used, and misses a new one that it would now find.

    The shortcut also depends on the macros given, so one that stands for the headers' names confines it.
    """
    names = "\0".join(sorted(path for path in files if not path.endswith(NOT_INCLUDED)))
    os.environ["ASSAY_HEADERS"] = hashlib.sha256(os.fsencode(names)).hexdigest()[:16]
    start = time.time()
    yield
    _trim(Path(os.environ["CCACHE_DIR"]), start - 1)


def _trim(folder: Path, start: float) -> None:
    """What this build used stays, and the most recent of the rest."""
    entries = [(path.stat(), path) for path in folder.rglob("*") if path.is_file()]
    room = SPARE_BYTES + 2 * sum(status.st_size for status, _ in entries if status.st_mtime >= start)
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        room -= status.st_size
        if room < 0:
            path.unlink()
