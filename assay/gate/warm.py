"""The compilers' caches that recent builds left, so that the next build compiles only what differs."""

import threading
from collections.abc import Hashable
from typing import NamedTuple

from assay.history import ObjectStore

MOST_KEPT = 8
MEMORY_BYTES = 1024 * 1024 * 1024


class _Kept(NamedTuple):
    lineage: Hashable
    tree: str
    archive: bytes


class WarmCaches:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._kept: list[_Kept] = []  # newest first
        self._lock = threading.Lock()

    def nearest(self, lineage: Hashable, tree: str) -> bytes:
        """From the build whose tree differs least, as jobs that run side by side may be years apart."""
        kin = [kept for kept in self._kept if kept.lineage == lineage]
        if len(kin) > 1:
            kin.sort(key=lambda kept: len(self._store.compare(kept.tree, tree)))
        return kin[0].archive if kin else b""

    def keep(self, lineage: Hashable, tree: str, archive: bytes) -> None:
        with self._lock:
            kept = [_Kept(lineage, tree, archive), *self._kept][:MOST_KEPT]
            while len(kept) > 1 and sum(len(each.archive) for each in kept) > MEMORY_BYTES:
                kept.pop()
            self._kept = kept
