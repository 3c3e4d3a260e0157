"""Neighbouring environments hold mostly the same files. Each distinct file is stored once, and linked."""

import contextlib
import filecmp
import hashlib
import os
import stat
from pathlib import Path


def share_files(folder: Path, pool: Path) -> None:
    """Replace each file in `folder`, which must never change again, by a hard link to its twin in `pool`."""
    pool.mkdir(exist_ok=True)
    for parent, _, names in os.walk(folder):
        for name in names:
            path = os.path.join(parent, name)
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size:
                _share(path, os.path.join(pool, _name(path, status)))


def _name(path: str, status: os.stat_result) -> str:
    with open(path, "rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    time = f"-{status.st_mtime:.0f}" if path.endswith(".py") else ""  # its byte code is valid for one time
    return f"{content}-{stat.S_IMODE(status.st_mode):o}{time}"


def _share(path: str, twin: str) -> None:
    # A file system may have no hard links, or allow no more to one file. The copy then stays.
    with contextlib.suppress(OSError):
        try:
            os.link(path, twin)
        except FileExistsError:
            if not os.path.samefile(path, twin):
                # A twin that was damaged gives way, so that the damage reaches no new environment.
                kept, replaced = (twin, path) if _are_alike(path, twin) else (path, twin)
                os.link(kept, link := f"{path}.assay-link")
                os.replace(link, replaced)


def _are_alike(path: str, twin: str) -> bool:
    return os.stat(path).st_mode == os.stat(twin).st_mode and filecmp.cmp(path, twin, shallow=False)
