"""The compiler of a commit's day, with more libraries as the build shows that it needs them."""

import re

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.cpp import steps
from assay.ecosystems.cpp.downloads import Source
from assay.ecosystems.cpp.failures import A_DOWNLOAD
from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.wishes import Wishes
from assay.ecosystems.needs import Need
from assay.ecosystems.search import first_toolchain, new_lock, version_of
from assay.records.base import digest
from assay.records.lock import Lock, Package
from assay.records.sandbox import Root
from assay.records.verdict import Reason

# Each serves from a year after its release, by when projects have caught up with it.
COMPILERS = {"9": "", "12": "2023-05", "14": "2025-05"}
TOOLS = ("ninja", "make", "ccache 4.*", "pkg-config", "python >=3.11,<3.13")
USUAL_CMAKE = (3, 31)  # the last to accept the oldest projects, whose behaviour its policies keep
MOST_ADDITIONS = 8
COMPILE_ERROR = re.compile(r":\d+:\d+: (fatal )?error: |CMake Error")


def rungs(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    wishes = Wishes(change, project)
    compiler, other = _compilers(change, wishes)
    problem = yield _rung(change, provisioner, wishes, compiler)
    for _ in range(MOST_ADDITIONS):
        if not sum(_add(wishes, need) for need in problem.needs):
            break
        problem = yield _rung(change, provisioner, wishes, compiler)
    if (
        other
        and problem.stage in (FailureStage.BROKEN, FailureStage.FAILING)
        and COMPILE_ERROR.search(problem.log)
    ):
        yield _rung(change, provisioner, wishes, other)


def _add(wishes: Wishes, need: Need) -> bool:
    add = wishes.add_download if need.what.startswith(A_DOWNLOAD) else wishes.add_package
    return bool(need.module and add(need.module))


def _compilers(change: ChangeView, wishes: Wishes) -> tuple[str, str | None]:
    """The first to try, and the one for code that it rejects."""
    if change.settings.toolchain:
        return change.settings.toolchain, None
    series, day = list(COMPILERS), change.settings.cutoff or change.date
    standards = [number for number, *_ in wishes.demanded(r"(?:CXX_STANDARD |cxx_std_)(2\d)\b")]
    index = max(sum(month <= day for month in COMPILERS.values()) - 1, 1 if standards else 0)
    is_ahead = index == 0 or (standards and index + 1 < len(series))
    return series[index], series[index + 1 if is_ahead else index - 1]


def _rung(change: ChangeView, provisioner: Provisioner, wishes: Wishes, compiler: str) -> EnvironmentOption:
    demanded = max(wishes.demanded(r"^cmake_minimum_required VERSION (\d+\.\d+)"), default=USUAL_CMAKE)
    cmake = "cmake {}.{}.*".format(*USUAL_CMAKE) if demanded <= USUAL_CMAKE else "cmake >=4"
    tools = (f"gcc {compiler}.*", f"gxx {compiler}.*", cmake, *TOOLS)
    toolchain = first_toolchain(change, provisioner, ([*tools, *specs] for specs in wishes.specs()))
    if isinstance(toolchain, Failure):
        wanted = ", ".join(["GCC " + compiler, *sorted(library.package for library in wishes.libraries)])
        return EnvironmentOption(
            wanted, Failure(toolchain.reason, f"conda-forge cannot provide {wanted}", toolchain.log)
        )
    held = [f"{each.package} {version_of(toolchain, each.conda)}" for each in sorted(wishes.libraries)]
    programs = (f"GCC {version_of(toolchain, 'gxx')}", f"CMake {version_of(toolchain, 'cmake')}")
    description = ", ".join([*programs, *held, *sorted(wishes.fetched)])
    lock = new_lock("cpp", change, toolchain)
    packages = []
    for name, source in sorted(wishes.fetched.items()):
        if isinstance(package := _pinned(change, provisioner, lock, name, source), Failure):
            return EnvironmentOption(description, package)
        packages.append(package)
    served = {name: library.package for name, library in wishes.served.items()}
    switches = (f"-D{name}={'ON' if on else 'OFF'}" for name, on in sorted(wishes.options.items()))
    variables = {"ASSAY_CMAKE_ARGS": " ".join(switch for switch in switches if "$" not in switch)}
    if lock.root != Root():
        variables["ASSAY_SYSTEM_LIBRARIES"] = "1"
    lock = new_lock("cpp", change, toolchain, packages=tuple(packages), files=served)
    return EnvironmentOption(description, lock, variables=variables)


def _pinned(
    change: ChangeView, provisioner: Provisioner, lock: Lock, name: str, source: Source
) -> Package | Failure:
    day = change.settings.cutoff or f"{change.date[:7]}-01"

    def resolve() -> bytes | Failure:
        answer = provisioner.ask(steps.pin(source, day), lock, online=True)
        if answer.succeeded:
            return answer.files[steps.PIN]
        return Failure(Reason.RESOLVE_FAILED, f"could not fetch {name}, which CMake asks for", answer.log)

    pin = provisioner.remember(digest("cpp", tuple(source), day), resolve)
    if isinstance(pin, Failure):
        return pin
    if source.revision == ARCHIVE:
        return Package(name=name, version=ARCHIVE, hashes=(pin.decode(),), url=source.url)
    return Package(name=name, version=pin.decode(), url=source.url)
