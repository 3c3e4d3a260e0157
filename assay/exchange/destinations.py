"""An export replaces only what an export wrote and nobody has edited since, unless it is forced."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.cache import Cache
from assay.errors import DiskFullError, InputError
from assay.records.base import digest, write_atomically

_RECEIPTS = "exports"


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way: it is not an earlier export, or it was edited since.",
        "Choose another `--out`, or give `--force` to replace it.",
    )


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if DiskFullError.explains(error):
            raise
        raise InputError(f"{path} cannot be written: {error.strerror}.", "Choose another `--out`.") from None


def write_file(path: Path, content: bytes, cache: Cache, force: bool) -> None:
    """The formats have no room for a mark of ours, so the cache keeps a receipt for each file."""
    with writing_to(path):
        target = path.resolve()  # a link stays, and what it names is judged
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a plain file"
            raise InputError(f"{path} is {kind}.", "Give `--out` a file's name, ending in .jsonl.")
        receipt = digest(str(target), hashlib.sha256(content).hexdigest())
        if not force and target.exists() and target.stat().st_size:
            with target.open("rb") as file:
                present = digest(str(target), hashlib.file_digest(file, "sha256").hexdigest())
            if present != receipt and not cache.find(_RECEIPTS, present):
                raise in_the_way(path)
        write_atomically(target, content)
    cache.entry(_RECEIPTS, receipt, lambda folder: None)
