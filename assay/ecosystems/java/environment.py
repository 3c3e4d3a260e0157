"""The JDK of a commit's day, and the few other environments that are worth a try."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.java import artifacts, steps, versions
from assay.ecosystems.java.builds import Build, builds_of
from assay.ecosystems.java.selection import source_sets
from assay.ecosystems.java.versions import Versions
from assay.ecosystems.search import first_toolchain, first_untried, new_lock, resolve_once, version_of
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Lock

MOST_OPTIONS = 5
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
DOES_NOT_COMPILE = re.compile(r"Compilation (error|failure|failed)", re.I)
ERROR = re.compile(
    r"(?:Could not (?:find|transfer) artifact|Could not find|Could not resolve)"
    r" [\w.-]+:\S+[^\s.:]"
    r"|Plugin \[id: .*?\] was not found|(?<=What went wrong:\n).+|(?<=\[ERROR\] )\S.+"
)


@dataclass(frozen=True)
class JavaChoice:
    build: Build
    versions: Versions
    packaged: bool = False  # siblings are needed as jars
    shared: bool = True  # the lock is that of every commit with the same build files


class JavaCause(NamedTuple):
    stage: FailureStage
    wants_jdk: int  # 0 where the log names none
    wants_other_jdk: bool
    wants_jars: bool
    lacks_artifact: bool  # the lock does
    not_served: bool  # a repository lacks something
    does_not_compile: bool


def diagnose(problem: EnvironmentProblem) -> JavaCause:
    return JavaCause(
        problem.stage,
        wants_jdk=versions.demanded(problem.log),
        wants_other_jdk=bool(WANTS_OTHER_JDK.search(problem.log)),
        wants_jars=bool(WANTS_JARS.search(problem.log)),
        lacks_artifact=any(need.kind == "artifact" for need in problem.needs),
        not_served=bool(NOT_SERVED.search(problem.log)),
        does_not_compile=bool(DOES_NOT_COMPILE.search(problem.log)),
    )


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    builds = builds_of(change.commit, project)
    waiting = [JavaChoice(build, each) for build in builds for each in _candidates(change, build)]
    tried: list[JavaChoice] = []
    while (choice := first_untried(waiting, tried)) and len(tried) < MOST_OPTIONS:
        tried.append(choice)
        cause = diagnose((yield _option(change, provisioner, choice)))
        repairs = _repairs(choice, cause, may_change_jdk=not change.settings.toolchain)
        waiting = [*repairs, *(other for other in waiting if _may_help(other, choice, cause))]


def _candidates(change: ChangeView, build: Build) -> list[Versions]:
    settings = change.settings
    found = versions.candidates(build, build.files(change.commit), settings.cutoff or change.date)
    if settings.toolchain:
        return [versions.with_jdk(build, found[0], int(settings.toolchain.removeprefix("1.").split(".")[0]))]
    return found


def _repairs(choice: JavaChoice, cause: JavaCause, may_change_jdk: bool) -> list[JavaChoice]:
    build = choice.build
    if cause.stage > FailureStage.FAILING:
        return []
    if may_change_jdk and cause.wants_jdk > choice.versions.jdk:
        return [replace(choice, versions=versions.with_jdk(build, choice.versions, cause.wants_jdk))]
    if cause.wants_jars and build.tool == "maven" and build.module != build.root:
        return [replace(choice, packaged=True)]
    # The shared lock was made from another commit, whose code may have failed or needed less.
    if cause.lacks_artifact or (cause.stage is FailureStage.UNRESOLVED and cause.does_not_compile):
        return [replace(choice, shared=False)]
    return []


def _may_help(other: JavaChoice, failed: JavaChoice, cause: JavaCause) -> bool:
    if cause.stage is FailureStage.FAILING:
        return cause.wants_other_jdk
    if cause.stage is FailureStage.LACKING or cause.not_served:
        return other.build != failed.build
    return cause.stage <= FailureStage.BROKEN


def _option(change: ChangeView, provisioner: Provisioner, choice: JavaChoice) -> EnvironmentOption:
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
    lock = _lock(change, provisioner, choice, new_lock("java", change, toolchain), variables)
    return EnvironmentOption(", ".join(words), lock, variables=variables)


def _lock(
    change: ChangeView, provisioner: Provisioner, choice: JavaChoice, bare: Lock, variables: dict[str, str]
) -> Lock | Failure:
    """Both tools fetch as they go, so the only way to learn what a build needs is to run it."""
    build, variables = choice.build, {**variables, **change.settings.variables}
    sets = source_sets(change, build.module) if build.tool == "gradle" else []
    anywhere = {name: value for name, value in variables.items() if name != "ASSAY_BUILD_ROOT"}
    module, own = build.module.removeprefix(build.root), None if choice.shared else change.commit.tree

    def fetched_for(tree: Snapshot) -> bytes | Failure:
        step = steps.resolve(bare, build.module, sets, variables, _repositories(build, tree))
        key = digest(bare, step.files, module, sets, anywhere, build.essence(tree), own)
        return resolve_once(provisioner, key, step, bare, tree, output="checksums", cause=_first_error)

    checksums = fetched_for(change.commit)
    if isinstance(checksums, Failure):
        return checksums
    # The control runs on the parent, and so does a tool that sees no tests.
    if build in builds_of(change.parent, build.module):
        earlier = fetched_for(change.parent)
        checksums = checksums if isinstance(earlier, Failure) else earlier + checksums
    found = checksums.decode(errors="replace")
    borrowed = sorted(set(re.findall(r"(?m)^property (.*\n)", found)))
    files = {"repositories": _repositories(build, change.commit), "properties": "".join(borrowed)}
    files = {name: text for name, text in files.items() if text}
    return new_lock("java", change, bare.toolchain, packages=artifacts.packages(found), files=files)


def _repositories(build: Build, tree: Snapshot) -> str:
    return "".join(f"{url} {name}\n" for name, url in build.repositories(tree))


def _first_error(log: str) -> str:
    errors = sorted(ERROR.findall(log), key=lambda error: not error.startswith("Could not"))
    return next(iter(errors), "the build failed")[:200]
