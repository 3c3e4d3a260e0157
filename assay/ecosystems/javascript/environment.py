"""The environment of a commit's day, and the few others that are worth a try."""

import posixpath
import re
from collections.abc import Iterator, Set
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import nodesemver  # type: ignore[import-untyped]

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.calendars import calendar
from assay.ecosystems.ci_setup import ordinary_jobs
from assay.ecosystems.javascript import karma, managers, prisma, runners
from assay.ecosystems.javascript.failures import REFUSES_SETTINGS, WANTS_COMPILER
from assay.ecosystems.javascript.halves import table
from assay.ecosystems.javascript.packages import NodeWorkspace, dependencies, lineage, manifest
from assay.ecosystems.javascript.resolver import UNDATED, NodeChoice, lock_files, locked_by
from assay.ecosystems.javascript.selection import needs_browser
from assay.ecosystems.search import (
    commit_day,
    day_after,
    first_toolchain,
    first_untried,
    new_lock,
    quarter_of,
    version_of,
)
from assay.history import Snapshot
from assay.recipes.recipe import Purpose

MOST_OPTIONS = 6
COMPILERS = ("gcc 12.*", "gxx 12.*", "make", "python 3.10.*")
QUOTED_PACKAGE = re.compile(r"""["']((?:@[\w.-]+/)?[\w.-]+)["'/]""")
OWN_INSTALL = re.compile(r"(npm|yarn|pnpm)( (ci|i|install))?( --\S+)*")
TOO_LATE = "Its dependencies did not resolve as of the commit's date, so they are today's."
OLDEST = 10  # runs nearly all older code, and the scripts in inside/
OLDEST_WITH_REPORTERS = 20  # of `node --test`
PIN_FILES = (".nvmrc", ".node-version")
VERSION = re.compile(r"v?(\d+)[\w.*-]*")


class NodeCause(NamedTuple):
    stage: FailureStage
    missing: frozenset[str]  # packages
    wants_compiler: bool
    refuses_settings: bool  # the runner does


def diagnose(problem: EnvironmentProblem) -> NodeCause:
    lacks_addon = any(need.kind == "native addon" for need in problem.needs)
    return NodeCause(
        problem.stage,
        missing=frozenset(need.module for need in problem.needs if need.module),
        wants_compiler=lacks_addon or bool(WANTS_COMPILER.search(problem.log)),
        refuses_settings=bool(REFUSES_SETTINGS.search(problem.log)),
    )


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    workspace = NodeWorkspace.around(change.commit, runners.home(change.commit, project))
    imported = {name for line in change.source_lines for name in QUOTED_PACKAGE.findall(line)}
    node = node_series(change.commit, project, commit_day(change))
    choice: NodeChoice | None = NodeChoice(
        node,
        _dates(change)[0],
        extras=_dropped(change, workspace, imported),
        with_outer=_ci_installs_outer(workspace),
    )
    tried: list[NodeChoice] = []
    while choice and len(tried) < MOST_OPTIONS:
        tried.append(choice)
        cause = diagnose((yield _option(change, project, provisioner, workspace, choice)))
        may_change_node = choice.node == node and not change.settings.toolchain
        choice = first_untried(_repairs(change, project, workspace, choice, cause, may_change_node), tried)


def _repairs(
    change: ChangeView,
    project: str,
    workspace: NodeWorkspace,
    choice: NodeChoice,
    cause: NodeCause,
    may_change_node: bool,
) -> Iterator[NodeChoice]:
    stage, dates, has_lock = cause.stage, _dates(change), managers.has_lock(workspace)
    later = dates[dates.index(choice.before) + 1 :]
    if stage <= FailureStage.UNBUILT:
        yield from _install_repairs(choice, stage, dates, has_lock)
    if not FailureStage.LACKING <= stage <= FailureStage.FAILING:
        return
    root_runs_tests = _root_runs_tests(workspace, project)
    if root_runs_tests and cause.refuses_settings:
        yield replace(choice, from_root=True)
    if cause.wants_compiler:
        yield replace(choice, compilers=True)
    if dropped := _dropped(change, workspace, cause.missing):
        yield replace(choice, extras=dropped)
    if workspace.outer and stage is not FailureStage.FAILING:
        yield replace(choice, with_outer=True)
    if has_lock and cause.missing:
        yield replace(choice, locked=False)  # a lock may hold only its author's platform's binaries
    if builds := workspace.builds(project):
        yield replace(choice, builds=builds)
    if root_runs_tests and stage is not FailureStage.FAILING:
        yield replace(choice, from_root=True)
    if later and later[0] and not locked_by(workspace, choice):
        yield replace(choice, before=later[0])
    if stage is FailureStage.BROKEN and may_change_node:
        yield replace(choice, node=choice.node + (-2 if choice.node > OLDEST else 2))


def _install_repairs(
    choice: NodeChoice, stage: FailureStage, dates: list[str | None], has_lock: bool
) -> Iterator[NodeChoice]:
    if stage is FailureStage.UNRESOLVED and choice.before != dates[-1]:
        yield replace(choice, before=dates[dates.index(choice.before) + 1])
    if has_lock:
        yield replace(choice, locked=False, before=dates[0])
    if choice.with_outer:
        yield replace(choice, with_outer=False, locked=True, before=dates[0])


