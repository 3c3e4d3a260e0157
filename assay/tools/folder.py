"""A command's own files, brought from the host as a read-only layer."""

import os
import shutil
from pathlib import Path

from assay.cache import Cache
from assay.errors import InputError
from assay.records.base import digest
from assay.sandbox import Layer

TOOL_FOLDER = "/opt/assay/tool"


def folder_hash(folder: Path) -> str:
    if not folder.is_dir():
        raise InputError(f"The tool's folder {folder} is not a folder.")
    try:
        return digest(*(_describe(path, folder) for path in sorted(folder.rglob("*"))))
    except OSError as error:
        raise InputError(
            f"{error.filename}, in the tool's folder, cannot be read: {error.strerror}."
        ) from None


def folder_layer(folder: Path, cache: Cache) -> Layer:
    """A copy, so that every trial sees the same files even if the originals are edited during the run."""
    key = folder_hash(folder)[:24]
    copy = cache.entry(
        "tools", key, lambda new: shutil.copytree(folder, new, symlinks=True, dirs_exist_ok=True)
    )
    return Layer(key, copy, TOOL_FOLDER)


def _describe(path: Path, folder: Path) -> tuple[str, str]:
    name = str(path.relative_to(folder))
    if path.is_symlink():
        return name, os.readlink(path)
    if path.is_dir():
        return name, ""
    if not path.is_file():
        raise InputError(f"{path}, in the tool's folder, is neither a file nor a link.")
    return name, digest(path.read_bytes(), path.stat().st_mode & 0o100)
