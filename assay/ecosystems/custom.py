"""Any other build: `assay.toml` gives the toolchain, the set-up, and a command that writes JUnit XML."""

from assay.ecosystems.base import (
    ChangeView,
    Ecosystem,
    EnvironmentOption,
    EnvironmentOptions,
    Failure,
    Provisioner,
    SelectedTests,
    Step,
)
from assay.ecosystems.paths import relative
from assay.ecosystems.scripts import USE_PREFIX, user_setup
from assay.ecosystems.search import first_toolchain, new_lock
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import Protected


class Custom(Ecosystem):
    def protected(self, tip: Snapshot) -> Protected:
        return Protected(paths=())

    def speaks(self, path: str) -> bool:
        return False  # only a setting routes a change here

    def tests(self, change: ChangeView, everything: bool) -> SelectedTests:
        project = change.settings.project or ""
        files, parent = change.commit.within(project).files, change.parent.within(project).files
        paths = filter(change.is_test, change.commit.files) if everything else change.test_paths
        selection = tuple(path for path in relative(paths, project) if path in files)
        control = tuple(path for path in selection if path in parent)
        return SelectedTests(project, selection, control, "", "junit", lambda test: False)

    def environments(self, change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
        toolchain = first_toolchain(change, provisioner, [()])
        lock = toolchain if isinstance(toolchain, Failure) else new_lock("custom", change, toolchain)
        yield EnvironmentOption("as configured", lock)

    def build(self, lock: Lock) -> Step:
        return Step(f"set -e\n{user_setup(lock)}")

    def build_failure(self, log: str) -> str:
        return "a set-up command failed"

    def activate(self) -> Step:
        return Step(USE_PREFIX)
