"""One commit, from its diff to a task or to the reason why it gives none. Nothing here writes the suite."""

from dataclasses import replace

from assay.audit import audit_new_task
from assay.ecosystems.routing import routes
from assay.history import Change, ObjectStore, Repository
from assay.history.search import HistorySearch
from assay.history.store import SUBMODULE
from assay.mining import statement
from assay.mining.environment_search import find_environment
from assay.mining.split import Halves, as_checked_out, split_change, task_files
from assay.mining.triage import Candidate
from assay.mining.untested import untested_change
from assay.mining.verdicts import CommitResult, listed
from assay.records.task import Task
from assay.records.verdict import Outcome, Reason
from assay.suite.tasks import content_hash
from assay.workers import Machine, WorkerContext

MOST_CHANGED_FILES = 10_000
LARGEST_DIFF_MB = 100  # both versions of every changed file
SHOWN_MISSING = 5


class MiningContext(WorkerContext):
    def __init__(self, machine: Machine, repository: Repository) -> None:
        super().__init__(machine.cache, machine.sandbox, repository.store)
        self.repository = repository
        self.history = machine.borrow(HistorySearch)


def examine_commit(context: MiningContext, candidate: Candidate) -> CommitResult:
    repository, change = context.repository, candidate.change
    if excess := _over_size_limit(repository.store, change):
        return CommitResult(Reason.TOO_LARGE, excess)

    halves = split_change(repository, change, candidate.protected, candidate.environment, context.history)
    if not halves.tests or (halves.test_data and not halves.fix):
        reason = Reason.NO_SOURCE_CHANGES if halves.tests else Reason.NO_TEST_CHANGES
        return CommitResult(reason, evidence=listed("Only tests read these:", halves.test_data))

    result = _first_task(context, candidate, halves)
    if checked_out := as_checked_out(halves, result.reason):
        return _first_task(context, candidate, checked_out)
    return result


def _first_task(context: MiningContext, candidate: Candidate, halves: Halves) -> CommitResult:
    view, limits, losses = halves.view, candidate.settings.limits, []
    # A change to several projects gives the task of the first that has one.
    for route in routes(view, everything=candidate.settings.regression == "full"):
        result = replace(
            find_environment(context, view, route, halves.split.filled.tests, halves.protected, limits),
            project=route.project,
            ecosystem=route.ecosystem,
            directory=halves.directory,
            size=halves.size,
        )
        if result.outcome is Outcome.KEPT:
            result = make_task(context.repository, candidate, halves, result)
        if result.task:
            return result
        losses.append(_blame_missing_content(result, halves))
    # One project's rejection does not speak for another that could not be run.
    return next((lost for lost in losses if lost.outcome is Outcome.ENVIRONMENT_FAILURE), losses[0])


def make_task(
    repository: Repository, candidate: Candidate, halves: Halves, kept: CommitResult
) -> CommitResult:
    assert kept.plan
    assert kept.graded
    change, text = candidate.change, statement.statement(halves.messages)
    task = Task(
        **dict(kept.plan),
        **vars(kept.graded),
        id=_task_id(change.commit, kept.plan.project),
        commit=change.commit,
        base_commit=halves.parent,
        date=change.date,
        subject=text.partition("\n")[0][:200] or change.subject,
        base_tree=halves.split.filled.base,
        solution_tree=halves.split.filled.solution,
        directory=halves.directory,
        size=halves.size,
        sandbox=candidate.settings.sandbox.kind,
    )
    task = audit_new_task(repository.store, task, text)
    if lost := untested_change(kept, task, halves.view):
        return lost
    files = task_files(repository, halves.split, text)
    missing = (
        f"The clone lacks {what}, so tasks do without it." for what in halves.split.missing[:SHOWN_MISSING]
    )
    return replace(
        kept,
        task=task.model_copy(update={"content_hash": content_hash(task, files)}),
        statement=text,
        green=None,
        fingerprint=halves.fingerprint,
        warnings=(*kept.warnings, *missing),
    )


def _over_size_limit(store: ObjectStore, change: Change) -> str | None:
    if len(change.paths) > MOST_CHANGED_FILES:
        return f"it changes over {MOST_CHANGED_FILES:,} files"
    deltas = store.compare(change.parent or store.empty_tree, change.commit)
    entries = (entry for delta in deltas for entry in (delta.old, delta.new))
    blobs = [entry.oid for entry in entries if entry and entry.mode != SUBMODULE]
    if sum(size or 0 for size in store.sizes(blobs)) > LARGEST_DIFF_MB * 1024 * 1024:
        return f"its changed files are over {LARGEST_DIFF_MB} MB"
    return None


def _blame_missing_content(lost: CommitResult, halves: Halves) -> CommitResult:
    """A loss that the clone's gaps could explain is not charged to the commit."""
    missing = halves.split.missing[:SHOWN_MISSING]
    could_be_why = lost.reason in (Reason.STILL_RED, Reason.NO_TESTS_EXECUTED)
    if missing and (could_be_why or lost.outcome is Outcome.ENVIRONMENT_FAILURE):
        return replace(lost, reason=Reason.MISSING_CONTENT, detail=f"lacks {', '.join(missing)}")
    return lost


def _task_id(commit: str, project: str) -> str:
    slug = "".join(character if character.isascii() and character.isalnum() else "-" for character in project)
    return f"{commit[:12]}-{slug[:60]}" if project else commit[:12]
