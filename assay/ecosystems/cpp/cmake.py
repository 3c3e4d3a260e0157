"""A project's CMake files, read without running them. It only steers; CMake's own answers decide."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from assay.ecosystems.cpp.names import LISTS
from assay.ecosystems.cpp.syntax import CMakeCommand, commands
from assay.ecosystems.cpp.vendored import is_framework
from assay.history import Snapshot

Condition = tuple[str, ...]
TRUTHS = {
    **dict.fromkeys(("ON", "TRUE", "YES", "1", "UNIX", "LINUX"), True),
    **dict.fromkeys(("OFF", "FALSE", "NO", "0", "WIN32", "MSVC", "MINGW", "APPLE", "ANDROID"), False),
}
HERE = ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR")
TOP = ("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR")


class Invocation(NamedTuple):
    name: str
    arguments: tuple[str, ...]  # with the variables filled in that have a plain value
    conditions: tuple[Condition, ...]  # all hold where it runs


class CMakeProject:
    def __init__(self, project: Snapshot) -> None:
        self._project = project
        self._values = dict.fromkeys(TOP, "/")
        self.files: set[str] = set()
        self.commands = list(self._read(LISTS, "", ()))

    def named(self, *names: str) -> list[Invocation]:
        return [command for command in self.commands if command.name in names and command.arguments]

    def _read(self, path: str, folder: str, outer: tuple[Condition, ...]) -> Iterator[Invocation]:
        if path in self.files or is_framework(self._project, path):
            return
        self.files.add(path)
        branches: list[list[Condition]] = []  # for each open `if`, the conditions so far
        for command in commands(self._project.text(path)):
            self._values |= zip(HERE, (f"/{folder}", f"/{posixpath.dirname(path)}"), strict=True)
            _follow_branches(branches, command)
            inner = (c for *failed, met in branches for c in (*(("NOT", "(", *f, ")") for f in failed), met))
            invocation = Invocation(command.name, tuple(map(self._fill, command.arguments)), (*outer, *inner))
            yield invocation
            match invocation:
                case ("set", (name, value) | (name, value, "CACHE", *_), _):
                    self._values[name] = value
                case ("project", (name, *_), _):
                    self._values["PROJECT_NAME"] = name
                case ("add_subdirectory", (name, *_), conditions):
                    below = _join(folder, name)
                    yield from self._read(posixpath.join(below, LISTS), below, conditions)
                case ("include", (name, *_), conditions):
                    yield from self._read(self._included(folder, name), folder, conditions)

    def _fill(self, argument: str) -> str:
        return re.sub(r"\$\{([\w.-]+)\}", lambda match: self._values.get(match[1], match[0]), argument)[:2000]

    def _included(self, folder: str, name: str) -> str:
        modules = (path for path in self._project.files if f"/{path}".endswith(f"/{name}.cmake"))
        return next(modules, _join(folder, name))


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(f"/{folder}", name)).lstrip("/")


def _follow_branches(branches: list[list[Condition]], command: CMakeCommand) -> None:
    if command.name in ("if", "function", "macro"):  # whether a function is called is not known
        branches.append([command.arguments if command.name == "if" else ()])
    elif branches and command.name in ("elseif", "else"):
        branches[-1].append(command.arguments if command.name == "elseif" else ("TRUE",))
    elif branches and command.name in ("endif", "endfunction", "endmacro"):
        branches.pop()


def holds(condition: Condition, options: Mapping[str, bool]) -> bool | None:
    """None where it depends on more than the options."""
    for operator, decisive in (("OR", True), ("AND", False)):
        if len(terms := _split(condition, operator)) > 1:
            values = {holds(term, options) for term in terms}
            return decisive if decisive in values else None if None in values else not decisive
    match condition:
        case ("NOT", *rest):
            value = holds(tuple(rest), options)
            return None if value is None else not value
        case ("(", *inner, ")"):
            return holds(tuple(inner), options)
        case (word,):
            return options.get(word.strip("${}"), TRUTHS.get(word.upper()))
    return None


def _split(condition: Condition, operator: str) -> list[Condition]:
    terms: list[Condition] = [()]
    depth = 0
    for word in condition:
        depth += (word == "(") - (word == ")")
        if word == operator and not depth:
            terms.append(())
        else:
            terms[-1] += (word,)
    return terms
