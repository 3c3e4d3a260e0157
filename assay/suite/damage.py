"""Telling a suite's file that is not as it was written from one that a later release wrote."""

import json
from pathlib import Path
from typing import TypeVar

from assay.errors import InputError
from assay.records.base import FORMAT_VERSION, Stored

RESTORE = "Restore it from a copy, or repeat `assay mine` or `assay import` with `--force`."
Kind = TypeVar("Kind", bound=Stored)


class DamagedError(InputError):
    """A file of a suite is missing, broken or edited."""

    def __init__(self, cause: str, remedy: str = RESTORE) -> None:
        super().__init__(cause, remedy)


def read(kind: type[Kind], path: Path) -> Kind:
    """A file of a newer format raises a plain InputError: it is sound, and must not be rebuilt."""
    try:
        return kind.load(path)
    except InputError as error:
        if _is_newer(path):
            raise
        raise DamagedError(error.cause) from None


def read_if_sound(kind: type[Kind], path: Path) -> Kind | None:
    try:
        return read(kind, path)
    except DamagedError:
        return None


def _is_newer(path: Path) -> bool:
    try:
        return bool(json.loads(path.read_bytes())["format_version"] > FORMAT_VERSION)
    except (OSError, ValueError, LookupError, TypeError):
        return False
