"""JavaScript and TypeScript: the project's own package manager installs, and its own runner tests."""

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
from assay.ecosystems.javascript import environment, failures, halves, layout, selection, steps
from assay.ecosystems.javascript.anticheat import JavaScriptAntiCheat
from assay.ecosystems.needs import Need
from assay.ecosystems.paths import literal
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected


class JavaScript(Ecosystem):
    toolchain_package = "nodejs"
    splice = staticmethod(halves.splice)

    def protected(self, tip: Snapshot) -> Protected:
        """`test.js` is a test beside a manifest; elsewhere it may well be source."""
        lone = (path for path in tip.files if re.search(r"/test\.[cm]?[jt]sx?$", path))
        beside = (literal(path) for path in lone if f"{path.rpartition('/')[0]}/package.json" in tip.files)
        return Protected(
            paths=(*layout.TEST_NAMES, *layout.TEST_SUPPORT, *beside),
            mixed=dict.fromkeys(("package.json", *layout.WITH_THE_TESTS), "javascript"),
        )

    def speaks(self, path: str) -> bool:
        return layout.is_code(path)

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
        return failures.need(message, change)

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        return failures.build_failure(log)

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.run_build_scripts(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def anticheat(self) -> JavaScriptAntiCheat:
        return JavaScriptAntiCheat()
