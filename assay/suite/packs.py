"""The one git pack that holds every tree of a suite."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from assay.errors import GitError, InputError
from assay.history import ObjectStore
from assay.records.base import PARTIAL_SUFFIX, digest
from assay.records.task import Task

SUFFIXES = (".pack", ".idx")  # in this order, as git ignores a pack until it has an index
NAME = re.compile(r"pack-[0-9a-f]{40}")
CHUNK_BYTES = 1 << 20


def damaged(objects: Path, object_format: str) -> Path | None:
    """The first file that is missing, or that does not match the checksum at its end."""
    packs = sorted({file.with_suffix("") for file in _files(objects)})
    files = (pack.with_suffix(suffix) for pack in packs for suffix in SUFFIXES)
    return next((f for f in files if not _is_whole(f, object_format)), None) if packs else objects / "pack"


def lacking(objects: Path, kept: Sequence[Task], store: ObjectStore) -> list[Task]:
    """The tasks with a tree that must be put in the store before `write`."""
    trees = _all_trees(kept)
    if _is_written(objects, _name(trees), store.object_format):
        return []
    with _with_earlier_pack(objects, store) as both:
        absent = {tree for tree, size in zip(trees, both.sizes(trees), strict=True) if size is None}
    return [task for task in kept if not absent.isdisjoint(_all_trees([task]))]


def write(objects: Path, kept: Sequence[Task], store: ObjectStore) -> str:
    """Its name comes from its trees, so it is made again only if it is damaged."""
    trees = _all_trees(kept)
    packs, name = objects / "pack", _name(trees)
    if _is_written(objects, name, store.object_format):
        return name
    with _with_earlier_pack(objects, store) as both:
        packs.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", objects.resolve()) as staging:
            try:
                both.pack(trees, Path(staging))
            except GitError as error:
                if not damaged(objects, store.object_format) or not any(_files(objects)):
                    raise
                raise InputError(
                    f"The pack in {packs} is damaged, and cannot be rebuilt from this clone: {error.cause}",
                    "Restore it from a copy, or mine from a full clone.",
                ) from None
            for suffix in SUFFIXES:
                next(Path(staging).glob(f"*{suffix}")).replace(packs / f"{name}{suffix}")
    return name


def remove_others(objects: Path, name: str) -> None:
    for file in _files(objects):
        if file.stem != name:
            file.unlink()


@contextmanager
def _with_earlier_pack(objects: Path, store: ObjectStore) -> Iterator[ObjectStore]:
    """It may be all that is left of a task whose commit the clone lacks."""
    earlier = [] if damaged(objects, store.object_format) else [objects.resolve()]
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        yield ObjectStore(Path(scratch), [store.folder / "objects", *earlier], store.object_format)


def _all_trees(kept: Sequence[Task]) -> list[str]:
    return sorted({tree for task in kept for tree in (task.base_tree, task.test_tree, task.solution_tree)})


def _name(trees: list[str]) -> str:
    return f"pack-{digest(trees)[:40]}"


def _is_written(objects: Path, name: str, object_format: str) -> bool:
    return all(_is_whole(objects / "pack" / f"{name}{suffix}", object_format) for suffix in SUFFIXES)


def _files(objects: Path) -> list[Path]:
    return [file for file in objects.glob("pack/*") if NAME.fullmatch(file.stem) and file.suffix in SUFFIXES]


def _is_whole(path: Path, object_format: str) -> bool:
    if not path.is_file():
        return False
    checksum = hashlib.new(object_format)
    left = path.stat().st_size - checksum.digest_size
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, CHUNK_BYTES))):
            checksum.update(chunk)
            left -= len(chunk)
        return file.read() == checksum.digest()
