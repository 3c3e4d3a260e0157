"""Configuring a project, and reading its targets from CMake's file API."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ARGUMENTS = (
    *("-GNinja", "-Wno-dev", "-Wno-deprecated"),
    "-DCMAKE_SUPPRESS_REGENERATION=ON",  # hiding a source file must not set off another configuration
    "-DCMAKE_POLICY_DEFAULT_CMP0170=NEW",  # a missing download is an error that names it
)
ERROR = re.compile(r"^CMake Error.*\n(?:(?:[ \t].*)?\n)*", re.M)


@dataclass(frozen=True)
class Target:
    name: str
    is_program: bool
    artifact: str  # empty for a target that makes no file
    folder: str  # where CTest would run it
    sources: frozenset[str]  # those that are compiled
    needs: frozenset[str]  # the names of the targets that it depends on


class ConfigureError(Exception):
    """Its message is CMake's."""


def capture(*command: str, **options: Any) -> tuple[int, str]:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, check=False, **{**streams, **options})
    return done.returncode, done.stdout.decode(errors="replace")


def read(path: str | Path) -> str:
    return Path(path).read_text(errors="replace") if os.path.isfile(path) else ""


def configure(build: Path) -> list[Target]:
    api = build / ".cmake/api/v1"
    (api / "query").mkdir(parents=True, exist_ok=True)
    (api / "query/codemodel-v2").touch()
    arguments = shlex.split(os.environ.get("ASSAY_CMAKE_ARGS", ""))
    status, log = capture("cmake", "-S.", f"-B{build}", *ARGUMENTS, *arguments)
    if status:
        raise ConfigureError("".join(ERROR.findall(log)) or log)
    model = json.loads(read(next((api / "reply").glob("codemodel-v2-*.json"))))
    listed = model["configurations"][0]["targets"]
    names = {target["id"]: target["name"] for target in listed}
    return [_target(json.loads(read(api / "reply" / each["jsonFile"])), build, names) for each in listed]


def _target(fields: dict[str, Any], build: Path, names: dict[str, str]) -> Target:
    compiled = (source["path"] for source in fields.get("sources", ()) if "compileGroupIndex" in source)
    artifacts = [os.path.normpath(build / artifact["path"]) for artifact in fields.get("artifacts", ())]
    return Target(
        fields["name"],
        fields["type"] == "EXECUTABLE",
        artifacts[0] if artifacts else "",
        os.path.normpath(build / fields["paths"]["build"]),
        frozenset(map(os.path.abspath, compiled)),
        frozenset(names.get(needed["id"], "") for needed in fields.get("dependencies", ())),
    )


def programs_of(source: str, targets: list[Target]) -> list[Target]:
    """The programs that a source file is compiled into, directly or by way of a library."""
    holders = [target for target in targets if source in target.sources]
    libraries = {target.name for target in holders if not target.is_program}
    return [each for each in targets if each.is_program and (each in holders or each.needs & libraries)]
