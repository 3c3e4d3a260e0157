"""The libraries, downloads and CMake options that the tests need: from the files, then from failures."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from assay.ecosystems.base import ChangeView
from assay.ecosystems.cpp import libraries
from assay.ecosystems.cpp.cmake import TRUTHS, CMakeProject, Invocation, holds
from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.libraries import CATCH, FRAMEWORKS, GOOGLETEST, Library
from assay.ecosystems.cpp.names import is_test_word, names_tests, words
from assay.ecosystems.cpp.registration import NEGATIONS
from assay.ecosystems.cpp.vendored import usable_frameworks
from assay.ecosystems.paths import relative

PLAIN = {"build", "enable", "with", "unit", "make", "include", "add", *NEGATIONS}
# Whether an option with this word, and a framework's name, is on when the framework is a package.
PACKAGED = {"system": True, "external": True, "bundled": False, "internal": False, "download": False}
SPECIAL = {"use", "run", "cuda", "gpu", "mpi", "fuzz", "perf", "stress", "slow", "network", "integration"}
UNWANTED = {"docs", "doc", "documentation", "benchmark", "benchmarks", "bench", "coverage"}
BUILDING = ("add_subdirectory", "add_executable", "target_sources", "set", "list")
FETCHING = ("fetchcontent_declare", "cpmaddpackage", "cpmfindpackage")


class Download(NamedTuple):
    url: str
    revision: str

    @property
    def series(self) -> str:
        """Such as 1.14, where a tag or an address shows it."""
        found = re.search(r"(?:^|[ /v@-])(\d+\.\d+)\.\d", f"{self.revision} {self.url.split('/', 3)[-1]}")
        return found[1] if found else ""


class CppRequirements:
    def __init__(self, change: ChangeView, project: str) -> None:
        """Of both sides, as the control runs on the parent."""
        self._change = change
        self._sides = [CMakeProject(side.within(project)) for side in (change.parent, change.commit)]
        self.options: dict[str, bool] = {}
        self.libraries: dict[Library, str] = {}  # with the series that the project names
        self.served: dict[str, Library] = {}  # in place of a download, by the name that it is fetched under
        self.fetched: dict[str, Download] = {}
        projects = (
            *self._named("project"),
            *(CMakeProject(change.commit).named("project") if project else ()),
        )
        self._own = {command.arguments[0].lower() for command in projects}
        copies = " ".join(path.rpartition("/")[2] for path in usable_frameworks(change.commit))
        self._vendored = {libraries.by_name(name) for name in re.findall(r"[a-z]+", copies.lower())}
        self._code = change.commit.within(project)
        self._expect_frameworks()
        packaged = {library.conda for library in self.libraries}
        for cmake in self._sides:
            chosen = _choose_options(cmake, relative(change.test_paths, project), packaged)
            self.options |= chosen
            settings = _defaults(cmake) | chosen
            for command in cmake.named("find_package", *FETCHING):
                if _may_run(command, settings):
                    self._expect(command)
            for command in cmake.named("fetchcontent_makeavailable"):
                if all(holds(condition, settings) for condition in command.conditions):
                    for name in command.arguments:
                        self.add_download(name)

    def demanded(self, pattern: str) -> list[tuple[int, ...]]:
        """The versions that a pattern finds in the project's commands."""
        lines = (" ".join((c.name, *c.arguments)) for cmake in self._sides[1:] for c in cmake.commands)
        found = (version for line in lines for version in re.findall(pattern, line))
        return [tuple(map(int, version.split("."))) for version in found]

    def add_package(self, name: str) -> bool:
        """Whether that is news. An unknown name may be private, so it is never looked up."""
        guess = libraries.namesake(name) if self._change.settings.guess_packages else None
        library = libraries.by_name(name) or guess
        if library is None or library in self.libraries or self._is_own(library):
            return False
        self.libraries[library] = ""
        return True

    def add_download(self, name: str) -> bool:
        name = name.lower()
        if name in self.served or name in self.fetched:
            return False
        if (library := libraries.by_name(name)) and not self._is_own(library):
            self.libraries.setdefault(library, "")
            self.served[name] = library
            return True
        declared = [_download_of(c) for c in self._named(*FETCHING) if _name_of(c).lower() == name]
        if (
            declared
            and "://" in declared[-1].url
            and "${" not in "".join(declared[-1])
            and name not in self._own
        ):
            self.fetched[name] = declared[-1]
        return name in self.fetched

    def specs(self) -> list[list[str]]:
        """As the project names them, as of its day, and in any version."""
        day = self._change.settings.cutoff or self._change.date
        ways: list[list[str]] = [[], [], []]
        for library, series in sorted(self.libraries.items()):
            versions = [f"{series}.*" if series else library.on(day), library.on(day), ""]
            if library is CATCH and not self._code.mentions(r"include *.catch2/(catch_test|catch_all)", ""):
                versions = ["2.*"] * 3
            for specs, version in zip(ways, versions, strict=True):
                specs.append(f"{library.conda} {version}".strip())
                specs += ["gmock"] if library is GOOGLETEST else []
        return ways

    def _expect_frameworks(self) -> None:
        """By what the tests include, as there are many ways to look for one."""
        for library in FRAMEWORKS:
            pattern = f'^ *# *include *["<]({library.header})'
            if library not in self._vendored and self._code.mentions(pattern, ""):
                self.add_package(library.package)
        if GOOGLETEST in self.libraries and self._code.mentions("g(oogle)?test-download", ".in"):
            self.add_download("googletest")

    def _expect(self, command: Invocation) -> None:
        library = libraries.by_name(name := _name_of(command))
        if library is None or self._is_own(library) or library in self._vendored:
            return
        if command.name == "find_package":
            self.add_package(name)
        else:
            self.add_download(name)
            self.libraries[library] = _download_of(command).series if library.releases else ""

    def _is_own(self, library: Library) -> bool:
        return not self._own.isdisjoint(
            name.replace("-", mark) for name in (library.package.lower(), *library.aliases) for mark in "-_"
        )

    def _named(self, *names: str) -> list[Invocation]:
        return [command for cmake in self._sides for command in cmake.named(*names)]


