"""What a tool starts from and is told. Every tool gets the same words, and working them out runs nothing."""

import posixpath
from collections.abc import Sequence

from assay.ecosystems import ECOSYSTEMS
from assay.history import ObjectStore, Snapshot
from assay.records.run import Visibility
from assay.records.task import Task
from assay.suite import Suite

_MOST_TESTS_NAMED = 40
_FEEDBACK_CHARACTERS = 12_000
_RULES = """\
Make the change in the repository in the current folder. Tests that pass now must go on passing.
Do not edit existing tests or the test runner's settings: both are put back before your work is checked.
There is no network, and nobody to answer questions.
"""


def tree_and_prompt(store: ObjectStore, suite: Suite, task: Task, tests: Visibility) -> tuple[str, str]:
    tree, statement = task.test_tree if tests == "visible" else task.base_tree, suite.statement(task)
    if suite.manifest.benchmark:  # its statements bring their own rules
        return tree, statement
    if tests == "visible":
        return tree, _visible_prompt(statement, task.fail_to_pass, task.project)
    return tree, _hidden_prompt(statement, _interface(store, suite, task), task.project)


def failing_files(task: Task) -> tuple[str, ...]:
    named = {test.partition("::")[0] for test in task.fail_to_pass}
    files = [path for path in task.selection if path in named] or task.selection
    return tuple(posixpath.normpath(posixpath.join(task.project, path)) for path in files)


def _interface(store: ObjectStore, suite: Suite, task: Task) -> list[str]:
    anticheat = ECOSYSTEMS[suite.lock(task).ecosystem].anticheat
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


def _visible_prompt(statement: str, failing: Sequence[str], project: str) -> str:
    listed = [f"- {test}" for test in failing[:_MOST_TESTS_NAMED]]
    if len(failing) > len(listed):
        listed.append(f"- and {len(failing) - len(listed)} more")
    where = f" (they run in {project}/)" if project else ""
    return _join(statement, f"These tests fail now and must pass{where}:", "\n".join(listed), _RULES)


def _hidden_prompt(statement: str, interface: Sequence[str], project: str) -> str:
    where = f" The project is in {project}/." if project else ""
    needs = ("They use these, which are new or have changed:", "\n".join(f"- {line}" for line in interface))
    notice = f"Your work will be checked by tests that you cannot see.{where}"
    return _join(statement, notice, *(needs if interface else ()), _RULES)


def with_feedback(prompt: str, test_output: str) -> str:
    return _join(
        prompt,
        "Your last attempt did not pass, and its changes are still in place. The tests reported:",
        f"````\n{test_output[-_FEEDBACK_CHARACTERS:].strip()}\n````",
    )


def _join(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs) + "\n"
