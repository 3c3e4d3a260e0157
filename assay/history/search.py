"""Searching a mine's whole history. A cluster's workers hold only part of it, so they ask the coordinator."""

import functools

from assay.history.git import MissingObjectError, decode
from assay.history.snapshot import Snapshot
from assay.history.store import ObjectStore


class HistorySearch:
    """The coordinator lends it, so its methods take and give only plain data."""

    def __init__(self, store: ObjectStore, tip: str) -> None:
        self._git, self._tip = store.git, tip
        self.trees_changing = functools.lru_cache(maxsize=64)(self._trees_changing)

    def _trees_changing(self, pattern: str, globs: tuple[str, ...], most: int) -> list[str]:
        """Of the newest commits that added or removed a matching line in one of these files."""
        options = ("--format=%T", "--no-patch", f"--max-count={most}", "--regexp-ignore-case", f"-G{pattern}")
        try:
            found = self._git.run(
                "log", *options, self._tip, "--", *globs, variables={"GIT_LITERAL_PATHSPECS": "0"}
            )
        except MissingObjectError:  # a partial clone has no past to ask
            return []
        return decode(found).split()

    def pack(self, tree: str) -> bytes:
        objects = self._git.run("rev-list", "--objects", "--missing=allow-any", tree)
        return self._git.run("pack-objects", "--quiet", "--stdout", stdin=objects)


def fetch_tree(history: HistorySearch, tree: str, store: ObjectStore) -> Snapshot:
    if store.sizes([tree]) == [None]:
        store.git.run("index-pack", "--stdin", stdin=history.pack(tree))
    return Snapshot(store, tree)
