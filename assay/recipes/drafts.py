"""A job as its file spells it, before its scripts are read."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from assay.recipes import files
from assay.recipes.recipe import Service

# These stand in a text for what is not to be had, and spread to whatever is made from it.
SECRET = "__assay_secret__"
UNKNOWN = "__assay_unknown__"
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|(^|_)(KEY|AUTH|PAT)($|_)", re.I)
MOST_LEGS = 32  # of one matrix
MOST_NESTING = 8  # of files, templates and commands that call each other
LONGEST_VALUE = 8192
LONGEST_SCRIPT = 1 << 16

REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)(?:(:?[-=])([^{}]*))?\})")
SETTABLE = re.compile(r"(?!(PATH|HOME|SHELL|USER|TMPDIR|LD_PRELOAD)$|ASSAY_)[A-Za-z_]\w*", re.A)
VERSION = re.compile(r"\d+(?:\.\d+){0,2}")
LANGUAGES = {
    **dict.fromkeys(("python", "py"), "python"),
    **dict.fromkeys(("node", "node_js", "nodejs"), "node"),
    **dict.fromkeys(("go", "golang"), "go"),
    **dict.fromkeys(("java", "jdk", "openjdk", "eclipse-temurin", "amazoncorretto"), "java"),
    "rust": "rust",
}


@dataclass(frozen=True)
class Script:
    text: str
    folder: str | None = None  # from the root; None goes on where the last script ended
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Draft:
    source: str
    name: str
    scripts: list[Script] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    system_packages: list[str] = field(default_factory=list)
    services: list[Service] = field(default_factory=list)
    one_shell: bool = False  # what a script exports, the next one sees
    in_container: bool = False

    def add_version(self, language: str, text: str) -> None:
        if language in LANGUAGES and (version := VERSION.search(text)) and "pypy" not in text:
            self.versions.setdefault(LANGUAGES[language], version[0])

    def add_image(self, image: str) -> None:
        """The one that the job runs in."""
        name, _, tag = image.rpartition("/")[2].partition(":")
        self.add_version(name, tag)
        self.in_container = bool(name)


def is_known(text: str) -> bool:
    return SECRET not in text and UNKNOWN not in text


def known(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_known(value) and "\0" not in value}


def settable(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that a sandbox can be given."""
    return {name: value for name, value in known(variables).items() if SETTABLE.fullmatch(name)}


def unset(name: str) -> str:
    """A variable that no file sets is the CI system's own, or one of the project's secrets."""
    return SECRET if SECRET_NAME.search(name) else UNKNOWN


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """`$NAME`, `${NAME}` and `${NAME:-default}`."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if found[3]:
            return variables.get(name) or found[4]
        return variables.get(name, unset(name))

    return replace_all(REFERENCE, value, bounded(text), LONGEST_VALUE)


def replace_all(
    pattern: re.Pattern[str], value: Callable[[re.Match[str]], str], text: str, longest: int = LONGEST_SCRIPT
) -> str:
    """`sub`, for values that may be long and many: a text that outgrows `longest` is unknown."""
    pieces, size, position = [], len(text), 0
    for found in pattern.finditer(text):
        pieces += [text[position : found.start()], value(found)]
        size, position = size + len(pieces[-1]) - len(found[0]), found.end()
        if size > longest:
            return UNKNOWN
    return "".join([*pieces, text[position:]])


def bounded(value: str) -> str:
    return value if len(value) <= LONGEST_VALUE else UNKNOWN


def combinations(axes: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A matrix's legs. There may be very many, so take only some."""
    values = [files.items(axis) or [""] for axis in axes.values()]
    return (dict(zip(axes, leg, strict=True)) for leg in itertools.product(*values))


def flatten(value: Any, depth: int = MOST_NESTING) -> list[str]:
    """The strings of nested lists."""
    if isinstance(value, list) and depth:
        return [text for each in value for text in flatten(each, depth - 1)]
    return [value] if isinstance(value, str) else []
