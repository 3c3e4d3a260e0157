"""What a project's packaging files declare and its lock file fixes, whichever tool they are for."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from assay.ecosystems.python import names, poetry
from assay.ecosystems.python.index_tables import IndexTables
from assay.ecosystems.python.origins import Dependency, name_of
from assay.ecosystems.python.requirement_files import ARCHIVE, RequirementGroup, parse, read_file, read_lines
from assay.history import Snapshot
from assay.recipes import files
from assay.records.bounded import parse_json

TOML_LOCKS = {
    "uv.lock": "package",
    "poetry.lock": "package",
    "pdm.lock": "package",
    "pylock.toml": "packages",
}


@dataclass
class PythonManifest:
    name: str = ""
    runtime: RequirementGroup = field(default_factory=RequirementGroup)
    build: RequirementGroup = field(default_factory=RequirementGroup)
    groups: dict[str, RequirementGroup] = field(default_factory=dict)  # extras and dependency groups, by name

    def add(self, name: str, group: RequirementGroup) -> None:
        """setuptools lets a key be `extra:marker`, or `:marker` for what is always needed."""
        name, _, marker = name.partition(":")
        if marker:
            marked = (
                (parse(f"{dependency} ; {marker}"), dependency.origin) for dependency in group.requirements
            )
            group = RequirementGroup(
                [Dependency(dependency, origin) for dependency, origin in marked if dependency]
            )
        (
            self.groups.setdefault(canonicalize_name(name), RequirementGroup()) if name else self.runtime
        ).extend(group)


def declared_name(project: Snapshot) -> str:
    pyproject = files.toml(project, "pyproject.toml")
    in_script = re.search(
        r"""\bname\s*=\s*["']([\w.-]+)["']\s*,""", project.text("setup.py").rpartition("setup(")[2]
    )
    return canonicalize_name(
        files.string(pyproject, "project", "name")
        or files.string(pyproject, "tool", "poetry", "name")
        or files.string(pyproject, "tool", "flit", "metadata", "dist-name")
        or files.string(pyproject, "tool", "flit", "metadata", "module")
        or files.string(files.ini(project.text("setup.cfg")), "metadata", "name")
        or (in_script.group(1) if in_script else "")
    )


def backend(project: Snapshot) -> tuple[str, list[str]]:
    """The build back end, and the folders that hold it if it is the project's own."""
    pyproject = files.toml(project, "pyproject.toml")
    default = "setuptools.build_meta:__legacy__"
    if files.table(pyproject, "tool", "poetry") and "setup.py" not in project.files:
        default = "poetry.core.masonry.api"
    named = files.string(pyproject, "build-system", "build-backend") or default
    # The first Poetry back end needs all of Poetry; its successor builds the same projects.
    return named.replace("poetry.masonry", "poetry.core.masonry"), files.strings(
        pyproject, "build-system", "backend-path"
    )


def read_manifest(project: Snapshot, setup_arguments: dict[str, Any]) -> PythonManifest:
    """`setup_arguments` are what setup.py passed to `setup()` when it was run."""
    manifest = PythonManifest(
        declared_name(project) or canonicalize_name(files.string(setup_arguments, "name"))
    )
    pyproject = files.toml(project, "pyproject.toml")
    setup_cfg = files.ini(project.text("setup.cfg"))
    options = {**setup_cfg.get("options", {}), "extras_require": setup_cfg.get("options.extras_require")}
    for source in (setup_arguments, options, {"extras_require": setup_cfg.get("extras")}):
        _add_setuptools(manifest, project, source)
    _add_standard(manifest, project, pyproject)
    _add_tools(manifest, project, files.table(pyproject, "tool"))
    pipfile = files.toml(project, "Pipfile")
    for name, key in (("", "packages"), ("dev", "dev-packages")):
        manifest.add(name, read_lines(project, poetry.lines(files.table(pipfile, key))))
    builders = {"setuptools": ["setuptools", "wheel"], "poetry": ["poetry-core"]}.get(
        backend(project)[0].split(".")[0], []
    )
    declared = [
        line
        for line in files.strings(pyproject, "build-system", "requires")
        if not re.match(r"poetry\s*($|[<>=~])", line)
    ]
    manifest.build.extend(read_lines(project, [*declared, *builders]))
    _place(manifest, IndexTables(project))
    return manifest


