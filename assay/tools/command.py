"""Any shell command as a tool. Presets are commands too."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.sandbox import WORK, Layer
from assay.tools.presets import EditSigns
from assay.tools.protocol import Workspace

_REPLY = ".assay-reply"
# tail copies the output to the log as it comes. tee would wait for any process that the command left behind.
_KEEPING_OUTPUT = f"""\
true >~/{_REPLY}
sh -c "$1" >>~/{_REPLY} &
command=$!
tail -n +1 -s 0.05 -f --pid=$command ~/{_REPLY}
wait $command
status=$?
cp ~/{_REPLY} {WORK}/{_REPLY}
exit $status"""


@dataclass(frozen=True)
class Command:
    name: str
    command: str
    variables: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    may_reply: bool = False  # what it prints is a completion, if the task takes one and it edits nothing
    signs: EditSigns | None = None

    @property
    def script(self) -> str:
        return f"set -- {shlex.join(self.arguments)}\n{self.command}" if self.arguments else self.command

    def attempt(self, workspace: Workspace) -> None:
        if self.may_reply and workspace.start is not None:
            self._edit_or_reply(workspace)
            return
        log = workspace.run(self.script, variables=self.variables, layers=self.layers).log
        if self.signs and (format := re.search(self.signs.format, log, re.M)):
            workspace.edit_format = format[1]
            workspace.well_formed = not re.search(self.signs.malformed, log, re.M)

    def _edit_or_reply(self, workspace: Workspace) -> None:
        def answer() -> dict[str, bytes]:
            return {
                path: content for path, content in workspace.files().items() if not workspace.is_test(path)
            }

        before = answer()
        script = f"set -- {shlex.quote(self.script)}\n{_KEEPING_OUTPUT}"
        workspace.run(script, variables=self.variables, layers=self.layers)
        reply = workspace.files().get(_REPLY, b"")
        workspace.write(_REPLY, None)
        if reply.strip() and answer() == before:
            workspace.complete(reply.decode(errors="surrogateescape"))
