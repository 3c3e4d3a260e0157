"""Well-known tools, kept as data: each folder holds a `preset.toml` and the lock of its packages."""

import json
import tomllib
from pathlib import Path
from typing import Literal

from assay.config.tools import ProtocolName
from assay.errors import InputError
from assay.records.base import Record, Stored

FOLDER = Path(__file__).parent
PYTHON = "3.12"
LOCK_NAMES = {"pip": "requirements.txt", "npm": "package-lock.json"}


class Preflight(Record):
    """How a scripted model gets this tool to edit a file."""

    edits_by: Literal["shell", "whole-file"] = "shell"
    arguments: tuple[str, ...] = ()
    last_command: str | None = None  # for a tool that goes on until it is told to stop


class EditSigns(Record):
    """Patterns that tell from a tool's output how its model's edits went."""

    format: str  # its group is the format's name
    malformed: str


class Preset(Stored):
    name: str
    installer: Literal["pip", "npm"]
    package: str
    version: str
    constraints: tuple[str, ...] = ()
    protocol: ProtocolName
    endpoint: str
    api_key_env: str
    instruction_files: tuple[str, ...] = ()
    command: str  # for sh; "$@" is the user's arguments
    preflight: Preflight = Preflight()
    edits: EditSigns | None = None

    @property
    def lock(self) -> Path:
        return FOLDER / self.name / LOCK_NAMES[self.installer]

    def package_json(self) -> str:
        return json.dumps({"name": self.name, "dependencies": {self.package: self.version}})


def preset_names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/preset.toml"))


def load_preset(name: str) -> Preset:
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}.", f"The presets are {', '.join(preset_names())}.")
    return Preset(name=name, **tomllib.loads((FOLDER / name / "preset.toml").read_text()))
