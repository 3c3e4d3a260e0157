"""From one choice of interpreter, date and groups to a lock."""

import json
import sys
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from assay.ecosystems.protocol import SCRIPTS, Failure, Rung, Step, Subject, Workshop
from assay.ecosystems.python import django, layout, names, pins, steps, tags
from assay.ecosystems.python.choice import Choice
from assay.ecosystems.python.manifest import Manifest, read_manifest
from assay.ecosystems.python.requirements import name_of, parse
from assay.ecosystems.python.resolver import Request, resolve
from assay.ecosystems.python.scans import scan_tests
from assay.ecosystems.python.wishes import REQUIREMENTS_FILE, Wishes, gather
from assay.ecosystems.scripts import inside
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Lock
from assay.sandbox import OUT, WORK
from assay.toolchains import host_platform

UNDATED_INDEX = "The package index gives no upload dates, so dependencies are locked at today's versions."
RUNS_PIP = """-m["', ]+pip["' ]"""


class Planner:
    def __init__(self, subject: Subject, project: str, workshop: Workshop) -> None:
        self._subject, self._workshop, self._settings = subject, workshop, subject.settings
        self._project, self._parent = subject.commit.within(project), subject.parent.within(project)

    def rung(self, choice: Choice) -> Rung:
        toolchain = self._workshop.toolchain([f"python {choice.python}.*", *self._settings.conda_packages])
        if isinstance(toolchain, Failure):
            return Rung(str(choice), toolchain)
        base = Lock(
            ecosystem="python", platform=host_platform(), toolchain=toolchain, root=self._settings.root
        )
        wishes = self._wishes(choice, base)
        variables = {
            **django.variables(self._project, wishes),
            **wishes.variables,
            **tags.variables((self._project, self._parent), self._subject.version),
        }
        testing = resolve(self._test_request(choice, wishes, variables), base, self._workshop)
        if isinstance(testing, Failure):
            return Rung(str(choice), testing)
        building = resolve(self._build_request(choice, wishes), base, self._workshop)
        if isinstance(building, Failure):
            return Rung(str(choice), building)
        dated_builds = testing.dated and (testing.from_source or building.from_source)
        lock = base.model_copy(
            update={
                "packages": testing.packages,
                "build_packages": building.packages,
                "source_builds_as_of": str(choice.cutoff) if dated_builds else None,
                "setup": self._settings.setup,
            }
        )
        installs = tuple(wishes.installs) if choice.install else ()
        incomplete = (
            bool(choice.dropped & set(map(name_of, wishes.runtime)))
            or choice.install != self._settings.install
        )
        return Rung(
            str(choice), lock, installs, variables, () if testing.dated else (UNDATED_INDEX,), incomplete
        )

    @cached_property
    def _imported(self) -> set[str]:
        scans = scan_tests(self._project, self._subject.is_test).values()
        return {name for scan in scans for name in scan.imports} - sys.stdlib_module_names

    def _wishes(self, choice: Choice, base: Lock) -> Wishes:
        """The commit's, plus what only the parent asks for: both sides run in this one environment."""
        changed = sorted(
            {layout.owner(self._subject.commit, path) for path in self._subject.source_paths} - {""}
        )
        python = ".".join(choice.python.split(".")[:2])
        ask = partial(
            gather,
            also=changed,
            python=python,
            groups=self._settings.groups,
            read=partial(self._manifest, base),
        )
        wishes = ask(self._project)
        if _packaging_files(self._parent) != _packaging_files(self._project):
            before = ask(self._parent)
            for now, then in ((wishes.runtime, before.runtime), (wishes.build, before.build)):
                have = set(map(name_of, now))
                now += [wish for wish in then if name_of(wish) not in have]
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
        script = f'cd "$(cat {SCRIPTS}/folder)" && {steps.PYTHON} {SCRIPTS}/read_setup.py {OUT}/setup.json'

        def run() -> bytes:
            answer = self._workshop.ask(Step(script, files), base, project, online=False)
            return answer.files.get("setup.json", b"{}")

        answer = self._workshop.remember(digest(files, _packaging_files(project), base), run)
        try:
            return dict(json.loads(answer)) if isinstance(answer, bytes) else {}
        except (ValueError, TypeError):
            return {}

    def _test_request(self, choice: Choice, wishes: Wishes, variables: dict[str, str]) -> Request:
        wanted = wishes.for_tests(choice.scope, self._imported)
        lines = [
            *map(str, wishes.runtime),
            *(str(wish) if choice.pinned else _unpinned(wish) for wish in wanted),
            "pytest",
        ]
        # Every virtual environment had these, so few projects declare them.
        if int(choice.python.split(".")[1]) < 12:
            lines.append("setuptools")
        if self._project.mentions(RUNS_PIP, ".py"):
            lines += ["pip", "wheel"]
        if django.SETTINGS in variables:
            lines.append("pytest-django")
        lines += self._for_modules(choice.modules, wishes)
        constraints = [
            *pins.locked_versions(self._project),
            *(f"{w.name}{w.specifier}" for w in wishes.constraints if w.specifier and not w.marker),
        ]
        chosen = {name_of(Requirement(line)) for line in self._settings.packages}
        excluded = {
            *wishes.own_names,
            *(name_of(Requirement(line)) for line in self._settings.exclude_packages),
        }
        return Request(
            _normalised([*_without(lines, {*chosen, *choice.dropped}), *self._settings.packages]),
            _normalised(
                [*_without(constraints if choice.pinned else (), chosen), *self._settings.constraints]
            ),
            tuple(sorted(filter(None, excluded))),
            choice.cutoff,
        )

    def _build_request(self, choice: Choice, wishes: Wishes) -> Request:
        lines = [
            *map(str, wishes.build),
            *self._for_modules(choice.build_modules, wishes),
            *self._settings.build_packages,
        ]
        wanted = (
            _without(lines, {"pytest-runner", *choice.dropped}) if choice.install and wishes.installs else ()
        )
        return Request(_normalised(wanted), (), (), choice.cutoff)

    def _for_modules(self, modules: Iterable[str], wishes: Wishes) -> list[str]:
        lines = []
        for module in modules:
            guess = [names.distribution(module)] if self._settings.guess_packages else []
            lines += [f"{wish.name}{wish.specifier}" for wish in wishes.declared(module)[:1]] or guess
        return lines


def _packaging_files(project: Snapshot) -> dict[str, str]:
    named = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile")
    return {
        path: e.oid for path, e in project.files.items() if path in named or REQUIREMENTS_FILE.fullmatch(path)
    }


def _unpinned(requirement: Requirement) -> str:
    """Any release will do in place of an exact one, or of a URL that may be long dead."""
    loose = Requirement(str(requirement))
    if loose.url or "==" in str(loose.specifier):
        loose.url, loose.specifier = None, SpecifierSet()
    return str(loose)


def _without(lines: Iterable[str], unwanted: set[str]) -> list[str]:
    return [line for line in lines if (wish := parse(line)) and name_of(wish) not in unwanted]


def _normalised(lines: Iterable[str]) -> tuple[str, ...]:
    """So that neighbouring commits make the same request."""
    parsed = [Requirement(line) for line in lines]
    for requirement in parsed:
        requirement.name = name_of(requirement)
    return tuple(sorted(set(map(str, parsed))))
