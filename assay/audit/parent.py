"""What a tool can find for itself in the tree from which it starts."""

import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from assay.errors import GitError
from assay.history import ObjectStore
from assay.history.git import decode, encode
from assay.history.store import EXECUTABLE, FILE


@dataclass(frozen=True)
class Parent:
    store: ObjectStore
    tree: str
    is_test: Callable[[str], bool]

    def holding(self, texts: Collection[str], in_tests: bool = False) -> set[str]:
        """Those of the names and phrases that it has."""
        found = self._grep(texts, "--only-matching", "--word-regexp")
        return {text for path, text in found if not in_tests or self.is_test(path)}

    def lines_with(self, texts: Collection[str]) -> list[tuple[str, str]]:
        """Each with its path."""
        return list(self._grep(texts))

    def tests_beside(self, path: str) -> Iterator[tuple[str, bytes]]:
        folder = posixpath.dirname(path)
        for other, entry in self.store.entries(self.tree).items():
            is_beside = other != path and posixpath.dirname(other) == folder
            if is_beside and entry.mode in (FILE, EXECUTABLE) and self.is_test(other):
                yield other, self.store.read(entry.oid)

    def _grep(self, texts: Collection[str], *options: str) -> Iterator[tuple[str, str]]:
        patterns = encode("".join(f"{text}\n" for text in texts if text and "\n" not in text))
        if not patterns:
            return
        command = ("grep", "-I", "-z", "-F", "--threads=1", *options, "-f", "-", self.tree)
        try:
            found = self.store.git.run(*command, stdin=patterns)
        except GitError as error:
            if error.cause.endswith("exit 1"):  # git's way of saying no
                return
            raise
        for line in decode(found).split("\n")[:-1]:
            path, _, text = line.removeprefix(f"{self.tree}:").partition("\0")
            yield path, text
