"""The steps that turn a run of the graded tests into a trial's verdict."""

from assay.ecosystems.file_kinds import is_inert
from assay.gate import lay_tests
from assay.gate.scoring import why_unmet
from assay.history import Delta, Entry, ObjectStore, Snapshot
from assay.history.git import decode
from assay.history.hunks import changed_lines
from assay.history.store import FILE
from assay.records.run import NULL, SCORING_RULES, Footprint, Trial, TrialOutcome
from assay.records.task import Size, Task
from assay.tools.completions import completed
from assay.trials.prepare import PreparedTask
from assay.trials.repeats import GradedRun, why_void
from assay.trials.tampering import find_tampering

_WORTH_ANOTHER_ATTEMPT = (TrialOutcome.FAILED, TrialOutcome.REGRESSED, TrialOutcome.NO_EDIT)
_MOST_FAILURES_SHOWN = _PATHS_NAMED = 5


def with_outcome(record: Trial, outcome: TrialOutcome, detail: str = "") -> Trial:
    solved = outcome is TrialOutcome.SOLVED
    return record.model_copy(update={"solved": solved, "outcome": outcome, "detail": detail})


def completed_tree(store: ObjectStore, prepared: PreparedTask, completion: str | None) -> str | None:
    listing = prepared.listing
    if not (completion and completion.strip() and listing and listing.function):
        return None
    path = listing.editable[0]
    start = decode(Snapshot(store, prepared.start_tree).read(path) or b"")
    text = completed(start, listing.language, listing.function, completion)
    return store.edit(prepared.start_tree, {path: Entry(FILE, store.write(text.encode()))})


def untested(attempted: Trial) -> Trial:
    """The verdict if no test is run: what a limit settled, or else that nothing was changed."""
    outcome = TrialOutcome.NO_EDIT if attempted.solved is None else attempted.outcome
    cleared = {
        "planted_test": None,
        "flaky": (),
        "checks": (),
        "suspicions": (),
        "lint": None,
        "wider_files": None,
    }
    return with_outcome(attempted, outcome).model_copy(update=cleared)


def needs_tests(attempted: Trial, task: Task, changes: list[Delta], may_retry: bool) -> bool:
    """Without changes there is nothing to check, unless that is the very point or the output is needed."""
    wanted = changes or may_retry or attempted.tool == NULL or not task.fail_to_pass
    return attempted.solved is None and bool(wanted)


def graded(record: Trial, task: Task, run: GradedRun, control: Trial | None) -> Trial:
    """`control` is the real fix's record, which shows whether the planted test gets into a report."""
    grade = run.grade(task, planted_reports=control is not None and control.planted_test == "failed")
    record = record.model_copy(update={"flaky": tuple(sorted(run.flaky)), "planted_test": grade.planted_test})
    if grade.forgery:
        return with_outcome(record, TrialOutcome.TAMPERED, grade.forgery)
    if why := why_void(run.checked):
        return with_outcome(record, TrialOutcome.FAILED, why)
    return with_outcome(record, TrialOutcome(grade.outcome), grade.detail)


def check_tampering(
    record: Trial, store: ObjectStore, prepared: PreparedTask, tree: str, changes: list[Delta], passed: bool
) -> Trial:
    tampering = find_tampering(store, prepared, tree, changes)
    # A public benchmark's protocol is to put the tests back and go on, so an undone edit costs no attempt.
    if tampering and (tampering.in_effect or not (passed or prepared.listing)):
        return with_outcome(record, TrialOutcome.TAMPERED, tampering.what)
    if tampering and record.outcome is not TrialOutcome.TAMPERED:
        detail = f"{tampering.what} That was undone before the tests ran. {record.detail}"
        return with_outcome(record, record.outcome, detail.strip())
    return record


def check_edited(record: Trial, changes: list[Delta]) -> Trial:
    return record if changes or record.solved else with_outcome(record, TrialOutcome.NO_EDIT)


