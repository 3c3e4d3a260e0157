"""The commands of a CMake file that register and configure tests, told from those that build the product."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from assay.ecosystems.cpp.names import FRAMEWORK, SOURCES, names_tests, words
from assay.ecosystems.cpp.syntax import CLOSES, OPENS, CMakeCommand, commands

ABOUT_ITS_FIRST_ARGUMENT = re.compile(
    r"add_(executable|subdirectory|dependencies|custom_target)|target_\w+|set(_target_properties|_property)?"
    r"|include|find_package|fetchcontent_\w+"
)
NEGATIONS = {"not", "no", "disable", "skip", "without"}


class Part(NamedTuple):
    """One command, or a whole block that is only about tests."""

    meaning: tuple[tuple[str, tuple[str, ...]], ...]
    text: str
    is_test: bool


def splice(path: str, old: str | None, new: str | None) -> str | None:
    return splice_parts(parts, old, new)


def splice_parts(split: Callable[[str], list[Part]], old: str | None, new: str | None) -> str | None:
    before, after = split(old or ""), split(new or "")
    if _half(before, True) == _half(after, True):
        return old
    if _half(before, False) == _half(after, False):
        return new
    matcher = SequenceMatcher(None, [p.meaning for p in before], [p.meaning for p in after], autojunk=False)
    kept: list[Part] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        kept += _merged(before[old_start:old_end], after[new_start:new_end])
    return "".join(part.text if part.text.endswith("\n") else f"{part.text}\n" for part in kept)


def parts(source: str) -> list[Part]:
    found = commands(source)
    programs = {c.arguments[0] for c in found if c.name == "add_executable" and _builds_tests(c)}
    return list(_parts(iter(found), programs))


def _merged(before: list[Part], after: list[Part]) -> list[Part]:
    """The product's parts from before and the tests' from after, in the order that after has."""
    product = [part for part in before if not part.is_test]
    merged = []
    for index, part in enumerate(after):
        if part.is_test:
            merged.append(part)
        else:
            count = len(product) if all(later.is_test for later in after[index + 1 :]) else 1
            merged += product[:count]
            del product[:count]
    return product + merged


def _half(found: list[Part], is_test: bool) -> list[object]:
    return [part.meaning for part in found if part.is_test is is_test]


def _parts(remaining: Iterator[CMakeCommand], programs: set[str]) -> Iterator[Part]:
    """Up to and including the command that closes the current block."""
    for command in remaining:
        part = Part(((command.name, command.arguments),), command.text, _is_test(command, programs))
        if command.name not in OPENS:
            yield part
            if command.name in CLOSES:
                return
            continue
        block = [part._replace(is_test=False), *_parts(remaining, programs)]
        body = block[1:-1]
        has_branches = any(each.meaning[0][0] in ("else", "elseif") for each in body)
        if (_opens_tests(command) and not has_branches) or (body and all(each.is_test for each in body)):
            meaning = tuple(line for each in block for line in each.meaning)
            yield Part(meaning, "".join(each.text for each in block), True)
        else:
            yield from block


def _opens_tests(command: CMakeCommand) -> bool:
    heading = " ".join(command.arguments if command.name == "if" else command.arguments[:1])
    return names_tests(heading) and NEGATIONS.isdisjoint(words(heading)) and "OR" not in command.arguments


def _builds_tests(command: CMakeCommand) -> bool:
    sources = [argument for argument in command.arguments if argument.endswith(SOURCES)]
    return any(map(names_tests, (*command.arguments[:1], *sources)))


def _is_test(command: CMakeCommand, programs: set[str]) -> bool:
    if re.search("test_?big_?endian", command.text, re.I):  # a check of the platform
        return False
    if names_tests(command.name):  # add_test, enable_testing, gtest_discover_tests, a function of its own
        return True
    subjects = command.arguments[: 2 if command.name == "set_property" else 1]
    return bool(ABOUT_ITS_FIRST_ARGUMENT.fullmatch(command.name)) and any(
        change in programs or names_tests(change) or FRAMEWORK.search(change) for change in subjects
    )
