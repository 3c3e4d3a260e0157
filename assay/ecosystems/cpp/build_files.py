"""The statements of a Makefile or a meson.build that are about tests, told from the others."""

import posixpath
import re
from collections.abc import Callable, Iterator

from assay.ecosystems.cpp import registration
from assay.ecosystems.cpp.names import MAKE_SOURCES, MESON, SOURCES, is_cmake, names_tests
from assay.ecosystems.cpp.registration import Part, splice_parts

# A line with its continuations, and then those of its recipe.
MAKE_STATEMENT = re.compile(r"(?=.)(?:\\\n|[^\n])*\n?(?:\n*\t(?:\\\n|[^\n])*\n?)*", re.S)
MAKE_SIDES = re.compile(r"(?:(?:export|override) +)?([^#:=\n]+?) *(?:[+?!]?=|:+=?)([^#;\n]*)")
OF_THE_HARNESS = re.compile(r"check(-local|_[A-Z]+)?|\w*LOG_(COMPILER|DRIVER|(DRIVER_)?FLAGS)")
MESON_TOKEN = re.compile(r"'''.*?'''|'(?:\\.|[^'\\\n])*'|#[^\n]*|\w+|.", re.S)


def splitter(path: str) -> Callable[[str], list[Part]] | None:
    name = posixpath.basename(path)
    if name in MAKE_SOURCES:
        return make_parts
    return meson_parts if name == MESON else registration.parts if is_cmake(path) else None


def splice(path: str, old: str | None, new: str | None) -> str | None:
    return splice_parts(splitter(path) or registration.parts, old, new)


def make_parts(source: str) -> list[Part]:
    statements = {text: _make_sides(text) for text in MAKE_STATEMENT.findall(source)}
    lists = (right for left, right in statements.values() if left in (["TESTS"], ["check_PROGRAMS"]))
    programs = {re.sub(r"\W", "_", word) for words in lists for word in words}
    return [
        Part(
            (("", tuple(text.replace("\\\n", " ").split())),),
            text,
            _make_is_test(*statements[text], programs),
        )
        for text in MAKE_STATEMENT.findall(source)
    ]


def _make_sides(statement: str) -> tuple[list[str], list[str]]:
    """A variable and its value, or the targets of a rule and their prerequisites."""
    found = MAKE_SIDES.match(statement.replace("\\\n", " "))
    return (found[1].split(), found[2].split()) if found else ([], [])


def _make_is_test(left: list[str], right: list[str], programs: set[str]) -> bool:
    """`programs` are those that automake has as tests, spelt as in the names of their variables."""
    if not left:
        return False
    if all(names_tests(name) or OF_THE_HARNESS.fullmatch(name) for name in left):
        return True
    if left[0].endswith("_PROGRAMS"):
        return bool(right) and programs.issuperset(re.sub(r"\W", "_", word) for word in right)
    is_made_of_a_test = bool(right) and right[0].endswith((*SOURCES, ".o")) and names_tests(right[0])
    return left[0].rpartition("_")[0] in programs or (is_made_of_a_test and not left[0].isupper())


def meson_parts(source: str) -> list[Part]:
    return list(_meson_parts(_meson_statements(source)))


def _meson_statements(source: str) -> Iterator[list[str]]:
    """As tokens. One ends with the line on which its brackets are closed."""
    tokens: list[str] = []
    depth = 0
    for token in MESON_TOKEN.findall(source):
        tokens.append(token)
        depth += (token in "([{") - (token in ")]}")
        if token == "\n" and depth <= 0:
            yield tokens
            tokens, depth = [], 0
    if tokens:
        yield tokens


def _meson_parts(remaining: Iterator[list[str]]) -> Iterator[Part]:
    """Up to and including the statement that closes the current block."""
    for tokens in remaining:
        first, *rest = [token for token in tokens if token.strip() and token[0] != "#"] or [""]
        part = Part(((first, tuple(rest)),), "".join(tokens), _meson_is_test(first, rest))
        if first not in ("if", "foreach"):
            yield part
            if first in ("endif", "endforeach"):
                return
            continue
        block = [part, *_meson_parts(remaining)]
        heads = {each.meaning[0][0] for each in block}
        is_for_tests = (
            names_tests(" ".join(rest)) and "not" not in rest and heads.isdisjoint(("else", "elif"))
        )
        if is_for_tests or (first == "foreach" and "test" in heads):
            meaning = tuple(line for each in block for line in each.meaning)
            yield Part(meaning, "".join(each.text for each in block), True)
        else:
            yield from block


def _meson_is_test(first: str, rest: list[str]) -> bool:
    if first == "subdir" or rest[:3] == ["=", "executable", "("]:
        return names_tests(" ".join((first, *rest)))
    return names_tests(first)
