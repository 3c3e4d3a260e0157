"""Reading Cargo.toml. A tool may have written it, so nothing about its shape is taken for granted."""

import functools
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from assay.ecosystems.paths import ancestors
from assay.history import Snapshot
from assay.records.bounded import parse_toml

MANIFEST = "Cargo.toml"
DEPENDENCY_TABLES = tuple(f"{kind}dependencies" for kind in ("", "dev-", "dev_", "build-", "build_"))
FOUND_BY_CARGO = {
    "bin": re.compile(r"src/bin/([^/]+?)(?:/main)?\.rs"),
    "test": re.compile(r"tests/([^/]+?)(?:/main)?\.rs"),
}
Table = dict[str, Any]


class CargoTarget(NamedTuple):
    """What cargo compiles into one test program."""

    root: str  # its first file, relative to the package
    flags: tuple[str, ...]  # that pick it
    required_features: tuple[str, ...]
    harness: bool


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Table:
    try:
        return parse_toml(text)
    except ValueError:
        return {}


def manifest(snapshot: Snapshot, folder: str = "") -> Table:
    return parse(snapshot.text(posixpath.join(folder, MANIFEST)))


def table(document: Table, *keys: str) -> Table:
    for key in keys:
        document = found if isinstance(found := document.get(key), dict) else {}
    return document


def listed(document: Table, key: str, kind: type) -> list[Any]:
    found = document.get(key)
    return [each for each in found if isinstance(each, kind)] if isinstance(found, list) else []


def workspace_of(snapshot: Snapshot, project: str) -> str:
    """The folder whose Cargo.lock serves the package."""
    if isinstance(named := table(manifest(snapshot, project), "package").get("workspace"), str):
        return snapshot.within(project).locate(named)
    for folder in (project, *ancestors(project)):
        if "workspace" in (document := manifest(snapshot, folder)):
            left_out = map(
                snapshot.within(folder).locate, listed(table(document, "workspace"), "exclude", str)
            )
            if not any(f"{project}/".startswith(f"{path}/") for path in left_out):
                return folder
    return project


def package_setting(snapshot: Snapshot, project: str, key: str) -> str:
    value = table(manifest(snapshot, project), "package").get(key, "")
    if isinstance(value, dict):
        value = table(manifest(snapshot, workspace_of(snapshot, project)), "workspace", "package").get(
            key, ""
        )
    return str(value)


def dependencies(document: Table) -> Iterator[tuple[str, Any]]:
    targets = table(document, "target")
    for part in (document, table(document, "workspace"), *(table(targets, name) for name in targets)):
        for name in DEPENDENCY_TABLES:
            yield from table(part, name).items()


def features(document: Table) -> set[str]:
    """An optional dependency is one too, unless a feature names it with `dep:`."""
    declared = table(document, "features")
    optional = {
        name for name, spec in dependencies(document) if isinstance(spec, dict) and spec.get("optional")
    }
    return {*declared, *(name for name in optional if f"'dep:{name}'" not in str(declared))} - {"default"}


def targets(package: Snapshot) -> list[CargoTarget]:
    """The library first."""
    document = manifest(package)
    library = table(document, "lib")
    found = [_target(library, library.get("path", "src/lib.rs"), "--lib")]
    for kind in FOUND_BY_CARGO:
        found += _named_targets(package, document, kind)
    return [target for target in found if target.root in package.files] if "package" in document else []


def _named_targets(package: Snapshot, document: Table, kind: str) -> list[CargoTarget]:
    settings = table(document, "package")
    roots = {match[1]: path for path in package.files if (match := FOUND_BY_CARGO[kind].fullmatch(path))}
    if kind == "bin":
        roots[str(settings.get("name"))] = "src/main.rs"
    declared = {str(entry.get("name")): entry for entry in listed(document, kind, dict)}
    found = [
        _target(
            entry, entry.get("path") or roots.get(name, "src/main.rs" * (kind == "bin")), f"--{kind}", name
        )
        for name, entry in declared.items()
    ]
    if settings.get(f"auto{kind}s", not declared or settings.get("edition", "2015") != "2015"):
        taken = {*declared, *(target.root for target in found)}
        found += [
            _target({}, root, f"--{kind}", name) for name, root in roots.items() if not {name, root} & taken
        ]
    return found


def _target(entry: Table, root: object, *flags: str) -> CargoTarget:
    required = tuple(listed(entry, "required-features", str))
    return CargoTarget(posixpath.normpath(str(root)), flags, required, entry.get("harness") is not False)
