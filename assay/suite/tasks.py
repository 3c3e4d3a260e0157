"""A task's folder."""

import contextlib
import itertools
from pathlib import Path
from typing import NamedTuple

from assay.records.base import digest, write_atomically
from assay.records.task import Task
from assay.suite.damage import DamagedError, read, read_if_sound

RECORD = "task.json"
FILE_NAMES = ("statement.md", "tests.patch", "solution.patch")


class TaskFiles(NamedTuple):
    statement: bytes
    tests_patch: bytes
    solution_patch: bytes


def content_hash(task: Task, files: TaskFiles) -> str:
    return digest(task.model_copy(update={"content_hash": ""}), *files)


def identity(task: Task, statement: str) -> str:
    """What makes two tasks the same question, however each was mined. `content_hash` only seals files."""
    trees = (task.base_tree, task.test_tree, task.solution_tree)
    return digest(trees, statement, task.project, task.fail_to_pass, task.pass_to_pass)


def save(folder: Path, task: Task, files: TaskFiles) -> None:
    for name, content in zip(FILE_NAMES, files, strict=True):
        write_atomically(folder / name, content)
    task.save(folder / RECORD)


def load(folder: Path, recorded_hash: str) -> tuple[Task, TaskFiles]:
    """The files as they were written. Raises DamagedError unless the task is as it was mined."""
    task = read(Task, folder / RECORD)
    try:
        found = [(folder / name).read_bytes() for name in FILE_NAMES]
    except FileNotFoundError as error:
        raise DamagedError(f"{error.filename} is missing.") from None
    for contents in itertools.product(*map(before_checkout, found)):
        if content_hash(task, TaskFiles(*contents)) == task.content_hash == recorded_hash:
            return task, TaskFiles(*contents)
    raise DamagedError(f"A file in {folder} was edited after the task was made.")


def is_intact(folder: Path, recorded_hash: str) -> bool:
    try:
        load(folder, recorded_hash)
    except DamagedError:
        return False
    return True


def is_complete(folder: Path) -> bool:
    return all((folder / name).exists() for name in (RECORD, *FILE_NAMES))


def differs(folder: Path, task: Task, files: TaskFiles) -> bool:
    """Whether saving the task would replace something else. A missing file is nothing to lose."""
    record = folder / RECORD
    return (record.exists() and read_if_sound(Task, record) != task) or any(
        (folder / name).exists() and content not in before_checkout((folder / name).read_bytes())
        for name, content in zip(FILE_NAMES, files, strict=True)
    )


def remove(folder: Path) -> None:
    """Whatever else was put in the folder stays."""
    for name in (RECORD, *FILE_NAMES):
        (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        folder.rmdir()


def before_checkout(content: bytes) -> tuple[bytes, ...]:
    """What a file may have held before git, with `core.autocrlf`, gave every line a CRLF."""
    if b"\r\n" in content and content.count(b"\r\n") == content.count(b"\n"):
        return content, content.replace(b"\r\n", b"\n")
    return (content,)
