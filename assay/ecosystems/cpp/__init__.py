"""C and C++: CMake builds the selected tests, and their framework or CTest reports on them."""

import posixpath
import re

from assay.ecosystems.cpp import failures, ladder, registration, selection, steps
from assay.ecosystems.cpp.names import FRAMEWORK, HEADERS, LISTS, SOURCES, TEST_FILES, is_vendored
from assay.ecosystems.cpp.scrutiny import CppScrutiny
from assay.ecosystems.ladders import GeneratedLadder
from assay.ecosystems.needs import Need
from assay.ecosystems.paths import literal
from assay.ecosystems.protocol import Ecosystem, Failure, Ladder, Step, Subject, Tests, Workshop
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected

TEST_FOLDER = re.compile(r"(?:^|/)(?:Test(?:s|ing)?|(?i:unit[-_]?tests?|testsuite))$")
IS_A_FRAMEWORK = re.compile(r"^\s*project\s*\(\s*(googletest|catch2|doctest|cmocka)\b", re.I | re.M)


class Cpp(Ecosystem):
    toolchain_package = "gxx"
    splice = staticmethod(registration.splice)

    def protected(self, tip: Snapshot) -> Protected:
        """A copy of a test framework goes with the tests, but a change to it makes no candidate."""
        folders = [posixpath.dirname(path) for path in tip.files if posixpath.basename(path) == LISTS]
        if not (folders or any(path.endswith(SOURCES) for path in tip.files)):
            return Protected(paths=())
        tests = [f"{literal(f)}/" for f in folders if TEST_FOLDER.search(f) and not is_vendored(f)]
        found = () if IS_A_FRAMEWORK.search(tip.text(LISTS)) else map(FRAMEWORK.search, tip.files)
        copies = sorted({literal(match.string[: match.end()]) for match in found if match})
        mixed = (LISTS, "*.cmake", *copies) if folders else ()
        return Protected(paths=(*TEST_FILES, *tests), mixed=dict.fromkeys(mixed, "cpp"))

    def speaks(self, path: str) -> bool:
        return path.endswith((*SOURCES, *HEADERS)) and not FRAMEWORK.search(path)

    def tests(self, subject: Subject, everything: bool) -> Tests | Failure:
        return selection.tests(subject, everything)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> Ladder:
        return GeneratedLadder(ladder.rungs(subject, project, workshop))

    def need(self, message: str, subject: Subject) -> Need | None:
        return failures.need(message, subject)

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

    def scrutiny(self) -> CppScrutiny:
        return CppScrutiny()
