"""C and C++: CMake builds the selected tests, and their framework or CTest reports on them."""

import posixpath
import re

from assay.ecosystems.base import (
    ChangeView,
    Ecosystem,
    EnvironmentOptions,
    Failure,
    Provisioner,
    SelectedTests,
    Step,
)
from assay.ecosystems.cpp import environment, failures, registration, selection, steps
from assay.ecosystems.cpp.anticheat import CppAntiCheat
from assay.ecosystems.cpp.names import HEADERS, LISTS, SOURCES, TEST_FILES
from assay.ecosystems.cpp.vendored import frameworks, is_framework, is_vendored
from assay.ecosystems.needs import Need
from assay.ecosystems.paths import literal
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected

TEST_FOLDER = re.compile(
    r"(?:^|/)(?:Test(?:s|ing)?|(?i:unit[-_]?tests?|testsuite|test[-_]\w+|\w+[-_]tests?))$"
)


class Cpp(Ecosystem):
    toolchain_package = "gxx"
    splice = staticmethod(registration.splice)
    is_framework = staticmethod(is_framework)

    def protected(self, tip: Snapshot) -> Protected:
        folders = [posixpath.dirname(path) for path in tip.files if posixpath.basename(path) == LISTS]
        if not folders:
            return Protected(paths=TEST_FILES if any(path.endswith(SOURCES) for path in tip.files) else ())
        tests = [f"{literal(f)}/" for f in folders if TEST_FOLDER.search(f) and not is_vendored(tip, f)]
        paths = (*TEST_FILES, *tests, *map(literal, (*frameworks(tip), *selection.registered_sources(tip))))
        return Protected(paths=paths, mixed={LISTS: "cpp", "*.cmake": "cpp"})

    def speaks(self, path: str) -> bool:
        return path.endswith((*SOURCES, *HEADERS))

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
        return failures.need(message, change)

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        fetched = re.findall(r"^Fetching (\S+)", log, re.M)
        return (
            f"could not fetch {fetched[-1]}" if fetched and "fetch.py" in log else "a set-up command failed"
        )

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.compile_tests(plan)

    def activate(self) -> Step:
        return steps.activate()

    def anticheat(self) -> CppAntiCheat:
        return CppAntiCheat()
