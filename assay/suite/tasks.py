"""A task's folder."""

from pathlib import Path
from typing import NamedTuple

from assay.errors import InputError
from assay.records.base import digest, write_atomically
from assay.records.task import Task

RECORD = "task.json"
FILE_NAMES = ("statement.md", "tests.patch", "solution.patch")
RESTORE = "Repeat `assay mine` or `assay import` to restore it."


class TaskFiles(NamedTuple):
    statement: bytes
    tests_patch: bytes
    solution_patch: bytes


def content_hash(task: Task, files: TaskFiles) -> str:
    return digest(task.model_copy(update={"content_hash": ""}), *files)


def save(folder: Path, task: Task, files: TaskFiles) -> None:
    for name, content in zip(FILE_NAMES, files, strict=True):
        write_atomically(folder / name, content)
    task.save(folder / RECORD)


def load(folder: Path, recorded_hash: str) -> tuple[Task, TaskFiles]:
    """Raises InputError unless the task is as it was mined."""
    task = Task.load(folder / RECORD)
    try:
        files = TaskFiles(*((folder / name).read_bytes() for name in FILE_NAMES))
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing.") from None
    if not content_hash(task, files) == task.content_hash == recorded_hash:
        raise InputError(f"A file in {folder} was edited after the task was made.", RESTORE)
    return task, files
