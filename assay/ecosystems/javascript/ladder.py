"""The environment of a commit's day, and the few others that are worth a try."""

import json
import posixpath
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from assay.ecosystems.javascript import lockfiles, managers, runners, stubs, versions
from assay.ecosystems.javascript.failures import WANTS_COMPILER
from assay.ecosystems.javascript.packages import Workspace, dependencies
from assay.ecosystems.javascript.resolver import Resolved, resolve
from assay.ecosystems.ladders import Rungs, first_toolchain, new_lock, version_of
from assay.ecosystems.protocol import Failure, Rung, Subject, Symptom, Trouble, Workshop
from assay.records.lock import Lock

MOST_RUNGS = 6
COMPILERS = ("gcc 12.*", "gxx 12.*", "make", "python 3.10.*")
PEERS_BY_DEFAULT = "2021-10-26"  # Node 16, with npm 8, got long-term support
QUOTED_PACKAGE = re.compile(r"""["']((?:@[\w.-]+/)?[\w.-]+)["'/]""")
TOO_LATE = "Its dependencies did not resolve as of the commit's date, so they are today's."


@dataclass(frozen=True)
class Choice:
    node: int
    before: str | None  # the date to resolve as of
    locked: bool = True  # follow the project's lock file, if it has one
    builds: tuple[str, ...] = ()
    compilers: bool = False
    extras: dict[str, str] = field(default_factory=dict)