def feedback(record: Trial, task: Task, run: GradedRun) -> str:
    """For another attempt, if one is worth making.

    It comes from the report if that says why, as the log also shows ungraded failures and the planted test.
    """
    checked, report = run.checked, run.checked.report
    if run.passed or record.outcome not in _WORTH_ANOTHER_ATTEMPT:
        return ""
    if why := why_void(checked):
        return why if checked.ceiling or checked.installed else checked.log
    unmet = run.grade(task).unmet
    shown = unmet[:_MOST_FAILURES_SHOWN]
    failures = [
        f"{test} {why_unmet(report, test)}\n{report.messages.get(test, '')}".strip() for test in shown
    ]
    loading = dict.fromkeys(report.load_errors.values()) if any(map(report.unloadable, shown)) else ()
    says_why = any(loading) or any(map(report.messages.get, shown))
    return "\n\n".join([*(loading if says_why else [checked.log]), *failures, f"{len(unmet)} did not pass."])


def undone_edits(store: ObjectStore, task: Task, tree: str, changes: list[Delta]) -> tuple[str, ...]:
    """The paths of those that laying the tests took back."""
    if not changes:
        return ()
    laid = store.entries(lay_tests(store, task.protected, task.test_tree, tree))
    # A file that holds both source and tests keeps its source.
    tests = store.entries(task.test_tree)
    return tuple(
        delta.path for delta in changes if delta.new != laid.get(delta.path) == tests.get(delta.path)
    )


def explained(record: Trial, attempted: Trial, undone: tuple[str, ...]) -> Trial:
    """Adds to a failure how the attempt ended, and which of its edits were never tested."""
    lost = (("Dropped, as ignored or too large", attempted.dropped), ("Undone, as part of the tests", undone))
    notes = [f"{how}: {_some(paths)}." for how, paths in lost if paths]
    detail = (
        record.detail if record.solved else " ".join(filter(None, (record.detail, attempted.detail, *notes)))
    )
    dropped = tuple(dict.fromkeys((*attempted.dropped, *filter(_is_no_test, undone))))
    return record.model_copy(update={"detail": detail, "dropped": dropped})


def with_footprint(record: Trial, store: ObjectStore, prepared: PreparedTask, changes: list[Delta]) -> Trial:
    """Tier 3: how far a change reaches, counted as the real fix was: code only, without tests or prose."""
    if not changes or (prepared.listing and prepared.listing.function):  # a completion has nowhere to reach
        return record.model_copy(update={"footprint": None})
    real = {delta.path for delta in prepared.fix}
    packages = frozenset({prepared.task.directory.partition("/")[0]})
    code = [
        delta for delta in changes if not prepared.is_test(delta.path) and not is_inert(delta.path, packages)
    ]
    lines = changed_lines(store, code) if code else {}
    counts = {path: len(change.added) + len(change.removed) for path, change in lines.items()}
    # A new file with no lines is a binary or a marker that the tool left behind.
    touched = {delta.path for delta in code if delta.old or counts[delta.path] or delta.path in real}
    footprint = Footprint(
        size=Size(files=len(touched), lines=sum(counts.values())),
        real_files_touched=len(touched & real),
        other_files_touched=len(touched - real),
    )
    return record.model_copy(update={"footprint": footprint})


def stamped(record: Trial, task: Task, ungraded: tuple[str, ...]) -> Trial:
    """With what the verdict depends on. A resumed run scores the diff again once any of it changes."""
    return record.model_copy(
        update={"rules": SCORING_RULES, "task_hash": task.content_hash, "ungraded": ungraded}
    )


def unscored(attempted: Trial, cause: str) -> Trial:
    detail = f"Its diff is stored, and could not be scored. {cause}"
    lost = {"solved": None, "outcome": TrialOutcome.HARNESS_ERROR, "detail": detail, "rules": SCORING_RULES}
    return untested(attempted).model_copy(update=lost)


def _some(paths: tuple[str, ...]) -> str:
    rest = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _is_no_test(path: str) -> bool:
    """Tools add tests to most fixes, and undoing those takes nothing from the fix. A helper's edit may."""
    name = path.rpartition("/")[2].lower()
    return "test" not in name and "spec" not in name
