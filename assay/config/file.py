"""Reading `assay.toml` as people save it, and naming the line or key when it is wrong."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from assay.errors import InputError
from assay.records.bounded import check_size, decode_text, parse_toml, read_file

FILE_NAME = "assay.toml"
TOP_LEVEL_KEYS = ("limits", "environment", "override", "tools", "baseline", "judge", "rewording", "prices")
_LARGEST_MB = 1


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class ConfigFile:
    """Each command reads only the tables that it uses."""

    origin: str = FILE_NAME
    text: str = ""
    tables: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_file(path, _LARGEST_MB), str(path))

    @classmethod
    def parse(cls, content: bytes, origin: str) -> Self:
        check_size(len(content), origin, _LARGEST_MB)
        text = re.sub(r"\r\n?", "\n", decode_text(content, origin))
        try:
            config = cls(origin, text, parse_toml(text))
        except ValueError as error:
            raise InputError(f"{origin} is not valid TOML: {error}{_culprit(text, error)}") from None
        for key in config.tables:
            if key not in TOP_LEVEL_KEYS:
                raise InputError(f"{config._place((key,))} is unknown.", _suggestion(key, TOP_LEVEL_KEYS))
        return config

    def validate(self, model: type[T]) -> T:
        """The top-level tables that `model` has fields for."""
        try:
            return model.model_validate(
                {key: self.tables[key] for key in model.model_fields & self.tables.keys()}
            )
        except ValidationError as error:
            raise self._explain(error.errors()[0], model) from None

    def _explain(self, problem: ErrorDetails, model: type[BaseModel]) -> InputError:
        place = self._place(problem["loc"])
        if problem["type"] == "extra_forbidden":
            tables = model.model_json_schema().get("$defs", {}).values()
            known = {key for table in tables for key in table.get("properties", ())}
            key = str(problem["loc"][-1])
            misplaced = f"`{key}` belongs under another table; see docs/configuration.md."
            return InputError(f"{place} is unknown.", misplaced if key in known else _suggestion(key, known))
        message = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
        return InputError(f"{place}: {message.replace('valid dictionary', 'table')}.")

    def _place(self, location: tuple[int | str, ...]) -> str:
        """Find each key of the path after the one before it."""
        position = None
        for previous, step in zip(("", *location), location, strict=False):
            if isinstance(step, int):
                pattern, nth = rf"^[ \t]*\[\[[ \t]*({re.escape(str(previous))})", step
            else:
                pattern, nth = rf"""^(?:[^#\n]*?[\s\[.{{,"'])??({re.escape(step)})["']?[ \t]*[=\].]""", 0
            found = [
                m.start(1) for m in re.finditer(pattern, self.text, re.M) if m.start(1) >= (position or 0)
            ]
            position = found[nth] if nth < len(found) else position
        line = "" if position is None else f", line {self.text.count(chr(10), 0, position) + 1}"
        return f"{self.origin}{line}: `{'.'.join(step for step in location if isinstance(step, str))}`"


def _culprit(text: str, error: ValueError) -> str:
    """The character that tomllib points to, as it may be one that cannot be seen, such as a hard space."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return f", at {found!a}" if found else ""


def _suggestion(key: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(key.lower().replace("-", "_"), list(known), n=1)
    return f"Did you mean `{close[0]}`?" if close else "docs/configuration.md lists every setting."
