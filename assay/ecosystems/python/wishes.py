"""Deciding which of a project's many declared packages its tests need."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from assay.ecosystems.python import automation, layout, names
from assay.ecosystems.python.manifest import Manifest, declared_name
from assay.ecosystems.python.origins import Origin, Wish
from assay.ecosystems.python.requirements import Group, name_of, read_file
from assay.ecosystems.python.tox import read_tox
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
class Wishes:
    own_names: set[str] = field(default_factory=set)  # these come from the work tree, never from an index
    installs: list[str] = field(default_factory=list)
    runtime: list[Wish] = field(default_factory=list)
    testing: list[Wish] = field(default_factory=list)
    optional: list[Wish] = field(default_factory=list)  # likeliest source first
    plugins: list[Wish] = field(default_factory=list)
    build: list[Wish] = field(default_factory=list)
    constraints: list[Wish] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)  # of whatever no line of the project's asks for
    placed: list[Wish] = field(default_factory=list)  # these add nothing, but say where a name comes from

    def declared(self, module: str) -> list[Wish]:
        spellings = names.spellings(module)
        found = [wish for wish in (*self.testing, *self.optional) if name_of(wish) in spellings]
        return found if all(wish.marker for wish in found[:1]) else found[:1]

    def for_tests(self, scope: Scope, imported: set[str]) -> list[Wish]:
        wanted = [] if scope is Scope.IMPORTED else [*self.testing, *self.plugins]
        if scope is Scope.EVERYTHING:
            wanted += {name_of(wish): wish for wish in reversed([*wanted, *self.optional])}.values()
        chosen = [wish for wish in wanted if not names.UPKEEP.fullmatch(name_of(wish))]
        have = set(map(name_of, chosen))
        used = (wish for module in sorted({"pytest", *imported}) for wish in self.declared(module))
        return [*chosen, *(wish for wish in used if name_of(wish) not in have)]


def gather(
    project: Snapshot,
    also: Iterable[str],
    python: str,
    groups: Iterable[str],
    read: Callable[[Snapshot], Manifest],
    imported: Iterable[str] = (),
) -> Wishes:
    """`also` are other project folders to install; `groups` are wanted on top of the inferred ones."""
    root = Snapshot(project.store, project.tree)
    manifest, tox = read(project), read_tox(project, python)
    listed = {path: read_file(project, path) for path in project.files if REQUIREMENTS_FILE.fullmatch(path)}
    for path, group in listed.items():
        manifest.add(_purpose(path), group)
    manifest.add("ci", automation.installed_in_ci(project))
    manifest.add("tox", tox.elsewhere)

    def expand(*wanted: str, start: Group | None = None) -> Group:
        return _expand(manifest, Group(own_extras=list(wanted)), start or Group())

    named = [name for name in manifest.groups if FOR_TESTS.fullmatch(name)]
    base = listed.get("requirements.txt", Group())
    testing = expand(*named, *groups, *base.own_extras, start=tox.group)
    developing = expand(*filter(FOR_DEVELOPERS.fullmatch, manifest.groups))
    # An application keeps its needs in requirements.txt, and many a library's setup.py reads them from it.
    runtime = manifest.runtime.requirements or [
        r for r in base.requirements if not _is_self_contained(project)
    ]
    covered = set(map(name_of, testing.requirements))
    wishes = Wishes(
        runtime=[wish for wish in runtime if runtime is manifest.runtime.requirements or _may_run(wish)],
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
    used = [wish for module in sorted(imported) for wish in wishes.declared(module)]
    _add_projects(wishes, root, [project.folder, *also], read, [w for w in used if w.origin.path is not None])
    origin = base.for_project | testing.for_project | developing.for_project.opened
    wishes.runtime = [Wish(wish, origin) for wish in wishes.runtime]
    wishes.origin |= (origin | manifest.runtime.for_project).opened
    wishes.placed += [*manifest.runtime.constraints, *developing.constraints]
    return wishes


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


def _expand(manifest: Manifest, *starts: Group) -> Group:
    """Follow references to the project's own extras and groups."""
    whole, seen, pending = Group(), set(), list(starts)
    while pending:
        group = pending.pop(0)
        own = [wish for wish in group.requirements if name_of(wish) == manifest.name]
        others = [wish for wish in group.requirements if wish not in own]
        whole.extend(replace(group, requirements=others, own_extras=[]))
        for name in map(
            canonicalize_name, [*group.own_extras, *(e for wish in own for e in sorted(wish.extras))]
        ):
            if name in manifest.groups and name not in seen:
                seen.add(name)
                pending.append(manifest.groups[name])
    return whole


def _add_projects(
    wishes: Wishes, root: Snapshot, folders: list[str], read: Callable[[Snapshot], Manifest], used: list[Wish]
) -> None:
    """Install these projects from the work tree, and any sibling that they ask for by name or by path."""
    available = layout.projects(root)
    siblings = {declared_name(root.within(folder)): folder for folder in available}
    pending = list(folders)
    while pending:
        folder = pending.pop(0)
        if folder in available and folder not in wishes.installs:
            manifest = read(root.within(folder))
            wishes.installs.append(folder)
            wishes.own_names.add(manifest.name)
            wishes.build += manifest.build.requirements
            wishes.runtime += manifest.runtime.requirements
            wishes.placed += manifest.runtime.constraints
            wishes.origin |= manifest.runtime.for_project
        asked = {*map(name_of, (*wishes.runtime, *wishes.testing, *used))}
        for wish in (*wishes.runtime, *wishes.testing, *used, *wishes.constraints, *wishes.placed):
            if (
                (path := wish.origin.path) is not None
                and name_of(wish) in asked
                and layout.is_project(root, path)
            ):
                siblings[name_of(wish)] = path
                available.append(path)
                wishes.own_names.add(name_of(wish))  # Pipenv makes up a name for a path
        pending += {siblings[name] for name in asked if name in siblings} - {*wishes.installs, *pending}
    wishes.installs.sort()
