"""What a project wants of its environment: read from its CMake files, then from its failures."""

import re

from assay.ecosystems.base import ChangeView
from assay.ecosystems.cpp import libraries, options
from assay.ecosystems.cpp.downloads import FETCHING, Source, name_of, source_of
from assay.ecosystems.cpp.libraries import CATCH, FRAMEWORKS, GOOGLETEST, Library
from assay.ecosystems.cpp.survey import Placed, Survey, holds
from assay.ecosystems.cpp.vendored import usable_frameworks
from assay.ecosystems.paths import relative


class Wishes:
    def __init__(self, change: ChangeView, project: str) -> None:
        """Of both sides, as the control runs on the parent."""
        self._change = change
        self._surveys = [Survey(side.within(project)) for side in (change.parent, change.commit)]
        self.options: dict[str, bool] = {}
        self.libraries: dict[Library, str] = {}  # with the series that the project names
        self.served: dict[str, Library] = {}  # in place of a download, by the name that it is fetched under
        self.fetched: dict[str, Source] = {}
        projects = (*self._named("project"), *(Survey(change.commit).named("project") if project else ()))
        self._own = {command.arguments[0].lower() for command in projects}
        copies = " ".join(path.rpartition("/")[2] for path in usable_frameworks(change.commit))
        self._vendored = {libraries.by_name(name) for name in re.findall(r"[a-z]+", copies.lower())}
        self._code = change.commit.within(project)
        self._expect_frameworks()
        packaged = {library.conda for library in self.libraries}
        for survey in self._surveys:
            chosen = options.choose(survey, relative(change.test_paths, project), packaged)
            self.options |= chosen
            settings = options.defaults(survey) | chosen
            for command in survey.named("find_package", *FETCHING):
                if options.may_run(command, settings):
                    self._expect(command)
            for command in survey.named("fetchcontent_makeavailable"):
                if all(holds(condition, settings) for condition in command.conditions):
                    for name in command.arguments:
                        self.add_download(name)

    def demanded(self, pattern: str) -> list[tuple[int, ...]]:
        """The versions that a pattern finds in the project's commands."""
        lines = (" ".join((c.name, *c.arguments)) for survey in self._surveys[1:] for c in survey.commands)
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
        declared = [source_of(c) for c in self._named(*FETCHING) if name_of(c).lower() == name]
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

    def _expect(self, command: Placed) -> None:
        library = libraries.by_name(name := name_of(command))
        if library is None or self._is_own(library) or library in self._vendored:
            return
        if command.name == "find_package":
            self.add_package(name)
        else:
            self.add_download(name)
            self.libraries[library] = source_of(command).series if library.releases else ""

    def _is_own(self, library: Library) -> bool:
        return not self._own.isdisjoint(
            name.replace("-", mark) for name in (library.package.lower(), *library.aliases) for mark in "-_"
        )

    def _named(self, *names: str) -> list[Placed]:
        return [command for survey in self._surveys for command in survey.named(*names)]