def _defaults(cmake: CMakeProject) -> dict[str, bool]:
    """Of the options whose default is plain."""
    declared = (command.arguments for command in cmake.named("option", "cmake_dependent_option"))
    values = {name: rest[1].upper() if len(rest) > 1 else "OFF" for name, *rest in declared}
    return {name: TRUTHS[value] for name, value in values.items() if value in TRUTHS}


def _choose_options(cmake: CMakeProject, test_paths: Iterable[str], packaged: set[str]) -> dict[str, bool]:
    """By their names, and then whatever else keeps the changed tests out of the build."""
    chosen = {"BUILD_TESTING": True}
    projects = [command.arguments[0] for command in cmake.named("project")]
    own = {word for name in projects for word in (name.lower(), *words(name)) if not is_test_word(word)}
    for name, *_ in (command.arguments for command in cmake.named("option", "cmake_dependent_option")):
        if (value := _by_name(words(name), own, packaged)) is not None:
            chosen[name] = value
    tested = {_stem(part) for path in test_paths for part in path.split("/")}
    usual = _defaults(cmake)
    for name in sorted(tested):
        uses = [c for c in cmake.commands if _builds(c) and name in map(_stem, c.arguments)]
        if uses and not any(_may_run(command, usual | chosen) for command in uses):
            chosen |= _opening(uses[0], usual | chosen)
    return chosen


def _by_name(name: list[str], own: set[str], packaged: set[str]) -> bool | None:
    """Options for special tests, such as FOO_CUDA_TESTS, keep their defaults."""
    *qualifiers, last = [word for word in name if word not in own] or [""]
    is_positive = NEGATIONS.isdisjoint(qualifiers)
    if {"googletest": "gtest", "catch": "catch2"}.get(last, last) in packaged:
        return next((PACKAGED[word] for word in qualifiers if word in PACKAGED), None)
    if last in UNWANTED:
        return not is_positive
    prefix = 0 if own.intersection(name[:1]) else 1  # it need not be the project's name
    is_plain = is_test_word(last) and PLAIN.issuperset(qualifiers[prefix:]) and name[0] not in SPECIAL
    return is_positive if is_plain or name[-2:] == ["developer", "mode"] else None


def _may_run(command: Invocation, options: Mapping[str, bool]) -> bool:
    return all(holds(condition, options) is not False for condition in command.conditions)


def _builds(command: Invocation) -> bool:
    return command.name in BUILDING or names_tests(command.name)


def _opening(command: Invocation, options: dict[str, bool]) -> dict[str, bool]:
    """The options to flip so that a command runs."""
    flipped: dict[str, bool] = {}
    for condition in command.conditions:
        if holds(condition, options | flipped) is False:
            names = [name for name in condition if name in options]
            flips = [{name: not options[name]} for name in names] + [dict.fromkeys(names, True)]
            flipped |= next((f for f in flips if holds(condition, options | flipped | f) is not False), {})
    return flipped if _may_run(command, options | flipped) else {}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _name_of(command: Invocation) -> str:
    """CPM has `NAME fmt` and "gh:fmtlib/fmt#10.0.0"."""
    return _after(command, "NAME") or re.split(r"[@#]", command.arguments[0].rpartition("/")[2])[0]


def _download_of(command: Invocation) -> Download:
    if url := _after(command, "URL"):
        return Download(url, ARCHIVE)
    return Download(_after(command, "GIT_REPOSITORY"), _after(command, "GIT_TAG") or "HEAD")


def _after(command: Invocation, keyword: str) -> str:
    pairs = zip(command.arguments, command.arguments[1:], strict=False)
    return next((value for word, value in pairs if word == keyword), "")
