"""The compiler of a commit's day, with more libraries as the build shows that it needs them."""

import re

from assay.ecosystems.cpp import steps
from assay.ecosystems.cpp.downloads import Source
from assay.ecosystems.cpp.failures import A_DOWNLOAD
from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.wishes import Wishes
from assay.ecosystems.ladders import Rungs, first_toolchain, new_lock, version_of
from assay.ecosystems.needs import Need
from assay.ecosystems.protocol import Failure, Rung, Subject, Trouble, Workshop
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


def rungs(subject: Subject, project: str, workshop: Workshop) -> Rungs:
    wishes = Wishes(subject, project)
    compiler, other = _compilers(subject, wishes)
    symptom = yield _rung(subject, workshop, wishes, compiler)
    for _ in range(MOST_ADDITIONS):
        if not sum(_add(wishes, need) for need in symptom.needs):
            break
        symptom = yield _rung(subject, workshop, wishes, compiler)
    if other and symptom.trouble in (Trouble.BROKEN, Trouble.FAILING) and COMPILE_ERROR.search(symptom.log):
        yield _rung(subject, workshop, wishes, other)


def _add(wishes: Wishes, need: Need) -> bool:
    add = wishes.add_download if need.what.startswith(A_DOWNLOAD) else wishes.add_package
    return bool(need.module and add(need.module))


def _compilers(subject: Subject, wishes: Wishes) -> tuple[str, str | None]:
    """The first to try, and the one for code that it rejects."""
    if subject.settings.toolchain:
        return subject.settings.toolchain, None
    series, day = list(COMPILERS), subject.settings.cutoff or subject.date
    standards = [number for number, *_ in wishes.demanded(r"(?:CXX_STANDARD |cxx_std_)(2\d)\b")]
    index = max(sum(month <= day for month in COMPILERS.values()) - 1, 1 if standards else 0)
    is_ahead = index == 0 or (standards and index + 1 < len(series))
    return series[index], series[index + 1 if is_ahead else index - 1]


def _rung(subject: Subject, workshop: Workshop, wishes: Wishes, compiler: str) -> Rung:
    demanded = max(wishes.demanded(r"^cmake_minimum_required VERSION (\d+\.\d+)"), default=USUAL_CMAKE)
    cmake = "cmake {}.{}.*".format(*USUAL_CMAKE) if demanded <= USUAL_CMAKE else "cmake >=4"
    tools = (f"gcc {compiler}.*", f"gxx {compiler}.*", cmake, *TOOLS)
    toolchain = first_toolchain(subject, workshop, ([*tools, *specs] for specs in wishes.specs()))
    if isinstance(toolchain, Failure):
        wanted = ", ".join(["GCC " + compiler, *sorted(library.package for library in wishes.libraries)])
        return Rung(wanted, Failure(toolchain.reason, f"conda-forge cannot provide {wanted}", toolchain.log))
    held = [f"{each.package} {version_of(toolchain, each.conda)}" for each in sorted(wishes.libraries)]
    programs = (f"GCC {version_of(toolchain, 'gxx')}", f"CMake {version_of(toolchain, 'cmake')}")
    description = ", ".join([*programs, *held, *sorted(wishes.fetched)])
    lock = new_lock("cpp", subject, toolchain)
    packages = []
    for name, source in sorted(wishes.fetched.items()):
        if isinstance(package := _pinned(subject, workshop, lock, name, source), Failure):
            return Rung(description, package)
        packages.append(package)
    served = {name: library.package for name, library in wishes.served.items()}
    switches = (f"-D{name}={'ON' if on else 'OFF'}" for name, on in sorted(wishes.options.items()))
    variables = {"ASSAY_CMAKE_ARGS": " ".join(switch for switch in switches if "$" not in switch)}
    if lock.root != Root():
        variables["ASSAY_SYSTEM_LIBRARIES"] = "1"
    lock = new_lock("cpp", subject, toolchain, packages=tuple(packages), files=served)
    return Rung(description, lock, variables=variables)


def _pinned(subject: Subject, workshop: Workshop, lock: Lock, name: str, source: Source) -> Package | Failure:
    day = subject.settings.cutoff or f"{subject.date[:7]}-01"

    def resolve() -> bytes | Failure:
        answer = workshop.ask(steps.pin(source, day), lock, online=True)
        if answer.succeeded:
            return answer.files[steps.PIN]
        return Failure(Reason.RESOLVE_FAILED, f"could not fetch {name}, which CMake asks for", answer.log)

    pin = workshop.remember(digest("cpp", tuple(source), day), resolve)
    if isinstance(pin, Failure):
        return pin
    if source.revision == ARCHIVE:
        return Package(name=name, version=ARCHIVE, hashes=(pin.decode(),), url=source.url)
    return Package(name=name, version=pin.decode(), url=source.url)
