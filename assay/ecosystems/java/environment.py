"""The JDK of a commit's day, and the few other environments that are worth a try."""

import re
from dataclasses import dataclass, replace

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.java import versions
from assay.ecosystems.java.builds import Build, builds_of
from assay.ecosystems.java.locking import Locker
from assay.ecosystems.java.versions import Versions
from assay.ecosystems.search import first_toolchain, version_of

MOST_RUNGS = 5
NOT_SERVED = re.compile(
    r"Could not (find|transfer) artifact|Searched in the following|Could not (GET|HEAD)"
    r"|Plugin \[id: .* not found"
)
WANTS_JARS = re.compile(
    r"has not been packaged yet|MDEP-(98|187)|module not found|Could not find artifact .*:jar:"
)
WANTS_OTHER_JDK = re.compile(
    r"InaccessibleObjectException|Unsupported class file|UnsupportedClassVersion|IllegalAccessError"
    r"|not supported by the current version of Byte Buddy|Security Manager is deprecated"
)
OF_THE_SOURCE = re.compile(r"Compilation (error|failure|failed)", re.I)


@dataclass(frozen=True)
class Choice:
    build: Build
    versions: Versions
    packaged: bool = False  # siblings are needed as jars
    shared: bool = True


def rungs(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    waiting = [
        Choice(build, each)
        for build in builds_of(change.commit, project)
        for each in _candidates(change, build)
    ]
    tried: list[Choice] = []
    while waiting and len(tried) < MOST_RUNGS:
        tried.append(choice := waiting[0])
        problem = yield _rung(change, provisioner, choice)
        cures = _cures(choice, problem, may_change_jdk=not change.settings.toolchain)
        others = [each for each in waiting if _may_help(each, choice, problem)]
        waiting = [each for each in (*cures, *others) if each not in tried]


def _candidates(change: ChangeView, build: Build) -> list[Versions]:
    settings = change.settings
    found = versions.candidates(build, build.files(change.commit), settings.cutoff or change.date)
    if settings.toolchain:
        return [versions.with_jdk(build, found[0], int(settings.toolchain.removeprefix("1.").split(".")[0]))]
    return found


def _cures(choice: Choice, problem: EnvironmentProblem, may_change_jdk: bool) -> list[Choice]:
    if problem.stage > FailureStage.FAILING:
        return []
    if may_change_jdk and (jdk := versions.demanded(problem.log)) > choice.versions.jdk:
        return [replace(choice, versions=versions.with_jdk(choice.build, choice.versions, jdk))]
    build = choice.build
    if build.tool == "maven" and build.module != build.root and WANTS_JARS.search(problem.log):
        return [replace(choice, packaged=True)]
    # The shared lock was made from another commit, whose code may have failed or needed less.
    lacks_artifact = any(need.what.startswith("the artifact") for need in problem.needs)
    if lacks_artifact or (problem.stage is FailureStage.UNRESOLVED and OF_THE_SOURCE.search(problem.log)):
        return [replace(choice, shared=False)]
    return []


def _may_help(other: Choice, failed: Choice, problem: EnvironmentProblem) -> bool:
    if problem.stage is FailureStage.FAILING:
        return bool(WANTS_OTHER_JDK.search(problem.log))
    if problem.stage is FailureStage.LACKING or NOT_SERVED.search(problem.log):
        return other.build != failed.build
    return problem.stage <= FailureStage.BROKEN


def _rung(change: ChangeView, provisioner: Provisioner, choice: Choice) -> EnvironmentOption:
    build, (jdk, series) = choice.build, choice.versions
    exact = (change.settings.toolchain or "").removeprefix("1.") or jdk
    toolchain = first_toolchain(change, provisioner, [(f"openjdk {exact}.*", f"{build.tool} {series}.*")])
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"JDK {jdk}, {build.tool.title()} {series}", toolchain)
    variables = build.variables | ({"ASSAY_PHASE": "package"} if choice.packaged else {})
    words = [
        f"JDK {version_of(toolchain, 'openjdk')}",
        f"{build.tool.title()} {version_of(toolchain, build.tool)}",
        *(["siblings packaged"] if choice.packaged else []),
        *([] if choice.shared else ["locked from this commit"]),
    ]
    lock = Locker(change, provisioner, build, toolchain, variables, choice.shared).lock()
    return EnvironmentOption(", ".join(words), lock, variables=variables)
