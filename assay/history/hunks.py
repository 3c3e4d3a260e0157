"""Reading the lines that a patch changes. Patches are only ever written by git."""

import re
from typing import NamedTuple

from unidiff.patch import PatchSet

from assay.history.git import decode
from assay.history.store import SUBMODULE, Delta, ObjectStore


class Lines(NamedTuple):
    added: list[str]
    removed: list[str]


def changed_lines(store: ObjectStore, deltas: list[Delta]) -> dict[str, Lines]:
    """By path. A binary file changes no lines."""
    # Numbers stand in for the paths, which git would quote in a patch.
    files = {str(number): delta for number, delta in enumerate(deltas)}
    sides = [
        store.edit(
            store.empty_tree,
            {name: entry for name, entry in side.items() if entry and entry.mode != SUBMODULE},
        )
        for side in (
            {n: delta.old for n, delta in files.items()},
            {n: delta.new for n, delta in files.items()},
        )
    ]
    patch = decode(store.git.run("diff-tree", "-r", "-p", "--unified=0", "--no-renames", *sides))
    lines = {delta.path: Lines([], []) for delta in deltas}
    # One file at a time, and hunks only: unidiff rejects some headers that git writes, as for a type change.
    for section in re.split(r"^diff --git a/", patch, flags=re.M)[1:]:
        header, hunk, body = section.partition("\n@@ ")
        if hunk:
            added, removed = lines[files[header.partition(" ")[0]].path]
            for file in PatchSet(f"--- a\n+++ b{hunk}{body}"):
                added += [line.value.strip() for hunk in file for line in hunk if line.is_added]
                removed += [line.value.strip() for hunk in file for line in hunk if line.is_removed]
    return lines
