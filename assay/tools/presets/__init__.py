"""Well-known tools, kept as data: each folder holds a `preset.toml` and the lock of its packages."""

import json
import re
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import Field

from assay.config.tools import ProtocolName
from assay.errors import InputError
from assay.gateway.endpoint import protocol_of_host, provider_name
from assay.records.base import Record, Stored

FOLDER = Path(__file__).parent
RUN_LOCKS = Path("presets")  # in a run's folder
PYTHON = "3.12"
LOCK_NAMES = {"pip": "requirements.txt", "npm": "package-lock.json"}
_OPENAI_REASONING = re.compile(r"gpt-([5-9]|[1-9]\d\.)|o[1-9]\b")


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
    shipped: bool = True  # false for another release, which has no lock here
    constraints: tuple[str, ...] = ()
    protocols: tuple[ProtocolName, ...]  # the first is for endpoints that call for no other
    endpoint: str
    api_key_env: str
    instruction_files: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()  # the settings of token limits that its command passes on
    programs: tuple[str, ...] = ()  # from conda-forge, in $ASSAY_PROGRAMS_DIR
    writes: tuple[str, ...] = ()  # in the home folder, so `files` cannot give them
    command: str  # for sh; "$@" is the user's arguments
    before: dict[ProtocolName, str] = Field(default_factory=dict)  # lines that only one protocol needs
    preflight: Preflight = Preflight()
    edits: EditSigns | None = None

    @property
    def lock(self) -> Path:
        return FOLDER / self.name / LOCK_NAMES[self.installer]

    @property
    def lock_in_run(self) -> Path | None:
        return None if self.shipped else RUN_LOCKS / f"{self.name}-{self.version}" / self.lock.name

    @property
    def runtime(self) -> str:
        return "python" if self.installer == "pip" else "node"

    def at_version(self, version: str | None) -> "Preset":
        if version in (None, self.version):
            return self
        return self.model_copy(update={"version": version, "shipped": False})

    def protocol_for(self, model: str, endpoint: str) -> ProtocolName:
        """OpenAI's reasoning models take function tools only through responses, which few others speak."""
        if (only := protocol_of_host(endpoint)) in self.protocols:
            return only
        openai = provider_name(endpoint) == "OpenAI" or _OPENAI_REASONING.match(model)
        return "responses" if openai and "responses" in self.protocols else self.protocols[0]

    def script(self, protocol: ProtocolName) -> str:
        return self.before.get(protocol, "") + self.command

    def package_json(self) -> str:
        return json.dumps({"name": self.name, "dependencies": {self.package: self.version}})


def preset_names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/preset.toml"))


def load_preset(name: str) -> Preset:
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}.", f"The presets are {', '.join(preset_names())}.")
    return Preset(name=name, **tomllib.loads((FOLDER / name / "preset.toml").read_text()))
