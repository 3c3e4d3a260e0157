"""A task's change as a whole. The task itself has the tests of only one of its projects."""

import posixpath

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView, SelectedTests
from assay.ecosystems.file_kinds import is_inert
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import other_routes
from assay.gate import holds_inline_tests
from assay.history import ObjectStore, Snapshot
from assay.records.task import CheckPlan, Task


def change_view(store: ObjectStore, task: Task) -> ChangeView:
    """The task's change, as mining saw it. A suite does not keep the settings that it was mined with."""
    is_test = matcher(task.protected.paths)
    tests = (delta.path for delta in store.compare(task.base_tree, task.test_tree))
    fix = (delta.path for delta in store.compare(task.test_tree, task.solution_tree))
    return ChangeView(
        parent=Snapshot(store, task.base_tree),
        commit=Snapshot(store, task.solution_tree),
        date=task.date,
        message=task.subject,
        version=None,
        test_paths=tuple(path for path in tests if is_test(path) or holds_inline_tests(task.protected, path)),
        source_paths=tuple(path for path in fix if not is_inert(path)),
        source_lines=(),
        is_test=is_test,
        settings=EnvironmentSettings(guess_packages=False),
    )


def selected_paths(tests: CheckPlan | SelectedTests) -> list[str]:
    """From the repository's root."""
    return [posixpath.normpath(posixpath.join(tests.project, path)) for path in tests.selection]


def other_tests_of_change(store: ObjectStore, task: Task) -> list[SelectedTests]:
    """Those in the other projects and languages whose tests it touched."""
    routes = other_routes(change_view(store, task), task)
    return [route.tests for route, _ in routes if isinstance(route.tests, SelectedTests)]
