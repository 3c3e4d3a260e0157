"""Aider's Polyglot benchmark: Exercism's harder exercises, in six languages.

Each gets its environment and test command from its ecosystem, as a mined change does.
"""

from itertools import filterfalse

from assay.config import EnvironmentSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.paths import matcher
from assay.ecosystems.search import next_option
from assay.errors import AssayError
from assay.exchange.polyglot.exercises import TRACKS, Exercise, read_exercise
from assay.exchange.polyglot.source import exercise_folders
from assay.exchange.problems import Files, ImportRequest, Problem, ProblemSet
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.mining.verdicts import tail
from assay.records.benchmark import Benchmark, RunProtocol
from assay.records.lock import Lock
from assay.workers.context import WorkerContext

BENCHMARK = Benchmark(name="Aider Polyglot", size=225, protocol=RunProtocol(n=1, tests="hidden", attempts=2))
PUBLISHED = "2024-12-21"
SECONDS = 180


def read_polyglot(request: ImportRequest, context: WorkerContext) -> ProblemSet:
    folders = exercise_folders(request.source, context.cache)
    # All are read first, so that a damaged one is named before any environment is worked out.
    exercises = [read_exercise(folders[at]) for at in request.wanted([each.language for each in folders])]
    problems = [as_problem(exercise, context.store, context.environments) for exercise in exercises]
    return ProblemSet(BENCHMARK, PUBLISHED, SECONDS, problems)


def _as_change(store: ObjectStore, exercise: Exercise) -> ChangeView:
    """The exercise as a change that adds the tests and the reference solution."""

    def with_files(tree: str, files: Files) -> str:
        return store.edit(tree, {path: Entry(FILE, store.write(text)) for path, text in files.items()})

    track = TRACKS[exercise.language]
    stub = with_files(store.empty_tree, exercise.files)
    return ChangeView(
        parent=Snapshot(store, stub),
        commit=Snapshot(store, with_files(stub, {**exercise.tests, **exercise.solution})),
        date=f"{PUBLISHED}T00:00:00Z",
        message="",
        version=None,
        test_paths=tuple(filterfalse(matcher(track.not_run), exercise.tests)),
        source_paths=tuple(exercise.solution),
        source_lines=(),
        is_test=exercise.tests.__contains__,
        settings=EnvironmentSettings.model_validate(track.settings),
    )


def as_problem(exercise: Exercise, store: ObjectStore, provisioner: Provisioner) -> Problem:
    change = _as_change(store, exercise)
    name, ecosystem = f"{exercise.language}/{exercise.name}", ECOSYSTEMS[exercise.language]
    # Not everything: tests inside the reference solution are none that another solution could pass.
    tests = ecosystem.selection.select(change, False)
    if isinstance(tests, Failure):
        raise _cannot_run(name, tests)
    options = ecosystem.environments(change, tests.project, provisioner)
    first = next(options)
    option: EnvironmentOption | None = first
    while option and isinstance(option.lock, Failure):
        option = next_option(options, EnvironmentProblem(FailureStage.UNRESOLVED, option.lock.log))
    if not (option and isinstance(option.lock, Lock)):
        assert isinstance(first.lock, Failure)
        raise _cannot_run(name, first.lock)
    return Problem(
        name=name,
        language=exercise.language,
        statement=exercise.statement,
        files=exercise.files,
        tests=exercise.tests,
        solution=exercise.solution,
        editable=exercise.editable,
        lock=option.lock,
        command=tests.command,
        report_format=tests.report_format,
        project=tests.project,
        installs=option.installs,
        selection=tests.selection,
        variables={**option.variables, **change.settings.variables},
        note=exercise.note,
    )


def _cannot_run(name: str, failure: Failure) -> AssayError:
    return AssayError(f"No environment could be found for {name}: {failure.detail}", tail(failure.log))
