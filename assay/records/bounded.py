"""Reading what users hand us, within stated limits, so that no file can exhaust the memory or the stack."""

import json
import re
import tomllib
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import webencodings

from assay.errors import InputError

LARGEST_MB = 256
DEEPEST = 100

_KEY = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY}\.){{{DEEPEST + 1}}}", re.M)


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {DEEPEST} deep, which is the limit")


def read_stream(stream: BufferedIOBase, origin: str, largest_mb: int = LARGEST_MB) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(1 << 20):
        size += len(piece)
        check_size(size, origin, largest_mb)
        pieces.append(piece)
    return b"".join(pieces)


def read_file(path: Path, largest_mb: int = LARGEST_MB) -> bytes:
    try:
        check_size(path.stat().st_size, str(path), largest_mb)
        with path.open("rb") as file:  # a pipe has no size until it is read
            return read_stream(file, str(path), largest_mb)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def decode_text(content: bytes, origin: str) -> str:
    """UTF-8, or the UTF-16 that Windows writes with a byte-order mark. The mark is left out."""
    try:
        return webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise InputError(
            f"{origin}, line {line}: this is not {error.encoding.upper()} ({error.reason}).",
            "Save the file as UTF-8.",
        ) from None


def check_size(size: int, origin: str, largest_mb: int = LARGEST_MB) -> None:
    if size > largest_mb << 20:
        raise InputError(f"{origin} is larger than {largest_mb} MB, which is the limit.")


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError, and nothing else, for text that it cannot take."""
    try:
        return _shallow(json.loads(text))
    except RecursionError:
        raise TooDeepError from None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, and nothing else, for text that it cannot take."""
    if _DEEP_KEY.search(text):  # tomllib's time and memory grow with the square of a dotted key's length
        raise TooDeepError
    try:
        return dict(_shallow(tomllib.loads(text)))
    except RecursionError:
        raise TooDeepError from None


def _shallow(document: Any) -> Any:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(DEEPEST):
        if not level:
            break
        values = (value for each in level for value in (each.values() if isinstance(each, dict) else each))
        level = [value for value in values if isinstance(value, (dict, list))]
    if level:
        raise TooDeepError
    return document
