"""Tar files on their way into and out of a sandbox. What comes out is never trusted."""

import io
import os
import posixpath
import tarfile
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Self

from assay.cache import Cache, write_file, write_shared
from assay.errors import SandboxError

CHUNK_BYTES = 1 << 20


class ArchiveFile:
    """A tar file that stays on disk, as it may be far larger than Assay's memory."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def empty(cls, cache: Cache) -> Self:
        """In the command's scratch folder. Jobs share it, so it lasts until nothing refers to it."""
        descriptor, name = tempfile.mkstemp(".tar", dir=cache.scratch)
        os.close(descriptor)
        made = cls(Path(name))
        weakref.finalize(made, made.path.unlink, missing_ok=True)
        return made

    def __len__(self) -> int:
        return self.path.stat().st_size

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                yield from iter(partial(file.read, CHUNK_BYTES), b"")
        except OSError as error:
            raise SandboxError(f"A sandbox's input cannot be read: {error}") from None


def pack(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(content), 0o755, int(time.time())
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def pack_folder(folder: Path, output: IO[bytes], user_id: int = 0) -> None:
    """Pack a host folder so that the sandbox's user can read it, whatever the host's umask."""

    def readable(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = user_id
        member.uname = member.gname = ""
        member.mtime = int(member.mtime)
        member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
        return member

    with tarfile.open(fileobj=output, mode="w") as archive:
        archive.add(folder, arcname=".", filter=readable)


def unpack(content: bytes) -> dict[str, bytes]:
    """The plain files of an archive, by name. A damaged archive gives those before the damage."""
    files = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            for member in archive:
                if member.isreg() and not member.issparse() and (file := archive.extractfile(member)):
                    files[posixpath.normpath(member.name)] = file.read()
    except tarfile.TarError:
        pass
    return files


def unpack_into(source: IO[bytes], folder: Path, pool: Path | None = None) -> None:
    """Write an archive to the host. Links may point anywhere, but are never followed.

    With a `pool`, files that it holds already are linked to it.
    """
    if pool:
        pool.mkdir(exist_ok=True)
    real_folders = {"."}

    def place(name: str) -> Path:
        name = posixpath.normpath(name)
        if name.startswith(("/", "../")) or name == "..":
            raise SandboxError(f"A sandbox returned a path outside its output: {name!r}")
        parent = posixpath.dirname(name) or "."
        if parent not in real_folders:
            make_folder(parent)
        return folder / name

    def make_folder(name: str) -> None:
        path = place(name)
        if path.is_symlink():
            raise SandboxError(f"A sandbox returned a path that leads through a link: {name!r}")
        path.mkdir(exist_ok=True)
        real_folders.add(posixpath.normpath(name))

    with tarfile.open(fileobj=source, mode="r:") as archive:
        for member in archive:
            if member.isdir():
                make_folder(member.name)
                continue
            path = place(member.name)
            path.unlink(missing_ok=True)
            if member.issym():
                path.symlink_to(member.linkname)
            elif member.islnk():
                os.link(place(member.linkname), path, follow_symlinks=False)
            elif member.isreg() and (content := archive.extractfile(member)):
                write = partial(write_shared, pool) if pool and member.size else write_file
                write(path, content, 0o755 if member.mode & 0o100 else 0o644, member.mtime)
