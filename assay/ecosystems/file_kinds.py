"""Telling code, data and inert files by their paths, with what the ecosystems declare."""

import functools
import re

from assay.config.registry import MODULES
from assay.ecosystems import ECOSYSTEMS

# No ecosystem runs these.
OTHER_LANGUAGES = {
    ".scala": "Scala",
    ".rb": "Ruby",
    ".php": "PHP",
    ".cs": "C#",
    ".swift": "Swift",
    ".dart": "Dart",
    **dict.fromkeys((".ex", ".exs"), "Elixir"),
    **dict.fromkeys((".sh", ".bats"), "shell"),
}
OTHER_MANIFESTS = ("Gemfile", "composer.json", "Package.swift", "mix.exs", "pubspec.yaml", "Makefile")
# No change to these three kinds of path alone turns a test green.
# Folders that lie beside the product, unless the repository shows one to be a package of that name.
ASIDE = re.compile(r"(docs?|examples?|bench|benches|benchmarks?|changelog\.d|changes|news|releasenotes|ci)/")
PROSE = re.compile(r"\.(md|rst|adoc|png|jpe?g|gif|svg|ico)$|^[^/]*\.(txt|in|ya?ml)$")
_UPKEEP = (
    r"(^|/)\.[^/]*(/|$)",
    r"\.(lock|cff)$",
    r"(^|/)(LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG)|HISTORY|NEWS|README|CONTRIBUT\w+)(\.\w+)?$",
    r"^(Makefile|Dockerfile)$",
)

Names = tuple[str, ...]  # of the registered ecosystems, as the key of what is derived from them


def is_inert(path: str, packages: frozenset[str] = frozenset()) -> bool:
    """`packages` are the top-level folders that hold source, whatever their names suggest."""
    return _is_inert(path, packages, tuple(MODULES))


def is_upkeep(path: str) -> bool:
    """A repository's upkeep, type stubs and lists of dependencies."""
    return bool(_upkeep(tuple(MODULES)).search(path))


def languages() -> dict[str, str]:
    """By suffix."""
    return _languages(tuple(MODULES))


def language(path: str) -> str | None:
    return languages().get(path[path.rfind(".") :])


def is_data(path: str) -> bool:
    """In no programming language that Assay knows."""
    return not language(path)


def manifests() -> tuple[str, ...]:
    return tuple(name for each in ECOSYSTEMS.values() for name in each.manifests)


@functools.lru_cache(maxsize=1 << 17)
def _is_inert(path: str, packages: frozenset[str], names: Names) -> bool:
    is_aside = (aside := ASIDE.match(path)) and aside[1] not in packages
    return bool(is_aside or PROSE.search(path) or _upkeep(names).search(path))


@functools.cache
def _upkeep(names: Names) -> re.Pattern[str]:
    return re.compile("|".join((*_UPKEEP, *(each for name in names for each in ECOSYSTEMS[name].inert))))


@functools.cache
def _languages(names: Names) -> dict[str, str]:
    declared = (pair for name in names for pair in ECOSYSTEMS[name].suffixes.items())
    return OTHER_LANGUAGES | {suffix: language for language, suffixes in declared for suffix in suffixes}
