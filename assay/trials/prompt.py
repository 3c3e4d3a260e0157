"""Which tasks go to tools, and what they are told. Runs, scoring and exports all ask `prompts_for`.

Every tool gets the same words, and working them out runs nothing.
"""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from assay.audit import Flag, TaskAudit, audit_task, is_untested
from assay.cache import Cache
from assay.ecosystems.base import SelectedTests
from assay.records.review import EXCLUDED
from assay.records.run import Visibility
from assay.records.task import Task
from assay.suite import Suite
from assay.trials.whole_change import other_tests_of_change, selected_paths

_MOST_TESTS_NAMED = 40
_FEEDBACK_CHARACTERS = 12_000
_RULES = """\
Make the change in the repository in the current folder. Tests that pass now must go on passing{}.
Do not edit existing tests or the test runner's settings: both are put back before your work is checked.
There is no network, and nobody to answer questions.
"""
_ADDITIONS = {
    "They use these, which are new or have changed:": (Flag.NEW_NAME, Flag.NEW_PARAMETER),
    "They depend on these exact texts and values, in which placeholders are filled in:": (
        Flag.EXACT_STRING,
        Flag.EXACT_NUMBER,
    ),
    "They expect errors or warnings of these types:": (Flag.ERROR_TYPE,),
    "They also try these, which need a change too:": (Flag.UNMENTIONED_CHANGE,),
    "They try these cases, among others:": (Flag.UNSTATED_CASE,),
    "They check that these, which hold now, still do:": (Flag.PINNED_BEHAVIOUR,),
    "These generated files must change too, as nothing generates them again:": (Flag.GENERATED_FILE,),
    "They replace or remove these checks of the present tests:": (Flag.REVERSED_ASSERTION,),
}


@dataclass(frozen=True)
class Prompts:
    """All by task id."""

    texts: dict[str, str]  # of those that are left out too
    left_out: dict[str, str] = field(default_factory=dict)  # the reason
    demands: dict[str, list[str]] = field(default_factory=dict)  # a prompt without these is unfair
    audits: dict[str, TaskAudit] = field(default_factory=dict)  # for hidden tests


def prompts_for(suite: Suite, tasks: Iterable[Task], tests: Visibility, cache: Cache) -> Prompts:
    """The user's decisions come last, and overrule the audit."""
    prompts = _audited_prompts(suite, tasks, tests, cache)
    for name in prompts.texts:
        match suite.review.of(name).choice:
            case "exclude":
                prompts.left_out[name] = EXCLUDED
            case "include":
                prompts.left_out.pop(name, None)
    return prompts


def _audited_prompts(suite: Suite, tasks: Iterable[Task], tests: Visibility, cache: Cache) -> Prompts:
    """From the stored trees, so that a suite of any release is held to the same rules."""
    if suite.manifest.rows:  # the published statement, with no help from the audit
        return Prompts({task.id: _row_prompt(suite.statement(task), task, tests) for task in tasks})
    if suite.manifest.benchmark:  # its statements bring their own rules
        return Prompts({task.id: suite.statement(task) for task in tasks})
    prompts = Prompts({})
    with suite.objects(cache) as store:
        for task in tasks:
            statement = suite.statement(task)
            others = other_tests_of_change(store, task)
            if tests == "visible":
                prompts.texts[task.id] = _visible_prompt(statement, task, others)
                reason = Flag.UNTESTED_CHANGE if is_untested(store, task) else None
            else:
                audit = prompts.audits[task.id] = audit_task(store, task, statement)
                prompts.texts[task.id] = _hidden_prompt(statement, audit, task.project, others)
                prompts.demands[task.id] = [
                    each.subject for each in audit.findings if each.unfair and each.told
                ]
                reason = audit.left_out
            if reason:
                prompts.left_out[task.id] = reason.value
    return prompts


def start_tree(task: Task, tests: Visibility) -> str:
    return task.test_tree if tests == "visible" else task.base_tree


def failing_files(task: Task) -> tuple[str, ...]:
    named = {test.partition("::")[0] for test in task.fail_to_pass}
    files = [path for path in task.selection if path in named] or task.selection
    return tuple(posixpath.normpath(posixpath.join(task.project, path)) for path in files)


def _visible_prompt(statement: str, task: Task, others: Sequence[SelectedTests]) -> str:
    where = f" (they run in {task.project}/)" if task.project else ""
    paragraphs = [statement, f"These tests fail now and must pass{where}:", _listed(task.fail_to_pass)]
    if others:
        files = [path for tests in others for path in selected_paths(tests)]
        paragraphs += ["So must the tests in these files, which may not run here:", _listed(files)]
    return _join(*paragraphs, _RULES.format(""))


def _row_prompt(statement: str, task: Task, tests: Visibility) -> str:
    return _visible_prompt(statement, task, ()) if tests == "visible" else _join(statement, _RULES.format(""))


def _listed(tests: Sequence[str]) -> str:
    lines = [f"- {test}" for test in tests[:_MOST_TESTS_NAMED]]
    if len(tests) > len(lines):
        lines.append(f"- and {len(tests) - len(lines)} more")
    return "\n".join(lines)


def _hidden_prompt(statement: str, audit: TaskAudit, project: str, others: Sequence[SelectedTests]) -> str:
    where = f" The project is in {project}/." if project else ""
    if folders := sorted({tests.project for tests in others} - {project}):
        projects = ", ".join(f"{folder or '.'}/" for folder in (project, *folders))
        where = f" They cover the projects in {projects}."
    paragraphs = [statement, f"Your work will be checked by tests that you cannot see.{where}"]
    for heading, flags in _ADDITIONS.items():
        if lines := audit.prompt_adds(*flags):
            paragraphs += [heading, "\n".join(f"- {line}" for line in lines)]
    exception = ", but for those checks" if audit.prompt_adds(Flag.REVERSED_ASSERTION) else ""
    return _join(*paragraphs, _RULES.format(exception))


def with_feedback(prompt: str, test_output: str) -> str:
    return _join(
        prompt,
        "Your last attempt did not pass, and its changes are still in place. The tests reported:",
        f"````\n{test_output[-_FEEDBACK_CHARACTERS:].strip()}\n````",
    )


def _join(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs) + "\n"
