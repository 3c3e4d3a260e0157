"""What a tool starts from and is told. Working it out runs nothing."""

import posixpath
from typing import NamedTuple

from assay.ecosystems import ECOSYSTEMS
from assay.history import ObjectStore, Snapshot
from assay.records.run import Visibility
from assay.records.task import Task
from assay.suite import Suite
from assay.trials.prompt import hidden_prompt, visible_prompt


class Briefing(NamedTuple):
    tree: str
    shown: tuple[str, ...]  # the files of the failing tests, if they are visible
    prompt: str


def briefing(store: ObjectStore, suite: Suite, task: Task, tests: Visibility) -> Briefing:
    tree, shown = (task.test_tree, failing_files(task)) if tests == "visible" else (task.base_tree, ())
    statement = suite.statement(task)
    if suite.manifest.benchmark:  # its statements bring their own rules
        return Briefing(tree, shown, statement)
    if tests == "visible":
        return Briefing(tree, shown, visible_prompt(statement, task.fail_to_pass, task.project))
    return Briefing(tree, shown, hidden_prompt(statement, _interface(store, suite, task), task.project))


def failing_files(task: Task) -> tuple[str, ...]:
    named = {test.partition("::")[0] for test in task.fail_to_pass}
    files = [path for path in task.selection if path in named] or task.selection
    return tuple(posixpath.normpath(posixpath.join(task.project, path)) for path in files)


def _interface(store: ObjectStore, suite: Suite, task: Task) -> list[str]:
    anticheat = ECOSYSTEMS[suite.lock(task).ecosystem].anticheat()
    parent, solved = Snapshot(store, task.base_tree), Snapshot(store, task.solution_tree)
    test_half = [delta.path for delta in store.compare(task.base_tree, task.test_tree)]
    tests = "\n".join(map(solved.text, {*test_half, *failing_files(task)}))
    return [
        line
        for delta in store.compare(task.test_tree, task.solution_tree)
        for line in anticheat.needed_names(
            delta.path, parent.read(delta.path), solved.read(delta.path) or b"", tests
        )
    ]
