"""The files and folders that a text names. Paths are spelt much alike in every language."""

import functools
import re
from typing import NamedTuple

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.paths import is_data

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


@functools.lru_cache(maxsize=1 << 17)
def is_code(path: str) -> bool:
    return (
        not is_data(path)
        or bool(OTHER_SOURCE.search(path))
        or any(e.speaks(path) for e in ECOSYSTEMS.values())
    )


def mentions(text: str, unquoted: bool, of_test: bool) -> Mentions:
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
