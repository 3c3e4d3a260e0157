"""Finds a task's fix in what its tools can read: a later release of the project, installed or vendored.

It looks into archives too, and goes by content, as a vendored copy has no metadata.
The copy is not masked, since the tool may need it.
"""

import functools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from assay.ecosystems.file_kinds import is_inert
from assay.history import Delta, ObjectStore
from assay.history.store import SUBMODULE
from assay.sandbox import Layer
from assay.trials import archived_releases as archives

_SHORTEST_LINE = 12  # shorter ones, such as "return None", are in every file
_SHARE_OF_A_COPY = 0.4
_SHARE_OF_THE_FIX = 0.5
_SHARE_OF_NEW_WORDS = 0.8
# An environment is built from the fix's own manifests and locks, and may keep copies of them.
_MANIFEST = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.(mod|sum)|npm-shrinkwrap\.json)$"
    r"|[.-]lock(b|file|\.json|\.ya?ml|\.toml)?$"
)
_CHANGELOG = re.compile(r"(^|/)(CHANGE|HISTORY|NEWS)[^/]*$", re.I)  # gives away a release that is minified


def find_fix(store: ObjectStore, fix: Sequence[Delta], layers: Sequence[Layer]) -> str | None:
    """The place in the sandbox of a file that holds the fix."""
    for delta in fix:
        if delta.new is None or delta.new.mode == SUBMODULE or not _is_telling(delta.path):
            continue
        before = store.read(delta.old.oid) if delta.old and delta.old.mode != SUBMODULE else b""
        after = store.read(delta.new.oid)
        for layer in layers:
            places = chain(
                _sources(layer, delta.path, before, after), _classes(layer, delta.path, before, after)
            )
            if place := next(places, None):
                return place
    return None


def _sources(layer: Layer, path: str, before: bytes, after: bytes) -> Iterator[str]:
    name = posixpath.basename(path)
    for file in _files_named(name, layer.source):
        if _holds_fix(_lines_of(file), _lines(before), _lines(after)):
            yield _shown(layer, file)
    for archive, member in _archived(layer.source).get(name, ()):
        if _holds_fix(_lines_of(archive, member), _lines(before), _lines(after)):
            yield f"{_shown(layer, archive)}, as {member}"


def _classes(layer: Layer, path: str, before: bytes, after: bytes) -> Iterator[str]:
    """The file's own compiled class, if it has the names and strings that the fix brings in."""
    compiled = archives.class_file(path, after)
    if compiled is None:
        return
    new = archives.compiled_words(after) - archives.compiled_words(before)
    for archive, member in _archived(layer.source).get(posixpath.basename(compiled), ()):
        if new and f"/{member}".endswith(f"/{compiled}"):
            content = archives.read_class(archive, member)
            if sum(word in content for word in new) >= _SHARE_OF_NEW_WORDS * len(new):
                yield f"{_shown(layer, archive)}, as {member}"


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


@functools.lru_cache(maxsize=4)
def _lines(content: bytes) -> frozenset[bytes]:
    """Without spaces, quotes or imports, which formatting and vendoring rewrite."""
    kept = (line for line in content.splitlines() if not re.match(rb"\s*(from|import|use)\s", line))
    bare = (re.sub(rb"""[\s'"]""", b"", line) for line in kept)
    return frozenset(line for line in bare if len(line) >= _SHORTEST_LINE)


@functools.lru_cache(maxsize=4096)
def _lines_of(path: Path, member: str = "") -> frozenset[bytes]:
    return _lines(archives.read_member(path, member) if member else path.read_bytes())


def _shown(layer: Layer, path: Path) -> str:
    return f"{layer.target}/{path.relative_to(layer.source)}"


def _files_named(name: str, root: Path) -> Iterator[Path]:
    paths = (Path(folder, name) for folder in _folders_by_file_name(root).get(name, ()))
    return (path for path in paths if not path.is_symlink())  # a link would be followed on the host


@functools.lru_cache(maxsize=32)
def _archived(root: Path) -> dict[str, list[tuple[Path, str]]]:
    names = (name for name in _folders_by_file_name(root) if name.endswith(archives.ZIPS + archives.TARS))
    return archives.members_by_file_name(path for name in names for path in _files_named(name, root))


@functools.lru_cache(maxsize=32)
def _folders_by_file_name(root: Path) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for folder, _, names in os.walk(root):
        for name in names:
            folders[name].append(folder)
    return dict(folders)
