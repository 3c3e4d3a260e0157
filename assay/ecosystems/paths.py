"""Matching paths, and finding the way between them."""

import functools
import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator

from pathspec import GitIgnoreSpec

TEST_FOLDERS = ("tests/", "test/", "/testing/", "testdata/", "__tests__/", "__snapshots__/")
# Recognised so that such a change counts as Assay's gap, not as a commit without tests.
FOREIGN_TESTS = (
    *("*_spec.rb", "*_test.rb", "*Test.php", "*Tests.cs", "*.Tests/", "*Tests.swift"),
    *("*_test.exs", "*_test.dart", "*.bats"),
)


@functools.lru_cache(maxsize=64)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches gitignore patterns. The last one that matches decides."""
    rules = [(rule.regex, rule.include) for rule in GitIgnoreSpec.from_lines(patterns).patterns][::-1]

    @functools.lru_cache(maxsize=1 << 17)
    def matches(path: str) -> bool:
        line = path.replace("\n", " ")  # the patterns' dots stop at a newline
        return next((bool(include) for regex, include in rules if regex and regex.search(line)), False)

    return matches


def literal(path: str) -> str:
    """A pattern for just this path."""
    return "/" + re.sub(r"([\[\]*?\\ ])", r"\\\1", path)


def with_braces_expanded(glob: str) -> list[str]:
    """`*.{js,ts}` is two globs."""
    if braces := re.search(r"\{([^{}]*)\}", glob):
        options = (glob.replace(braces[0], option, 1) for option in braces[1].split(","))
        return [each for option in options for each in with_braces_expanded(option)]
    return [glob]


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with the root."""
    while path:
        path = posixpath.dirname(path)
        yield path


def nearest(files: Container[str], path: str, *names: str) -> str | None:
    """The nearest folder above a path that holds a file with one of these names."""
    holding = (f for f in ancestors(path) if any(posixpath.join(f, name) in files for name in names))
    return next(holding, None)


def relative(paths: Iterable[str], folder: str) -> tuple[str, ...]:
    return tuple(sorted(posixpath.relpath(f"/{path}", f"/{folder}") for path in paths))
