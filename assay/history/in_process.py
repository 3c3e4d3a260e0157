"""An object store for suites of tiny trees, where starting git would take longer than running the tests.

dulwich reads and writes the objects. Patches, links, submodules and displaced paths are left to git.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from dulwich.archive import tar_stream
from dulwich.index import commit_tree
from dulwich.object_store import DiskObjectStore, iter_tree_contents
from dulwich.objects import Blob, ObjectID, Tree

from assay.history.git import MissingObjectError, decode, encode
from assay.history.store import EXECUTABLE, FILE, Delta, Entry, ObjectStore


class InProcessStore(ObjectStore):
    def __init__(self, folder: Path, borrowed: Sequence[Path] = ()) -> None:
        super().__init__(folder, borrowed)
        self._objects = DiskObjectStore(folder / "objects", loose_compression_level=1)
        self._lock = threading.Lock()  # dulwich seeks in its open packs

    def close(self) -> None:
        super().close()
        self._objects.close()

    def _read(self, oid: str) -> bytes:
        with self._lock:
            try:
                return self._objects.get_raw(_id(oid))[1]
            except KeyError:
                raise MissingObjectError(f"The object {oid} is not in the suite.") from None

    def _entries(self, tree: str) -> Mapping[str, Entry]:
        with self._lock:
            try:
                files = list(iter_tree_contents(self._objects, _id(tree)))
            except KeyError:
                raise MissingObjectError(f"The tree {tree} is not in the suite.") from None
        return {decode(path): Entry(f"{mode:o}", oid.decode()) for path, mode, oid in files}

    def write(self, content: bytes) -> str:
        blob = Blob.from_string(content)
        with self._lock:
            self._objects.add_object(blob)
        return blob.id.decode()

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        entries = self.entries(tree)
        edited = {path: entry for path, entry in {**entries, **edits}.items() if entry}
        if edited == entries:
            return tree
        may_displace = any("/" in path and path not in entries for path in edits) or any(
            path.partition("/")[0] in edited for path in edited if "/" in path
        )
        if may_displace or not _are_plain(edited):
            return super().edit(tree, edits)
        files = [(encode(path), _id(entry.oid), int(entry.mode, 8)) for path, entry in edited.items()]
        with self._lock:
            return commit_tree(self._objects, files).decode()

    def compare(self, old: str, new: str) -> list[Delta]:
        before, after = self.entries(old), self.entries(new)
        paths = sorted({path for path, _ in before.items() ^ after.items()}, key=encode)
        return [Delta(path, before.get(path), after.get(path)) for path in paths]

    def archive(self, tree: str) -> bytes:
        entries = self.entries(tree)
        if not _are_plain(entries):
            return super().archive(tree)
        for entry in entries.values():
            self.read(entry.oid)  # raises if it is missing, where dulwich would leave it out
        with self._lock:
            root = self._objects[_id(tree)]
            assert isinstance(root, Tree)
            return b"".join(tar_stream(self._objects, root, int(time.time())))


def _id(oid: str) -> ObjectID:
    return ObjectID(oid.encode())


def _are_plain(entries: Mapping[str, Entry]) -> bool:
    return all(entry.mode in (FILE, EXECUTABLE) for entry in entries.values())
