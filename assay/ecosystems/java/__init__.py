"""Java: Maven or Gradle runs the tests, against a repository that holds just the locked artifacts."""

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
from assay.ecosystems.java import environment, halves, selection, steps
from assay.ecosystems.java.anticheat import JavaAntiCheat
from assay.ecosystems.java.report import read_reports
from assay.ecosystems.needs import Need, common_need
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

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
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

    def anticheat(self) -> JavaAntiCheat:
        return JavaAntiCheat()