def _dates(change: ChangeView) -> list[str | None]:
    """To resolve as of, in order. None is today."""
    cutoff = change.settings.cutoff
    return [cutoff] if cutoff else [str(quarter_of(commit_day(change))), str(day_after(change)), None]


def _ci_installs_outer(workspace: NodeWorkspace) -> bool:
    """In the job that tests this workspace, and no other."""
    if workspace.outer is None:
        return False
    jobs = (job for job in ordinary_jobs(workspace.top) if {t.folder for t in job.tests} == {workspace.root})
    installs = (each for job in jobs for each in job.leaves(Purpose.INSTALL))
    return any(each.folder == workspace.outer.root and OWN_INSTALL.fullmatch(each.text) for each in installs)


def _root_runs_tests(workspace: NodeWorkspace, project: str) -> bool:
    tree, root = workspace.snapshot, workspace.root
    home = runners.home(tree, project)
    return root != home and bool(runners.runners_of(tree, home) & runners.runners_of(tree, root))


def _dropped(change: ChangeView, workspace: NodeWorkspace, used: Set[str]) -> dict[str, str]:
    """The dependencies that the commit removes, if the parent's code uses one of them."""
    parent = NodeWorkspace(change.parent, workspace.root)
    dropped: dict[str, str] = {}
    for folder, package in parent.manifests.items():
        present = {*dependencies(workspace.manifests.get(folder, {})), *parent.folders_by_name}
        dropped |= {name: spec for name, spec in dependencies(package).items() if name not in present}
    return dropped if used & dropped.keys() else {}


def _option(
    change: ChangeView, project: str, provisioner: Provisioner, workspace: NodeWorkspace, choice: NodeChoice
) -> EnvironmentOption:
    wanted = change.settings.toolchain
    series = [wanted] if wanted else [str(choice.node + step) for step in (0, 2, -2, -4)]
    extras = (*(COMPILERS if choice.compilers else ()), *(karma.BROWSER if needs_browser(change) else ()))
    specs = ([f"nodejs {version}.*", *extras] for version in series)
    toolchain = first_toolchain(change, provisioner, specs)
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"Node {series[0]}", toolchain)
    base = new_lock("javascript", change, toolchain)
    description = f"Node {version_of(toolchain, 'nodejs')}, {_describe(choice, locked_by(workspace, choice))}"
    found = lock_files(change, provisioner, workspace, choice, base)
    if isinstance(found, Failure):
        return EnvironmentOption(description, found)
    warnings = (*found.warnings, *(() if choice.before else (TOO_LATE,)))
    undated = not {UNDATED, TOO_LATE}.isdisjoint(warnings)
    root = posixpath.relpath(f"/{workspace.root}", f"/{project}")
    variables = {"ASSAY_JS_FROM": root} if choice.from_root else {}
    lock = base.model_copy(update={"files": found.files})
    generating = prisma.steps(workspace)
    return EnvironmentOption(
        description, lock, choice.builds, variables, warnings, undated=undated, before_tests=generating
    )


def _describe(choice: NodeChoice, manager: str | None) -> str:
    parts = {
        f"locked by {manager}": manager,
        f"resolved as of {choice.before or 'today'}": not manager,
        "with the parent's dependencies": choice.extras,
        "with the outer package's dependencies": choice.with_outer,
        "with compilers": choice.compilers,
        "after its build scripts": choice.builds,
        "from the workspace's root": choice.from_root,
    }
    return ", ".join(part for part, holds in parts.items() if holds)


def node_series(snapshot: Snapshot, project: str, day: date) -> int:
    """The pinned series, or the one in long-term support that day, as near as `engines` allows."""
    usual = calendar("node").newest_on(day)
    packages = [manifest(snapshot, folder) for folder in lineage(project)]
    pins = [snapshot.within(folder).text(name) for folder in lineage(project) for name in PIN_FILES]
    pins += [str(table(package, "volta").get("node", "")) for package in packages]
    if pinned := next(filter(None, (re.match(r"\s*v?(\d+)", pin) for pin in pins)), None):
        usual = int(pinned[1]) + int(pinned[1]) % 2
    ranges = [str(table(package, "engines").get("node", "")) for package in packages]
    nearest_first = sorted(range(OLDEST, max(usual, OLDEST) + 6, 2), key=lambda series: abs(series - usual))
    allowed = (series for series in nearest_first if all(_allows(each, series) for each in ranges))
    chosen = next(allowed, nearest_first[0])
    uses_own_runner = snapshot.within(project).mentions("[\"']node:test[\"']", "s")
    return max(chosen, OLDEST_WITH_REPORTERS) if uses_own_runner else chosen


def _allows(declared: str, series: int) -> bool:
    """By series alone, as only its last release can be had: `18.2.0` and `>18.2` both allow 18."""
    by_series = re.sub(r">=?", ">=", VERSION.sub(r"\1", declared)).replace(",", " ")
    is_range = nodesemver.valid_range(by_series, loose=True) is not None
    return not is_range or bool(nodesemver.satisfies(f"{series}.0.0", by_series, loose=True))
