"""Getting a tree into a sandbox. A large one goes as a few changes to a copy that is already there."""

import io
import posixpath
import threading
from dataclasses import dataclass

from assay.cache import Cache
from assay.ecosystems.paths import ancestors
from assay.history import Delta, ObjectStore
from assay.history.git import encode
from assay.sandbox import STATE, WORK, Archive, Layer, Sandbox, pack, unpack_into

LARGE_TREE_FILES = 2000
MOST_CHANGED_SHARE = 0.2  # beyond it, a fresh copy is cheaper
STAGE = f"{STATE}/stage"


@dataclass(frozen=True)
class Staged:
    base: Layer | None
    inputs: tuple[Archive, ...]
    script: str  # runs in WORK, before anything else


class WorkTrees:
    def __init__(self, cache: Cache, sandbox: Sandbox, store: ObjectStore) -> None:
        self._cache, self._sandbox, self._store = cache, sandbox, store
        self._bases: list[Layer] = []
        self._lock = threading.Lock()

    def stage(self, tree: str) -> Staged:
        files = self._store.entries(tree)
        if len(files) < LARGE_TREE_FILES or not self._sandbox.copies_on_write:
            return Staged(None, (Archive(WORK, self._store.archive(tree)),), "")
        base, deltas = self._nearest_base(tree, int(len(files) * MOST_CHANGED_SHARE))
        changed = self._store.edit(
            self._store.empty_tree, {delta.path: delta.new for delta in deltas if delta.new}
        )
        removed = {delta.path for delta in deltas if delta.old}
        if emptied := {folder for delta in deltas if not delta.new for folder in ancestors(delta.path)} - {
            ""
        }:
            # A folder left behind would still import, as a namespace package.
            one_file_a_folder = {posixpath.dirname(path): path for path in files}.values()
            removed |= emptied - {folder for path in one_file_a_folder for folder in ancestors(path)}
        stage = {
            "removed": encode("".join(f"./{path}\0" for path in removed)),
            "changed.tar": self._store.archive(changed),
        }
        script = f"xargs -0 rm -rf <{STAGE}/removed && tar -xf {STAGE}/changed.tar || exit"
        return Staged(base, (Archive(STAGE, pack(stage)),), script)

    def _nearest_base(self, tree: str, most_changes: int) -> tuple[Layer, list[Delta]]:
        with self._lock:
            for base in reversed(self._bases):
                deltas = self._store.compare(base.key, tree)
                if len(deltas) <= most_changes:
                    return base, deltas
            folder = self._cache.scratch / f"tree-{id(self)}-{tree}"
            folder.mkdir(exist_ok=True)
            unpack_into(io.BytesIO(self._store.archive(tree)), folder)
            self._bases.append(Layer(tree, folder, WORK))
            return self._bases[-1], []
