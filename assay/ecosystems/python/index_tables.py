"""The indexes that a project's settings name, and the packages that they tie to an index, a URL or a path."""

import fnmatch
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from assay.ecosystems.python import poetry
from assay.ecosystems.python.origins import (
    Dependency,
    PackageIndex,
    PackageOrigin,
    from_settings,
    listing,
    name_of,
    source,
)
from assay.ecosystems.python.requirement_files import located, parse
from assay.history import Snapshot
from assay.recipes import files

Table = dict[str, Any]


class IndexTables:
    """Of uv, Poetry, PDM, Rye, Pipenv, pip and setuptools. A workspace's root speaks for its members too."""

    def __init__(self, project: Snapshot) -> None:
        self.origin = PackageOrigin()  # of everything that the project declares
        self._named: dict[str, PackageIndex | None] = {}
        self._patterns: list[tuple[str, PackageIndex | None]] = []
        self._ties: dict[str, tuple[Snapshot, list[Table]]] = {}
        for place in dict.fromkeys((project, Snapshot(project.store, project.tree))):
            self._read(place)

    def place(self, dependency: Dependency) -> list[Dependency]:
        """Several, where its source depends on a marker."""
        name = name_of(dependency)
        if name in self._ties:
            place, ties = self._ties[name]
            tied = [self._tied(place, dependency, tie) for tie in ties]
            markers = [files.string(tie, "marker") for tie in ties]
            return [*tied, *([Dependency(dependency, self.origin.opened)] if all(markers) else [])]
        pinned = next((index for pattern, index in self._patterns if fnmatch.fnmatch(name, pattern)), None)
        return [Dependency(dependency, replace(self.origin, pinned=pinned))]

    def tied(self) -> list[Dependency]:
        """Every package with a source of its own, which another package may ask for."""
        return [
            dependency for named in filter(None, map(parse, self._ties)) for dependency in self.place(named)
        ]

    def _tied(self, place: Snapshot, dependency: Dependency, tie: Table) -> Dependency:
        tied = Dependency(dependency, self.origin.opened)
        if index := files.string(tie, "index") or files.string(tie, "source"):
            tied.origin = replace(tied.origin, pinned=self._named.get(index.lower(), source(index, index)))
        elif tie.get("workspace") is True:
            tied.origin = replace(tied.origin, path=name_of(dependency))
        elif address := poetry.address(tie):
            tied = located(place, tied, address)
        if marker := files.string(tie, "marker"):
            try:
                tied.marker = Marker(f"({dependency.marker}) and ({marker})" if dependency.marker else marker)
            except InvalidMarker:
                tied.marker = dependency.marker
        return tied

    def _read(self, place: Snapshot) -> None:
        tools, pipfile = (
            files.table(files.toml(place, "pyproject.toml"), "tool"),
            files.toml(place, "Pipfile"),
        )
        for settings in (files.toml(place, "uv.toml"), files.table(tools, "uv")):
            self._add_uv(settings)
        self._add_poetry(place, files.table(tools, "poetry"))
        self._add_list(_tables(tools, "pdm", "source"))
        self._add_list(_tables(tools, "rye", "sources"))
        self.origin |= listing(map(self._source, _tables(pipfile, "source")), replaces_public=True)
        for settings in _plain_settings(place, tools):
            self.origin |= from_settings(settings)
        for ties in (files.table(tools, "uv", "sources"), *_dependency_tables(tools, pipfile)):
            for name, value in ties.items():
                own = [tie for tie in _tables(value) if _is_tie(tie)]
                if own and (ties is files.dig(tools, "uv", "sources") or _names_index(own)):
                    self._ties.setdefault(canonicalize_name(name), (place, [_marked(tie) for tie in own]))

    def _source(self, entry: Table) -> PackageIndex | None:
        name = files.string(entry, "name")
        flat = entry.get("format") == "flat" or entry.get("type") in ("find_links", "find-links")
        found = source(files.string(entry, "url"), name, flat)
        self._named.setdefault(name.lower(), found)
        return found

    def _add_uv(self, settings: Table) -> None:
        entries = sorted(_tables(settings, "index"), key=lambda entry: entry.get("default") is True)
        found = [(entry, self._source(entry)) for entry in entries]
        searched = (index for entry, index in found if entry.get("explicit") is not True)
        self.origin |= listing(searched, any(entry.get("default") is True for entry in entries))
        self.origin |= from_settings(settings) | from_settings(files.table(settings, "pip"))

    def _add_poetry(self, place: Snapshot, settings: Table) -> None:
        """Whether a source with no priority rules out the public index varies by release. The lock tells."""
        entries = _tables(settings, "source")
        found = [(entry, self._source(entry)) for entry in entries]
        self.origin |= listing(
            (index for entry, index in found if entry.get("priority") != "explicit"),
            any(e.get("default") is True or e.get("priority") in ("default", "primary") for e in entries),
        )
        for package in _tables(files.toml(place, "poetry.lock"), "package") if entries else ():
            if index := self._named.get(files.string(package, "source", "reference").lower()):
                self._patterns.append((canonicalize_name(files.string(package, "name")), index))

    def _add_list(self, entries: list[Table]) -> None:
        """PDM's and Rye's: a source that takes the public index's name takes its place."""
        found = [(entry, self._source(entry)) for entry in entries]
        replaces = any(index and index.name.lower() in ("pypi", "default") for _, index in found)
        self.origin |= listing((index for _, index in found), replaces)
        for entry, index in found:
            patterns = map(canonicalize_name, files.strings(entry, "include_packages"))
            self._patterns += [(pattern, index) for pattern in patterns]


def _tables(value: Any, *keys: str) -> list[Table]:
    found = files.dig(value, *keys)
    return [item for item in (found if isinstance(found, list) else [found]) if isinstance(item, dict)]


def _is_tie(details: Table) -> bool:
    return bool(details.keys() & {"index", "source", "workspace"} or poetry.address(details))


def _names_index(ties: list[Table]) -> bool:
    """Poetry's and Pipenv's other ties are part of the requirement itself."""
    return all(tie.keys() & {"index", "source"} for tie in ties)


def _marked(tie: Table) -> Table:
    return {"marker": poetry.marker(tie), **tie}


def _dependency_tables(tools: Table, pipfile: Table) -> Iterator[Table]:
    yield from (files.table(tools, "poetry", key) for key in ("dependencies", "dev-dependencies"))
    yield from (
        files.table(group, "dependencies") for group in files.table(tools, "poetry", "group").values()
    )
    yield from (files.table(pipfile, key) for key in ("packages", "dev-packages"))


def _plain_settings(place: Snapshot, tools: Table) -> Iterator[Table]:
    pip = files.ini(place.text("pip.conf"))
    yield from (files.table(pip, section) for section in ("global", "install"))
    yield files.table(files.ini(place.text("setup.cfg")), "easy_install")
    for name in ("default", "test", "hatch-test"):
        yield files.table(tools, "hatch", "envs", name, "env-vars")
