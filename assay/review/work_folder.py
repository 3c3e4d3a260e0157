"""What a tool changed in a checkout. The folder is not trusted.

No program is run there, git least of all, as its settings and hooks can name any command. `.git` is not read,
and no link is followed.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from assay.ecosystems.paths import ancestors
from assay.errors import InputError
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import EXECUTABLE, FILE, LINK
from assay.records.task import Task
from assay.review.checkout import PROMPT_FILE, RECORD_FILE
from assay.trials.changes import Changes, changes_among
from assay.trials.ignored_files import IgnoredFiles, by_products

_EDITORS_FOLDERS = (".idea", ".vscode", ".vs", ".cursor", ".windsurf", ".history")
_MOST_ENTRIES = 1_000_000


def changes_in(folder: Path, store: ObjectStore, task: Task, tree: str) -> Changes:
    """By the rules and limits for a sandbox's files."""
    fix = store.compare(task.test_tree, task.solution_tree)
    ignored_files = IgnoredFiles(Snapshot(store, tree), wanted={delta.path for delta in fix})
    try:
        changes = changes_among(store, tree, _FolderFiles(folder, ignored_files), ignored_files)
    except OSError as error:
        if not str(error.filename).startswith(str(folder)):
            raise
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    if changes.excess:
        raise InputError(f"The work in {folder} is too large. {changes.excess}", "Remove what builds left.")
    return changes


class _FolderFiles:
    """See `assay.trials.changes.WrittenFiles`."""

    def __init__(self, folder: Path, ignored_files: IgnoredFiles) -> None:
        self._folder, self._start = folder, ignored_files.start
        self._found = dict(_walk(folder, ignored_files))
        self._largest = ignored_files.start_bytes  # no unchanged file is larger
        self.gone = self._start.files.keys() - self._found.keys()
        self.sizes = {
            path: each.st_size for path, each in self._found.items() if not self._is_unchanged(path)
        }

    def __contains__(self, path: str) -> bool:
        return path in self.sizes

    def mode(self, path: str) -> str:
        mode = self._found[path].st_mode
        return LINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else FILE

    def read(self, path: str) -> bytes:
        if self.mode(path) == LINK:
            return os.fsencode(os.readlink(self._folder / path))
        with self._open(path) as file:
            return file.read(self._found[path].st_size)

    def _open(self, path: str) -> BinaryIO:
        """An editor that is still running may have put a link or a pipe there since."""
        return open(os.open(self._folder / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")

    def _is_unchanged(self, path: str) -> bool:
        if path not in self._start.files or self._found[path].st_size > self._largest:
            return False
        content = self.read(path)
        oid = hashlib.new(
            self._start.store.object_format, b"blob %d\0%b" % (len(content), content)
        ).hexdigest()
        return self._start.files[path] == Entry(self.mode(path), oid)


def _walk(folder: Path, ignored_files: IgnoredFiles) -> Iterator[tuple[str, os.stat_result]]:
    """Its files and links, without the caches, environments and builds that are new."""
    in_use = {parent for path in ignored_files.start.files for parent in ancestors(path)}
    caches, markers = {*ignored_files.folders, *_EDITORS_FOLDERS}, set(by_products().markers)
    waiting, seen = [""], 0
    while waiting:
        parent = waiting.pop()
        names = os.listdir(folder / parent)
        if parent and parent not in in_use and markers.intersection(names):
            continue
        if (seen := seen + len(names)) > _MOST_ENTRIES:
            raise InputError(f"{folder} holds over {_MOST_ENTRIES:,} files, which is the limit.")
        for name in names:
            path = f"{parent}/{name}" if parent else name
            if name == ".git" or path in (PROMPT_FILE, RECORD_FILE):
                continue
            status = os.lstat(folder / path)
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                yield path, status
            elif stat.S_ISDIR(status.st_mode) and (
                path in in_use or not (name in caches or path in ignored_files.outputs)
            ):
                waiting.append(path)
