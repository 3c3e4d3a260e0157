"""The environment of a commit's day and, after each kind of problem, the few others that are worth a try."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from assay.config import EnvironmentSettings
from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOptions,
    EnvironmentProblem,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.python import (
    interpreters,
    layout,
    libraries,
    locking,
    names,
    old,
    own_runner,
)
from assay.ecosystems.python.causes import PythonCause, diagnose
from assay.ecosystems.python.choice import PythonChoice
from assay.ecosystems.python.interpreters import Interpreters
from assay.ecosystems.python.requirements import Scope
from assay.ecosystems.search import commit_day, first_untried

MOST_OPTIONS = 12
YEAR = timedelta(days=365)
# No date and no other Python cures these.
NO_PACKAGE = re.compile(r"Multiple top-level (packages|modules) discovered")
NO_SETTINGS = re.compile(r"settings are not configured|AppRegistryNotReady|explicit app_label")


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    """Repairs add up: each option starts from the choice that has got furthest so far."""
    day, settings = commit_day(change), change.settings
    pythons = interpreters.choose(change.commit.within(project), day)
    # The month's first day, so that neighbouring commits share an environment.
    first = PythonChoice(f"3.{pythons.first}", day.replace(day=1), install=settings.install)
    first = replace(first, own_runner=not settings.test_command and own_runner.comes_first(change, project))
    others = pythons.old
    if pythons.is_old_only and others:
        first, others = replace(first, python=others[-1]), (first.python,)
    waiting = [_permitted(first, settings)]
    fresh_starts: list[PythonChoice] = []
    tried: list[PythonChoice] = []
    best, furthest = first, None
    last_resorts: list[PythonChoice] = []
    while choice := first_untried(
        [*(waiting if len(tried) < MOST_OPTIONS else ()), *last_resorts, *fresh_starts], tried
    ):
        tried.append(choice)
        option = locking.option(change, project, provisioner, choice)
        problem = yield option
        cause = diagnose(problem, change)
        is_first_repair = waiting[:1] == [choice] or choice in fresh_starts
        if furthest is None or _is_progress(cause, furthest, choice, best, is_first_repair):
            furthest, best = cause, choice
            fresh_starts = [
                _permitted(replace(choice, python=series, cutoff=first.cutoff), settings)
                for series in _other_eras(others, cause, pythons)
                if series != choice.python
            ]
            sure = _sure_repairs(change, project, choice, problem)
            likely = _with_dropped_back(choice, cause, option.incomplete)
            if cause.stage is FailureStage.BROKEN and own_runner.has_unused_conftest(change, project):
                likely.append(replace(choice, conftest=False))
            repairs = sure or [*likely, *_repairs(choice, cause, pythons, day)]
            waiting = [_permitted(each, settings) for each in repairs]
            if len(tried) < 2 * MOST_OPTIONS:
                last_resorts = _last_resorts(change, project, choice, cause, option.undated)


def _other_eras(others: Sequence[str], cause: PythonCause, pythons: Interpreters) -> Sequence[str]:
    """Across the line between 3.5 and 3.6. A project that knows both sides crosses it only for a fix to 2."""
    if cause.stage >= FailureStage.SKIPPING:
        return [each for each in others if each == "2.7" and cause.speaks_of_two]
    return [] if pythons.names_current else others


def _is_progress(
    cause: PythonCause, before: PythonCause, choice: PythonChoice, best: PythonChoice, was_first_repair: bool
) -> bool:
    """It got further, or as far but with a new package to blame, or by another runner."""
    if choice.own_runner and not best.own_runner:
        return cause.stage >= FailureStage.LACKING
    if best.conftest and not choice.conftest:  # failures may now be for want of it
        return cause.stage >= FailureStage.SKIPPING
    if cause.stage != before.stage:
        return cause.stage > before.stage
    return was_first_repair and bool(cause.blamed - before.blamed or cause.libraries - before.libraries)


def _sure_repairs(
    change: ChangeView, project: str, base: PythonChoice, problem: EnvironmentProblem
) -> list[PythonChoice]:
    if problem.stage is FailureStage.UNINSTALLED and NO_PACKAGE.search(problem.log):
        return (
            [] if layout.asks_to_be_built(change.commit.within(project)) else [replace(base, install=False)]
        )
    if not base.own_runner and NO_SETTINGS.search(problem.log) and own_runner.find(change, project):
        return [replace(base, own_runner=True)]
    return []


def _last_resorts(
    change: ChangeView, project: str, base: PythonChoice, cause: PythonCause, undated: bool
) -> list[PythonChoice]:
    resorts = []
    if cause.stage in (FailureStage.BROKEN, FailureStage.FAILING):
        resorts += [replace(base, own_runner=not base.own_runner)] if own_runner.find(change, project) else []
        resorts += [replace(base, oldest=True)] if undated else []
    has_subtests = any("subTest" in change.commit.text(path) for path in change.test_paths)
    if cause.stage is FailureStage.SKIPPING and has_subtests and not base.own_runner:
        resorts.append(replace(base, subtests=True))
    return resorts


def _repairs(base: PythonChoice, cause: PythonCause, pythons: Interpreters, day: date) -> list[PythonChoice]:
    def on(minor: int) -> PythonChoice:
        return base if old.is_old(base.python) else replace(base, python=f"3.{minor}")

    older, newer, newest, oldest = map(
        on, (pythons.older, pythons.newer, pythons.allowed[-1], pythons.allowed[0])
    )
    named = list(map(on, _other_sides(cause.minors, pythons)))
    exact = replace(base, cutoff=max(base.cutoff, day))
    later = replace(base, cutoff=(exact.cutoff + YEAR).replace(day=1))
    earlier = replace(base, cutoff=base.cutoff - YEAR / 2)
    unpinned, later_unpinned = replace(exact, pinned=False), replace(later, pinned=False)
    without = replace(exact, dropped=base.dropped | cause.blamed)
    fewer = replace(unpinned, scope=Scope.IMPORTED)
    everything = replace(base, scope=Scope.EVERYTHING)
    with_module = replace(base, modules=base.modules | cause.blamed)
    with_build_module = replace(base, build_modules=base.build_modules | cause.blamed)
    usual = {
        FailureStage.UNRESOLVED: [exact, unpinned, later_unpinned, older, fewer, without, newer],
        FailureStage.UNBUILT: [older, without, unpinned, later_unpinned, fewer, newer],
        FailureStage.UNINSTALLED: [with_build_module, exact, later, older, replace(base, install=False)],
        FailureStage.LACKING: [with_module, everything, exact, *([] if cause.blamed else [newest, older])],
        FailureStage.BROKEN: [exact, older, earlier, everything, later, newer],
        FailureStage.FAILING: [exact, newest if newest != base else older],
        FailureStage.SKIPPING: [with_module, *named, newest, oldest, everything],
        FailureStage.PASSING: named,
    }[cause.stage]
    if not cause.libraries:
        return usual
    # Another Python or date would lack the library too. Few tests need the package, so it first goes.
    left_out = [replace(base, dropped=without.dropped)] if cause.stage <= FailureStage.UNBUILT else []
    return [*left_out, replace(base, libraries=base.libraries | cause.libraries), *usual]


def _with_dropped_back(base: PythonChoice, cause: PythonCause, is_incomplete: bool) -> list[PythonChoice]:
    """With their libraries, those that a test misses; or all, if the project itself asks for one."""
    missed = {name for module in cause.blamed for name in names.spellings(module)}
    back = {
        name for name in base.dropped if libraries.asked_for("", [name]) and (is_incomplete or name in missed)
    }
    if not back or cause.stage <= FailureStage.UNBUILT:
        return []
    native = base.libraries | libraries.asked_for("", back)
    return [replace(base, dropped=base.dropped - back, libraries=native)]


def _other_sides(minors: set[int], pythons: Interpreters) -> list[int]:
    """Of each version boundary, the side that the first Python is not on."""
    named = sorted(minors, reverse=True)
    sides = (side for minor in named for side in ((minor,) if minor > pythons.first else (minor, minor - 1)))
    return [minor for minor in sides if minor in pythons.allowed][:3]


def _permitted(choice: PythonChoice, settings: EnvironmentSettings) -> PythonChoice:
    """The user's settings win, and packages are never older than the first that ran on this Python."""
    python = settings.python or choice.python
    earliest = interpreters.released(int(python.split(".")[1])) + interpreters.WHEELS_APPEAR
    floor = earliest if (python.startswith("3.6") or settings.python) and not old.is_old(python) else date.min
    cutoff = date.fromisoformat(settings.cutoff) if settings.cutoff else max(choice.cutoff, floor)
    return replace(choice, python=python, cutoff=cutoff)
