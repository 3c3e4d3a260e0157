"""A plain Python function as a tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from assay.tools.protocol import Tool, Workspace

Completer = Callable[[str], str]  # from the start of a file to its completion


@dataclass(frozen=True)
class Function:
    name: str
    function: Completer
    version: str | None

    def attempt(self, workspace: Workspace) -> None:
        workspace.complete(self.function(workspace.start or ""))


def as_tool(given: Tool | Completer) -> Tool:
    if not callable(given) or hasattr(given, "attempt"):
        return cast(Tool, given)
    name = getattr(given, "__name__", type(given).__name__).strip("_<>")
    return Function(name, given, getattr(given, "version", None))
