"""JavaScript and TypeScript: the project's own package manager installs, and its own runner tests."""

import re

from assay.ecosystems.javascript import failures, halves, layout, selection, steps
from assay.ecosystems.javascript.ladder import Planner
from assay.ecosystems.javascript.scrutiny import JavaScriptScrutiny
from assay.ecosystems.ladders import GeneratedLadder
from assay.ecosystems.needs import Need
from assay.ecosystems.paths import literal
from assay.ecosystems.protocol import Ecosystem, Failure, Ladder, Step, Subject, Tests, Workshop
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

    def tests(self, subject: Subject, everything: bool) -> Tests | Failure:
        return selection.tests(subject, everything)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> Ladder:
        return GeneratedLadder(Planner(subject, project, workshop).rungs())

    def need(self, message: str, subject: Subject) -> Need | None:
        return failures.need(message, subject)

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        return failures.build_failure(log)

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step | None:
        return steps.run_build_scripts(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def scrutiny(self) -> JavaScriptScrutiny:
        return JavaScriptScrutiny()