def _place(manifest: PythonManifest, tables: IndexTables) -> None:
    """Give each requirement the origin that the project's settings give it."""
    # Poetry's extras only name the optional dependencies.
    optional = manifest.groups.get("optional", RequirementGroup()).requirements
    manifest.runtime.constraints += [
        *tables.tied(),
        *(dep for dep in optional if dep.url or dep.origin.path is not None),
    ]
    manifest.runtime.for_project |= tables.origin.opened
    for group in (manifest.runtime, manifest.build, *manifest.groups.values()):
        group.requirements = [
            placed for dependency in group.requirements for placed in tables.place(dependency)
        ]
    for dependency in manifest.build.requirements:
        # Not every tool builds with the project's indexes, so they need not hold the usual back ends.
        if names.is_public(name_of(dependency)):
            dependency.origin = replace(dependency.origin, closed=False)


def _add_setuptools(manifest: PythonManifest, project: Snapshot, source: dict[str, Any]) -> None:
    def group(*keys: str) -> RequirementGroup:
        lines = files.strings(source, *keys)
        if lines and lines[0].startswith("file:"):
            lines = [f"-r {path.strip()}" for path in lines[0].removeprefix("file:").split(",")]
        elif len(lines) == 1 and not parse(lines[0]):
            lines = lines[0].split(";")
        return read_lines(project, lines)

    manifest.add("", group("install_requires"))
    links = files.strings(source, "dependency_links")
    linked = read_lines(
        project, (link if "#egg=" in link or ARCHIVE.search(link) else f"-f {link}" for link in links)
    )
    manifest.add(
        "", replace(linked, requirements=[], constraints=[*linked.requirements, *linked.constraints])
    )
    manifest.add("test", group("tests_require"))
    manifest.build.extend(group("setup_requires"))
    for name in files.table(source, "extras_require"):
        manifest.add(name, group("extras_require", name))


def _add_standard(manifest: PythonManifest, project: Snapshot, pyproject: dict[str, Any]) -> None:
    manifest.add("", read_lines(project, files.strings(pyproject, "project", "dependencies")))
    for name, lines in files.table(pyproject, "project", "optional-dependencies").items():
        manifest.add(name, read_lines(project, files.strings(lines)))
    for name, items in files.table(pyproject, "dependency-groups").items():
        group = read_lines(project, files.strings(items))
        included = (
            files.string(item, "include-group") for item in (items if isinstance(items, list) else ())
        )
        group.own_extras += filter(None, included)
        manifest.add(name, group)


def _add_tools(manifest: PythonManifest, project: Snapshot, tools: dict[str, Any]) -> None:
    by_poetry, by_flit = files.table(tools, "poetry"), files.table(tools, "flit", "metadata")
    listed = [
        ("", poetry.lines(files.table(by_poetry, "dependencies"))),
        ("optional", poetry.lines(files.table(by_poetry, "dependencies"), optional=True)),
        ("dev", poetry.lines(files.table(by_poetry, "dev-dependencies"))),
        *(
            (name, poetry.lines(files.table(group, "dependencies")))
            for name, group in files.table(by_poetry, "group").items()
        ),
        *files.table(by_poetry, "extras").items(),
        ("", by_flit.get("requires")),
        *files.table(by_flit, "requires-extra").items(),
        *files.table(tools, "pdm", "dev-dependencies").items(),
        *(("dev", files.dig(tools, tool, "dev-dependencies")) for tool in ("uv", "rye")),
    ]
    for name, lines in listed:
        manifest.add(name, read_lines(project, files.strings(lines)))
    for name, environment in files.table(tools, "hatch", "envs").items():
        group = read_lines(
            project,
            [*files.strings(environment, "dependencies"), *files.strings(environment, "extra-dependencies")],
        )
        group.own_extras += files.strings(environment, "features")
        manifest.add({"default": "dev", "hatch-test": "test"}.get(name, name), group)
    dynamic = files.table(tools, "setuptools", "dynamic")
    for name, source in {
        "": dynamic.get("dependencies"),
        **files.table(dynamic, "optional-dependencies"),
    }.items():
        for path in files.strings(source, "file"):
            manifest.add(name, read_file(project, path))


def locked_versions(project: Snapshot) -> list[str]:
    """They constrain the resolution; they add nothing to it."""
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
