"""What a project wants of its environment: read from its CMake files, then from its failures."""

import re
from typing import NamedTuple

from assay.ecosystems.cpp import libraries, options
from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.libraries import CATCH, FRAMEWORKS, GOOGLETEST, Library
from assay.ecosystems.cpp.survey import Placed, Survey
from assay.ecosystems.cpp.vendored import frameworks
from assay.ecosystems.paths import relative
from assay.ecosystems.protocol import Subject

FETCHING = ("fetchcontent_declare", "cpmaddpackage", "cpmfindpackage")


class Source(NamedTuple):
    url: str
    revision: str


class Wishes:
    def __init__(self, subject: Subject, project: str) -> None:
        """Of both sides, as the control runs on the parent."""
        self._subject = subject
        self._surveys = [Survey(side.within(project)) for side in (subject.parent, subject.commit)]
        self.options: dict[str, bool] = {}
        self.libraries: dict[Library, str] = {}  # with the series that the project names
        self.served: dict[str, Library] = {}  # in place of a download, by the name that it is fetched under
        self.fetched: dict[str, Source] = {}
        projects = (*self._named("project"), *(Survey(subject.commit).named("project") if project else ()))
        self._own = {command.arguments[0].lower() for command in projects}
        copies = " ".join(path.rpartition("/")[2] for path in frameworks(subject.commit))
        self._vendored = {libraries.by_name(name) for name in re.findall(r"[a-z]+", copies.lower())}
        for survey in self._surveys:
            self.options |= (chosen := options.choose(survey, relative(subject.test_paths, project)))
            settings = options.defaults(survey) | chosen
            for command in survey.named("find_package", *FETCHING):
                if options.may_run(command, settings):
                    self._expect(command)

    def demanded(self, pattern: str) -> list[tuple[int, ...]]:
        """The versions that a pattern finds in the project's commands."""
        lines = (" ".join((c.name, *c.arguments)) for survey in self._surveys[1:] for c in survey.commands)
        found = (version for line in lines for version in re.findall(pattern, line))
        return [tuple(map(int, version.split("."))) for version in found]

    def add_package(self, name: str) -> bool:
        """Whether that is news. An unknown name is tried as it is."""
        guess = Library(name, name.lower()) if self._subject.settings.guess_packages else None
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
        declared = [_source(c) for c in self._named(*FETCHING) if _name(c).lower() == name]
        if declared and declared[-1].url and name not in self._own:
            self.fetched[name] = declared[-1]
        return name in self.fetched

    def specs(self) -> list[list[str]]:
        """As the project names them, as of its day, and in any version."""
        day = self._subject.settings.cutoff or self._subject.date
        ways: list[list[str]] = [[], [], []]
        for library, series in sorted(self.libraries.items()):
            versions = [f"{series}.*" if series else library.on(day), library.on(day), ""]
            if library is CATCH and self._subject.commit.mentions(r"include *.(catch2/)?catch\.hpp", ""):
                versions = ["2.*"] * 3
            for specs, version in zip(ways, versions, strict=True):
                specs.append(f"{library.conda} {version}".strip())
                specs += ["gmock"] if library is GOOGLETEST else []
        return ways

    def _expect(self, command: Placed) -> None:
        library = libraries.by_name(name := _name(command))
        if library is None or self._is_own(library) or (library in FRAMEWORKS and library in self._vendored):
            return
        if command.name == "find_package":
            self.add_package(name)
        elif (self.add_download(name) or name.lower() in self.served) and library.releases:
            series = re.findall(r"(?:^|[/v@-])(\d+\.\d+)\.\d", " ".join(_source(command)[::-1]))
            self.libraries[library] = series[0] if series else ""

    def _is_own(self, library: Library) -> bool:
        return not self._own.isdisjoint(
            name.replace("-", mark) for name in (library.package.lower(), *library.aliases) for mark in "-_"
        )

    def _named(self, *names: str) -> list[Placed]:
        return [command for survey in self._surveys for command in survey.named(*names)]


def _after(command: Placed, keyword: str) -> str:
    pairs = zip(command.arguments, command.arguments[1:], strict=False)
    return next((value for word, value in pairs if word == keyword), "")


def _name(command: Placed) -> str:
    """CPM has `NAME fmt` and "gh:fmtlib/fmt#10.0.0"."""
    return _after(command, "NAME") or re.split(r"[@#]", command.arguments[0].rpartition("/")[2])[0]


def _source(command: Placed) -> Source:
    if url := _after(command, "URL"):
        return Source(url, ARCHIVE)
    return Source(_after(command, "GIT_REPOSITORY"), _after(command, "GIT_TAG") or "HEAD")