class Planner:
    def __init__(self, subject: Subject, project: str, workshop: Workshop) -> None:
        self._subject, self._project, self._workshop = subject, project, workshop
        home = runners.home(subject.commit, project)
        self._workspace = Workspace.around(subject.commit, home)
        self._manager = managers.manager(self._workspace)
        self._has_lock = bool(self._manager.files if self._manager else managers.npm_lock(self._workspace))
        day = date.fromisoformat(subject.date[:10])
        quarter = day.replace(month=day.month - (day.month - 1) % 3, day=1)
        cutoff = subject.settings.cutoff
        self._dates: list[str | None] = (
            [cutoff] if cutoff else [str(quarter), str(day + timedelta(days=1)), None]
        )
        imported = {name for line in subject.source_lines for name in QUOTED_PACKAGE.findall(line)}
        node = versions.major(subject.commit, project, day)
        self._first = Choice(node, self._dates[0], extras=self._dropped(imported))

    def rungs(self) -> Rungs:
        choice: Choice | None = self._first
        tried: list[Choice] = []
        while choice and len(tried) < MOST_RUNGS:
            tried.append(choice)
            symptom = yield self._rung(choice)
            choice = next((each for each in self._cures(choice, symptom) if each not in tried), None)

    def _cures(self, choice: Choice, symptom: Symptom) -> Iterator[Choice]:
        trouble, later = symptom.trouble, self._dates[self._dates.index(choice.before) + 1 :]
        if trouble is Trouble.UNRESOLVED and later:
            yield replace(choice, before=later[0])
        if trouble <= Trouble.UNBUILT and self._has_lock:
            yield replace(choice, locked=False, before=self._dates[0])
        if not Trouble.LACKING <= trouble <= Trouble.FAILING:
            return
        if WANTS_COMPILER.search("\n".join([symptom.log, *(need.what for need in symptom.needs)])):
            yield replace(choice, compilers=True)
        if dropped := self._dropped({need.module for need in symptom.needs}):
            yield replace(choice, extras=dropped)
        if self._has_lock and any(need.module for need in symptom.needs):
            yield replace(choice, locked=False)  # a lock may hold only its author's platform's binaries
        if builds := self._workspace.builds(self._project):
            yield replace(choice, builds=builds)
        if later and later[0] and not (choice.locked and self._has_lock):
            yield replace(choice, before=later[0])
        if (
            trouble is Trouble.BROKEN
            and choice.node == self._first.node
            and not self._subject.settings.toolchain
        ):
            yield replace(choice, node=choice.node + (-2 if choice.node > versions.OLDEST else 2))

    def _dropped(self, used: Set[str | None]) -> dict[str, str]:
        """The dependencies that the commit removes, if the parent's code uses one of them."""
        parent = Workspace(self._subject.parent, self._workspace.root)
        dropped = {
            name: spec
            for folder, package in parent.manifests.items()
            for name, spec in dependencies(package).items()
            if name
            not in {**dependencies(self._workspace.manifests.get(folder, {})), **parent.folders_by_name}
        }
        return dropped if used & dropped.keys() else {}

    def _rung(self, choice: Choice) -> Rung:
        subject, wanted = self._subject, self._subject.settings.toolchain
        series = [wanted] if wanted else [str(choice.node + step) for step in (0, 2, -2, -4)]
        options = ([f"nodejs {version}.*", *(COMPILERS if choice.compilers else ())] for version in series)
        toolchain = first_toolchain(subject, self._workshop, options)
        if isinstance(toolchain, Failure):
            return Rung(f"Node {series[0]}", toolchain)
        base, description = new_lock("javascript", subject, toolchain), self._describe(choice)
        description = f"Node {version_of(toolchain, 'nodejs')}, {description}"
        found = self._files(choice, base)
        if isinstance(found, Failure):
            return Rung(description, found)
        warnings = (*found.warnings, *(() if choice.before else (TOO_LATE,)))
        return Rung(description, base.model_copy(update={"files": found.files}), choice.builds, {}, warnings)

    def _frozen_by(self, choice: Choice) -> str | None:
        """The project's own manager, where it installs. npm does in every other case."""
        usable = self._manager and self._has_lock and choice.locked and not choice.extras
        return self._manager.name if self._manager and usable else None

    def _describe(self, choice: Choice) -> str:
        follows = self._frozen_by(choice) or (
            choice.locked and self._has_lock and not self._manager and "npm"
        )
        parts = {
            f"locked by {follows}" if follows else f"resolved as of {choice.before or 'today'}": True,
            "with the parent's dependencies": choice.extras,
            "with compilers": choice.compilers,
            "after its build scripts": choice.builds,
        }
        return ", ".join(part for part, holds in parts.items() if holds)

    def _files(self, choice: Choice, base: Lock) -> Resolved | Failure:
        workspace, manager, installer = self._workspace, self._manager, self._frozen_by(choice)
        if manager and installer:
            tree: Resolved | Failure = Resolved(stubs.for_own_manager(workspace, manager.files), ())
        else:
            tree = resolve(self._workshop, base, self._npm_request(choice), workspace.root, choice.before)
        program = self._program(manager, base) if manager else Resolved({}, ())
        if isinstance(tree, Failure) or isinstance(program, Failure):
            return tree if isinstance(tree, Failure) else program
        files = {**tree.files, **stubs.applied_by_patch_package(workspace)}
        return tree._replace(
            files={
                "install.json": json.dumps({"root": workspace.root, "manager": installer or "npm"}),
                **{f"tree/{path}": text for path, text in files.items()},
                **{f"manager/{path}": text for path, text in program.files.items()},
            }
        )

    def _npm_request(self, choice: Choice) -> dict[str, str]:
        workspace = self._workspace
        seed = managers.npm_lock(workspace) if choice.locked and not self._manager else ""
        own = {"package-lock.json": lockfiles.npm_lock(seed)} if seed else {}
        # Older releases of npm, and yarn, leave peer dependencies out. A lock file shows which was used.
        recent = self._subject.date >= PEERS_BY_DEFAULT and (
            not self._manager or self._manager.name == "pnpm"
        )
        if not (re.search(r'"peer":\s*true', seed) if seed else recent):
            own[".npmrc"] = "legacy-peer-deps=true\n"
        placed = {posixpath.join(workspace.root, path): text for path, text in own.items()}
        return {**stubs.for_npm(workspace, choice.extras), **placed}

    def _program(self, manager: managers.Manager, base: Lock) -> Resolved | Failure:
        """The manager is itself a locked package of the environment, as the project's scripts call it."""
        for version in manager.versions:
            request = {"package.json": json.dumps({"dependencies": {manager.package: version}})}
            found = resolve(self._workshop, base, request, "", None)
            if not isinstance(found, Failure):
                break
        return found
