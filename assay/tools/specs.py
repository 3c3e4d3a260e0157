"""From the names on a command line to the tools of a run, each with the hash that identifies it."""

import difflib
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from pydantic import ValidationError

from assay.config.tools import (
    IN_HOME,
    EndpointSettings,
    ModelSettings,
    ToolSettings,
    ToolTables,
    check_tool_name,
)
from assay.errors import InputError
from assay.gateway.endpoint import Endpoint
from assay.records.base import digest
from assay.records.run import GROUND_TRUTH, NAIVE, NULL, Role, ToolInfo
from assay.tools.command import Command
from assay.tools.folder import folder_hash
from assay.tools.given_files import GivenFiles, read_given_files
from assay.tools.limits import prompt_characters
from assay.tools.naive import VERSION, Naive
from assay.tools.presets import Preset, load_preset, preset_names
from assay.tools.protocol import Tool, Workspace

DEFAULT_SECONDS = 1800.0
BUILT_IN = (GROUND_TRUTH, NULL, NAIVE)

Completer = Callable[[str], str]  # from the start of a file to its completion
Wanted = str | Tool | Completer


@dataclass(frozen=True)
class ToolSpec:
    info: ToolInfo
    tool: Tool
    model: ModelSettings | None = None
    seconds: float = DEFAULT_SECONDS
    preset: Preset | None = None
    folder: Path | None = None
    prompted: bool = True  # false for patches that were made elsewhere
    endpoint: Endpoint | None = None  # once its key has been read
    resumable: bool = True  # false for Python code with no `version`, whose hash is new each time
    files: GivenFiles = field(default_factory=GivenFiles)
    lock: Path | None = None  # on this machine, for a preset at another release than the shipped one


@dataclass(frozen=True)
class Function:
    """A plain Python function as a tool."""

    name: str
    function: Completer
    version: str | None

    def attempt(self, workspace: Workspace) -> None:
        workspace.complete(self.function(workspace.start or ""))


def tool_specs(
    wanted: Sequence[Wanted], tables: ToolTables, home: Path, timeout: float | None
) -> list[ToolSpec]:
    """The tools asked for and the baseline, without the controls. `home` is where relative folders start."""
    specs = [
        _configured(each, tables, home) if isinstance(each, str) else _from_python(each)
        for each in wanted
        if each not in BUILT_IN
    ]
    for name, uses in Counter(spec.info.name for spec in specs).items():
        if uses > 1:
            raise InputError(f"The tool {name} is named twice.", "For more trials of it, raise -n.")
    if model := tables.baseline or next((each.model for each in specs if each.info.model), None):
        scripted = not tables.baseline and next(each for each in specs if each.info.model).info.demonstration
        info = _info(NAIVE, "baseline", model, VERSION).model_copy(update={"demonstration": scripted})
        specs.append(ToolSpec(info, Naive(characters=prompt_characters(model.max_input_tokens)), model))
    elif NAIVE in wanted:
        raise InputError("naive needs a model.", "Add a [baseline] table with `model` and `endpoint`.")
    return [_with_deadline(spec, timeout or spec.seconds) for spec in specs]


def control_info(name: str) -> ToolInfo:
    return _info(name, "control", None)


def _configured(name: str, tables: ToolTables, home: Path) -> ToolSpec:
    if name not in tables.tools:
        raise _unknown(name, tables)
    settings = tables.tools[name]
    if settings.is_driven_by_hand:
        raise InputError(
            f"{name} has neither a command nor a preset, so Assay cannot run it.",
            "Give it one, or enter its work with `assay tasks checkout` and `assay tasks submit`.",
        )
    preset = load_preset(settings.preset).at_version(settings.version) if settings.preset else None
    model = _model(name, settings, preset)
    folder = home / Path(settings.folder).expanduser() if settings.folder else None
    if preset and model:
        tool = Command(
            name, preset.script(model.protocol), settings.variables, settings.arguments, signs=preset.edits
        )
        program: object = preset.lock.read_bytes() if preset.shipped else None
    else:
        tool = Command(name, settings.command or "", settings.variables, may_reply=True)
        program = folder_hash(folder) if folder else None
    files = _given_files(name, settings, preset, home)
    instruction_files = settings.instruction_files or (preset.instruction_files if preset else ())
    version = f"{preset.name} {preset.version}" if preset else settings.version
    described = {
        "version": version,
        "command": tool.script,
        "instruction_files": files.still_read(instruction_files),
        "given_files": files.given,
        "removed_files": files.removed,
        "demonstration": settings.demonstration,
        "seat_usd": settings.seat_usd,
    }
    behaviour = [tool.script, settings.variables, program, version]
    if files:
        behaviour.append(files.content_hash)
    info = _info(name, "candidate", model, *behaviour).model_copy(update=described)
    return ToolSpec(info, tool, model, settings.timeout or DEFAULT_SECONDS, preset, folder, files=files)


