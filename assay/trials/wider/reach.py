"""How far a diff lies from each file, going by the names that files mention. It orders tests, and no more."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from assay.ecosystems.declaration import Ecosystem
from assay.history import Delta, Snapshot
from assay.history.store import FILE
from assay.syntax import grammar_for, outline

UNREACHED = 5  # steps
_MOST_NAMES = 300  # in one search
_LARGEST_PARSED = 1 << 20
_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib", "main")


def distances(tree: Snapshot, ecosystem: Ecosystem, changes: Sequence[Delta]) -> dict[str, int]:
    """By path. 0 names a definition that was changed, 1 a changed file, 2 one of those files, and so on."""
    changed = [delta.path for delta in changes]
    found = dict.fromkeys(changed, 0)
    definitions = (name for delta in changes for name in _changed_definitions(tree, ecosystem, delta))
    found |= dict.fromkeys(_mentioning(tree, ecosystem, definitions), 0)
    frontier, seen = changed, set(changed)
    for step in range(1, UNREACHED):
        # In a package, files use each other without naming each other.
        folders = set(map(posixpath.dirname, frontier))
        beside = (path for path in tree.files if posixpath.dirname(path) in folders)
        naming = _mentioning(tree, ecosystem, (name for path in frontier for name in _import_names(path)))
        frontier = sorted({*naming, *filter(ecosystem.is_code, beside)} - seen)
        seen.update(frontier)
        found = dict.fromkeys(frontier, step) | found
    return found


def _changed_definitions(tree: Snapshot, ecosystem: Ecosystem, delta: Delta) -> Iterator[str]:
    """The innermost ones: a change to a method is no change to all that use its class."""
    grammar = grammar_for(delta.path, ecosystem.grammars)
    before, after = (
        tree.store.read(entry.oid) if entry and entry.mode.startswith(FILE[:3]) else b""
        for entry in (delta.old, delta.new)
    )
    if grammar is None or len(before) > _LARGEST_PARSED:
        return
    definitions = outline(grammar, before).definitions
    changed = [each for each in definitions if before[slice(*each.span)] not in after]
    for each in changed:
        if not any(other is not each and each.span.holds(other.span) for other in changed):
            yield from re.findall(r"\w+", each.name)[-1:]


def _import_names(path: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    if stem not in _NAMED_BY_FOLDER:
        yield stem
    # A crate or a package is named after the folder above its `src`.
    yield posixpath.basename(re.sub(r"(^|/)(src|lib)$", "", folder))


def _mentioning(tree: Snapshot, ecosystem: Ecosystem, names: Iterable[str]) -> list[str]:
    spellings = dict.fromkeys(each for name in names if name for each in (name, name.replace("-", "_")))
    suffixes = [suffix for each in ecosystem.suffixes.values() for suffix in each]
    return tree.holding_words(list(spellings)[:_MOST_NAMES], suffixes)
