"""Reading the lines that a patch changes. Patches are only ever written by git."""

from typing import NamedTuple

from unidiff.patch import PatchSet

from assay.history.git import decode
from assay.history.store import SUBMODULE, Delta, ObjectStore


class Lines(NamedTuple):
    added: list[str]
    removed: list[str]


def changed_lines(store: ObjectStore, deltas: list[Delta]) -> dict[str, Lines]:
    """By path. A binary file changes no lines."""
    # The files are numbered, since unidiff cannot tell where a path that holds " b/" ends.
    old, new = (
        store.edit(
            store.empty_tree,
            {str(number): entry for number, entry in enumerate(side) if entry and entry.mode != SUBMODULE},
        )
        for side in ([delta.old for delta in deltas], [delta.new for delta in deltas])
    )
    lines = {delta.path: Lines([], []) for delta in deltas}
    for file in PatchSet(decode(store.git.run("diff-tree", "-p", "--unified=0", "--no-renames", old, new))):
        added, removed = lines[deltas[int(file.path)].path]
        added += [line.value.strip() for hunk in file for line in hunk if line.is_added]
        removed += [line.value.strip() for hunk in file for line in hunk if line.is_removed]
    return lines
