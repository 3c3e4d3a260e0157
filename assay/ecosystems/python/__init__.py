"""Python: pytest runs the tests, unittest's included, and uv locks the dependencies."""

from assay.ecosystems.base import ChangeView, Ecosystem, EnvironmentOptions, Provisioner, SelectedTests, Step
from assay.ecosystems.needs import Need
from assay.ecosystems.python import environment, failures, layout, resolver, selection, steps
from assay.ecosystems.python.anticheat import PythonAntiCheat
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected


class Python(Ecosystem):
    toolchain_package = "python"

    def protected(self, tip: Snapshot) -> Protected:
        return layout.protected(tip)

    def speaks(self, path: str) -> bool:
        return path.endswith(".py")

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests:
        return selection.tests(change, everything)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        return environment.options(change, project, provisioner)

    def need(self, message: str, change: ChangeView) -> Need | None:
        return failures.need(message, change)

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

    def anticheat(self) -> PythonAntiCheat:
        return PythonAntiCheat()
