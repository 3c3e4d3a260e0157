"""Any other build: `assay.toml` gives the toolchain, the set-up, and a command that writes JUnit XML."""

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    Failure,
    Provisioner,
    SelectedTests,
    Step,
)
from assay.ecosystems.declaration import Ecosystem
from assay.ecosystems.paths import relative
from assay.ecosystems.report import read_junit
from assay.ecosystems.scripts import USE_PREFIX, user_setup
from assay.ecosystems.search import first_toolchain, new_lock


def _tests(change: ChangeView, everything: bool) -> SelectedTests:
    project = change.settings.project or ""
    files, parent = change.commit.within(project).files, change.parent.within(project).files
    paths = filter(change.is_test, change.commit.files) if everything else change.test_paths
    selection = tuple(path for path in relative(paths, project) if path in files)
    control = tuple(path for path in selection if path in parent)
    return SelectedTests(project, selection, control, "", "junit", lambda test: False)


def _options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    toolchain = first_toolchain(change, provisioner, [()])
    lock = toolchain if isinstance(toolchain, Failure) else new_lock("custom", change, toolchain)
    yield EnvironmentOption("as configured", lock)


# It has no suffixes, so only a setting routes a change here.
ECOSYSTEM = Ecosystem(
    name="custom",
    tests=_tests,
    readers={"junit": read_junit},
    environments=_options,
    build=lambda lock: Step(f"set -e\n{user_setup(lock)}"),
    activate=lambda: Step(USE_PREFIX),
)
