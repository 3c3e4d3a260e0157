"""Any shell command as a tool. Presets are commands too."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.sandbox import Layer
from assay.tools.protocol import Workspace


@dataclass(frozen=True)
class Command:
    name: str
    command: str
    variables: Mapping[str, str] = field(default_factory=dict)
    layers: tuple[Layer, ...] = ()

    def attempt(self, workspace: Workspace) -> None:
        workspace.run(self.command, variables=self.variables, layers=self.layers)
