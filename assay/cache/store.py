"""Entries appear whole or not at all, however a command ends and however many share the cache.

An entry never changes. Each command checks it against its seal before first using it.
"""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from assay.cache import seals
from assay.cache.folders import remove_tree
from assay.cancellation import Cancellation
from assay.errors import InputError
from assay.records.base import digest

# ASSAY_CACHE_DIR may hold other things, so all that Assay makes goes under one versioned folder.
LAYOUT = "assay-v1"
HOUSEKEEPING = ("locks", "scratch")


@dataclass(frozen=True)
class Cache:
    root: Path
    owner: str  # this command; it labels whatever must not outlive the command
    cancellation: Cancellation = field(default_factory=Cancellation)
    _sound: set[Path] = field(default_factory=set, compare=False, repr=False)  # checked by this command

    @property
    def id(self) -> str:
        return digest(str(self.root))[:12]

    @property
    def scratch(self) -> Path:
        return self.root / "scratch" / self.owner

    def entry(self, kind: str, key: str, build: Callable[[Path], object]) -> Path:
        """The entry's folder. If no sound one exists, `build` fills an empty one, once across processes."""
        folder = self.root / kind / key
        if folder in self._sound and folder.exists():
            return folder
        with self.locked(f"{kind}-{key}"):
            if not self._check(kind, key):
                with self.temporary() as workplace:
                    staged = workplace / "entry"
                    staged.mkdir()
                    build(staged)
                    seals.write(staged, self._seal(kind, key))
                    folder.parent.mkdir(exist_ok=True)
                    staged.rename(folder)  # the success marker: one step, and the last
                self._sound.add(folder)
        return folder

    def find(self, kind: str, key: str) -> Path | None:
        """The entry's folder, if there is a sound one."""
        folder = self.root / kind / key
        if not folder.exists():
            return None
        with self.locked(f"{kind}-{key}"):
            return folder if self._check(kind, key) else None

    def _check(self, kind: str, key: str) -> bool:
        """Whether the entry is there and sound. A damaged one is set aside."""
        folder, seal = self.root / kind / key, self._seal(kind, key)
        if not folder.exists():
            return False
        if folder not in self._sound:
            if not seal.exists():
                seals.write(folder, seal)  # an earlier release made it
            elif not seals.holds(folder, seal):
                # Not removed: another command may have it mounted.
                (self.root / "damaged").mkdir(exist_ok=True)
                folder.rename(self.root / "damaged" / uuid.uuid4().hex)
                return False
            self._sound.add(folder)
        return True

    def _seal(self, kind: str, key: str) -> Path:
        return self.root / "seals" / f"{kind}-{key}"

    def discard(self, folder: Path) -> None:
        with self.temporary() as bin_:
            if folder.exists():
                folder.rename(bin_ / "entry")

    def shared(self, name: str) -> Path:
        """A folder for a program that manages its own cache."""
        folder = self.root / "downloads" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def kinds(self) -> list[Path]:
        return sorted(path for path in self.root.iterdir() if path.is_dir() and path.name not in HOUSEKEEPING)

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield folder
        finally:
            remove_tree(folder)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        lock = FileLock(self.root / "locks" / name)
        while not _try_acquire(lock):
            self.cancellation.check(wait=0.05)
        try:
            yield
        finally:
            lock.release()

    def is_running(self, owner: str) -> bool:
        """The kernel drops a command's lock however it dies, so this needs no process ids."""
        if owner == self.owner:
            return True
        path = _owner_lock(self.root, owner)
        if not path.exists():
            return False
        lock = FileLock(path)
        if not _try_acquire(lock):
            return True
        lock.release()
        return False

    def others(self) -> list[str]:
        """Other commands that have a scratch folder, running or dead."""
        return [path.name for path in (self.root / "scratch").iterdir() if path.name != self.owner]

    def forget(self, owner: str) -> None:
        remove_tree(self.root / "scratch" / owner)
        _owner_lock(self.root, owner).unlink(missing_ok=True)


@contextmanager
def open_cache(folder: Path | None = None) -> Iterator[Cache]:
    folder = folder or Path(os.environ.get("ASSAY_CACHE_DIR") or platformdirs.user_cache_dir("assay"))
    cache = Cache(folder.expanduser().resolve() / LAYOUT, uuid.uuid4().hex[:12])
    try:
        for name in HOUSEKEEPING:
            (cache.root / name).mkdir(parents=True, exist_ok=True)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(
            f"The cache folder {folder} cannot be used: {error.strerror}.",
            "Point ASSAY_CACHE_DIR at a folder that you can write to.",
        ) from None
    with FileLock(_owner_lock(cache.root, cache.owner), thread_local=False):
        cache.scratch.mkdir(mode=0o700)
        try:
            yield cache
        finally:
            cache.forget(cache.owner)


def _owner_lock(root: Path, owner: str) -> Path:
    return root / "locks" / f"owner-{owner}"


def _try_acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
