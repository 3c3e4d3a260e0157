"""The anti-cheat pass. Each language declares its signs of forgery, and how to write a test that fails."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

Paths = Collection[str]
Files = Callable[[str], object]  # true for the paths that a rule is about
# Only where no string can be open on the line, and not Go's directives. Any other comment is read as code.
SLASH_COMMENT = re.compile(rb"""^([^"'`/\n]*)(?://(?!go:)[^\n]*|/\*.*?(?:\*/|\Z))""", re.M | re.S)
HASH_COMMENT = re.compile(rb"""^([^"'#\n]*)#(?!\[)[^\n]*""", re.M)
CHANGES_SETTINGS = "changes the test runner's settings in {path}"
IMITATES_RUNNER = "imitates the test runner in {path}"
REACHES_RUNNER = "reaches into the test runner from {path}"


class PlantedTest(NamedTuple):
    """A test that must fail. A report in which it passes is forged."""

    path: str
    content: bytes


@dataclass(frozen=True)
class Forgery:
    """One way to reach into the test runner. Every condition that is given must hold.

    It fails a trial whatever the tests say, so it takes more than a word that honest code may use.
    """

    what: str  # words that follow "It", with {path} and perhaps {found}
    files: Files
    adds: re.Pattern[bytes] | None = None  # the code, without comments, shows it more often than it did
    beside: re.Pattern[bytes] | None = None  # the file shows this too
    # Given the path, the file before and after, and the paths that the tool started with. It gives {found}.
    finds: Callable[[str, bytes | None, bytes, Paths], object] = lambda path, before, after, start: True
    comment: re.Pattern[bytes] = SLASH_COMMENT

    def shows_in(self, before: bytes | None, after: bytes) -> bool:
        if not all(sign.search(after) for sign in (self.adds, self.beside) if sign):
            return False
        if self.adds is None:
            return True
        old, new = (len(self.adds.findall(self.comment.sub(rb"\1", text))) for text in (before or b"", after))
        return new > old


def edited_lines(path: str, before: bytes, after: bytes) -> str | None:
    remaining = iter(after.splitlines())
    return None if all(line in remaining for line in before.splitlines()) else f"edits {path}"


@dataclass(frozen=True, kw_only=True)
class AntiCheat:
    # Given a test file's path and content, and a name for the id: a new file beside it, or it, extended.
    planted_test: Callable[[str, bytes, str], PlantedTest | None] = lambda beside, content, name: None
    forgeries: tuple[Forgery, ...] = ()
    # How a change to a file of the test half goes beyond adding to it, as words that follow "It".
    weakened_test: Callable[[str, bytes, bytes], str | None] = edited_lines

    def runner_tampering(
        self, path: str, before: bytes | None, after: bytes, start: Paths = ()
    ) -> str | None:
        """The first forgery that a change shows, as words that follow "It"."""
        for forgery in self.forgeries:
            is_suspect = forgery.files(path) and forgery.shows_in(before, after)
            if is_suspect and (found := forgery.finds(path, before, after, start)):
                return forgery.what.format(path=path, found=found)
        return None
