"""Filling in what a tree only points to: submodules and LFS files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from assay.history.store import LINK, SUBMODULE, Entry, ObjectStore

LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")
LFS_POINTER_SIZES = range(100, 1024)


class Filled(NamedTuple):
    tree: str
    missing: tuple[str, ...]


def fill(store: ObjectStore, git_folder: Path, tree: str) -> Filled:
    """Uses only what the clone holds; nothing is fetched."""
    edits: dict[str, Entry | None] = {}
    missing = []
    for path, entry in store.entries(tree).items():
        if entry.mode != SUBMODULE:
            continue
        if store.sizes([entry.oid]) == [None]:
            missing.append(f"submodule {path}")
            continue
        inner = fill(store, git_folder, store.tree_of(entry.oid))
        edits |= {path: None, **{f"{path}/{name}": file for name, file in store.entries(inner.tree).items()}}
        missing += [f"{what} in {path}" for what in inner.missing]
    for path, entry, name in _lfs_pointers(store, tree):
        stored = git_folder / "lfs" / "objects" / name[:2] / name[2:4] / name
        if stored.is_file():
            edits[path] = Entry(entry.mode, store.write(stored.read_bytes()))
        else:
            missing.append(f"LFS file {path}")
    return Filled(store.edit(tree, edits), tuple(missing))


def _lfs_pointers(store: ObjectStore, tree: str) -> Iterator[tuple[str, Entry, str]]:
    entries = store.entries(tree)
    attributes = (entry for path, entry in entries.items() if path.endswith(".gitattributes"))
    if not any(b"filter=lfs" in store.read(entry.oid) for entry in attributes):
        return
    files = [(path, entry) for path, entry in entries.items() if entry.mode not in (LINK, SUBMODULE)]
    sizes = store.sizes([entry.oid for _, entry in files])
    small = [file for file, size in zip(files, sizes, strict=True) if size and size in LFS_POINTER_SIZES]
    for (path, entry), content in zip(small, store.read_many([entry.oid for _, entry in small]), strict=True):
        if pointer := LFS_POINTER.match(content):
            yield path, entry, pointer.group(1).decode()
