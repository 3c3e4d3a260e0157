"""Building test programs from as few of their files as will link."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from .targets import Target, capture

FAILURE = re.compile(r"^FAILED: .*\n(.*)\n((?:(?!FAILED: |ninja: |\[\d+/\d+\] ).*\n)*)", re.M)
COMPILED = re.compile(r""" -c ["']?(/.*?)["']?$""")
UNDEFINED = re.compile(r"undefined reference to .[^(<\n]*?(\w+)(?:\[abi:\w+\])?['(<]")
ERROR = re.compile(r"^.*(?:error\b|undefined reference).*$", re.M)
KEPT_ERRORS = 20


class Ninja:
    def __init__(self, build: Path, jobs: str) -> None:
        self._command = ("ninja", "-C", str(build), "-k0", f"-j{jobs}")
        self._hidden: dict[str, bytes] = {}
        self.uncompiled: dict[str, str] = {}  # the compiler's errors, by source file
        self.log = ""

    def hide(self, sources: Iterable[str]) -> None:
        """An empty file compiles at once, whatever the build's rules. This work tree is thrown away."""
        for source in sources:
            self._hidden.setdefault(source, Path(source).read_bytes())
            Path(source).write_bytes(b"")

    def make(self, targets: Collection[Target]) -> None:
        if targets:
            _, log = capture(*self._command, *(target.name for target in targets))
            self.log += log
            for command, output in FAILURE.findall(log):
                if source := COMPILED.search(command):
                    self.uncompiled[os.path.normpath(source[1])] = errors(output)

    def make_programs(self, selected: Mapping[Target, Collection[str]]) -> None:
        """A selected file that does not compile is left out, so that it sinks no other."""
        self.make(selected)
        shared = [
            target
            for target, sources in selected.items()
            if 0 < len(self.uncompiled.keys() & sources) < len(sources)
        ]
        self.hide(source for target in shared for source in selected[target] if source in self.uncompiled)
        self.make(shared)
        while self._restore_definitions():
            self.make([target for target in selected if not os.path.exists(target.artifact)])

    def _restore_definitions(self) -> bool:
        """Brings back the hidden files that may define what the linker missed."""
        missed = set(UNDEFINED.findall(self.log))
        wanted = [
            source
            for source, content in self._hidden.items()
            if source not in self.uncompiled
            and missed.intersection(re.findall(r"\w+", content.decode(errors="replace")))
        ]
        for source in wanted:
            Path(source).write_bytes(self._hidden.pop(source))
        return bool(wanted)

    def restore_all(self) -> None:
        while self._hidden:
            source, content = self._hidden.popitem()
            Path(source).write_bytes(content)


def errors(log: str) -> str:
    """Without the commands and the notes on templates, which can run to megabytes."""
    output = "".join(output for _, output in FAILURE.findall(log)) or log
    lines = list(dict.fromkeys(ERROR.findall(output)))[:KEPT_ERRORS] or output.splitlines()[-KEPT_ERRORS:]
    return "\n".join(line[:1000] for line in lines)
