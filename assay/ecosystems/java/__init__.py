"""Java: Maven or Gradle runs the tests, against a repository that holds just the locked artifacts."""

import re

from assay.ecosystems.java import halves, ladder, selection, steps
from assay.ecosystems.java.report import read_reports
from assay.ecosystems.java.scrutiny import JavaScrutiny
from assay.ecosystems.ladders import GeneratedLadder
from assay.ecosystems.needs import Need, common_need
from assay.ecosystems.protocol import Ecosystem, Failure, Ladder, Step, Subject, Tests, Workshop
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason

MISSING_PROGRAM = re.compile(r'Cannot run program "([\w.+-]+)"')
MISSING_ARTIFACT = re.compile(
    r"offline mode and the artifact (\S+)|Could not find ([\w.-]+:[\w.-]+:[\w.+-]*\w)"
    r"|No cached version of (\S+)"
)


class Java(Ecosystem):
    readers = {selection.REPORT_FORMAT: read_reports}  # noqa: RUF012 - never changed
    splice = staticmethod(halves.splice)
    toolchain_package = "openjdk"

    def protected(self, tip: Snapshot) -> Protected:
        return Protected(paths=halves.TESTS, mixed=dict.fromkeys(halves.BUILD_FILES, "java"))

    def speaks(self, path: str) -> bool:
        return halves.is_code(path)

    def tests(self, subject: Subject, everything: bool) -> Tests | Failure:
        return selection.tests(subject, everything)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> Ladder:
        return GeneratedLadder(ladder.rungs(subject, project, workshop))

    def need(self, message: str, subject: Subject) -> Need | None:
        if program := MISSING_PROGRAM.search(message):
            return Need(Reason.MISSING_DEPENDENCY, f"the program {program[1]}")
        if artifact := MISSING_ARTIFACT.search(message):
            return Need(Reason.MISSING_DEPENDENCY, f"the artifact {next(filter(None, artifact.groups()))}")
        if "Could not find a valid Docker environment" in message:
            return Need(Reason.NEEDS_SERVICE, "a Docker engine")
        return common_need(message)

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        artifact = re.search(r"^Not as locked: (\S+)", log, re.M)
        return f"could not fetch {artifact[1]} as it was locked" if artifact else "a set-up command failed"

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.compile_ahead(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def scrutiny(self) -> JavaScrutiny:
        return JavaScrutiny()
