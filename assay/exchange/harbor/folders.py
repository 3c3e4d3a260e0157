"""A task's folder on disk. The first line of its task.toml seals its files, so that an edit is noticed."""

import tempfile
from pathlib import Path

from assay.errors import InputError
from assay.exchange.destinations import in_the_way, writing_to
from assay.exchange.harbor.jobs import Files
from assay.records.base import digest

SETTINGS = "task.toml"


def check_replaceable(folder: Path, force: bool) -> None:
    with writing_to(folder):
        if folder.parent.exists() and not folder.parent.is_dir():
            raise InputError(f"{folder.parent} is not a folder.", "Choose another `--out`.")
        if not force and (folder.is_symlink() or (folder.exists() and not _is_untouched(folder))):
            raise in_the_way(folder)


def write_folder(folder: Path, files: Files, force: bool) -> None:
    """Whole or not at all, so that Harbor never finds half a task."""
    with writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "task")
            for name, content in {**files, SETTINGS: _seal(files) + files[SETTINGS]}.items():
                path = draft / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o755 if content.startswith(b"#!") else 0o644)
            check_replaceable(folder, force)  # again, as building environments takes a while
            if folder.is_symlink() or folder.exists():
                folder.rename(Path(scratch, "earlier"))
            draft.rename(folder)


def _seal(files: Files) -> bytes:
    return f"# Written by `assay export harbor`, as {digest(dict(files))[:32]}.\n".encode()


def _is_untouched(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    paths = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    if not (folder / SETTINGS).is_file() or any(path.is_symlink() or not path.is_file() for path in paths):
        return not paths
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.name != ".DS_Store"
    }
    seal, _, files[SETTINGS] = files[SETTINGS].partition(b"\n")
    return seal + b"\n" == _seal(files)
