"""Copying a folder to a worker. Files go by hash, so each reaches a cache once, whichever command asks."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from assay.cache import Cache
from assay.errors import AssayError
from assay.workers import Once

MESSAGE_BYTES = 4 << 20  # the scheduler holds each message whole


class FileInfo(NamedTuple):
    hash: str
    size: int
    executable: bool


class Piece(NamedTuple):
    hash: str
    start: int
    size: int


FolderListing = dict[str, FileInfo | str | None]  # by path: a file, a link's target or a folder


class FileServer:
    """The coordinator's end."""

    def __init__(self) -> None:
        self._listings: dict[tuple[Path, ...], Once[FolderListing]] = {}
        self._paths: dict[str, Path] = {}

    def listing(self, folder: Path, parts: Sequence[Path]) -> FolderListing:
        once = self._listings.setdefault((folder, *parts), Once())
        present = (part for part in parts if (folder / part).exists())
        return once.get(lambda: dict(entry for part in present for entry in self._walk(folder, part)))

    def read(self, pieces: Sequence[Piece]) -> list[bytes]:
        contents = []
        for piece in pieces:
            with self._paths[piece.hash].open("rb") as file:
                file.seek(piece.start)
                contents.append(file.read(piece.size))
        return contents

    def _walk(self, folder: Path, name: Path) -> Iterator[tuple[str, FileInfo | str | None]]:
        """Links below `name` stay links, so that a folder from elsewhere cannot send our other files."""
        path = folder / name
        if path.is_file():
            status = path.stat()
            file = FileInfo(_hash(path), status.st_size, bool(status.st_mode & 0o100))
            self._paths[file.hash] = path
            yield str(name), file
        elif path.is_dir():
            yield str(name), None
            for child in path.iterdir():
                if child.is_symlink():
                    yield str(name / child.name), os.readlink(child)
                else:
                    yield from self._walk(folder, name / child.name)


def receive(server: FileServer, listing: FolderListing, cache: Cache, copy: Path) -> None:
    """The worker's end: fill the empty folder `copy`."""
    kept = cache.root / "received"
    kept.mkdir(mode=0o700, exist_ok=True)
    sizes = {entry.hash: entry.size for entry in listing.values() if isinstance(entry, FileInfo)}
    with cache.locked("received"):  # workers on one machine share its cache
        sound = {name for name in sizes if (kept / name).exists() and _hash(kept / name) == name}
        _fetch(server, {name: size for name, size in sizes.items() if name not in sound}, cache, kept)
    for name, entry in listing.items():
        path = copy / name
        (path.parent if entry is not None else path).mkdir(parents=True, exist_ok=True)
        if isinstance(entry, str):
            path.symlink_to(entry)
        elif entry and entry.executable:
            shutil.copyfile(kept / entry.hash, path).chmod(0o755)
        elif entry:
            path.hardlink_to(kept / entry.hash)


def _fetch(server: FileServer, sizes: dict[str, int], cache: Cache, kept: Path) -> None:
    with cache.temporary() as arriving:
        for pieces in _messages(sizes.items()):
            cache.cancellation.check()
            for piece, content in zip(pieces, server.read(pieces), strict=True):
                path = arriving / piece.hash
                with path.open("ab") as file:
                    file.write(content)
                if piece.start + piece.size < sizes[piece.hash]:
                    continue
                if _hash(path) != piece.hash:
                    raise AssayError("A file was changed while it was being sent.", "Repeat the command.")
                path.chmod(0o644)
                path.rename(kept / piece.hash)


def _messages(sizes: Iterable[tuple[str, int]]) -> Iterator[list[Piece]]:
    """Large files are cut up, and small ones travel together."""
    pieces: list[Piece] = []
    room = MESSAGE_BYTES
    for name, size in sizes:
        for start in range(0, size or 1, MESSAGE_BYTES):
            piece = Piece(name, start, min(size - start, MESSAGE_BYTES))
            if piece.size > room:
                yield pieces
                pieces, room = [], MESSAGE_BYTES
            pieces.append(piece)
            room -= piece.size
    if pieces:
        yield pieces


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
