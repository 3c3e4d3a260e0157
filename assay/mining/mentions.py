"""The files and folders that a file names. Paths are spelt much alike in every language."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.file_kinds import is_data
from assay.ecosystems.paths import matcher
from assay.gate import holds_inline_tests, splitter_of
from assay.history import Snapshot
from assay.history.git import decode
from assay.records.task import Protected

LARGEST_READER = 1 << 20
READ_AT_ONCE = 500
MOST_REMEMBERED = 100_000
CMAKE = re.compile(r"(^|/)CMakeLists\.txt$|\.cmake$")
SHELL = re.compile(r"\.(sh|bats)$")
PACKAGING = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|pom\.xml|build\.gradle.*)$"
)
NOT_PACKAGED = re.compile(
    r"""(exclude|ignore|omit|norecurse|test|lint|format)[\w:-]*["']?\s*[=:]\s*(\[[^\]]*\]|.*)""", re.I
)
# Languages that no ecosystem runs by itself, but that a build compiles into the product.
OTHER_SOURCE = re.compile(r"\.(vue|svelte|astro|pyx|pxd|pxi|lua|proto|cu|mm?|s|S|asm|f90|inc|zig|pl|r|R)$")
QUOTED = re.compile(r"""(?<=["'`])[^\s"'`]{1,300}(?=["'`])""")
UNQUOTED = re.compile(r"(?<![\w*./-])[\w*-]{0,100}[./][\w*./-]{1,300}")
WORD = re.compile(r"[\w*.-]+")
IMPORT = re.compile(
    r"""^\s*(from|import|use|mod|#\s*include|//go:embed)\s|\b(require|import)\(|\bfrom ["']"""
    r'|^\t(\w+ )?"[\w./-]+"$'  # in a Go block
)
BUILDS_A_PATH = re.compile(r"join|path|dir|folder|file|open|read|glob|load|resolve|walk|/|\\", re.I)
ONLY_STRINGS = re.compile(r"""\s*(["'][^"']*["'],?\s*)+\)?;?""")
READS = re.compile(
    r"read_?(file|text|bytes|string|all|to_string)|include_(str|bytes)|ifstream|\bopen\(", re.I
)
IN_TEMPORARY_FOLDER = re.compile(
    r"""(?:tmp|temp(?!l))\w*(?:\(\))?(?:[\s,/+(]+|\.join\w*\(|"[^"]*"|'[^']*')+""", re.I
)
ONE_FILE = re.compile(r"[\w./-]*\w\.\w+")
WILDCARD = re.compile(r"[*{}%$]")
ANY_WITH_SUFFIX = re.compile(r"(?:^|.*[*}%].*)(\.\w+)")


class Mentions(NamedTuple):
    names: frozenset[str]  # each part of each string that could be a path
    folders: frozenset[str]  # those on a line that builds a path
    listed: frozenset[str]  # those of them after which the path ends, or goes on with a wildcard
    read: frozenset[str]  # those on a line that reads a file
    suffixes: frozenset[str]  # from `*.golden`, or `name + ".golden"`
    imported: frozenset[str]


# Neighbouring commits share most files. By object id and path, and whether the file is a test.
_remembered: dict[tuple[str, str, bool], tuple[Mentions | None, Mentions | None]] = {}


@functools.lru_cache(maxsize=1 << 17)
def is_code(path: str) -> bool:
    return (
        not is_data(path)
        or bool(OTHER_SOURCE.search(path))
        or any(e.is_code(path) for e in ECOSYSTEMS.values())
    )


def can_name_files(path: str) -> bool:
    return is_code(path) or bool(CMAKE.search(path))


def has_both_halves(protected: Protected, path: str) -> bool:
    if not (can_name_files(path) and matcher(tuple(protected.mixed))(path)):
        return False
    return bool(CMAKE.search(path)) or holds_inline_tests(protected, path)


def scan(
    snapshot: Snapshot, protected: Protected, paths: list[str]
) -> Iterator[tuple[str, Mentions | None, Mentions | None]]:
    """What the tests in each file name, and what the rest of it does."""
    store, is_test = snapshot.store, matcher(protected.paths)
    keys = [(snapshot.files[path].oid, path, is_test(path)) for path in paths]
    known = {key: found for key in keys if (found := _remembered.get(key))}
    new = [key for key in keys if key not in known]
    sizes = store.sizes([oid for oid, _, _ in new]) if new else []
    new = [key for key, size in zip(new, sizes, strict=True) if size and size <= LARGEST_READER]
    for start in range(0, len(new), READ_AT_ONCE):
        batch = new[start : start + READ_AT_ONCE]
        for key, content in zip(batch, store.read_many([oid for oid, _, _ in batch]), strict=True):
            known[key] = (None, None) if b"\0" in content else _by_half(protected, key[1], decode(content))
    if len(_remembered) > MOST_REMEMBERED:
        _remembered.clear()
    _remembered.update(known)
    return ((path, *halves) for (_, path, _), halves in known.items())


def _by_half(protected: Protected, path: str, text: str) -> tuple[Mentions | None, Mentions | None]:
    unquoted = not is_code(path) or bool(SHELL.search(path))
    if matcher(protected.paths)(path):
        return _mentions(text, unquoted, of_test=True), None
    if has_both_halves(protected, path) and (splitter := splitter_of(protected, path)):
        tests, rest = splitter.splice(path, None, text), splitter.splice(path, text, None)
        in_tests = _mentions(tests or "", unquoted, of_test=True)
        return in_tests, _mentions(rest or "", unquoted, of_test=False)
    return None, _mentions(NOT_PACKAGED.sub("", text) if PACKAGING.search(path) else text, unquoted, False)


def _mentions(text: str, unquoted: bool, of_test: bool) -> Mentions:
    """`unquoted` is for a shell script, a template or a build file, whose paths need no quotes."""
    names, folders, listed, read, imported = (set[str]() for _ in range(5))
    builds_a_path = False
    for line in text.splitlines():
        if IMPORT.search(line):
            words = WORD.findall(line)
            imported.update(words, *(word.split(".") for word in words))
            if of_test and ".json" not in line:  # what a test imports is what it tests
                continue
        strings = QUOTED.findall(line) + (UNQUOTED.findall(line) if unquoted else [])
        if strings and of_test and not unquoted:
            strings = QUOTED.findall(IN_TEMPORARY_FOLDER.sub(" ", line))
        if of_test and (strings or line.endswith("(")):
            builds_a_path = bool(
                BUILDS_A_PATH.search(line) or (builds_a_path and ONLY_STRINGS.fullmatch(line))
            )
        for string in strings:
            parts = [part for part in re.split(r"[/\\]", string) if part]
            # The whole path of one file gives the product no other file of that folder.
            names.update(parts[-1:] if not of_test and ONE_FILE.fullmatch(string) else parts)
            if not of_test:
                names.update(string.split("."))  # as in `resources.files("shop.data")`
            elif builds_a_path:
                folders.update(parts)
                listed.update([part for part in parts if not WILDCARD.search(part)][-1:])
                read.update(parts if READS.search(line) else ())
    suffixes = (ANY_WITH_SUFFIX.fullmatch(name) for name in (*names, *imported) if "." in name)
    return Mentions(*map(frozenset, (names, folders, listed, read, (s[1] for s in suffixes if s), imported)))
