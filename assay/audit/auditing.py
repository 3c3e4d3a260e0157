"""Applying every rule to a suite's task or to a file's rows."""

from collections.abc import Iterator
from pathlib import Path

from assay.audit import names, statements, values
from assay.audit.change import Change, change_of_row, change_of_task
from assay.audit.expectations import reversed_assertions, with_other_values
from assay.audit.findings import Finding, Flag, TaskAudit
from assay.audit.generated import generated_files
from assay.audit.grading import dispensable_ids, ungraded_tests, unstated_cases, untested_change
from assay.audit.pinned import pinned_behaviour
from assay.audit.tests import TestHalf
from assay.ecosystems.file_kinds import language
from assay.errors import InputError
from assay.history import ObjectStore
from assay.records.bounded import read_file
from assay.records.task import Task
from assay.suite.rows import read_rows

_NAMES = (Flag.NEW_NAME, Flag.NEW_PARAMETER)


def audit_task(store: ObjectStore, task: Task, statement: str) -> TaskAudit:
    return audit_change(task.id, change_of_task(store, task, statement), task.red_by == "load")


def audit_new_task(store: ObjectStore, task: Task, statement: str) -> Task:
    """The task with its flags, and without the targets that only a fix with the same names would have."""
    change = change_of_task(store, task, statement)
    if spared := dispensable_ids(TestHalf(change)):
        targets = tuple(test for test in task.fail_to_pass if test not in spared)
        excluded = tuple(sorted({*task.excluded, *spared}))
        task = task.model_copy(update={"fail_to_pass": targets, "excluded": excluded})
        change = change_of_task(store, task, statement)
    audit = audit_change(task.id, change, task.red_by == "load")
    return task.model_copy(update={"flags": tuple(flag.value for flag in audit.flags)})


def is_untested(store: ObjectStore, task: Task) -> bool:
    """The one finding that matters even to a tool that sees the tests."""
    return bool(untested(store, task))


def untested(store: ObjectStore, task: Task) -> list[str]:
    """The names of the change's own tests, if none is graded and an empty stub would pass the targets."""
    if task.red_by != "load":
        return []
    return [each.subject for each in untested_change(TestHalf(change_of_task(store, task, "")))]


def audit_rows(path: Path) -> list[TaskAudit]:
    rows = read_rows(read_file(path), str(path), "instance_id")
    if not (audits := [audit_change(row.text("instance_id"), change_of_row(row)) for row in rows]):
        raise InputError(f"{path} holds no rows.")
    return audits


def audit_change(name: str, change: Change, red_by_load: bool = False) -> TaskAudit:
    tests, edited = TestHalf(change), set(names.changed_functions(change))
    demands = [
        *names.new_names(tests),
        *names.new_parameters(tests),
        *values.exact_strings(tests),
        *values.exact_numbers(tests),
        *values.error_types(tests),
        *reversed_assertions(tests, edited),
        *pinned_behaviour(tests, edited),
        *generated_files(change),
    ]
    told = {each.subject for each in demands}
    demands += [each for each in names.unmentioned_changes(tests) if each.subject not in told]
    demands += unstated_cases(tests, [each.subject for each in demands if each.told])
    obstacles = [
        *(untested_change(tests) if red_by_load else ()),
        *statements.version_bump(change),
        *statements.revert(change),
        *statements.refactor(change, _new_behaviour(tests, demands)),
        *ungraded_tests(tests),
        *statements.quoted_fix(change),
        *statements.fix_within_signatures(change, [each.told for each in demands if each.flag in _NAMES]),
        *statements.thin_statement(change, (each.subject for each in demands if each.told)),
    ]
    edits = (*change.tests, *change.fix)
    unread = dict.fromkeys(edit.path for edit in edits if language(edit.path) and not edit.after.grammar)
    return TaskAudit(name, tuple(dict.fromkeys([*demands, *obstacles])), tuple(unread))


def _new_behaviour(tests: TestHalf, demands: list[Finding]) -> Iterator[str]:
    """A real refactor turns a test red only through a name or a signature."""
    renames = any(each.flag in _NAMES for each in demands)
    for test in tests.changed:
        if test.is_target and not renames:
            yield test.case.name
    wanted = (Flag.EXACT_STRING, Flag.EXACT_NUMBER, Flag.ERROR_TYPE, Flag.REVERSED_ASSERTION)
    yield from (each.path for each in demands if each.flag in wanted and each.unfair)
    yield from with_other_values(tests.change)
