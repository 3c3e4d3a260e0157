"""Sorting paths into tests, source that runs, and the rest."""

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
LANGUAGES = {
    "go": "Go",
    "rs": "Rust",
    "java": "Java",
    "kt": "Kotlin",
    "scala": "Scala",
    "rb": "Ruby",
    "php": "PHP",
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), "JavaScript"),
    **dict.fromkeys(("ts", "tsx"), "TypeScript"),
    **dict.fromkeys(("cc", "cpp", "cxx"), "C++"),
    "c": "C",
    "cs": "C#",
    "swift": "Swift",
    **dict.fromkeys(("ex", "exs"), "Elixir"),
    "dart": "Dart",
    **dict.fromkeys(("sh", "bats"), "shell"),
}
# No change to these three kinds of path alone turns a test green.
# Folders that lie beside the product, unless the repository shows one to be a package of that name.
ASIDE = re.compile(r"(docs?|examples?|bench|benches|benchmarks?|changelog\.d|changes|news|releasenotes|ci)/")
PROSE = re.compile(r"\.(md|rst|adoc|png|jpe?g|gif|svg|ico)$|^[^/]*\.(txt|in|ya?ml)$")
# Repository upkeep, type stubs and dependency lists.
UPKEEP = re.compile(
    r"""
      (^|/)\.[^/]*(/|$)
    | \.(pyi|d\.[cm]?ts|lock|cff)$
    | (^|/)(requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in))$
    | (^|/)(LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG)|HISTORY|NEWS|README|CONTRIBUT\w+)(\.\w+)?$
    | (^|/)(tox\.(ini|toml)|noxfile\.py|mypy\.ini|ruff\.toml|Pipfile|py\.typed)$
    | (^|/)(go\.(mod|sum|work|work\.sum)|package(-lock)?\.json|pnpm-lock\.yaml|Cargo\.toml|pom\.xml)$
    | (^|/)((build|settings)\.gradle(\.kts)?|gradlew(\.bat)?|gradle/.*|gradle\.properties)$
    | (^|/)(jest|vitest|vite|eslint|prettier)\.([\w-]+\.)*(config|setup|workspace)\.[\w.-]+$
    | (^|/)(npm-shrinkwrap\.json|pnpm-workspace\.yaml|[jt]sconfig[\w.-]*\.json)$ | \.test-d\.[cm]?tsx?$
    | ^(Makefile|Dockerfile|setup\.py|setup\.cfg|pyproject\.toml)$
    """,
    re.VERBOSE,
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


@functools.lru_cache(maxsize=1 << 17)
def is_inert(path: str, packages: frozenset[str] = frozenset()) -> bool:
    """`packages` are the top-level folders that hold source, whatever their names suggest."""
    is_aside = (aside := ASIDE.match(path)) and aside[1] not in packages
    return bool(is_aside or PROSE.search(path) or UPKEEP.search(path))


def language(path: str) -> str | None:
    """The language of a file that is not Python."""
    return LANGUAGES.get(path.rpartition(".")[2])


def is_data(path: str) -> bool:
    """In no programming language that Assay knows."""
    return not language(path) and not path.endswith(".py")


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
