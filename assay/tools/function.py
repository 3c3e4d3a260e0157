"""A plain Python function as a tool."""

import inspect
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from assay.records.base import digest
from assay.tools.protocol import Tool, Workspace

Completer = Callable[[str], str]  # from the start of a file to its completion


@dataclass(frozen=True)
class Function:
    name: str
    function: Completer
    version: str

    def attempt(self, workspace: Workspace) -> None:
        workspace.complete(self.function(workspace.start or ""))


def as_tool(given: Tool | Completer) -> Tool:
    if not callable(given) or hasattr(given, "attempt"):
        return cast(Tool, given)
    name = getattr(given, "__name__", type(given).__name__).strip("_<>")
    # A run resumes by its tools' hashes, so an edited function must not inherit the old one's results.
    try:
        source = inspect.getsource(given)
    except (OSError, TypeError):
        source = uuid.uuid4().hex
    return Function(name, given, digest(source)[:12])
