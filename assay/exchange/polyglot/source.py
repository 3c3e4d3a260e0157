"""Finding the exercises in a git repository or a plain folder."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from assay.cache import Cache
from assay.errors import InputError
from assay.exchange.problems import LANGUAGES, Files
from assay.history import open_repository
from assay.history.store import LINK, SUBMODULE
from assay.records.bounded import check_size, read_file

_PLACE = re.compile(rf"({'|'.join(LANGUAGES)})/exercises/practice/([^/]+)/(.+)")


class ExerciseFolder(NamedTuple):
    language: str
    name: str
    files: Files


def exercise_folders(source: str, cache: Cache) -> list[ExerciseFolder]:
    path = Path(source).expanduser()
    is_plain = path.is_dir() and not any((path / name).exists() for name in (".git", "HEAD"))
    grouped: dict[tuple[str, str], dict[str, bytes]] = defaultdict(dict)
    for name, content in (_on_disk(path) if is_plain else _committed(source, cache)).items():
        if place := _PLACE.fullmatch(name):
            grouped[place[1], place[2]][place[3]] = content
    if not grouped:
        raise InputError(
            f"{source} has no exercises: no folder such as python/exercises/practice/NAME.",
            "Give a clone of the Polyglot benchmark, or its git URL.",
        )
    return [ExerciseFolder(*key, files) for key, files in sorted(grouped.items())]


def _committed(source: str, cache: Cache) -> Files:
    """Not the work tree, which may hold someone's answers or builds."""
    with open_repository(source, cache) as repository:
        store = repository.store
        entries = store.entries(store.tree_of(repository.resolve("HEAD")))
        oids = {
            path: entry.oid
            for path, entry in entries.items()
            if _PLACE.fullmatch(path) and entry.mode not in (LINK, SUBMODULE)
        }
        for path, size in zip(oids, store.sizes(list(oids.values())), strict=True):
            check_size(size or 0, path)
        distinct = list(set(oids.values()))
        contents = dict(zip(distinct, store.read_many(distinct), strict=True))
        return {path: contents[oid] for path, oid in oids.items()}


def _on_disk(root: Path) -> Files:
    paths = (
        Path(folder, name)
        for language in LANGUAGES
        for folder, _, names in os.walk(root / language)
        for name in names
    )
    return {
        path.relative_to(root).as_posix(): read_file(path)
        for path in paths
        if path.is_file() and not path.is_symlink()
    }