def _given_files(name: str, settings: ToolSettings, preset: Preset | None, home: Path) -> GivenFiles:
    files = read_given_files(name, settings.files, home)
    for path in preset.writes if preset else ():
        if path in files.contents:
            raise InputError(
                f"{name}: {settings.preset} would write over {path}.",
                f"Give it as {path.removeprefix(IN_HOME)}, in the work tree, which the tool reads too.",
            )
    return files


def _model(name: str, settings: ToolSettings, preset: Preset | None) -> ModelSettings | None:
    endpoint = settings.endpoint or (preset.endpoint if preset else None)
    if endpoint is None:
        return None
    # A provider's key goes to another host only when the user says so.
    usual_key = (
        preset.api_key_env if preset and urlsplit(endpoint)[:2] == urlsplit(preset.endpoint)[:2] else None
    )
    shared = settings.model_dump(include=set(EndpointSettings.model_fields))
    if not (settings.api_key_env or settings.api_key_command):
        shared["api_key_env"] = usual_key
    protocol = settings.protocol or "chat"
    if preset:
        _check_preset_takes(name, settings, preset)
        protocol = settings.protocol or preset.protocol_for(settings.model or "", endpoint)
    return _validated(
        name, shared | {"model": settings.model or "", "endpoint": endpoint, "protocol": protocol}
    )


def _check_preset_takes(name: str, settings: ToolSettings, preset: Preset) -> None:
    if settings.protocol not in (None, *preset.protocols):
        spoken = " or ".join(preset.protocols)
        raise InputError(f"{name}: {preset.name} speaks {spoken}, not {settings.protocol}.")
    if settings.protocol not in (None, preset.protocols[0], "responses") and not settings.endpoint:
        raise InputError(f"{name}: {preset.endpoint} does not speak {settings.protocol}.", "Give `endpoint`.")
    for limit in ("max_input_tokens", "max_output_tokens"):
        if getattr(settings, limit) and limit not in preset.limits:
            raise InputError(
                f"{name}: {preset.name} would ignore `{limit}`.",
                "Use the tool's own `arguments` or `variables`. For naive, set it under [baseline].",
            )


def _validated(name: str, table: object, prefix: str = "") -> ModelSettings:
    try:
        return ModelSettings.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(filter(None, [prefix, *map(str, problem["loc"])]))
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{name}: `{place}`: {message}." if place else f"{name}: {message}.") from None


def _as_tool(given: Tool | Completer) -> Tool:
    if not callable(given) or hasattr(given, "attempt"):
        return cast(Tool, given)
    name = getattr(given, "__name__", type(given).__name__).strip("_<>")
    return Function(name, given, getattr(given, "version", None))


def _from_python(given: Tool | Completer) -> ToolSpec:
    tool = _as_tool(given)
    if not isinstance(getattr(tool, "name", None), str) or not callable(getattr(tool, "attempt", None)):
        raise InputError(f"{tool!r} is no tool: it needs a `name` and a method `attempt(workspace)`.")
    try:
        check_tool_name(tool.name)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    table = getattr(tool, "model", None)
    model = _validated(tool.name, table, "model") if table else None
    stated = getattr(tool, "version", None)
    version = None if stated in (None, "") else str(stated)
    # Nothing shows whether Python code, or whatever it calls, has changed. Only its author can say so.
    info = _info(tool.name, "candidate", model, type(tool).__qualname__, version or uuid.uuid4().hex)
    return ToolSpec(info.model_copy(update={"version": version}), tool, model, resumable=version is not None)


def _info(name: str, role: Role, model: ModelSettings | None, *behaviour: object) -> ToolInfo:
    if model is None:
        return ToolInfo(name=name, role=role, content_hash=digest(name, *behaviour))
    # A local server that comes back on another port is still the same provider.
    url = urlsplit(model.endpoint)
    # Plain headers can switch features on. How a call is authorised changes nothing, and is never hashed.
    options = model.model_dump(
        include={"headers", "max_input_tokens", "max_output_tokens"}, exclude_defaults=True
    )
    content_hash = digest(
        name,
        *behaviour,
        model.model,
        url.hostname,
        url.path,
        model.protocol,
        model.budget_usd,
        *options.items(),
    )
    return ToolInfo(
        name=name,
        role=role,
        content_hash=content_hash,
        model=model.model or None,
        budget_usd=model.budget_usd,
        endpoint_host=url.hostname,
    )


def _with_deadline(spec: ToolSpec, seconds: float) -> ToolSpec:
    timed = {"seconds": seconds, "content_hash": digest(spec.info.content_hash, float(seconds))}
    return replace(spec, seconds=seconds, info=spec.info.model_copy(update=timed))


def _unknown(name: str, tables: ToolTables) -> InputError:
    known = [*tables.tools, *BUILT_IN]
    if name in preset_names():
        remedy = (
            f'To use that preset, add to assay.toml:\n  [tools.{name}]\n  preset = "{name}"\n  model = "..."'
        )
    elif close := difflib.get_close_matches(name, known, n=1):
        remedy = f"Did you mean {close[0]}?"
    else:
        remedy = f"Define it under [tools.{name}] in assay.toml. Known tools: {', '.join(known)}."
    return InputError(f"There is no tool {name!r}.", remedy)
