"""Go: modules are locked by their own go.sum, and `test2json` reports on the compiled tests."""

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
from assay.ecosystems.go import environment, selection, steps
from assay.ecosystems.go.anticheat import GoAntiCheat
from assay.ecosystems.go.report import read_test_events
from assay.ecosystems.needs import Need, common_need
from assay.ecosystems.paths import literal
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason

MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum")
MISSING_PROGRAM = re.compile(r'exec: "([\w.+-]+)": executable file not found')
MISSING_MODULE = re.compile(r"(\S+): module lookup disabled|missing go.sum entry for module \w+ \w+ (\S+)")


class Go(Ecosystem):
    toolchain_package = environment.PACKAGE
    readers = {selection.REPORT_FORMAT: read_test_events}  # noqa: RUF012 - never changed

    def protected(self, tip: Snapshot) -> Protected:
        """Dependencies go with the tests, so that both sides of a commit build with the same ones."""
        listed = (path for path in tip.files if f"/{path}".endswith("/vendor/modules.txt"))
        vendored = [literal(path).removesuffix("modules.txt") for path in listed]
        return Protected(
            paths=("*_test.go", "testdata/"), mixed=dict.fromkeys((*MODULE_FILES, *vendored), "go")
        )

    def speaks(self, path: str) -> bool:
        return path.endswith(".go") and "/vendor/" not in f"/{path}"

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
        if program := MISSING_PROGRAM.search(message):
            return Need(Reason.MISSING_DEPENDENCY, f"the program {program[1]}")
        if module := MISSING_MODULE.search(message):
            return Need(Reason.MISSING_DEPENDENCY, f"the module {module[1] or module[2]}")
        return common_need(message)

    def finish_toolchain(self) -> Step:
        return steps.finish_toolchain()

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        module = re.search(r"^go(?: mod download)?: (\S+@[^\s:]+)", log, re.M)
        return f"could not fetch {module[1]}" if module else "a module or a set-up command failed"

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.compile_tests(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def anticheat(self) -> GoAntiCheat:
        return GoAntiCheat()
