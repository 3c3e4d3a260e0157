"""What all stored records share: a format version, a content hash, and safe reading and writing."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from assay.errors import InputError
from assay.records.bounded import check_size, parse_json

FORMAT_VERSION = 1
PARTIAL_SUFFIX = ".partial"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Stored(Record):
    """A record that is a whole file, or a whole line of one."""

    format_version: int = FORMAT_VERSION

    def to_json(self, indent: int | None = 2) -> str:
        # The standard encoder escapes the surrogates that stand for non-UTF-8 bytes; pydantic's refuses them.
        return json.dumps(self.model_dump(), indent=indent) + "\n"

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_json().encode())

    @classmethod
    def from_json(cls, text: str | bytes, origin: str) -> Self:
        try:
            fields = parse_json(text)
        except ValueError as error:
            raise InputError(f"{origin} is not valid JSON: {error}") from None
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{origin} has no format_version, so Assay did not write it.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{origin} has format version {version}; this release reads up to {FORMAT_VERSION}.",
                "Upgrade Assay.",
            )
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise InputError(f"{origin} is damaged: {field}: {first['msg']}") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            check_size(path.stat().st_size, str(path))
            return cls.from_json(path.read_bytes(), str(path))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{path} is missing.") from None


def digest(*parts: object) -> str:
    """Hash records, bytes and plain data.

    Fields at their default are left out, so a field added by a later release changes no stored hash.
    """
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True, exclude={"format_version"})
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    raise TypeError(f"cannot hash a {type(value).__name__}")


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, even after a crash or on a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
