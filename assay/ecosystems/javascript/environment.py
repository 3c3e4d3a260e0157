"""The environment of a commit's day, and the few others that are worth a try."""

import posixpath
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from datetime import date, timedelta

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.javascript import runners, versions
from assay.ecosystems.javascript.failures import REFUSES_SETTINGS, WANTS_COMPILER
from assay.ecosystems.javascript.installation import Installation, Wish
from assay.ecosystems.javascript.packages import Workspace, dependencies
from assay.ecosystems.search import first_toolchain, new_lock, quarter_of, version_of

MOST_RUNGS = 6
COMPILERS = ("gcc 12.*", "gxx 12.*", "make", "python 3.10.*")
QUOTED_PACKAGE = re.compile(r"""["']((?:@[\w.-]+/)?[\w.-]+)["'/]""")
TOO_LATE = "Its dependencies did not resolve as of the commit's date, so they are today's."


@dataclass(frozen=True, kw_only=True)
class Choice(Wish):
    node: int
    builds: tuple[str, ...] = ()
    compilers: bool = False
    from_root: bool = False  # the runner starts at the top of the workspace


class Planner:
    def __init__(self, change: ChangeView, project: str, provisioner: Provisioner) -> None:
        self._change, self._project, self._provisioner = change, project, provisioner
        home = runners.home(change.commit, project)
        self._workspace = Workspace.around(change.commit, home)
        root = self._workspace.root
        shared = runners.runners_of(change.commit, home) & runners.runners_of(change.commit, root)
        self._root_runs_tests = root != home and bool(shared)
        self._installation = Installation(
            self._workspace, change.date, provisioner, change.settings.replace_indexes
        )
        day = date.fromisoformat(change.date[:10])
        cutoff = change.settings.cutoff
        self._dates: list[str | None] = (
            [cutoff] if cutoff else [str(quarter_of(day)), str(day + timedelta(days=1)), None]
        )
        imported = {name for line in change.source_lines for name in QUOTED_PACKAGE.findall(line)}
        node = versions.major(change.commit, project, day)
        self._first = Choice(self._dates[0], node=node, extras=self._dropped(imported))

    def rungs(self) -> EnvironmentOptions:
        choice: Choice | None = self._first
        tried: list[Choice] = []
        while choice and len(tried) < MOST_RUNGS:
            tried.append(choice)
            problem = yield self._rung(choice)
            choice = next((each for each in self._cures(choice, problem) if each not in tried), None)

    def _cures(self, choice: Choice, problem: EnvironmentProblem) -> Iterator[Choice]:
        stage, later = problem.stage, self._dates[self._dates.index(choice.before) + 1 :]
        if stage is FailureStage.UNRESOLVED and later:
            yield replace(choice, before=later[0])
        if stage <= FailureStage.UNBUILT and self._installation.has_lock:
            yield replace(choice, locked=False, before=self._dates[0])
        if FailureStage.LACKING <= stage <= FailureStage.FAILING:
            yield from self._cures_for_tests(choice, problem, later)

    def _cures_for_tests(
        self, choice: Choice, problem: EnvironmentProblem, later: list[str | None]
    ) -> Iterator[Choice]:
        if self._root_runs_tests and REFUSES_SETTINGS.search(problem.log):
            yield replace(choice, from_root=True)
        if WANTS_COMPILER.search("\n".join([problem.log, *(need.what for need in problem.needs)])):
            yield replace(choice, compilers=True)
        if dropped := self._dropped({need.module for need in problem.needs}):
            yield replace(choice, extras=dropped)
        if self._installation.has_lock and any(need.module for need in problem.needs):
            yield replace(choice, locked=False)  # a lock may hold only its author's platform's binaries
        if builds := self._workspace.builds(self._project):
            yield replace(choice, builds=builds)
        if self._root_runs_tests and problem.stage is not FailureStage.FAILING:
            yield replace(choice, from_root=True)
        if later and later[0] and not self._installation.locked_by(choice):
            yield replace(choice, before=later[0])
        may_change_node = choice.node == self._first.node and not self._change.settings.toolchain
        if problem.stage is FailureStage.BROKEN and may_change_node:
            yield replace(choice, node=choice.node + (-2 if choice.node > versions.OLDEST else 2))

    def _dropped(self, used: Set[str | None]) -> dict[str, str]:
        """The dependencies that the commit removes, if the parent's code uses one of them."""
        parent = Workspace(self._change.parent, self._workspace.root)
        dropped: dict[str, str] = {}
        for folder, package in parent.manifests.items():
            present = {*dependencies(self._workspace.manifests.get(folder, {})), *parent.folders_by_name}
            dropped |= {name: spec for name, spec in dependencies(package).items() if name not in present}
        return dropped if used & dropped.keys() else {}

    def _rung(self, choice: Choice) -> EnvironmentOption:
        change, wanted = self._change, self._change.settings.toolchain
        series = [wanted] if wanted else [str(choice.node + step) for step in (0, 2, -2, -4)]
        options = ([f"nodejs {version}.*", *(COMPILERS if choice.compilers else ())] for version in series)
        toolchain = first_toolchain(change, self._provisioner, options)
        if isinstance(toolchain, Failure):
            return EnvironmentOption(f"Node {series[0]}", toolchain)
        base, description = new_lock("javascript", change, toolchain), self._describe(choice)
        description = f"Node {version_of(toolchain, 'nodejs')}, {description}"
        found = self._installation.files(choice, base)
        if isinstance(found, Failure):
            return EnvironmentOption(description, found)
        warnings = (*found.warnings, *(() if choice.before else (TOO_LATE,)))
        root = posixpath.relpath(f"/{self._workspace.root}", f"/{self._project}")
        variables = {"ASSAY_JS_FROM": root} if choice.from_root else {}
        lock = base.model_copy(update={"files": found.files})
        return EnvironmentOption(description, lock, choice.builds, variables, warnings)

    def _describe(self, choice: Choice) -> str:
        manager = self._installation.locked_by(choice)
        parts = {
            f"locked by {manager}": manager,
            f"resolved as of {choice.before or 'today'}": not manager,
            "with the parent's dependencies": choice.extras,
            "with compilers": choice.compilers,
            "after its build scripts": choice.builds,
            "from the workspace's root": choice.from_root,
        }
        return ", ".join(part for part, holds in parts.items() if holds)
