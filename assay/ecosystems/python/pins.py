"""Versions that a project's own lock file fixes. They constrain the resolution; they add nothing to it."""

from collections import defaultdict

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from assay.ecosystems.python import files
from assay.history import Snapshot
from assay.records.bounded import parse_json

TOML_LOCKS = {
    "uv.lock": "package",
    "poetry.lock": "package",
    "pdm.lock": "package",
    "pylock.toml": "packages",
}


def locked_versions(project: Snapshot) -> list[str]:
    versions = defaultdict(list)
    for place in (project, Snapshot(project.store, project.tree)):  # a workspace has one lock, at its root
        for name, version in _pairs(place):
            try:
                public = Version(Version(version).public)
            except InvalidVersion:
                continue  # a project whose version comes from git is locked without one
            versions[canonicalize_name(name)].append(public)
        if versions:
            break
    # A lock for several Pythons may hold several versions; the resolver finds the one that fits.
    return [
        f"{name}=={found[0]}" if len(set(found)) == 1 else f"{name}>={min(found)},<={max(found)}"
        for name, found in sorted(versions.items())
        if name
    ]


def _pairs(place: Snapshot) -> list[tuple[str, str]]:
    for path, key in TOML_LOCKS.items():
        if isinstance(packages := files.toml(place, path).get(key), list):
            return [(files.string(package, "name"), files.string(package, "version")) for package in packages]
    try:
        pipenv = parse_json(place.text("Pipfile.lock"))
    except ValueError:
        return []
    listed = {**files.table(pipenv, "develop"), **files.table(pipenv, "default")}
    return [(name, files.string(details, "version").lstrip("=")) for name, details in listed.items()]
