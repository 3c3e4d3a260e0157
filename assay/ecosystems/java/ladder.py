"""The JDK of a commit's day, and the few other environments that are worth a try."""

import re
from dataclasses import dataclass, replace

from assay.ecosystems.java import versions
from assay.ecosystems.java.builds import Build, builds_of
from assay.ecosystems.java.locking import Locker
from assay.ecosystems.java.versions import Versions
from assay.ecosystems.ladders import Rungs, first_toolchain, version_of
from assay.ecosystems.protocol import Failure, Rung, Subject, Symptom, Trouble, Workshop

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


def rungs(subject: Subject, project: str, workshop: Workshop) -> Rungs:
    waiting = [
        Choice(build, each)
        for build in builds_of(subject.commit, project)
        for each in _candidates(subject, build)
    ]
    tried: list[Choice] = []
    while waiting and len(tried) < MOST_RUNGS:
        tried.append(choice := waiting[0])
        symptom = yield _rung(subject, workshop, choice)
        cures = _cures(choice, symptom, may_change_jdk=not subject.settings.toolchain)
        others = [each for each in waiting if _may_help(each, choice, symptom)]
        waiting = [each for each in (*cures, *others) if each not in tried]


def _candidates(subject: Subject, build: Build) -> list[Versions]:
    settings = subject.settings
    found = versions.candidates(build, build.files(subject.commit), settings.cutoff or subject.date)
    if settings.toolchain:
        return [versions.with_jdk(build, found[0], int(settings.toolchain.removeprefix("1.").split(".")[0]))]
    return found


def _cures(choice: Choice, symptom: Symptom, may_change_jdk: bool) -> list[Choice]:
    if symptom.trouble > Trouble.FAILING:
        return []
    if may_change_jdk and (jdk := versions.demanded(symptom.log)) > choice.versions.jdk:
        return [replace(choice, versions=versions.with_jdk(choice.build, choice.versions, jdk))]
    build = choice.build
    if build.tool == "maven" and build.module != build.root and WANTS_JARS.search(symptom.log):
        return [replace(choice, packaged=True)]
    # The shared lock was made from another commit, whose code may have failed or needed less.
    lacks_artifact = any(need.what.startswith("the artifact") for need in symptom.needs)
    if lacks_artifact or (symptom.trouble is Trouble.UNRESOLVED and OF_THE_SOURCE.search(symptom.log)):
        return [replace(choice, shared=False)]
    return []


def _may_help(other: Choice, failed: Choice, symptom: Symptom) -> bool:
    if symptom.trouble is Trouble.FAILING:
        return bool(WANTS_OTHER_JDK.search(symptom.log))
    if symptom.trouble is Trouble.LACKING or NOT_SERVED.search(symptom.log):
        return other.build != failed.build
    return symptom.trouble <= Trouble.BROKEN


def _rung(subject: Subject, workshop: Workshop, choice: Choice) -> Rung:
    build, (jdk, series) = choice.build, choice.versions
    exact = (subject.settings.toolchain or "").removeprefix("1.") or jdk
    toolchain = first_toolchain(subject, workshop, [(f"openjdk {exact}.*", f"{build.tool} {series}.*")])
    if isinstance(toolchain, Failure):
        return Rung(f"JDK {jdk}, {build.tool.title()} {series}", toolchain)
    variables = build.variables | ({"ASSAY_PHASE": "package"} if choice.packaged else {})
    words = [
        f"JDK {version_of(toolchain, 'openjdk')}",
        f"{build.tool.title()} {version_of(toolchain, build.tool)}",
        *(["siblings packaged"] if choice.packaged else []),
        *([] if choice.shared else ["locked from this commit"]),
    ]
    lock = Locker(subject, workshop, build, toolchain, variables, choice.shared).lock()
    return Rung(", ".join(words), lock, variables=variables)
