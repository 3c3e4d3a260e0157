"""CMake's language, as far as finding its commands."""

import re
from typing import NamedTuple

_BRACKET = r"\[(?P<{0}>=*)\[.*?\](?P={0})\]"
TOKEN = re.compile(
    rf"(?P<comment>#(?:{_BRACKET.format('c')}|[^\n]*))|{_BRACKET.format('b')}"
    r'|"(?:\\.|[^"\\])*"|[()]|(?:\\.|[^\s()#"\\\ufeff])+',
    re.S,
)
OPENS = ("if", "foreach", "while", "function", "macro", "block")
CLOSES = tuple(f"end{name}" for name in OPENS)


class CMakeCommand(NamedTuple):
    name: str  # in lower case
    arguments: tuple[str, ...]  # without their quotes
    text: str  # with the comments before it, and its line's end


def commands(source: str) -> list[CMakeCommand]:
    """Their texts add up to the source, but for what follows the last one."""
    found: list[CMakeCommand] = []
    name, depth, start = "", 0, 0
    arguments: list[str] = []
    for match in TOKEN.finditer(source):
        word = match[0]
        if match["comment"]:
            continue
        depth += (word == "(") - (word == ")" and depth > 0)
        if depth == 0 and word == ")":
            rest = re.compile(r"[ \t]*(#(?!\[)[^\n]*)?\r?\n|").match(source, match.end())
            end = rest.end() if rest else match.end()
            found.append(CMakeCommand(name.lower(), tuple(arguments[1:]), source[start:end]))
            arguments, start = [], end
        elif depth == 0:
            name = word
        else:
            arguments.append(word[1:-1] if word.startswith('"') else word)
    return found
