"""Finding the edits in a model's reply, however it decorated them."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

_SEARCH, _DIVIDER, _REPLACE = r"<{5,9} ?SEARCH>?\s*", r"={7}\s*", r">{5,9} ?REPLACE\s*"
_FENCE = re.compile(r"(`{3,}|~{3,})(.*)")
_LABEL = re.compile(r"^[#*`\s]*((file(name)?|path):)?[*`\s]*(\./)?|[*`:\s]*$", re.IGNORECASE)


class Edit(NamedTuple):
    path: str
    search: list[str] | None  # None for a whole file
    replacement: list[str]


class Broken(NamedTuple):
    problem: str


def read_edits(reply: str, known_paths: Container[str]) -> Iterator[Edit | Broken]:
    lines = reply.replace("\r\n", "\n").split("\n")
    path = None  # the latest one named; search blocks that follow each other share it
    just_named = False
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if re.fullmatch(_SEARCH, line):
            divider = _next(lines, position, _DIVIDER)
            end = _next(lines, divider + 1, _REPLACE)
            if end == len(lines) or not path:
                yield Broken("A search block has no end." if path else "A search block has no path.")
            else:
                yield Edit(path, lines[position:divider], lines[divider + 1 : end])
            position, just_named = end + 1, False
        elif fence := _FENCE.fullmatch(line):
            end = _closing(lines, position, fence[1])
            holds_blocks = _next(lines[:end], position, _SEARCH) < end
            if path and just_named and not holds_blocks:
                yield (
                    Edit(path, None, lines[position:end])
                    if end < len(lines)
                    else Broken(f"{path} is cut off.")
                )
                position = end + 1
            just_named = False
        elif line.strip():
            named = _path_in(line, known_paths)
            path, just_named = named or path, named is not None


def _path_in(line: str, known_paths: Container[str]) -> str | None:
    name = _LABEL.sub("", line)
    return name if name in known_paths or re.fullmatch(r"[\w./@+-]*[./][\w.@+-]*\w", name) else None


def _next(lines: list[str], start: int, pattern: str) -> int:
    return next((at for at in range(start, len(lines)) if re.fullmatch(pattern, lines[at])), len(lines))


def _closing(lines: list[str], start: int, opening: str) -> int:
    """A fence that names a language opens an inner block, as in a Markdown file or a docstring."""
    depth = 0
    for at in range(start, len(lines)):
        fence = _FENCE.fullmatch(lines[at].rstrip())
        if fence and fence[1].startswith(opening):
            if not fence[2] and depth == 0:
                return at
            depth += 1 if fence[2] else -1
    return len(lines)
