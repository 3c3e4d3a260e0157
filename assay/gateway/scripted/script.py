"""What a scripted model is asked, and what it may say."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from assay.config.tools import ProtocolName
from assay.gateway.protocols.base import Json, nested, table, tables

_SHELL_TOOLS = ("bash", "exec_command", "shell_command", "shell", "run_shell_command", "exec")


@dataclass(frozen=True)
class Question:
    protocol: ProtocolName
    model: str
    path: str
    headers: dict[str, str]
    body: Json

    @property
    def functions(self) -> dict[str, Json]:
        """The schema of each function that the tool offers to the model."""
        declared = nested(
            [self.body, *tables(self.body.get("input"))], "tools", "function", "functionDeclarations"
        )
        return {
            each["name"]: table(each, "parameters")
            or table(each, "input_schema")
            or table(each, "parametersJsonSchema")
            for each in declared
            if "name" in each
        }

    @property
    def function_results(self) -> int:
        turns = self.body.get("messages") or self.body.get("input") or self.body.get("contents")
        return sum(
            part.get("role") == "tool"
            or part.get("type") in ("tool_result", "function_call_output", "custom_tool_call_output")
            or "functionResponse" in part
            for part in nested(tables(turns), "content", "parts")
        )


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class CallFunction:
    name: str
    arguments: Json | str  # free text is for the custom tools of the responses API


@dataclass(frozen=True)
class Raw:
    """Any reply at all. Each chunk is sent before the next is asked for."""

    status: int
    chunks: Iterator[bytes] | tuple[bytes, ...] = (b'{"error": {"message": "scripted fault"}}',)
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


Script = Callable[[Question], Say | CallFunction | Raw]


def run_commands(*commands: str) -> Script:
    """Have an agent run these in turn, through whichever shell function it offers."""

    def script(question: Question) -> Say | CallFunction:
        offered = {name.lower(): name for name in question.functions}
        shell = next((offered[name] for name in _SHELL_TOOLS if name in offered), None)
        if shell is None or question.function_results >= len(commands):
            return Say("Done.")
        command = commands[question.function_results]
        if shell == "exec":  # Codex has its newer models reach the shell through JavaScript
            return CallFunction(shell, f"await tools.exec_command({json.dumps({'cmd': command})})")
        return CallFunction(shell, _fill(question.functions[shell], command))

    return script


def _fill(schema: Json, command: str) -> Json:
    properties = table(schema, "properties")
    slot = "cmd" if "cmd" in properties else "command"
    value = ["sh", "-c", command] if table(properties, slot).get("type") == "array" else command
    return dict.fromkeys(schema.get("required", ()), "Edit a file") | {slot: value}
