"""Lenient readers for a project's configuration. A broken file in its history must not stop a mine."""

import configparser
import functools
from typing import Any

import yaml as pyyaml

from assay.history import Snapshot
from assay.records.bounded import DEEPEST, parse_toml

LARGEST_CHARACTERS = 1 << 19
MOST_YAML_NODES = 100_000  # with each alias counted as what it stands for


def toml(snapshot: Snapshot, path: str) -> dict[str, Any]:
    return _parse_toml(snapshot.text(path))


@functools.lru_cache(maxsize=32)
def _parse_toml(source: str) -> dict[str, Any]:
    try:
        return parse_toml(source)
    except ValueError:
        return {}


def ini(source: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[method-assign,assignment]
    try:
        parser.read_string(source)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def text(snapshot: Snapshot, path: str) -> str:
    """Empty for a file too large to have been written by hand."""
    content = snapshot.text(path)
    return content if len(content) <= LARGEST_CHARACTERS else ""


def yaml(snapshot: Snapshot, path: str) -> dict[str, Any]:
    """Every scalar is its text, so `3.10` is not 3.1 and `on` is not true. Tags mean nothing."""
    return _parse_yaml(text(snapshot, path))


@functools.lru_cache(maxsize=64)
def _parse_yaml(source: str) -> dict[str, Any]:
    try:
        if not _is_bounded(source):
            return {}
        documents = list(pyyaml.load_all(source, _TextLoader))
    except pyyaml.YAMLError:
        return {}
    return table(documents[-1]) if documents else {}


class _TextLoader(pyyaml.CBaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        own = super().construct_mapping(node, deep)
        merged: dict[Any, Any] = {}
        for inherited in reversed(items(own.pop("<<", []))):
            merged |= table(inherited)
        return merged | own


def _is_bounded(source: str) -> bool:
    """Measured on the stream of events, before anything is built."""
    nodes = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in pyyaml.parse(source, _TextLoader):
        if isinstance(event, pyyaml.CollectionStartEvent):
            unclosed.append((event.anchor, nodes, characters))
            nodes += 1
        elif isinstance(event, pyyaml.CollectionEndEvent):
            anchor, nodes_before, characters_before = unclosed.pop()
            anchored[anchor] = (nodes - nodes_before, characters - characters_before)
        elif isinstance(event, pyyaml.ScalarEvent | pyyaml.AliasEvent):
            if isinstance(event, pyyaml.ScalarEvent):
                anchored[event.anchor] = (1, len(event.value))
            more_nodes, more_characters = anchored.get(event.anchor, (0, 0))
            nodes, characters = nodes + more_nodes, characters + more_characters
        if len(unclosed) > DEEPEST or nodes > MOST_YAML_NODES or characters > 8 * LARGEST_CHARACTERS:
            return False
    return True


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    """A list, where one item may also be written without it."""
    found = dig(value, *keys)
    return found if isinstance(found, list) else [found] if found else []


def scalars(value: Any, *keys: str) -> dict[str, str]:
    """The strings of a table, or of a list of `NAME=value`."""
    pairs = (line.partition("=") for line in strings(value, *keys))
    listed = {name: content for name, sign, content in pairs if sign}
    return listed | {name: each for name, each in table(value, *keys).items() if isinstance(each, str)}


def strings(value: Any, *keys: str) -> list[str]:
    """A list's strings, or a string's lines."""
    found = dig(value, *keys)
    listed = found.splitlines() if isinstance(found, str) else found if isinstance(found, list) else []
    return [item.strip() for item in listed if isinstance(item, str) and item.strip()]


def string(value: Any, *keys: str) -> str:
    found = dig(value, *keys)
    return found.strip() if isinstance(found, str) else ""
