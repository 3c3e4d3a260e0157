"""Laying one tree's tests over another tree. It splits a commit, and undoes a tool's edits to tests."""

import posixpath

from assay.ecosystems import ECOSYSTEMS, Ecosystem
from assay.ecosystems.paths import matcher
from assay.ecosystems.sections import with_sections
from assay.history import Delta, Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import FILE, LINK, SUBMODULE
from assay.records.task import Protected


def lay_tests(store: ObjectStore, protected: Protected, tests_from: str, onto: str) -> str:
    is_test = matcher(protected.paths)
    edits: dict[str, Entry | None] = {}
    for delta in store.compare(onto, tests_from):
        if is_test(delta.path):
            edits[delta.path] = delta.new
        elif (entry := _with_test_half(store, protected, delta)) != delta.old:
            edits[delta.path] = entry
    return store.edit(onto, edits)


def splitter_of(protected: Protected, path: str) -> Ecosystem | None:
    """The ecosystem that tells this file's two halves apart. The last pattern that matches decides."""
    names = (name for pattern, name in reversed(protected.mixed.items()) if matcher((pattern,))(path))
    return next((ECOSYSTEMS[name] for name in names), None)


def holds_inline_tests(protected: Protected, path: str) -> bool:
    """Whether it is a source file that may have tests inside it."""
    splitter = splitter_of(protected, path)
    return splitter is not None and splitter.speaks(path)


def _with_test_half(store: ObjectStore, protected: Protected, delta: Delta) -> Entry | None:
    sections = protected.sections.get(posixpath.basename(delta.path))
    splitter = splitter_of(protected, delta.path)
    if not (sections or splitter):
        return delta.old
    if any(entry and entry.mode in (LINK, SUBMODULE) for entry in (delta.old, delta.new)):
        return delta.old if holds_inline_tests(protected, delta.path) else delta.new
    old, new = (decode(store.read(entry.oid)) if entry else None for entry in (delta.old, delta.new))
    if splitter:
        spliced = splitter.splice(delta.path, old, new)
    else:
        spliced = with_sections(delta.path, old, new, sections or ())
    if spliced == old:
        return delta.old
    if spliced == new:
        return delta.new
    mode = delta.old.mode if delta.old else FILE
    return None if spliced is None else Entry(mode, store.write(encode(spliced)))
