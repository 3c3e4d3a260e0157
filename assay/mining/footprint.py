"""Where a fix lies, how large it is, and what tells it from a copy of itself."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping

from assay.history import Snapshot
from assay.history.hunks import Lines
from assay.records.base import digest
from assay.records.task import Size

DIRECTORY_DEPTH = 3


def directory(fix: Mapping[str, Lines]) -> str:
    by_folder: Counter[str] = Counter()
    for path, lines in fix.items():
        folder = "/".join(posixpath.dirname(path).split("/")[:DIRECTORY_DEPTH])
        by_folder[folder or "."] += len(lines.added) + len(lines.removed)
    return max(by_folder, key=by_folder.__getitem__, default=".")


def size(fix: Mapping[str, Lines]) -> Size:
    return Size(files=len(fix), lines=sum(len(side) for lines in fix.values() for side in lines))


def fingerprint(halves: Iterable[Mapping[str, Lines]], commit: Snapshot) -> str:
    """The changed lines without their places, so that a cherry-pick matches; a binary by its content."""
    changes = [
        (path, [list(filter(None, side)) for side in lines] if any(lines) else commit.files.get(path))
        for half in halves
        for path, lines in half.items()
    ]
    return digest(changes)[:24]
