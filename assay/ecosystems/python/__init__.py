"""Python: pytest runs the tests, unittest's included, and uv locks the dependencies."""

from assay.ecosystems.needs import Need
from assay.ecosystems.protocol import Ecosystem, Ladder, Step, Subject, Tests, Workshop
from assay.ecosystems.python import failures, layout, resolver, selection, steps
from assay.ecosystems.python.ladder import PythonLadder
from assay.ecosystems.python.scrutiny import PythonScrutiny
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected


class Python(Ecosystem):
    toolchain_package = "python"

    def protected(self, tip: Snapshot) -> Protected:
        return layout.protected(tip)

    def speaks(self, path: str) -> bool:
        return path.endswith(".py")

    def tests(self, subject: Subject, everything: bool) -> Tests:
        return selection.tests(subject, everything)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> Ladder:
        return PythonLadder(subject, project, workshop)

    def need(self, message: str, subject: Subject) -> Need | None:
        return failures.need(message, subject)

    def finish_toolchain(self) -> Step:
        return steps.compile_standard_library()

    def build(self, lock: Lock) -> Step:
        return steps.build(lock)

    def build_failure(self, log: str) -> str:
        return f"could not build {name}" if (name := resolver.culprit(log)) else "a set-up command failed"

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> Step:
        return steps.install(plan, snapshot)

    def activate(self) -> Step:
        return steps.activate()

    def scrutiny(self) -> PythonScrutiny:
        return PythonScrutiny()
