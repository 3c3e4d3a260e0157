"""The tests that a project registers with CTest."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .targets import capture


@dataclass(frozen=True)
class Registered:
    name: str
    command: list[str]  # empty while its program is not built
    properties: dict[str, Any]

    @property
    def folder(self) -> str:
        return str(self.properties.get("WORKING_DIRECTORY", "."))

    def runs(self, program: str) -> bool:
        return bool(self.command) and os.path.realpath(self.command[0]) == os.path.realpath(program)

    @cached_property
    def mentioned(self) -> set[str]:
        """The paths that its arguments may be."""
        words = (word for argument in self.command for word in (argument, *re.split(r"[=;\s]", argument)))
        return {os.path.normpath(os.path.join(self.folder, word)) for word in words if word}

    def variables(self) -> dict[str, str]:
        found = dict(entry.partition("=")[::2] for entry in self.properties.get("ENVIRONMENT", ()))
        for entry in self.properties.get("ENVIRONMENT_MODIFICATION", ()):
            name, _, change = entry.partition("=")
            operation, _, value = change.partition(":")
            old = found.get(name, os.environ.get(name, ""))
            joined = {"path_list_append": (old, value), "path_list_prepend": (value, old), "set": (value,)}
            found[name] = ":".join(filter(None, joined.get(operation, (old,))))
        return found


def registered(build: str) -> dict[str, list[Registered]]:
    """By the folder to start CTest in. That is not the top where only a subfolder enables testing."""
    found = {}
    for folder, below, files in os.walk(build):
        if "CTestTestfile.cmake" in files:
            below.clear()
            status, listing = capture("ctest", "--show-only=json-v1", cwd=folder, stderr=subprocess.DEVNULL)
            tests = [] if status else json.loads(listing[listing.index("{\n") :])["tests"]
            found[folder] = [_registered(test, folder) for test in tests]
    return found


def _registered(test: dict[str, Any], folder: str) -> Registered:
    properties = {each["name"]: each["value"] for each in test.get("properties", ())}
    command = test.get("command", [])
    if command:
        command[0] = os.path.join(properties.get("WORKING_DIRECTORY", folder), command[0])
    return Registered(test["name"], command, properties)
