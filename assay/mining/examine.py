"""One commit, from its diff to a task or to the reason why it gives none. Nothing here writes the suite."""

from dataclasses import replace

from assay.audit import audit_new_task
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import EnvironmentOption, EnvironmentProblem, Failure, FailureStage, SelectedTests
from assay.ecosystems.report import with_build
from assay.ecosystems.routing import Route, routes
from assay.ecosystems.search import next_option
from assay.history import Change, ObjectStore, Repository
from assay.history.search import HistorySearch
from assay.history.store import SUBMODULE
from assay.mining import statement
from assay.mining.gate import run_gate
from assay.mining.split import Halves, split_change, task_files
from assay.mining.triage import Candidate
from assay.mining.untested import untested_change
from assay.mining.verdicts import CommitResult, listed, tail
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Task
from assay.records.verdict import EnvironmentAttempt, Outcome, Reason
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

    losses = []
    # A change to several projects gives the task of the first that has one.
    for route in routes(halves.view, everything=candidate.settings.regression == "full"):
        result = replace(
            find_environment(context, candidate, halves, route),
            project=route.project,
            ecosystem=route.ecosystem,
            directory=halves.directory,
            size=halves.size,
        )
        if result.outcome is Outcome.KEPT:
            result = make_task(repository, candidate, halves, result)
        if result.task:
            return result
        losses.append(_blame_missing_content(result, halves))
    # One project's rejection does not speak for another that could not be run.
    return next((lost for lost in losses if lost.outcome is Outcome.ENVIRONMENT_FAILURE), losses[0])


def find_environment(
    context: WorkerContext, candidate: Candidate, halves: Halves, route: Route
) -> CommitResult:
    """Run the gate in one environment after another, until no other would change its answer."""
    tests = route.tests
    if isinstance(tests, Failure):
        return CommitResult(tests.reason, tests.detail, tests.log)
    options = ECOSYSTEMS[route.ecosystem].environments(halves.view, tests.project, context.environments)
    tried: list[tuple[EnvironmentOption, CommitResult]] = []
    by_environment: dict[str, CommitResult] = {}
    attempts = []
    option: EnvironmentOption | None = next(options)
    while option:
        built = option.lock if isinstance(option.lock, Failure) else context.environments.build(option.lock)
        if isinstance(built, Failure):
            result = _not_built(built)
            attempts.append(_attempt(option, result))
        elif (key := digest(built.key, option.installs, dict(option.variables))) in by_environment:
            result = by_environment[key]  # another date often gives the same packages
        else:
            plan = _check_plan(candidate, halves, tests, option, built.lock)
            result = by_environment[key] = run_gate(context.checker, built, plan, halves.view, tests)
            attempts.append(_attempt(option, result))
        kept_before = any(earlier.graded for _, earlier in tried)  # it gets one more try, for more targets
        tried.append((option, result))
        option = None if kept_before or not result.problem else next_option(options, result.problem)
    best, result = tried[max(range(len(tried)), key=lambda step: _progress(*tried[step], step))]
    return replace(result, attempts=tuple(attempts), warnings=best.warnings, problem=None)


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


def _check_plan(
    candidate: Candidate, halves: Halves, tests: SelectedTests, option: EnvironmentOption, lock: Lock
) -> CheckPlan:
    settings = candidate.environment
    command, report_format = tests.command, tests.report_format
    if settings.test_command:
        command, report_format = with_build(settings.build_command, settings.test_command), "junit"
    return CheckPlan(
        environment=lock.key,
        test_tree=halves.split.filled.tests,
        project=tests.project,
        installs=option.installs,
        protected=halves.protected,
        selection=tests.selection,
        command="\n".join([*(f"( {before}\n) || exit" for before in settings.before_tests), command]),
        report_format=report_format,
        variables={**option.variables, **settings.variables},
        limits=candidate.settings.limits,
    )


def _not_built(failure: Failure) -> CommitResult:
    stage = FailureStage.UNRESOLVED if failure.reason is Reason.RESOLVE_FAILED else FailureStage.UNBUILT
    return CommitResult(
        failure.reason, failure.detail, tail(failure.log), EnvironmentProblem(stage, failure.log)
    )


def _attempt(option: EnvironmentOption, result: CommitResult) -> EnvironmentAttempt:
    summary = f"{result.reason or Outcome.KEPT}" + (f": {result.detail}" if result.detail else "")
    return EnvironmentAttempt(rung=option.description, result=summary)


def _progress(option: EnvironmentOption, result: CommitResult, step: int) -> tuple[int, ...]:
    """Of several results, the one that got furthest stands."""
    if result.graded:
        return 2, len(result.graded.fail_to_pass)
    if option.incomplete:
        return 0, 0
    if result.problem is None:
        return 1, 0
    # A build may name one lack at a time, and by the last step the earlier ones have been cured.
    return 0, result.problem.stage, step if result.problem.stage is FailureStage.LACKING else 0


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
