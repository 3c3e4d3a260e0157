"""Applying a predicted patch as SWE-bench's harness does: exactly if it can be, else as `patch --fuzz` would.

It stays within git, so no path that a patch names is ever opened on the host.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from assay.history import Delta, ObjectStore, PatchError

_FUZZ = ("-C0", "--unidiff-zero")  # as few lines of context as it takes; removed lines must still match
_FILE_START = re.compile(rb"^(?=diff --git )", re.M)
_BINARY_STUB = re.compile(rb"^Binary files .* differ$", re.M)
_NEXT_FILE_OR_SIGNATURE = rb"--- .*\n\+\+\+ .*\n@@ |-- \n\d"
_HUNK = re.compile(
    rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n((?:(?!%s)(?:[-+ \t\\].*)?\n)*+)" % _NEXT_FILE_OR_SIGNATURE,
    re.M,
)


def changes_of(store: ObjectStore, trees: Sequence[str], patch: bytes) -> list[Delta]:
    """Against the first of the trees that takes it. Raises PatchError with git's first complaint."""
    patch = patch if patch.endswith(b"\n") else patch + b"\n"
    trees, complaints = list(dict.fromkeys(trees)), []
    for tree in trees:
        try:
            return store.compare(tree, store.apply(tree, patch))
        except PatchError as error:
            complaints.append(error)
    text = _without_binary_stubs(_without_added_returns(patch))
    for mended in dict.fromkeys([_HUNK.sub(_recounted, text), text]):
        for tree in trees:
            with suppress(PatchError):
                return store.compare(tree, store.apply(tree, mended, *_FUZZ))
    raise complaints[0]


def _without_added_returns(patch: bytes) -> bytes:
    """Returns in its headers show that the patch itself was saved with CRLF, whatever its files have."""
    return patch.replace(b"\r\n", b"\n") if re.search(rb"^\+\+\+ .*\r\n@@ ", patch, re.M) else patch


def _without_binary_stubs(patch: bytes) -> bytes:
    """`git diff` names a binary file and leaves its content out. `patch` passes over it."""
    return b"".join(
        part for part in _FILE_START.split(patch) if b"\n@@ " in part or not _BINARY_STUB.search(part)
    )


def _recounted(hunk: re.Match[bytes]) -> bytes:
    """git's --recount gives up at text after the last hunk, and counts a plain diff's next header."""
    lines = [
        line if line[:1] in (b"-", b"+", b" ", b"\\") else b" " + line
        for line in hunk[3].rstrip(b"\n").split(b"\n")
    ]
    old, new = (sum(line[:1] in (b" ", sign) for line in lines) for sign in (b"-", b"+"))
    return b"@@ -%s,%d +%s,%d @@\n%s\n" % (hunk[1], old, hunk[2], new, b"\n".join(lines))
