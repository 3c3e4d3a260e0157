"""Any shell command as a tool. Presets are commands too."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.sandbox import Layer
from assay.tools.protocol import Workspace


@dataclass(frozen=True)
class Command:
    name: str
    command: str
    variables: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()

    @property
    def script(self) -> str:
        return f"set -- {shlex.join(self.arguments)}\n{self.command}" if self.arguments else self.command

    def attempt(self, workspace: Workspace) -> None:
        workspace.run(self.script, variables=self.variables, layers=self.layers)
