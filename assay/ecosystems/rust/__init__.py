"""Rust: cargo builds the tests, also those inside source files, and libtest reports on them."""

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
from assay.ecosystems.needs import Need, common_need
from assay.ecosystems.paths import TEST_FOLDERS, literal, matcher
from assay.ecosystems.rust import environment, inline, selection, steps, vendoring
from assay.ecosystems.rust.anticheat import RustAntiCheat
from assay.ecosystems.rust.modules import test_only_paths
from assay.ecosystems.rust.registries import SETTINGS_FILES
from assay.ecosystems.rust.report import read_libtest
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason

TEST_FILES = ("tests.rs", "**/snapshots/*.snap", "proptest-regressions/")
MIXED = ("*.rs", "Cargo.toml", "Cargo.lock", *(f"**/{name}" for name in SETTINGS_FILES))
MISSING = {
    "the library": re.compile(r"The system library `([^`]+)` required by crate|cannot find -l([\w.+-]+)"),
    "the program": re.compile(
        r"[Ii]s `([\w.+-]+)` (?:not )?installed|Could not find `(protoc)`|linker `(\S+)` not"
    ),
}


class Rust(Ecosystem):
    toolchain_package = "rust"
    readers = {selection.REPORT_FORMAT: read_libtest}  # noqa: RUF012 - never changed
    splice = staticmethod(inline.splice)

    def protected(self, tip: Snapshot) -> Protected:
        """Dependencies go with the tests, so that both sides of a commit build with the same ones."""
        is_covered = matcher((*TEST_FOLDERS, *TEST_FILES))
        declared = (literal(path) for path in test_only_paths(tip) if not is_covered(path))
        return Protected(paths=(*TEST_FILES, *declared), mixed=dict.fromkeys(MIXED, "rust"))

    def speaks(self, path: str) -> bool:
        return path.endswith(".rs")

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
        for kind, sign in MISSING.items():
            if found := sign.search(message):
                return Need(Reason.MISSING_DEPENDENCY, f"{kind} {found[found.lastindex or 0]}")
        return common_need(message)

    def build(self, lock: Lock) -> Step:
        return vendoring.build(lock)

    def build_failure(self, log: str) -> str:
        crate = re.search(r"failed to (?:download|get|load source for dependency) `([^`]+)`", log)
        return f"could not fetch {crate[1]}" if crate else "a crate or a set-up command failed"

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.compile_tests(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def anticheat(self) -> RustAntiCheat:
        return RustAntiCheat()
