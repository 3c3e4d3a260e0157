"""An export replaces only what an export wrote and nobody has edited since, unless it is forced."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from assay.cache import Cache
from assay.errors import DiskFullError, InputError
from assay.records.base import digest, write_atomically

TASK_TOML = "task.toml"  # its first line seals a Harbor task's files, so that an edit is noticed
_RECEIPTS = "exports"


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way: it is not an earlier export, or it was edited since.",
        "Choose another `--out`, or give `--force` to replace it.",
    )


@contextmanager
def _writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if DiskFullError.explains(error):
            raise
        raise InputError(f"{path} cannot be written: {error.strerror}.", "Choose another `--out`.") from None


def write_file(path: Path, content: bytes, cache: Cache, force: bool) -> None:
    """The formats have no room for a mark of ours, so the cache keeps a receipt for each file."""
    with _writing_to(path):
        target = path.resolve()  # a link stays, and what it names is judged
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a plain file"
            raise InputError(f"{path} is {kind}.", "Give `--out` a file's name, ending in .jsonl.")
        receipt = digest(str(target), hashlib.sha256(content).hexdigest())
        if not force and target.exists() and target.stat().st_size:
            with target.open("rb") as file:
                present = digest(str(target), hashlib.file_digest(file, "sha256").hexdigest())
            if present != receipt and not cache.find(_RECEIPTS, present):
                raise _in_the_way(path)
        write_atomically(target, content)
    cache.entry(_RECEIPTS, receipt, lambda folder: None)


def check_replaceable(folder: Path, force: bool) -> None:
    with _writing_to(folder):
        if folder.parent.exists() and not folder.parent.is_dir():
            raise InputError(f"{folder.parent} is not a folder.", "Choose another `--out`.")
        if not force and (folder.is_symlink() or (folder.exists() and not _is_untouched(folder))):
            raise _in_the_way(folder)


def write_folder(folder: Path, files: Mapping[str, bytes], force: bool) -> None:
    """Whole or not at all, so that Harbor never finds half a task."""
    with _writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "task")
            for name, content in {**files, TASK_TOML: _seal(files) + files[TASK_TOML]}.items():
                path = draft / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o755 if content.startswith(b"#!") else 0o644)
            check_replaceable(folder, force)  # again, as building environments takes a while
            if folder.is_symlink() or folder.exists():
                folder.rename(Path(scratch, "earlier"))
            draft.rename(folder)


def _seal(files: Mapping[str, bytes]) -> bytes:
    return f"# Written by `assay export harbor`, as {digest(dict(files))[:32]}.\n".encode()


def _is_untouched(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    paths = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    if not (folder / TASK_TOML).is_file() or any(path.is_symlink() or not path.is_file() for path in paths):
        return not paths
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.name != ".DS_Store"
    }
    seal, _, files[TASK_TOML] = files[TASK_TOML].partition(b"\n")
    return seal + b"\n" == _seal(files)
