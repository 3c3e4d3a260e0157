"""From one choice of interpreter, date and groups to a lock."""

import json
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, partial, reduce
from operator import or_
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from assay.ecosystems.base import SCRIPTS, ChangeView, EnvironmentOption, Failure, Provisioner, Step
from assay.ecosystems.python import django, layout, names, other_commits, pins, steps, tags
from assay.ecosystems.python.choice import Choice
from assay.ecosystems.python.manifest import Manifest, read_manifest
from assay.ecosystems.python.origins import Origin, Wish
from assay.ecosystems.python.provenance import Declarations
from assay.ecosystems.python.requirements import name_of
from assay.ecosystems.python.resolver import Request, Resolution, resolve
from assay.ecosystems.python.scans import scan_tests
from assay.ecosystems.python.wishes import REQUIREMENTS_FILE, Wishes, gather
from assay.ecosystems.scripts import inside
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT, WORK
from assay.toolchains import host_platform

UNDATED_INDEX = "The package index gives no upload dates, so dependencies are locked at today's versions."
UNDATED_PACKAGE = "The index gives no upload dates for {}, which is locked at today's version."
RUNS_PIP = """-m["', ]+pip["' ]"""


class _UnreadError(Exception):
    """Carries a failure out of the reading of a project's files."""


class Planner:
    def __init__(self, change: ChangeView, project: str, provisioner: Provisioner) -> None:
        self._change, self._provisioner, self._settings = change, provisioner, change.settings
        self._project, self._parent = change.commit.within(project), change.parent.within(project)

    def rung(self, choice: Choice) -> EnvironmentOption:
        toolchain = self._provisioner.toolchain([f"python {choice.python}.*", *self._settings.conda_packages])
        if isinstance(toolchain, Failure):
            return EnvironmentOption(str(choice), toolchain)
        base = Lock(
            ecosystem="python", platform=host_platform(), toolchain=toolchain, root=self._settings.root
        )
        try:
            return self._rung(choice, base)
        except _UnreadError as error:
            return EnvironmentOption(str(choice), error.args[0])

    def _rung(self, choice: Choice, base: Lock) -> EnvironmentOption:
        wishes = self._wishes(choice, base)
        variables = {
            **django.variables(self._project, wishes),
            **wishes.variables,
            **tags.variables((self._project, self._parent), self._change.version),
        }
        testing = resolve(self._test_request(choice, wishes, variables, base), base, self._provisioner)
        if isinstance(testing, Failure):
            return EnvironmentOption(str(choice), testing)
        building = resolve(self._build_request(choice, wishes, base), base, self._provisioner)
        if isinstance(building, Failure):
            return EnvironmentOption(str(choice), building)
        dated_builds = testing.dated and (testing.from_source or building.from_source)
        lock = base.model_copy(
            update={
                "packages": testing.packages,
                "build_packages": building.packages,
                "files": _sources_files(venv=testing, build=building),
                "source_builds_as_of": str(choice.cutoff) if dated_builds else None,
                "setup": self._settings.setup,
            }
        )
        installs = tuple(wishes.installs) if choice.install else ()
        # So a source that could not be used is what is reported, and not the module that was then missing.
        own_source = (w for w in (*placing(wishes), *wishes.optional) if w.url or w.origin != Origin())
        incomplete = (
            bool(choice.dropped & set(map(name_of, (*wishes.runtime, *own_source))))
            or choice.install != self._settings.install
        )
        warnings = (
            tuple(map(UNDATED_PACKAGE.format, testing.sources.undated)) if testing.dated else (UNDATED_INDEX,)
        )
        return EnvironmentOption(str(choice), lock, installs, variables, warnings, incomplete)

    @cached_property
    def _imported(self) -> set[str]:
        scans = scan_tests(self._project, self._change.is_test).values()
        return {name for scan in scans for name in scan.imports} - sys.stdlib_module_names

    def _wishes(self, choice: Choice, base: Lock) -> Wishes:
        """The commit's, plus what only the parent asks for: both sides run in this one environment."""
        changed = sorted(
            {layout.owner(self._change.commit, path) for path in self._change.source_paths} - {""}
        )
        ask = partial(
            gather,
            also=changed,
            python=_minor(choice),
            groups=self._settings.groups,
            read=partial(self._manifest, base),
            imported=self._imported,
        )
        wishes = ask(self._project)
        if _packaging_files(self._parent) != _packaging_files(self._project):
            before = ask(self._parent)
            for now, then in ((wishes.runtime, before.runtime), (wishes.build, before.build)):
                have = set(map(name_of, now))
                now += (gone := [wish for wish in then if name_of(wish) not in have])
                wishes.placed += placing(before, set(map(name_of, gone)))
        return wishes

    def _manifest(self, base: Lock, project: Snapshot) -> Manifest:
        return read_manifest(
            project, self._setup_arguments(base, project) if "setup.py" in project.files else {}
        )

    def _setup_arguments(self, base: Lock, project: Snapshot) -> dict[str, Any]:
        files = {
            "read_setup.py": inside(__file__, "read_setup.py"),
            "folder": f"{WORK}/{project.folder}".encode(errors="surrogateescape"),
        }
        # A script that raises will always raise. One that was killed may only have met a busy machine.
        script = (
            f'cd "$(cat {SCRIPTS}/folder)" && {steps.PYTHON} {SCRIPTS}/read_setup.py {OUT}/setup.json'
            "\n[ $? -lt 128 ]"
        )

        def run() -> bytes | Failure:
            answer = self._provisioner.ask(Step(script, files), base, project, online=False)
            if not answer.succeeded:
                return Failure(
                    Reason.RESOLVE_FAILED, "setup.py was stopped before it could be read", answer.log
                )
            return answer.files.get("setup.json", b"{}")

        answer = self._provisioner.remember(digest(files, _packaging_files(project), base), run)
        if isinstance(answer, Failure):
            raise _UnreadError(answer)
        try:
            return dict(json.loads(answer))
        except (ValueError, TypeError):
            return {}

    def _test_request(self, choice: Choice, wishes: Wishes, variables: dict[str, str], base: Lock) -> Request:
        for_tests = wishes.for_tests(choice.scope, self._imported)
        usual = ["pytest"]
        # Every virtual environment had these, so few projects declare them.
        if int(choice.python.split(".")[1]) < 12:
            usual.append("setuptools")
        if self._project.mentions(RUNS_PIP, ".py"):
            usual += ["pip", "wheel"]
        if django.SETTINGS in variables:
            usual.append("pytest-django")
        wanted = [
            *wishes.runtime,
            *(wish if choice.pinned else _unpinned(wish) for wish in for_tests),
            *map(Wish, usual),
            *self._for_modules(choice.modules, choice, wishes, base),
        ]
        bounds = [
            *map(Wish, pins.locked_versions(self._project)),
            *(Wish(f"{w.name}{w.specifier}") for w in wishes.constraints if w.specifier and not w.marker),
        ]
        chosen = {name_of(Requirement(line)) for line in self._settings.packages}
        excluded = {
            *wishes.own_names,
            *(name_of(Requirement(line)) for line in self._settings.exclude_packages),
        }
        # What is dropped must not come back from another index, as a dependency's dependency.
        excluded |= {name_of(w) for w in wanted if w.origin.closed} & choice.dropped - chosen
        provenance = self._declarations(choice, wishes).provenance(wanted, {*chosen, *excluded})
        return Request(
            _normalised([*_without(wanted, {*chosen, *choice.dropped}), *self._settings.packages]),
            _normalised([*_without(bounds if choice.pinned else (), chosen), *self._settings.constraints]),
            tuple(sorted(filter(None, excluded))),
            choice.cutoff,
            provenance,
        )

    def _build_request(self, choice: Choice, wishes: Wishes, base: Lock) -> Request:
        if not (choice.install and wishes.installs):
            return Request((), (), (), choice.cutoff)
        chosen = list(map(Wish, self._settings.build_packages))
        declared = [*wishes.build, *self._for_modules(choice.build_modules, choice, wishes, base)]
        unwanted = {"pytest-runner", *choice.dropped}
        wanted = [wish for wish in declared if name_of(wish) not in unwanted]
        declarations = self._declarations(choice, wishes)
        provenance = declarations.provenance(wanted, set(map(name_of, chosen)))
        return Request(_normalised(_without([*wanted, *chosen], unwanted)), (), (), choice.cutoff, provenance)

    def _declarations(self, choice: Choice, wishes: Wishes) -> Declarations:
        return Declarations(placing(wishes), wishes.origin, _minor(choice), self._settings.replace_indexes)

    def _for_modules(self, modules: Iterable[str], choice: Choice, wishes: Wishes, base: Lock) -> list[Wish]:
        found = (next(self._providers(module, choice, wishes, base), None) for module in sorted(modules))
        return [wish for wish in found if wish]

    def _providers(self, module: str, choice: Choice, wishes: Wishes, base: Lock) -> Iterator[Wish]:
        """Never the module's name alone: a stranger may have published a package under it."""
        for wish in wishes.declared(module):
            yield _bare(wish, wish.specifier)
        if not self._settings.guess_packages:
            return
        if name := names.distribution(module):
            yield Wish(name)
        for tree in other_commits.trees_that_mention(self._change, module):
            project = tree.within(self._project.folder)
            then = gather(project, (), _minor(choice), (), partial(self._manifest, base))
            spellings = names.spellings(module) - then.own_names
            for wish in (*then.runtime, *then.testing, *then.optional):
                if name_of(wish) in spellings:
                    lines = [wish, *placing(then, {name_of(wish)})]
                    located = next((each for each in lines if each.url), wish)
                    origin = reduce(or_, (each.origin for each in lines), then.origin)
                    yield Wish(_bare(located, SpecifierSet()), origin)


