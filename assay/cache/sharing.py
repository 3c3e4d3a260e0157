"""Neighbouring environments hold mostly the same files. Each distinct file is stored once, and linked."""

import contextlib
import hashlib
import os
import shutil
import stat
import uuid
from pathlib import Path
from typing import IO

_CHUNK = 1 << 20


def write_file(path: Path, content: IO[bytes], mode: int, mtime: float) -> None:
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(mode)
    os.utime(path, (mtime, mtime))  # byte code is valid only for this time


def write_shared(pool: Path, path: Path, content: IO[bytes], mode: int, mtime: float) -> None:
    """Make `path`, which must never change again, a hard link to its twin in `pool`. `content` must seek."""
    sha256 = hashlib.sha256()
    while chunk := content.read(_CHUNK):
        sha256.update(chunk)
    twin = f"{pool}/{sha256.hexdigest()}-{mode:o}{f'-{mtime:.0f}' if path.suffix == '.py' else ''}"
    # A file system may have no hard links, or allow no more to one file. The file is then a copy.
    with contextlib.suppress(OSError):
        if _holds(twin, content, mode):
            return os.link(twin, path)
    content.seek(0)
    write_file(path, content, mode, mtime)
    with contextlib.suppress(OSError):
        try:
            os.link(path, twin)
        except FileExistsError:  # a damaged twin gives way, so that the damage reaches no new environment
            os.link(path, link := f"{twin}.{uuid.uuid4().hex}")
            os.replace(link, twin)


def _holds(twin: str, content: IO[bytes], mode: int) -> bool:
    content.seek(0)
    with open(twin, "rb") as file:
        while chunk := content.read(_CHUNK):
            if file.read(len(chunk)) != chunk:
                return False
        return not file.read(1) and stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
