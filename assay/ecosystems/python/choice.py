"""What one option of the search varies, and what it then asks the resolver for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from operator import or_

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView
from assay.ecosystems.python import names
from assay.ecosystems.python.manifest import PythonManifest, locked_versions
from assay.ecosystems.python.origins import DeclaredSources, Dependency, name_of
from assay.ecosystems.python.requirements import Requirements, Scope, gather
from assay.ecosystems.python.resolver import UvRequest
from assay.history import Snapshot
from assay.history.search import fetch_tree

MOST_TREES = 5
PACKAGING_FILES = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile", "tox.ini", "*requirements*")


@dataclass(frozen=True)
class PythonChoice:
    python: str
    cutoff: date
    scope: Scope = Scope.TESTS
    pinned: bool = True
    install: bool = True
    modules: frozenset[str] = frozenset()  # seen to be missing
    build_modules: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()  # of libraries.toml
    oldest: bool = False  # for packages with no upload date: the series of each one's lower bound
    own_runner: bool = False
    conftest: bool = True
    subtests: bool = False  # a skipped one skips only itself

    @property
    def repairs(self) -> int:
        """How many faults it is meant to have cured."""
        return (
            len(self.modules | self.build_modules | self.dropped | self.libraries)
            + self.own_runner
            + (not self.install)
        )

    @property
    def series(self) -> str:
        return ".".join(self.python.split(".")[:2])

    def __str__(self) -> str:
        notes = [
            f"Python {self.python}",
            f"packages of {self.cutoff}",
            "" if self.scope is Scope.TESTS else self.scope.value,
            "" if self.pinned else "without the project's pins",
            "" if self.install else "project not installed",
            *(f"with {name}" for name in sorted(self.modules | self.build_modules)),
            *(f"with conda-forge's {name}" for name in sorted(self.libraries)),
            *(f"without {name}" for name in sorted(self.dropped)),
            "the oldest releases that are allowed" if self.oldest else "",
            "the project's own runner" if self.own_runner else "",
            "" if self.conftest else "without conftest.py",
            "subtests skipped one by one" if self.subtests else "",
        ]
        return ", ".join(filter(None, notes))


def venv_request(
    settings: EnvironmentSettings,
    choice: PythonChoice,
    requirements: Requirements,
    project: Snapshot,
    imported: set[str],
    added: list[Dependency],
) -> UvRequest:
    for_tests = requirements.for_tests(choice.scope, imported)
    wanted = [*requirements.runtime, *(for_tests if choice.pinned else map(_unpinned, for_tests)), *added]
    bounds = [
        *map(Dependency, locked_versions(project)),
        *(
            Dependency(f"{dep.name}{dep.specifier}")
            for dep in requirements.constraints
            if dep.specifier and not dep.marker
        ),
    ]
    chosen = {name_of(Requirement(line)) for line in settings.packages}
    excluded = {*requirements.own_names, *(name_of(Requirement(line)) for line in settings.exclude_packages)}
    # What is dropped must not come back from another index, as a dependency's dependency.
    excluded |= {name_of(dep) for dep in wanted if dep.origin.closed} & choice.dropped - chosen
    return UvRequest(
        _normalised([*_without(wanted, {*chosen, *choice.dropped}), *settings.packages]),
        _normalised([*_without(bounds if choice.pinned else (), chosen), *settings.constraints]),
        tuple(sorted(filter(None, excluded))),
        choice.cutoff,
        _declared_sources(settings, choice, requirements).provenance(wanted, {*chosen, *excluded}),
    )


def with_oldest(request: UvRequest, lines: Iterable[Dependency]) -> UvRequest:
    """Where no date can be had, the release that a line names is the one most likely to have been current."""
    floors = [
        f"{name_of(line)}=={'.'.join(Version(bound.version).base_version.split('.')[:2])}.*"
        for line in lines
        for bound in line.specifier
        if bound.operator in (">=", "~=") and not line.marker
    ]
    return replace(request, constraints=_normalised([*request.constraints, *floors]))


def build_request(
    settings: EnvironmentSettings, choice: PythonChoice, requirements: Requirements, added: list[Dependency]
) -> UvRequest:
    chosen = list(map(Dependency, settings.build_packages))
    unwanted = {"pytest-runner", *choice.dropped}
    wanted = [
        dependency for dependency in (*requirements.build, *added) if name_of(dependency) not in unwanted
    ]
    provenance = _declared_sources(settings, choice, requirements).provenance(
        wanted, set(map(name_of, chosen))
    )
    return UvRequest(_normalised(_without([*wanted, *chosen], unwanted)), (), (), choice.cutoff, provenance)


def _declared_sources(
    settings: EnvironmentSettings, choice: PythonChoice, requirements: Requirements
) -> DeclaredSources:
    return DeclaredSources(
        requirements.with_own_source(), requirements.origin, choice.series, settings.replace_indexes
    )


def undeclared(
    change: ChangeView,
    project: str,
    choice: PythonChoice,
    requirements: Requirements,
    read: Callable[[Snapshot], PythonManifest],
    modules: Iterable[str],
) -> list[Dependency]:
    """Packages for missing modules. Never by the name alone: a stranger may have published one under it."""

    def providers(module: str) -> Iterator[Dependency]:
        for dependency in requirements.declared(module):
            yield _bare(dependency, dependency.specifier)
        if not change.settings.guess_packages:
            return
        if name := names.distribution(module):
            yield Dependency(name)
        for tree in _trees_that_mention(change, module):
            then = gather(tree.within(project), (), choice.series, (), read)
            spellings = names.spellings(module) - then.own_names
            for dependency in (*then.runtime, *then.testing, *then.optional):
                if name_of(dependency) in spellings:
                    lines = [dependency, *then.with_own_source({name_of(dependency)})]
                    located = next((each for each in lines if each.url), dependency)
                    origin = reduce(or_, (each.origin for each in lines), then.origin)
                    yield Dependency(_bare(located, SpecifierSet()), origin)

    return list(filter(None, (next(providers(module), None) for module in sorted(modules))))


def _bare(dependency: Dependency, specifier: SpecifierSet) -> Dependency:
    return Dependency(
        f"{dependency.name} @ {dependency.url}" if dependency.url else f"{dependency.name}{specifier}",
        dependency.origin,
    )


def _unpinned(dependency: Dependency) -> Dependency:
    """Any release will do in place of an exact one. A URL stays: an index may hold a stranger's."""
    loose = Dependency(dependency)
    if "==" in str(loose.specifier):
        loose.specifier = SpecifierSet()
    return loose


def _without(requirements: Iterable[Dependency], unwanted: set[str]) -> list[str]:
    return [str(dependency) for dependency in requirements if name_of(dependency) not in unwanted]


def _normalised(lines: Iterable[str]) -> tuple[str, ...]:
    """So that neighbouring commits make the same request."""
    parsed = [Requirement(line) for line in lines]
    for requirement in parsed:
        requirement.name = name_of(requirement)
    return tuple(sorted(set(map(str, parsed))))


def _trees_that_mention(change: ChangeView, module: str) -> Iterator[Snapshot]:
    """The parent, then the newest commits that added or removed the name in a packaging file."""
    yield change.parent
    if change.history:
        name = re.sub(r"[\W_]+", "[-_.]+", module)
        globs = tuple(glob for file in PACKAGING_FILES for glob in (file, f"*/{file}"))
        for tree in change.history.trees_changing(name, globs, MOST_TREES):
            yield fetch_tree(change.history, tree, change.commit.store)
