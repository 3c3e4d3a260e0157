"""The repair ladder: after each kind of trouble, the few other environments that are worth a try."""

import re
import sys
from dataclasses import replace
from datetime import date, timedelta

from packaging.utils import canonicalize_name

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.python import failures, interpreters, resolver
from assay.ecosystems.python.choice import Choice
from assay.ecosystems.python.planner import Planner
from assay.ecosystems.python.wishes import Scope

MOST_RUNGS = 12
YEAR = timedelta(days=365)
VERSION_SPECIFIC = re.compile(r"version_info|PY_VERSION_HEX|\bPY_?3_?\d")
NAMED_VERSION = re.compile(r"(?<![\d.])3\.(\d\d?)\b|\(3, ?(\d\d?)\b|\bpy_?3_?(\d\d?)", re.I)
STANDARD_MODULES = sys.stdlib_module_names - {"distutils", "dataclasses", "contextvars"}


class PythonLadder:
    """Repairs add up: each rung starts from the choice that has got furthest so far."""

    def __init__(self, change: ChangeView, project: str, provisioner: Provisioner) -> None:
        self._change = change
        self._planner = Planner(change, project, provisioner)
        self._day = date.fromisoformat(change.date[:10])
        self._pythons = interpreters.choose(change.commit.within(project), self._day)
        self._tried: list[Choice] = []
        self._waiting: list[Choice] = []
        self._furthest: EnvironmentProblem | None = None

    def options(self) -> EnvironmentOptions:
        problem = None
        while option := self.climb(problem):
            problem = yield option

    def climb(self, problem: EnvironmentProblem | None) -> EnvironmentOption | None:
        if problem is None:
            self._waiting = [self._first()]
        elif self._is_progress(problem):
            self._furthest = problem
            self._waiting = self._repairs(self._tried[-1], problem)
        choice = next(
            (found for found in map(self._permitted, self._waiting) if found not in self._tried), None
        )
        if choice is None or len(self._tried) == MOST_RUNGS:
            return None
        self._tried.append(choice)
        return self._planner.rung(choice)

    def _first(self) -> Choice:
        """The month's first day, so that neighbouring commits share an environment."""
        return Choice(
            f"3.{self._pythons.first}", self._day.replace(day=1), install=self._change.settings.install
        )

    def _permitted(self, choice: Choice) -> Choice:
        """The user's settings win, and packages are never older than the first that ran on this Python."""
        settings = self._change.settings
        python = settings.python or choice.python
        earliest = interpreters.released(int(python.split(".")[1])) + interpreters.WHEELS_APPEAR
        floor = earliest if python.startswith("3.6") or settings.python else date.min
        cutoff = date.fromisoformat(settings.cutoff) if settings.cutoff else max(choice.cutoff, floor)
        return replace(choice, python=python, cutoff=cutoff)

    def _is_progress(self, problem: EnvironmentProblem) -> bool:
        """It got further, or as far but with a new package to blame."""
        before = self._furthest
        if before is None or problem.stage != before.stage:
            return before is None or problem.stage > before.stage
        return bool(self._blamed(problem) - self._blamed(before)) and self._tried[-1] == self._permitted(
            self._waiting[0]
        )

    def _blamed(self, problem: EnvironmentProblem) -> frozenset[str]:
        if problem.stage <= FailureStage.UNBUILT:
            return frozenset(map(canonicalize_name, filter(None, [resolver.culprit(problem.log)])))
        needs = (*problem.needs, failures.need(problem.log, self._change))
        return frozenset(need.module for need in needs if need and need.module) - STANDARD_MODULES

    def _repairs(self, base: Choice, problem: EnvironmentProblem) -> list[Choice]:
        pythons, blamed = self._pythons, self._blamed(problem)
        exact = replace(base, cutoff=max(base.cutoff, self._day))
        later, earlier = (
            replace(base, cutoff=exact.cutoff + YEAR),
            replace(base, cutoff=base.cutoff - YEAR / 2),
        )
        older, newer, newest, oldest = (
            replace(base, python=f"3.{minor}")
            for minor in (pythons.older, pythons.newer, pythons.allowed[-1], pythons.allowed[0])
        )
        unpinned = replace(exact, pinned=False)
        without = replace(exact, dropped=base.dropped | blamed)
        fewer = replace(unpinned, scope=Scope.IMPORTED)
        everything = replace(base, scope=Scope.EVERYTHING)
        with_module = replace(base, modules=base.modules | blamed)
        return {
            FailureStage.UNRESOLVED: [
                exact,
                unpinned,
                replace(later, pinned=False),
                older,
                fewer,
                without,
                newer,
            ],
            FailureStage.UNBUILT: [older, without, unpinned, replace(later, pinned=False), fewer, newer],
            FailureStage.UNINSTALLED: [
                replace(base, build_modules=base.build_modules | blamed),
                exact,
                later,
                older,
                replace(base, install=False),
            ],
            FailureStage.LACKING: [with_module, everything, exact, *([] if blamed else [newest, older])],
            FailureStage.BROKEN: [exact, older, earlier, everything, later, newer],
            FailureStage.FAILING: [exact, newest if newest != base else older],
            FailureStage.SKIPPING: [
                with_module,
                *self._named_versions(base, problem.log),
                newest,
                oldest,
                everything,
            ],
            FailureStage.PASSING: self._named_versions(base, self._version_talk()),
        }[problem.stage]

    def _version_talk(self) -> str:
        """A fix for one Python shows no red on another, and usually says which it is for."""
        lines = filter(VERSION_SPECIFIC.search, self._change.source_lines)
        return "\n".join([self._change.message, *lines])

    def _named_versions(self, base: Choice, text: str) -> list[Choice]:
        """The other side of each version boundary that the text names."""
        first = self._pythons.first
        named = sorted({int("".join(groups)) for groups in NAMED_VERSION.findall(text)}, reverse=True)
        sides = [side for minor in named for side in ((minor,) if minor > first else (minor, minor - 1))]
        return [replace(base, python=f"3.{minor}") for minor in sides if minor in self._pythons.allowed][:3]
