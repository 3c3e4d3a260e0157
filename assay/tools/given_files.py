"""A tool's `files`: what it finds in its work tree and home folder in place of the repository's own.

They are laid over the tree for each command and taken off again, so no diff and no test ever sees them.
"""

import io
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from assay.cache import Cache
from assay.config.tools import ANY_FOLDER, IN_HOME
from assay.ecosystems.paths import ancestors
from assay.errors import InputError
from assay.history import Entry, ObjectStore
from assay.history.store import EXECUTABLE, FILE
from assay.records.base import digest
from assay.records.bounded import read_file
from assay.sandbox import Layer

MOST_FILES, MOST_MB = 2000, 16
_LOGINS = (".credentials.json", "auth.json", "oauth_creds.json")  # as coding tools keep them at home


class GivenFile(NamedTuple):
    content: bytes
    executable: bool


@dataclass(frozen=True)
class GivenFiles:
    """Read once, so that every trial on every machine gets what was hashed."""

    given: tuple[str, ...] = ()  # the setting's keys
    removed: tuple[str, ...] = ()
    contents: Mapping[str, GivenFile] = field(default_factory=dict, repr=False)  # by path, as in the keys

    def __bool__(self) -> bool:
        return bool(self.given or self.removed)

    @property
    def content_hash(self) -> str:
        return digest(self.given, self.removed, self.contents)

    def covers(self, path: str) -> bool:
        return any(_is_under(path, target) for target in (*self.given, *self.removed))

    def laid_over(self, store: ObjectStore, tree: str) -> str:
        if not self:
            return tree
        edits: dict[str, Entry | None] = dict.fromkeys(filter(self.covers, store.entries(tree)))
        for path, file in self.contents.items():
            if not path.startswith(IN_HOME):
                edits[path] = Entry(EXECUTABLE if file.executable else FILE, store.write(file.content))
        return store.edit(tree, edits)

    def taken_off(self, store: ObjectStore, tree: str, seen: str, left: str) -> tuple[str, tuple[str, ...]]:
        """`tree` with the changes that made `left` of `seen`, and the paths of those that are dropped."""
        if not self:
            return left, ()
        changes = store.compare(seen, left)
        kept = {change.path: change.new for change in changes if not self.covers(change.path)}
        return store.edit(tree, kept), tuple(change.path for change in changes if change.path not in kept)

    def home_archive(self) -> bytes:
        at_home = {path: file for path, file in self.contents.items() if path.startswith(IN_HOME)}
        if not at_home:
            return b""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path, file in at_home.items():
                member = tarfile.TarInfo(path.removeprefix(IN_HOME))
                member.size, member.mode = len(file.content), 0o755 if file.executable else 0o644
                archive.addfile(member, io.BytesIO(file.content))
        return buffer.getvalue()

    def as_layer(self, cache: Cache) -> Layer:
        """For the search for a task's fix, which looks through folders."""

        def write(folder: Path) -> None:
            for path, file in self.contents.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(file.content)

        key = self.content_hash[:24]
        return Layer(key, cache.entry("tools", key, write), "a tool's `files`, as .")

    def still_read(self, instruction_files: tuple[str, ...]) -> tuple[str, ...]:
        """The repository's own that remain. `*/NAME` stands for those below the root."""
        kept = (name for name in instruction_files if f"{ANY_FOLDER}{name}" not in self.removed)
        return tuple(f"*/{name}" if self.covers(name) else name for name in kept)


def read_given_files(tool: str, setting: Mapping[str, str | Literal[False]], home: Path) -> GivenFiles:
    """`home` is where relative sources start. Where two keys overlap, the longer path decides."""
    contents: dict[str, GivenFile] = {}
    for target in sorted(setting, key=lambda key: (not key.startswith(ANY_FOLDER), key.count("/"))):
        contents = {path: file for path, file in contents.items() if not _is_under(path, target)}
        if source := setting[target]:
            if clash := next((folder for folder in ancestors(target) if folder in contents), None):
                raise InputError(f"{tool}: `files` gives {clash} as a file, and {target} inside it.")
            try:
                _add(contents, target, home / Path(source).expanduser())
            except InputError as error:
                raise InputError(f"{tool}: `files`: {error.cause}", error.remedy) from None
    return GivenFiles(
        given=tuple(sorted(target for target, source in setting.items() if source)),
        removed=tuple(sorted(target for target, source in setting.items() if not source)),
        contents=contents,
    )


def _add(contents: dict[str, GivenFile], target: str, source: Path) -> None:
    size = sum(len(file.content) for file in contents.values())
    for path, found in _walk(target, source, ()):
        if path.startswith(IN_HOME) and found.name in _LOGINS:
            raise InputError(
                f"{found} holds a login, which no sandbox may see.", "Give the files beside it one by one."
            )
        contents[path] = GivenFile(read_file(found, MOST_MB), bool(found.stat().st_mode & 0o100))
        size += len(contents[path].content)
        if len(contents) > MOST_FILES or size > MOST_MB << 20:
            raise InputError(f"{source} takes them over {MOST_FILES:,} files or {MOST_MB} MB, the limit.")


def _walk(target: str, source: Path, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    """Links are followed: skills are often linked in from elsewhere, and in a sandbox they would dangle."""
    try:
        if source.is_file():
            yield target, source
        elif not source.is_dir():
            raise InputError(f"{source} is no file or folder.", "Sources are relative to assay.toml.")
        elif source.resolve() in above:
            raise InputError(f"{source} is a link to a folder that holds it.")
        else:
            for child in sorted(source.iterdir()):
                if child.name.lower() != ".git":
                    yield from _walk(f"{target}/{child.name}", child, (*above, source.resolve()))
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.") from None


def _is_under(path: str, target: str) -> bool:
    if target.startswith(ANY_FOLDER):
        return f"/{target.removeprefix(ANY_FOLDER)}/" in f"/{path}/"
    return f"{path}/".startswith(f"{target}/")
