"""What the Python files of the test half import, and whether they define tests."""

import re
from collections.abc import Callable
from typing import NamedTuple

from assay.history import Snapshot
from assay.history.store import SUBMODULE

IMPORT = re.compile(
    rb"""^[ \t]*(?:import[ \t]+(\w+)|from[ \t]+(\w+)[\w.]*[ \t]+import\b)|importorskip\(["'](\w+)""", re.M
)
TEST_FUNCTION = re.compile(rb"^(async )?def test_", re.M)
TEST_CLASS = re.compile(rb"^class \w+\(.*Test", re.M)
TEST_METHOD = re.compile(rb"^[ \t]+(async )?def test", re.M)
MOST_REMEMBERED = 200_000


class Scan(NamedTuple):
    imports: frozenset[str]  # top-level names
    defines_tests: bool


_by_blob: dict[str, Scan] = {}  # most files are the same from one commit to the next


def scan_tests(project: Snapshot, is_test: Callable[[str], bool]) -> dict[str, Scan]:
    """By path, in path order."""
    oids = {
        path: entry.oid
        for path, entry in project.files.items()
        if path.endswith(".py") and entry.mode != SUBMODULE and is_test(project.locate(path))
    }
    unread = list({oid for oid in oids.values() if oid not in _by_blob})
    fresh = dict(zip(unread, map(_scan, project.store.read_many(unread)), strict=True))
    if len(_by_blob) < MOST_REMEMBERED:
        _by_blob.update(fresh)
    return {path: fresh.get(oid) or _by_blob[oid] for path, oid in oids.items()}


def _scan(content: bytes) -> Scan:
    imports = frozenset(b"".join(groups).decode() for groups in IMPORT.findall(content))
    has_methods = TEST_CLASS.search(content) and TEST_METHOD.search(content)
    return Scan(imports, bool(has_methods or TEST_FUNCTION.search(content)))
