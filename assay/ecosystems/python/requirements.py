"""Deciding which of a project's many declared packages its tests need."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from assay.ecosystems.python import automation, layout, names
from assay.ecosystems.python.automation import read_tox
from assay.ecosystems.python.manifest import PythonManifest, declared_name
from assay.ecosystems.python.origins import Dependency, PackageOrigin, name_of
from assay.ecosystems.python.requirement_files import RequirementGroup, read_file
from assay.history import Snapshot

REQUIREMENTS_FILE = re.compile(
    r"((tests?|ci|dev)/)?(requirements/[\w.-]+|[\w.-]*requirements[\w.-]*)\.(txt|pip)"
)
FOR_TESTS = re.compile(r"(unit-?)?test(s|ing)?")
FOR_DEVELOPERS = re.compile(r"dev|devel|develop|development|base|ci|local")


class Scope(StrEnum):
    IMPORTED = "only what the tests import"
    TESTS = "the test groups"
    EVERYTHING = "every declared group"


@dataclass
class Requirements:
    own_names: set[str] = field(default_factory=set)  # these come from the work tree, never from an index
    installs: list[str] = field(default_factory=list)
    runtime: list[Dependency] = field(default_factory=list)
    testing: list[Dependency] = field(default_factory=list)
    optional: list[Dependency] = field(default_factory=list)  # likeliest source first
    plugins: list[Dependency] = field(default_factory=list)
    build: list[Dependency] = field(default_factory=list)
    constraints: list[Dependency] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    origin: PackageOrigin = field(
        default_factory=PackageOrigin
    )  # of whatever no line of the project's asks for
    placed: list[Dependency] = field(
        default_factory=list
    )  # these add nothing, but say where a name comes from

    def declared(self, module: str) -> list[Dependency]:
        spellings = names.spellings(module)
        found = [
            dependency for dependency in (*self.testing, *self.optional) if name_of(dependency) in spellings
        ]
        return found if all(dependency.marker for dependency in found[:1]) else found[:1]

    def with_own_source(self, only: set[str] | None = None) -> list[Dependency]:
        """The lines that say where a package comes from, whichever line asks for it."""
        lines = (*self.runtime, *self.testing, *self.constraints, *self.placed)
        return [dep for dep in lines if dep.has_own_source and (only is None or name_of(dep) in only)]

    def for_tests(self, scope: Scope, imported: set[str]) -> list[Dependency]:
        wanted = [] if scope is Scope.IMPORTED else [*self.testing, *self.plugins]
        if scope is Scope.EVERYTHING:
            wanted += {
                name_of(dependency): dependency for dependency in reversed([*wanted, *self.optional])
            }.values()
        chosen = [dependency for dependency in wanted if not names.UPKEEP.fullmatch(name_of(dependency))]
        have = set(map(name_of, chosen))
        used = (
            dependency for module in sorted({"pytest", *imported}) for dependency in self.declared(module)
        )
        return [*chosen, *(dependency for dependency in used if name_of(dependency) not in have)]


def gather(
    project: Snapshot,
    also: Iterable[str],
    python: str,
    groups: Iterable[str],
    read: Callable[[Snapshot], PythonManifest],
    imported: Iterable[str] = (),
) -> Requirements:
    """`also` are other project folders to install; `groups` are wanted on top of the inferred ones."""
    root = Snapshot(project.store, project.tree)
    manifest, tox = read(project), read_tox(project, python)
    listed = {path: read_file(project, path) for path in project.files if REQUIREMENTS_FILE.fullmatch(path)}
    for path, group in listed.items():
        manifest.add(_purpose(path), group)
    manifest.add("ci", automation.installed_in_ci(project))
    manifest.add("tox", tox.elsewhere)

    def expand(*wanted: str, start: RequirementGroup | None = None) -> RequirementGroup:
        return _expand(manifest, RequirementGroup(own_extras=list(wanted)), start or RequirementGroup())

    named = [name for name in manifest.groups if FOR_TESTS.fullmatch(name)]
    base = listed.get("requirements.txt", RequirementGroup())
    testing = expand(*named, *groups, *base.own_extras, start=tox.group)
    developing = expand(*filter(FOR_DEVELOPERS.fullmatch, manifest.groups))
    # An application keeps its needs in requirements.txt, and many a library's setup.py reads them from it.
    runtime = manifest.runtime.requirements or [
        r for r in base.requirements if not _is_self_contained(project)
    ]
    covered = set(map(name_of, testing.requirements))
    requirements = Requirements(
        runtime=[
            dependency
            for dependency in runtime
            if runtime is manifest.runtime.requirements or _may_run(dependency)
        ],
        testing=testing.requirements,
        optional=[
            *developing.requirements,
            *expand(*sorted(manifest.groups, key=lambda n: "test" not in n)).requirements,
        ],
        plugins=list(
            {
                name_of(r): r
                for r in developing.requirements
                if re.match("pytest-", name_of(r)) and name_of(r) not in covered
            }.values()
        ),
        constraints=[*testing.constraints, *base.constraints, *base.requirements],
        variables=tox.variables,
    )
    used = [dependency for module in sorted(imported) for dependency in requirements.declared(module)]
    _add_projects(
        requirements,
        root,
        [project.folder, *also],
        read,
        [dep for dep in used if dep.origin.path is not None],
    )
    origin = base.for_project | testing.for_project | developing.for_project.opened
    requirements.runtime = [Dependency(dependency, origin) for dependency in requirements.runtime]
    requirements.origin |= (origin | manifest.runtime.for_project).opened
    requirements.placed += [*manifest.runtime.constraints, *developing.constraints]
    return requirements


def _may_run(requirement: Requirement) -> bool:
    return not names.UPKEEP.fullmatch(name_of(requirement))


def _is_self_contained(project: Snapshot) -> bool:
    """Whether an empty list of dependencies can be believed."""
    reads_files = "requirements" in project.text("setup.py") or "pbr" in project.text("setup.py")
    return (
        layout.is_project(project, "")
        and not reads_files
        and "requirements.txt" not in project.text("pyproject.toml")
    )


def _purpose(path: str) -> str:
    """`requirements-test.txt`, `requirements/test.txt` and `test/requirements.txt` are all for "test"."""
    words = re.split(r"[/_.-]+", posixpath.splitext(path)[0].lower())
    return "-".join(dict.fromkeys(word for word in words if word != "requirements")) or "base"


def _expand(manifest: PythonManifest, *starts: RequirementGroup) -> RequirementGroup:
    """Follow references to the project's own extras and groups."""
    whole, seen, pending = RequirementGroup(), set(), list(starts)
    while pending:
        group = pending.pop(0)
        own = [dependency for dependency in group.requirements if name_of(dependency) == manifest.name]
        others = [dependency for dependency in group.requirements if dependency not in own]
        whole.extend(replace(group, requirements=others, own_extras=[]))
        for name in map(
            canonicalize_name,
            [*group.own_extras, *(e for dependency in own for e in sorted(dependency.extras))],
        ):
            if name in manifest.groups and name not in seen:
                seen.add(name)
                pending.append(manifest.groups[name])
    return whole


