"""A tree, read as a folder of files."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import webencodings

from assay.errors import GitError
from assay.history.git import decode, encode
from assay.history.store import LINK, SUBMODULE, Entry, ObjectStore


@dataclass(frozen=True)
class Snapshot:
    store: ObjectStore
    tree: str
    folder: str = ""  # paths are relative to it

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        entries = self.store.entries(self.tree)
        if not self.folder:
            return entries
        prefix = f"{self.folder}/"
        return {path[len(prefix) :]: entry for path, entry in entries.items() if path.startswith(prefix)}

    def within(self, folder: str) -> "Snapshot":
        return Snapshot(self.store, self.tree, self.locate(folder)) if folder else self

    def locate(self, path: str) -> str:
        """The path from the tree's root."""
        located = posixpath.normpath(posixpath.join(self.folder, path))
        return "" if located == "." else located

    def read(self, path: str) -> bytes | None:
        """A file's bytes. The path may leave the folder, or be a link, but never leaves the tree."""
        entries = self.store.entries(self.tree)
        entry = entries.get(located := self.locate(path))
        if entry and entry.mode == LINK:
            target = posixpath.join(posixpath.dirname(located), decode(self.store.read(entry.oid)))
            entry = entries.get(posixpath.normpath(target))
        return self.store.read(entry.oid) if entry and entry.mode not in (LINK, SUBMODULE) else None

    def mentions(self, pattern: str, suffix: str) -> bool:
        """Whether a file with this suffix matches an extended regular expression."""
        return self._grep(("--quiet", "-E", "-e", pattern), [suffix]) is not None

    def holding_words(self, words: Sequence[str], suffixes: Sequence[str]) -> list[str]:
        """The text files with these suffixes that hold any of these whole words."""
        patterns = encode("".join(f"{word}\n" for word in words if "\n" not in word))
        found = (
            self._grep(("-l", "-z", "-I", "-w", "-F", "-f", "-"), suffixes, patterns) if patterns else None
        )
        names = decode(found or b"").split("\0")[:-1]
        return [name.removeprefix(f"{self.tree}:{self.folder}").lstrip(":/") for name in names]

    def _grep(self, options: Sequence[str], suffixes: Sequence[str], stdin: bytes = b"") -> bytes | None:
        search = ("grep", *options, f"{self.tree}:{self.folder}", "--", *(f"*{each}" for each in suffixes))
        try:
            return self.store.git.run(*search, stdin=stdin, variables={"GIT_LITERAL_PATHSPECS": "0"})
        except GitError as error:
            if error.cause.endswith("exit 1"):  # git's way of saying no
                return None
            raise

    def text(self, path: str) -> str:
        """For inference, so a byte that is not text is replaced. Empty for a missing file."""
        return webencodings.decode(self.read(path) or b"", "utf-8")[0].replace("\r\n", "\n")
