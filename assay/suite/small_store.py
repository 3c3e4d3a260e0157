"""An object store for suites of tiny trees, where starting git would take longer than running the tests.

It reads and builds trees in this process, and leaves to git whatever is not a plain file.
"""

import hashlib
import io
import tarfile
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from assay.history import Delta, Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import FILE

_FOLDER = "40000"
_PERMISSIONS = {FILE: 0o644, "100755": 0o755}
_LARGEST_KEPT = 1 << 16  # of what tools write


class SmallStore(ObjectStore):
    def __init__(self, folder: Path, borrowed: Sequence[Path] = (), object_format: str = "sha1") -> None:
        super().__init__(folder, borrowed, object_format)
        listing = self.git.text("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        self._objects = dict(zip(listing, super().read_many(listing), strict=True))

    def read_many(self, oids: Sequence[str]) -> list[bytes]:
        if all(oid in self._objects for oid in oids):
            return [self._objects[oid] for oid in oids]
        return super().read_many(oids)

    def _entries(self, tree: str) -> Mapping[str, Entry]:
        return dict(self._walk(tree, "")) if tree in self._objects else super()._entries(tree)

    def write(self, content: bytes) -> str:
        return self._put(b"blob", content)

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        entries = self.entries(tree)
        edited = {path: entry for path, entry in {**entries, **edits}.items() if entry}
        if edited == entries:
            return tree
        if any("/" in path and path not in entries for path in edits) or not _are_plain(edited):
            return super().edit(tree, edits)
        if any(path.partition("/")[0] in edited for path in edited if "/" in path):
            return super().edit(tree, edits)  # a file displaces a folder
        return self._put_tree(edited)

    def compare(self, old: str, new: str) -> list[Delta]:
        before, after = self.entries(old), self.entries(new)
        paths = sorted({path for path, _ in before.items() ^ after.items()}, key=encode)
        return [Delta(path, before.get(path), after.get(path)) for path in paths]

    def archive(self, tree: str) -> bytes:
        entries, buffer = self.entries(tree), io.BytesIO()
        if not _are_plain(entries):
            return super().archive(tree)
        contents = self.read_many([entry.oid for entry in entries.values()])
        with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
            for (path, entry), content in zip(entries.items(), contents, strict=True):
                member = tarfile.TarInfo(path)
                member.size, member.mode, member.mtime = (
                    len(content),
                    _PERMISSIONS[entry.mode],
                    int(time.time()),
                )
                archive.addfile(member, io.BytesIO(content))
        return buffer.getvalue()

    def _walk(self, tree: str, prefix: str) -> Iterator[tuple[str, Entry]]:
        content, position = self.read(tree), 0
        while position < len(content):
            end = content.index(b"\0", position)
            mode, _, name = decode(content[position:end]).partition(" ")
            position = end + 1 + len(tree) // 2
            oid = content[end + 1 : position].hex()
            if mode == _FOLDER:
                yield from self._walk(oid, f"{prefix}{name}/")
            else:
                yield prefix + name, Entry(mode, oid)

    def _put_tree(self, entries: Mapping[str, Entry]) -> str:
        children, folders = {}, defaultdict[str, dict[str, Entry]](dict)
        for path, entry in entries.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders[name][rest] = entry
            else:
                children[encode(name)] = entry
        # git sorts a folder as if its name ended in a slash.
        children |= {
            encode(f"{name}/"): Entry(_FOLDER, self._put_tree(each)) for name, each in folders.items()
        }
        records = (
            b"%s %s\0%s" % (entry.mode.encode(), name.rstrip(b"/"), bytes.fromhex(entry.oid))
            for name, entry in sorted(children.items())
        )
        return self._put(b"tree", b"".join(records))

    def _put(self, kind: bytes, content: bytes) -> str:
        """Also as a loose object, for git to find."""
        stored = b"%s %d\0%s" % (kind, len(content), content)
        oid = hashlib.new(self.object_format, stored).hexdigest()
        if oid not in self._objects:
            partial, path = self.folder / uuid.uuid4().hex, self.folder / "objects" / oid[:2] / oid[2:]
            path.parent.mkdir(exist_ok=True)
            partial.write_bytes(zlib.compress(stored, 1))
            partial.replace(path)
            if len(content) <= _LARGEST_KEPT:
                self._objects[oid] = content
        return oid


def _are_plain(entries: Mapping[str, Entry]) -> bool:
    return all(entry.mode in _PERMISSIONS for entry in entries.values())
