"""Measuring and removing folders whose contents Assay did not choose."""

import os
import shutil
from pathlib import Path


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    # A build may leave folders that even their owner cannot enter.
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def disk_usage(*folders: Path) -> int:
    """Bytes on disk, counting hard-linked files once."""
    blocks: dict[int, int] = {}
    for folder in folders:
        for parent, children, files in os.walk(folder):
            for name in (*children, *files):
                try:
                    status = os.lstat(os.path.join(parent, name))
                except FileNotFoundError:
                    continue  # another command is using the cache
                blocks[status.st_ino] = status.st_blocks
    return 512 * sum(blocks.values())