def _minor(choice: Choice) -> str:
    return ".".join(choice.python.split(".")[:2])


def placing(wishes: Wishes, only: set[str] | None = None) -> list[Wish]:
    """The lines that say where a package comes from, whichever line asks for it."""
    lines = (*wishes.runtime, *wishes.testing, *wishes.constraints, *wishes.placed)
    return [w for w in lines if (w.url or w.origin != Origin()) and (only is None or name_of(w) in only)]


def _sources_files(**resolutions: Resolution) -> dict[str, str]:
    stored = {name: each.sources.model_dump_json(exclude_defaults=True) for name, each in resolutions.items()}
    return {steps.SOURCES_FILE.format(name): text for name, text in stored.items() if text != "{}"}


def _packaging_files(project: Snapshot) -> dict[str, str]:
    named = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile")
    return {
        path: e.oid for path, e in project.files.items() if path in named or REQUIREMENTS_FILE.fullmatch(path)
    }


def _bare(wish: Wish, specifier: SpecifierSet) -> Wish:
    return Wish(f"{wish.name} @ {wish.url}" if wish.url else f"{wish.name}{specifier}", wish.origin)


def _unpinned(wish: Wish) -> Wish:
    """Any release will do in place of an exact one. A URL stays: an index may hold a stranger's."""
    loose = Wish(wish)
    if "==" in str(loose.specifier):
        loose.specifier = SpecifierSet()
    return loose


def _without(wishes: Iterable[Wish], unwanted: set[str]) -> list[str]:
    return [str(wish) for wish in wishes if name_of(wish) not in unwanted]


def _normalised(lines: Iterable[str]) -> tuple[str, ...]:
    """So that neighbouring commits make the same request."""
    parsed = [Requirement(line) for line in lines]
    for requirement in parsed:
        requirement.name = name_of(requirement)
    return tuple(sorted(set(map(str, parsed))))
