"""Lenient reading of a project's YAML. A broken file in its history stops nothing."""

from collections.abc import Iterator
from typing import Any

import yaml


def read_yaml(text: str) -> dict[str, Any]:
    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def mappings(document: object) -> Iterator[dict[str, Any]]:
    """At any depth, in the order of the text. Each comes once, however many aliases lead to it."""
    waiting, seen = [document], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            waiting += reversed(value.values() if isinstance(value, dict) else value)
            if isinstance(value, dict):
                yield value
