"""Taking a tool's changes out of its sandbox.

They are read from the files, never from its `.git`, and go straight into git objects: no path that a tool
chose is ever opened on the host.
"""

import posixpath
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from assay.history import Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import SUBMODULE
from assay.tools.paths import is_inside_tree
from assay.trials.collecting import (
    EXECUTABLE,
    MB,
    MOST_FILES,
    MOST_MB,
    Collected,
    before_command,
    collect_command,
)
from assay.trials.litter import IGNORE_FILE, Litter, ignore_files

__all__ = ["EXECUTABLE", "Changes", "before_command", "changed_tree", "collect_command"]

_TOO_MANY = f"It added or changed over {MOST_FILES:,} files, which is the limit for a change."
_TOO_LARGE = f"The files that it added or changed hold over {MOST_MB} MB, which is the limit for a change."
_MOST_NAMED = 100
_MOST_IGNORE_FILES, _LARGEST_IGNORE_FILE = 500, 100_000


class Changes(NamedTuple):
    tree: str
    dropped: tuple[str, ...] = ()  # files that the tool may have meant as part of its change
    excess: str = ""  # the stated limit that it went past, as a sentence; the tree is then unchanged


def changed_tree(store: ObjectStore, tree: str, collected: IO[bytes], litter: Litter) -> Changes:
    found, entries = Collected(collected, litter), store.entries(tree)
    if found.is_too_long:
        return Changes(tree, excess=_TOO_MANY)
    sizes = {path: size for path, size in found.sizes.items() if is_inside_tree(path)}
    left_out = litter.among(sizes.keys() - entries.keys(), _rules(store, entries, found, sizes))
    left_out |= {path for path, size in sizes.items() if size > MOST_MB * MB}
    meant = sorted(sizes.keys() - left_out)
    # What is new is a change for sure, so a flood is refused before any of it is read.
    if excess := _excess([sizes[path] for path in meant if path not in entries]):
        return Changes(tree, excess=excess)
    left_out |= {path for path in meant if path not in found}
    seen = _hashed(store, found, [path for path in meant if path in found], write=False)
    changed = [path for path, entry in seen.items() if entry != entries.get(path)]
    earlier = [  # by the tool's other commands
        delta.new.oid
        for delta in store.compare(litter.start.tree, tree)
        if delta.new and delta.path not in found.gone and seen.get(delta.path, delta.new) == delta.new
    ]
    earlier_sizes = [size or 0 for size in store.sizes(earlier)] if earlier else []
    if excess := _excess([*(sizes[path] for path in changed), *earlier_sizes]):
        return Changes(tree, excess=excess)
    removed = (path for path in found.gone & entries.keys() if entries[path].mode != SUBMODULE)
    edits = {**dict.fromkeys(removed), **_hashed(store, found, changed, write=True)}
    dropped = sorted(filter(litter.may_be_meant, left_out))
    return Changes(store.edit(tree, edits), tuple(dropped[:_MOST_NAMED]))


def _excess(sizes: Sequence[int]) -> str:
    return _TOO_MANY if len(sizes) > MOST_FILES else _TOO_LARGE if sum(sizes) > MOST_MB * MB else ""


def _rules(
    store: ObjectStore, entries: Mapping[str, Entry], found: Collected, sizes: Mapping[str, int]
) -> dict[str, Entry]:
    """The ignore files as the tool left them."""
    written = [
        path
        for path, size in sizes.items()
        if posixpath.basename(path) == IGNORE_FILE and path in found and size <= _LARGEST_IGNORE_FILE
    ]
    kept = {path: entry for path, entry in ignore_files(entries).items() if path not in found.gone}
    return ignore_files(kept | _hashed(store, found, written[:_MOST_IGNORE_FILES], write=True))


def _hashed(store: ObjectStore, found: Collected, paths: Sequence[str], write: bool) -> dict[str, Entry]:
    if not paths:
        return {}
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        for number, path in enumerate(paths):
            Path(folder, str(number)).write_bytes(found.read(path))
        names = encode("".join(f"{folder}/{number}\n" for number in range(len(paths))))
        hashing = ("hash-object", *(["-w"] if write else []), "--no-filters", "--stdin-paths")
        oids = decode(store.git.run(*hashing, stdin=names)).split()
    return {path: Entry(found.mode(path), oid) for path, oid in zip(paths, oids, strict=True)}
