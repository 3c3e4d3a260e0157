"""Lenient readers for a project's configuration. A broken file in its history must not stop a mine."""

import configparser
import functools
from typing import Any

from assay.history import Snapshot
from assay.records.bounded import parse_toml


def toml(snapshot: Snapshot, path: str) -> dict[str, Any]:
    return _parse_toml(snapshot.text(path))


@functools.lru_cache(maxsize=32)
def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except ValueError:
        return {}


def ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[method-assign,assignment]
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def strings(value: Any, *keys: str) -> list[str]:
    """A list's strings, or a string's lines."""
    found = dig(value, *keys)
    items = found.splitlines() if isinstance(found, str) else found if isinstance(found, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def string(value: Any, *keys: str) -> str:
    found = dig(value, *keys)
    return found.strip() if isinstance(found, str) else ""
