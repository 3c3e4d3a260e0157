"""Giving each exercise its environment and test command, by asking its ecosystem as mining would."""

from collections.abc import Iterable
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
from assay.exchange.polyglot.exercises import Exercise
from assay.exchange.polyglot.tracks import TRACKS
from assay.exchange.problems import Files, Order, Problem
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.mining.verdicts import tail
from assay.records.lock import Lock


def with_builds(exercises: Iterable[Exercise], order: Order, day: str) -> list[Problem]:
    exercises = list(exercises)  # so that a damaged one is named before any environment is worked out
    with order.cache.temporary() as scratch:
        store = ObjectStore(scratch)
        return [_problem(each, _subject(store, each, day), order.provisioner) for each in exercises]


def _subject(store: ObjectStore, exercise: Exercise, day: str) -> ChangeView:
    """The exercise as a change that adds the tests and the reference solution."""

    def with_files(tree: str, files: Files) -> str:
        return store.edit(tree, {path: Entry(FILE, store.write(text)) for path, text in files.items()})

    track = TRACKS[exercise.language]
    stub = with_files(store.empty_tree, exercise.files)
    return ChangeView(
        parent=Snapshot(store, stub),
        commit=Snapshot(store, with_files(stub, {**exercise.tests, **exercise.solution})),
        date=f"{day}T00:00:00Z",
        message="",
        version=None,
        test_paths=tuple(filterfalse(matcher(track.not_run), exercise.tests)),
        source_paths=tuple(exercise.solution),
        source_lines=(),
        is_test=exercise.tests.__contains__,
        settings=EnvironmentSettings.model_validate(track.settings),
    )


def _problem(exercise: Exercise, subject: ChangeView, provisioner: Provisioner) -> Problem:
    name, ecosystem = f"{exercise.language}/{exercise.name}", ECOSYSTEMS[exercise.language]
    # Not everything: tests inside the reference solution are none that another solution could pass.
    tests = ecosystem.tests(subject, False)
    if isinstance(tests, Failure):
        raise _cannot_run(name, tests)
    options = ecosystem.environments(subject, tests.project, provisioner)
    first = next(options)
    rung: EnvironmentOption | None = first
    while rung and isinstance(rung.lock, Failure):
        rung = next_option(options, EnvironmentProblem(FailureStage.UNRESOLVED, rung.lock.log))
    if not (rung and isinstance(rung.lock, Lock)):
        assert first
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
        lock=rung.lock,
        command=tests.command,
        report_format=tests.report_format,
        project=tests.project,
        installs=rung.installs,
        selection=tests.selection,
        variables={**rung.variables, **subject.settings.variables},
        note=exercise.note,
    )


def _cannot_run(name: str, failure: Failure) -> AssayError:
    return AssayError(f"No environment could be found for {name}: {failure.detail}", tail(failure.log))
