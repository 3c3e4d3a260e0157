"""Rows of JSON as other programs write them: a line each or a list, packed with gzip or not."""

import ast
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from assay.errors import InputError
from assay.records.bounded import TooDeepError, decode_text, parse_json, read_stream

_CHARACTERS_SHOWN = 12
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Row(NamedTuple):
    place: str  # the file and the line
    fields: dict[str, Any]

    def text(self, field: str) -> str:
        if field not in self.fields:
            raise InputError(f"{self.place}: `{field}` is missing.")
        if not isinstance(value := self.fields[field], str):
            raise InputError(f"{self.place}: `{field}` must be text.")
        return value

    def test_ids(self, field: str) -> tuple[str, ...]:
        """A list, or a list as text: published files have JSON's, and a data frame prints Python's."""
        ids = self.fields.get(field) or []
        ids = _list_in(ids) if isinstance(ids, str) else ids
        if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
            raise InputError(f"{self.place}: `{field}` must be a list of test ids.")
        return tuple(ids)


def _list_in(text: str) -> object:
    with suppress(ValueError):
        return parse_json(text)
    # numpy prints no commas, and Python would read its names as one.
    if not re.search(r"""['"]\s+['"]""", _QUOTED.sub("''", text)):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(text.strip())
    return None


def read_rows(content: bytes, origin: str, key: str) -> Iterator[Row]:
    """A file may also be `{"tasks": [...]}`, or an object of rows whose keys stand for the field `key`."""
    text = re.sub(r"\r\n?", "\n", decode_text(_unpacked(content, origin), origin))
    for place, fields in _values(text, origin, key):
        if not isinstance(fields, dict):
            raise InputError(f"{place} is not a JSON object.")
        yield Row(place, fields)


def _unpacked(content: bytes, origin: str) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
            return read_stream(packed, f"{origin}, unpacked,")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{origin} is a damaged gzip file: {error}.") from None


def _values(text: str, origin: str, key: str) -> Iterator[tuple[str, object]]:
    try:
        whole = parse_json(text)
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and re.match(r'\s*(\[|\{\s*(\n|"tasks"))', text):
            raise _invalid(f"{origin}, line {error.lineno}", error) from None
        if isinstance(error, TooDeepError):
            raise InputError(f"{origin} cannot be read: {error}.") from None
        yield from _lines(text, origin)
        return
    if isinstance(whole, dict) and whole and all(isinstance(row, dict) for row in whole.values()):
        yield from ((f"{origin}, under {name!r}", {key: name} | row) for name, row in whole.items())
        return
    listed = whole.get("tasks") if isinstance(whole, dict) else whole
    if not isinstance(listed, list):
        yield f"{origin}, line {text.count(chr(10), 0, len(text) - len(text.lstrip())) + 1}", whole
        return
    lines = _entry_lines(text, whole is listed)
    for number, row in enumerate(listed, 1):
        yield f"{origin}, line {next(lines, 1)}, entry {number}", row


def _lines(text: str, origin: str) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                value = parse_json(line)
            except ValueError as error:
                raise _invalid(f"{origin}, line {number}", error) from None
            yield f"{origin}, line {number}", value


def _invalid(place: str, error: ValueError) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{place} is not valid JSON: {error}.")
    found = error.doc[error.pos : error.pos + _CHARACTERS_SHOWN].partition("\n")[0]
    return InputError(
        f"{place} is not valid JSON: {error.msg}{f', at {found!a}' if found else ''}.",
        "JSON takes no comment, code fence or trailing comma.",
    )


def _entry_lines(text: str, bare: bool) -> Iterator[int]:
    opening = re.search(r"\[" if bare else r'(?<!\\)"tasks"\s*:\s*\[', text)
    position, counted, line = opening.end() if opening else len(text), 0, 1
    while (start := re.compile(r"[^\s,]").search(text, position)) and start[0] != "]":
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        yield line
        position = json.JSONDecoder().raw_decode(text, counted)[1]
