"""Pieces of shell that the steps of several ecosystems share."""

import functools
import shlex
from pathlib import Path

from assay.ecosystems.base import ENVIRONMENT, PRODUCTS, SCRIPTS
from assay.records.lock import Lock
from assay.sandbox import STATE

PREFIX = f"{STATE}/prefix"  # where the user's set-up commands install things
_EXPORT_PREFIX = f'export ASSAY_PREFIX={PREFIX} PATH="{PREFIX}/bin:$PATH"'
USE_PREFIX = f"ln -s {ENVIRONMENT}/prefix {PREFIX}\n{_EXPORT_PREFIX}"
LOCKED = f"{SCRIPTS}/locked"


def user_setup(lock: Lock) -> str:
    """For the end of a build step that runs under `set -e`."""
    return "\n".join([_EXPORT_PREFIX, f"mkdir -p {PREFIX}/bin", *lock.setup])


def locked_files(lock: Lock) -> dict[str, bytes]:
    """A step's files that put the lock's own in LOCKED."""
    return {f"locked/{path}": text.encode(errors="surrogateescape") for path, text in lock.files.items()}


def list_products(*paths: str) -> str:
    """For an install step. The paths are absolute; a folder stands for all that is in it."""
    return f"printf '%s\\0' {shlex.join(path.lstrip('/') for path in paths)} >>{PRODUCTS}"


@functools.cache
def inside(module_file: str, name: str) -> bytes:
    """A program that runs in the sandbox, from the `inside` folder beside a module."""
    return (Path(module_file).parent / "inside" / name).read_bytes()
