"""The compiler of a commit's day, with more libraries as the build shows that it needs them."""

import re
from dataclasses import replace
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
from assay.ecosystems.cpp import own_builds, steps
from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.inside.planned import WHOLE_TARGET
from assay.ecosystems.cpp.requirements import CppRequirements, Download
from assay.ecosystems.cpp.selection import own_build
from assay.ecosystems.search import first_toolchain, new_lock, resolve_once, version_of
from assay.records.base import digest
from assay.records.lock import Lock, Package
from assay.records.sandbox import Root

# Each serves from a year after its release, by when projects have caught up with it.
COMPILERS = {"9": "", "12": "2023-05", "14": "2025-05"}
TOOLS = ("ninja", "make", "ccache 4.*", "pkg-config", "python >=3.11,<3.13")
USUAL_CMAKE = (3, 31)  # the last to accept the oldest projects, whose behaviour its policies keep
MOST_ADDITIONS = 8
RAN_BADLY = (FailureStage.LACKING, FailureStage.BROKEN, FailureStage.FAILING)
COMPILE_ERROR = re.compile(r":\d+:\d+: (fatal )?error: |CMake Error|multiple definition of")


class CppCause(NamedTuple):
    missing: list[tuple[str, bool]]  # each name, and whether CMake would download it
    rejected: bool  # by the compiler or by CMake


def diagnose(problem: EnvironmentProblem) -> CppCause:
    missing = [(need.module, need.kind == "download") for need in problem.needs if need.module]
    was_built = problem.stage in (FailureStage.BROKEN, FailureStage.FAILING)
    return CppCause(missing, was_built and bool(COMPILE_ERROR.search(problem.log)))


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    requirements = CppRequirements(change, project)
    compiler, other = _compilers(change, requirements)
    build = own_build(change)
    for name in own_builds.named_libraries(change.commit, build) if build else ():
        requirements.add_package(name)
    cause = diagnose(problem := (yield (option := _option(change, provisioner, requirements, compiler))))
    for _ in range(MOST_ADDITIONS):
        added = [
            requirements.add_download(name) if is_download else requirements.add_package(name)
            for name, is_download in cause.missing
        ]
        if not any(added):
            break
        cause = diagnose(problem := (yield (option := _option(change, provisioner, requirements, compiler))))
    if other and cause.rejected:
        yield _option(change, provisioner, requirements, other)
    elif build and build.system != "meson" and problem.stage in RAN_BADLY and not cause.missing:
        # A test that is started by itself may miss what the Makefile sets up for it.
        variables = {**option.variables, WHOLE_TARGET: "1"}
        yield replace(option, description=f"{option.description}, by its test target", variables=variables)


def _compilers(change: ChangeView, requirements: CppRequirements) -> tuple[str, str | None]:
    """The first to try, and the one for code that it rejects."""
    if change.settings.toolchain:
        return change.settings.toolchain, None
    series, day = list(COMPILERS), change.settings.cutoff or change.date
    standards = [number for number, *_ in requirements.demanded(r"(?:CXX_STANDARD |cxx_std_)(2\d)\b")]
    index = max(sum(month <= day for month in COMPILERS.values()) - 1, 1 if standards else 0)
    is_ahead = index == 0 or (standards and index + 1 < len(series))
    return series[index], series[index + 1 if is_ahead else index - 1]


def _option(
    change: ChangeView, provisioner: Provisioner, requirements: CppRequirements, compiler: str
) -> EnvironmentOption:
    demanded = max(requirements.demanded(r"^cmake_minimum_required VERSION (\d+\.\d+)"), default=USUAL_CMAKE)
    cmake = "cmake {}.{}.*".format(*USUAL_CMAKE) if demanded <= USUAL_CMAKE else "cmake >=4"
    build = own_build(change)
    builders = own_builds.tools(change, build) if build else [cmake]
    tools = (f"gcc {compiler}.*", f"gxx {compiler}.*", *builders, *TOOLS)
    toolchain = first_toolchain(change, provisioner, ([*tools, *specs] for specs in requirements.specs()))
    if isinstance(toolchain, Failure):
        wanted = ", ".join(
            ["GCC " + compiler, *sorted(library.package for library in requirements.libraries)]
        )
        return EnvironmentOption(
            wanted, Failure(toolchain.reason, f"conda-forge cannot provide {wanted}", toolchain.log)
        )
    held = [f"{each.package} {version_of(toolchain, each.conda)}" for each in sorted(requirements.libraries)]
    builder = build.system if build else f"CMake {version_of(toolchain, 'cmake')}"
    programs = (f"GCC {version_of(toolchain, 'gxx')}", builder)
    description = ", ".join([*programs, *held, *sorted(requirements.fetched)])
    lock = new_lock("cpp", change, toolchain)
    packages = []
    for name, source in sorted(requirements.fetched.items()):
        if isinstance(package := _pinned(change, provisioner, lock, name, source), Failure):
            return EnvironmentOption(description, package)
        packages.append(package)
    served = {name: library.package for name, library in requirements.served.items()}
    switches = (f"-D{name}={'ON' if on else 'OFF'}" for name, on in sorted(requirements.options.items()))
    variables = {"ASSAY_CMAKE_ARGS": " ".join(switch for switch in switches if "$" not in switch)}
    if build:
        variables = {steps.BUILD_SYSTEM: build.system}
    if lock.root != Root():
        variables["ASSAY_SYSTEM_LIBRARIES"] = "1"
    lock = new_lock("cpp", change, toolchain, packages=tuple(packages), files=served)
    return EnvironmentOption(description, lock, variables=variables)


def _pinned(
    change: ChangeView, provisioner: Provisioner, lock: Lock, name: str, source: Download
) -> Package | Failure:
    day = change.settings.cutoff or f"{change.date[:7]}-01"
    key, step = digest("cpp", tuple(source), day), steps.pin(source, day)
    detail = f"could not fetch {name}, which CMake asks for"
    pin = resolve_once(provisioner, key, step, lock, output=steps.PIN, cause=lambda log: detail)
    if isinstance(pin, Failure):
        return pin
    if source.revision == ARCHIVE:
        return Package(name=name, version=ARCHIVE, hashes=(pin.decode(),), url=source.url)
    return Package(name=name, version=pin.decode(), url=source.url)
