"""Any other build: `assay.toml` gives the toolchain, the set-up, and a command that writes JUnit XML."""

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    Failure,
    Provisioner,
    Step,
)
from assay.ecosystems.declaration import Ecosystem
from assay.ecosystems.paths import ancestors
from assay.ecosystems.report import read_junit
from assay.ecosystems.scripts import USE_PREFIX, user_setup
from assay.ecosystems.search import first_toolchain, new_lock
from assay.ecosystems.selection import SelectionRules


def _project(change: ChangeView) -> str:
    return change.settings.project or ""


_SELECTION = SelectionRules(
    test_files=lambda change, tree: list(filter(change.is_test, tree.files)),
    affected=lambda change, files: (path for path in change.test_paths if path in change.commit.files),
    owner=lambda change, path: _project(change) if _project(change) in ancestors(path) else None,
    command="",
    report_format="junit",
    project=lambda change, affected, everything: _project(change),
    parent_tests=lambda change, project: (),
)


def _options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    toolchain = first_toolchain(change, provisioner, [()])
    lock = toolchain if isinstance(toolchain, Failure) else new_lock("custom", change, toolchain)
    yield EnvironmentOption("as configured", lock)


# It has no suffixes, so only a setting routes a change here.
ECOSYSTEM = Ecosystem(
    name="custom",
    selection=_SELECTION,
    readers={"junit": read_junit},
    environments=_options,
    build=lambda lock: Step(f"set -e\n{user_setup(lock)}"),
    activate=lambda: Step(USE_PREFIX),
)
