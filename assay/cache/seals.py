"""A seal lists an entry's files with their checksums, so that damage is found before it can decide a result.

Reading every file for every command would be slow. So, as in git's index, a file is read again only when the
system says that it changed, and besides once a day and after a restart, for what a disk or a power cut did.
"""

import contextlib
import json
import os
import stat
import time
import zlib
from pathlib import Path

import psutil

TRUSTED_SECONDS = 24 * 3600
CLOCK_SLACK_SECONDS = 2  # the coarsest that file systems keep their times


def write(folder: Path, seal: Path) -> None:
    listed = {}
    for parent, children, files in os.walk(folder):
        for name in (*children, *files):
            path = os.path.join(parent, name)
            status = os.lstat(path)
            listed[path[len(str(folder)) + 1 :]] = (*_shape(status), _checksum(path, status))
    seal.parent.mkdir(exist_ok=True)
    seal.write_text(json.dumps(listed))
    _all_read(seal).touch()


def holds(folder: Path, seal: Path) -> bool:
    began = time.time() - CLOCK_SLACK_SECONDS
    try:
        checked = seal.stat().st_mtime
        read_at = _all_read(seal).stat().st_mtime if _all_read(seal).exists() else 0
        read_all = not max(began - TRUSTED_SECONDS, psutil.boot_time()) <= read_at <= time.time()
        for name, (mode, size, checksum) in json.loads(seal.read_bytes()).items():
            status = os.lstat(path := f"{folder}/{name}")
            if _shape(status) != (mode, size):
                return False
            if (read_all or status.st_ctime >= checked) and _checksum(path, status) != checksum:
                return False
    except (OSError, ValueError, TypeError, AttributeError):  # the seal can be damaged like any file
        return False
    with contextlib.suppress(OSError):  # another user's cache
        os.utime(seal, (began, began))
        if read_all:
            _all_read(seal).touch()
    return True


def _all_read(seal: Path) -> Path:
    """Its time says when every file was last read; the seal's own, when changes were last looked for."""
    return seal.with_name(f"{seal.name}.read")


def _shape(status: os.stat_result) -> tuple[int, int]:
    if stat.S_ISREG(status.st_mode):
        return status.st_mode & ~0o077, status.st_size
    return stat.S_IFMT(status.st_mode), 0


def _checksum(path: str, status: os.stat_result) -> int:
    """Against accidents, where speed matters. No sandbox can write to an entry."""
    if stat.S_ISLNK(status.st_mode):
        return zlib.crc32(os.fsencode(os.readlink(path)))
    checksum = 0
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(1 << 18):
                checksum = zlib.crc32(chunk, checksum)
    return checksum
