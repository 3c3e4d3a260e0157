"""The tests that a task does not grade: the rest of its project's, and those of other projects."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.declaration import Ecosystem
from assay.records.task import CheckPlan, Task
from assay.trials.whole_change import selected_paths
from assay.trials.wider.reach import UNREACHED

_MOST_OTHER_PROJECTS = 8
_TAKES_FILES = re.compile(r"\$\{?[@*]|\bfor \w+\s*(;|\bdo\b)")


def wider_plans(
    change: ChangeView, ecosystem: Ecosystem, task: Task, distances: Mapping[str, int], done: Container[str]
) -> list[CheckPlan]:
    """Nearest first. What the diff seems not to reach comes last, as names do not show every way there."""

    def nearest_first(plan: CheckPlan, steps: range) -> CheckPlan:
        files = zip(selected_paths(plan), plan.selection, strict=True)
        ranked = sorted((distances.get(path, UNREACHED), file) for path, file in files if path not in done)
        chosen = tuple(path for step, path in ranked if step in steps)
        return plan.model_copy(update={"selection": chosen})

    own = task.model_copy(update={"selection": _rest_of_project(change, ecosystem, task)})
    projects = [own, *_reached_projects(change, ecosystem, task, distances)]
    rounds = (range(UNREACHED), range(UNREACHED, UNREACHED + 1)) if projects[1:] else (range(UNREACHED + 1),)
    plans = [nearest_first(plan, steps) for steps in rounds for plan in projects]
    return [plan for plan in plans if plan.selection]


def _rest_of_project(change: ChangeView, ecosystem: Ecosystem, task: Task) -> tuple[str, ...]:
    is_users_command = task.report_format == "junit"
    if is_users_command and not _TAKES_FILES.search(task.command):
        return ()  # it runs them all every time
    settings = EnvironmentSettings(
        project=task.project, test_command=task.command if is_users_command else None
    )
    own = replace(change, test_paths=tuple(selected_paths(task)), settings=settings)
    tests = ecosystem.selection.select(own, everything=True)
    if isinstance(tests, Failure) or tests.project != task.project:
        return ()
    # With no language to go by, a test is known from its data by the suffix.
    suffixes = {posixpath.splitext(path)[1] for path in task.selection}
    return tuple(
        path
        for path in tests.selection
        if path not in task.selection and (ecosystem.suffixes or posixpath.splitext(path)[1] in suffixes)
    )


def _reached_projects(
    change: ChangeView, ecosystem: Ecosystem, task: Task, distances: Mapping[str, int]
) -> Iterator[CheckPlan]:
    """They run in the task's environment. Where that lacks something, the real fix fails them too."""
    rules = ecosystem.selection
    if task.report_format != rules.report_format or not ecosystem.suffixes:
        return
    by_folder = defaultdict(list)
    reached = distances.keys() & rules.test_files(change, change.commit)
    for path in sorted(reached, key=lambda each: (distances[each], each)):
        by_folder[posixpath.dirname(path)].append(path)
    by_project: dict[str, list[str]] = defaultdict(list)
    for paths in by_folder.values():
        owner = rules.owner(change, paths[0])
        if owner is not None and owner != task.project:
            by_project[owner] += paths
    for project, paths in list(by_project.items())[:_MOST_OTHER_PROJECTS]:
        tests = rules.select(replace(change, test_paths=tuple(paths)), everything=True)
        if isinstance(tests, SelectedTests) and tests.project == project:
            yield task.model_copy(
                update={"project": project, "selection": tests.selection, "command": tests.command}
            )