def _add_projects(
    requirements: Requirements,
    root: Snapshot,
    folders: list[str],
    read: Callable[[Snapshot], PythonManifest],
    used: list[Dependency],
) -> None:
    """Install these projects from the work tree, and any sibling that they ask for by name or by path."""
    available = layout.projects(root)
    siblings = {declared_name(root.within(folder)): folder for folder in available}
    pending = list(folders)
    while pending:
        folder = pending.pop(0)
        if folder in available and folder not in requirements.installs:
            manifest = read(root.within(folder))
            requirements.installs.append(folder)
            requirements.own_names.add(manifest.name)
            requirements.build += manifest.build.requirements
            requirements.runtime += manifest.runtime.requirements
            requirements.placed += manifest.runtime.constraints
            requirements.origin |= manifest.runtime.for_project
        asked = {*map(name_of, (*requirements.runtime, *requirements.testing, *used))}
        for dependency in (
            *requirements.runtime,
            *requirements.testing,
            *used,
            *requirements.constraints,
            *requirements.placed,
        ):
            if (
                (path := dependency.origin.path) is not None
                and name_of(dependency) in asked
                and layout.is_project(root, path)
            ):
                siblings[name_of(dependency)] = path
                available.append(path)
                requirements.own_names.add(name_of(dependency))  # Pipenv makes up a name for a path
        pending += {siblings[name] for name in asked if name in siblings} - {*requirements.installs, *pending}
    requirements.installs.sort()
