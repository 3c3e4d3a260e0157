"""clang-format, for the files that lie under one of its settings files."""

import posixpath
from collections.abc import Iterator

from assay.ecosystems.cpp.names import HEADERS, SOURCES
from assay.ecosystems.invocations import Automation
from assay.ecosystems.linting import LintedProject, Linter, LinterPackage
from assay.ecosystems.paths import nearest

_STYLES = (".clang-format", "_clang-format")
SETTINGS = (*_STYLES, ".clang-format-ignore")


def linters(project: LintedProject) -> Iterator[Linter]:
    files = project.parent.files
    if not any(posixpath.basename(path) in _STYLES for path in files):
        return
    calls = Automation(project.parent).invocations("clang-format", "clang-format")
    major = calls.version.partition(".")[0]
    specs = (f"clang-format {major}.*", "clang-format") if major else ("clang-format",)
    package = LinterPackage("clang-format", conda=specs)

    def covers(path: str) -> bool:
        has_style = nearest(files, path, *_STYLES) is not None
        return path.endswith((*SOURCES, *HEADERS)) and has_style and calls.covers(path)

    command = f'{package.program} -i --style=file "$@"'
    yield Linter(
        name="clang-format", kind="format", folder="", covers=covers, command=command, package=package
    )
