"""Copies of test frameworks in a project's tree."""

import re
from functools import lru_cache

from assay.ecosystems.cpp.names import FRAMEWORK, LISTS, is_third_party
from assay.history import Snapshot

SMALLEST_FRAMEWORK_BYTES = 20_000
IS_A_FRAMEWORK = re.compile(r"^\s*project\s*\(\s*(googletest|catch2|doctest|cmocka)\b", re.I | re.M)


@lru_cache(maxsize=8)
def frameworks(snapshot: Snapshot) -> tuple[str, ...]:
    """Their folders, or their single files. A framework's own repository has none."""
    found = () if _is_a_framework(snapshot) else map(FRAMEWORK.search, snapshot.files)
    return tuple(sorted({match.string[: match.end()] for match in found if match}))


def usable_frameworks(snapshot: Snapshot) -> list[str]:
    """Without a submodule that the clone lacks, or a header of the project's own that only wraps one."""
    return [
        path
        for path in frameworks(snapshot)
        if path not in snapshot.files or len(snapshot.read(path) or b"") > SMALLEST_FRAMEWORK_BYTES
    ]


def is_framework(snapshot: Snapshot, path: str) -> bool:
    return bool(FRAMEWORK.search(path)) and not _is_a_framework(snapshot)


def is_vendored(snapshot: Snapshot, path: str) -> bool:
    return is_third_party(path) or is_framework(snapshot, path)


@lru_cache(maxsize=8)
def _is_a_framework(snapshot: Snapshot) -> bool:
    return bool(IS_A_FRAMEWORK.search(snapshot.text(LISTS)))
