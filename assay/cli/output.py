"""Output that has nowhere to go: a reader that left, or an `--out` that cannot be written."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from assay.errors import InputError

WRONG_PLACE = {
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT, errno.ENOTDIR),
    *(errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.ELOOP),
}


class _Pipe(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def outliving_its_reader(stream: TextIO) -> TextIO:
    """`head` may leave early. The command then finishes quietly, and its exit code is still its answer."""
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Turns the system's refusal of this place into the user's mistake that it is."""
    try:
        yield
    except OSError as error:
        names = (name for name in (error.filename, error.filename2) if isinstance(name, str | Path))
        if error.errno in WRONG_PLACE and any(_is_part_of(out, Path(name), error) for name in names):
            raise InputError(
                f"{out} cannot be written: {error.strerror}.", "Give `--out` a place that you can write to."
            ) from None
        raise


def _is_part_of(out: Path, path: Path, error: OSError) -> bool:
    out, path = Path(os.path.realpath(out)), Path(os.path.realpath(path))
    if error.errno == errno.ENOENT and os.path.isdir(out):
        return False  # a file that is missing from the folder, not a folder that cannot be written
    staged_beside = path.parent == out.parent and out.name in path.name
    return staged_beside or path.is_relative_to(out) or out.is_relative_to(path)
