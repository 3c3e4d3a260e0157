"""A bare repository with what examining some changes needs, to be sent to other machines.

It has every commit and tag behind them, for messages and versions, but the files of only those changes.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from assay.history.fill import LFS_POINTER, LFS_POINTER_SIZES
from assay.history.git import MissingObjectError
from assay.history.source import Repository
from assay.history.store import SUBMODULE, ObjectStore
from assay.history.walk import Change


def extract(repository: Repository, changes: Sequence[Change], folder: Path) -> None:
    """`folder` is empty. What a partial clone lacks, the extract lacks too."""
    store = repository.store
    ObjectStore(folder, (), store.object_format)
    if not changes:
        return
    for name in ("shallow", "packed-refs"):
        if (store.folder / name).exists():
            shutil.copyfile(store.folder / name, folder / name)
    commits = sorted({commit for change in changes for commit in (change.commit, change.parent) if commit})
    files = _files(store, commits)
    history = _listed(store, commits, "--tags", "--filter=tree:0")
    objects = b"".join(line + b"\n" for line in (*history, *files))
    # One thread gives the same bytes each time, and a worker that has them is not sent them again.
    store.git.run("pack-objects", "--quiet", "--threads=1", str(folder / "objects/pack/pack"), stdin=objects)
    _copy_lfs_files(repository, [line.partition(b" ")[0].decode() for line in files], folder)


def _files(store: ObjectStore, commits: Sequence[str]) -> list[bytes]:
    """The trees and blobs of these commits, and of their submodules."""
    listed = _listed(store, commits, "--no-walk")
    if not any(line.endswith(b" .gitmodules") for line in listed):
        return listed
    inner = sorted({oid for commit in commits for oid in _submodules(store, commit)})
    held = [oid for oid, size in zip(inner, store.sizes(inner), strict=True) if size is not None]
    return listed + _files(store, held) if held else listed


def _submodules(store: ObjectStore, commit: str) -> list[str]:
    try:
        return [entry.oid for entry in store.entries(commit).values() if entry.mode == SUBMODULE]
    except MissingObjectError:
        return []  # examining it will say so


def _listed(store: ObjectStore, commits: Sequence[str], *options: str) -> list[bytes]:
    """Each line is an object's id, then any path, which helps git to find deltas."""
    tips = "".join(f"{commit}\n" for commit in commits).encode()
    listing = ("rev-list", "--objects", "--missing=allow-any", *options, "--stdin")
    return store.git.run(*listing, stdin=tips).split(b"\n")[:-1]


def _copy_lfs_files(repository: Repository, oids: list[str], folder: Path) -> None:
    stored = repository.git_folder / "lfs" / "objects"
    if not stored.is_dir():
        return
    sizes = repository.store.sizes(oids)
    small = [oid for oid, size in zip(oids, sizes, strict=True) if size and size in LFS_POINTER_SIZES]
    for pointer in filter(None, map(LFS_POINTER.match, repository.store.read_many(small))):
        name = pointer.group(1).decode()
        place = Path(name[:2], name[2:4], name)
        if (stored / place).is_file():
            copy = folder / "lfs" / "objects" / place
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(stored / place, copy)
