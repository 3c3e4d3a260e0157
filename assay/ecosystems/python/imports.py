"""The top-level modules that a project's tests import."""

import re
from collections.abc import Callable

from assay.history import Snapshot

IMPORT = re.compile(
    rb"""^[ \t]*(?:import[ \t]+(\w+)|from[ \t]+(\w+)[\w.]*[ \t]+import\b)|importorskip\(["'](\w+)""", re.M
)
MOST_REMEMBERED = 200_000

_by_blob: dict[str, frozenset[str]] = {}  # most files are the same from one commit to the next


def imported_by_tests(project: Snapshot, is_test: Callable[[str], bool]) -> set[str]:
    oids = [
        e.oid for path, e in project.files.items() if path.endswith(".py") and is_test(project.locate(path))
    ]
    known = {oid: modules for oid in oids if (modules := _by_blob.get(oid)) is not None}
    unread = [oid for oid in oids if oid not in known]
    for oid, content in zip(unread, project.store.read_many(unread), strict=True):
        known[oid] = frozenset(b"".join(groups).decode() for groups in IMPORT.findall(content))
    if len(_by_blob) < MOST_REMEMBERED:
        _by_blob.update(known)
    return set().union(*known.values())
