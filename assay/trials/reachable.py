"""Finds a task's fix in what its tools can read: a later release of the project, installed or vendored.

It goes by content, as a vendored copy has no metadata. The copy is not masked, since the tool may need it.
"""

import functools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.ecosystems.file_kinds import is_inert
from assay.history import Delta, ObjectStore
from assay.sandbox import Layer

_SHORTEST_LINE = 12  # shorter ones, such as "return None", are in every file
_SHARE_OF_A_COPY = 0.4
_SHARE_OF_THE_FIX = 0.5
# An environment is built from the fix's own manifests and locks, and may keep copies of them.
_MANIFEST = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.(mod|sum)|npm-shrinkwrap\.json)$"
    r"|[.-]lock(b|file|\.json|\.ya?ml|\.toml)?$"
)
_CHANGELOG = re.compile(r"(^|/)(CHANGE|HISTORY|NEWS)[^/]*$", re.I)  # gives away a release that is minified


def find_fix(store: ObjectStore, fix: Sequence[Delta], layers: Sequence[Layer]) -> str | None:
    """The place in the sandbox of a file that holds the fix."""
    for delta in fix:
        if not _is_telling(delta.path):
            continue
        namesakes = list(_namesakes(posixpath.basename(delta.path), layers))
        if delta.new is None or not namesakes:
            continue
        before = _lines(store.read(delta.old.oid)) if delta.old else frozenset()
        after = _lines(store.read(delta.new.oid))
        for shown, path in namesakes:
            if _holds_fix(_lines_of(path), before, after):
                return shown
    return None


def _is_telling(path: str) -> bool:
    """Not a manifest or a lock, nor a licence or a setting, which many packages have word for word."""
    return not _MANIFEST.search(path) and (not is_inert(path) or bool(_CHANGELOG.search(path)))


def _holds_fix(found: frozenset[bytes], before: frozenset[bytes], after: frozenset[bytes]) -> bool:
    added, removed = after - before, before - after
    if not after or len(found & after) < _SHARE_OF_A_COPY * len(after):
        return False
    if added:
        return len(found & added) >= _SHARE_OF_THE_FIX * len(added)
    return bool(removed) and not found & removed


def _lines(content: bytes) -> frozenset[bytes]:
    """Without spaces, quotes or imports, which formatting and vendoring rewrite."""
    kept = (line for line in content.splitlines() if not re.match(rb"\s*(from|import|use)\s", line))
    bare = (re.sub(rb"""[\s'"]""", b"", line) for line in kept)
    return frozenset(line for line in bare if len(line) >= _SHORTEST_LINE)


@functools.lru_cache(maxsize=4096)
def _lines_of(path: Path) -> frozenset[bytes]:
    return _lines(path.read_bytes())


def _namesakes(name: str, layers: Sequence[Layer]) -> Iterator[tuple[str, Path]]:
    for layer in layers:
        for folder in _folders_by_file_name(layer.source).get(name, ()):
            path = Path(folder, name)
            if not path.is_symlink():  # it would be followed on the host
                yield f"{layer.target}/{path.relative_to(layer.source)}", path


@functools.lru_cache(maxsize=32)
def _folders_by_file_name(root: Path) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for folder, _, names in os.walk(root):
        for name in names:
            folders[name].append(folder)
    return dict(folders)
