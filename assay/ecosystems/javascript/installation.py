"""The files of a lock: what to install in a workspace, and with which package manager."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.ecosystems.base import Failure, Provisioner
from assay.ecosystems.javascript import lockfiles, managers, registries, stubs
from assay.ecosystems.javascript.packages import Workspace
from assay.ecosystems.javascript.resolver import Resolved, resolve
from assay.records.lock import Lock

PEERS_BY_DEFAULT = "2021-10-26"  # Node 16, with npm 8, got long-term support


@dataclass(frozen=True)
class Wish:
    before: str | None  # the date to resolve as of
    locked: bool = True  # follow the project's lock file, if it has one
    extras: Mapping[str, str] = field(default_factory=dict)  # more dependencies


class Installation:
    def __init__(
        self, workspace: Workspace, date: str, provisioner: Provisioner, replaced: Mapping[str, str]
    ) -> None:
        self._workspace, self._date, self._provisioner = workspace, date, provisioner
        self._registries = registries.named_by(workspace, replaced)
        self._manager = managers.manager(workspace)
        self.has_lock = bool(self._manager.files if self._manager else managers.npm_lock(workspace))

    def locked_by(self, wish: Wish) -> str | None:
        """The manager whose lock file is followed. Only npm can add to one as of a date."""
        if not (wish.locked and self.has_lock):
            return None
        if self._manager is None:
            return "npm"
        return None if wish.extras else self._manager.name

    def files(self, wish: Wish, base: Lock) -> Resolved | Failure:
        workspace, manager, installer = self._workspace, self._manager, self.locked_by(wish) or "npm"
        if manager and installer != "npm":
            settings = dict(manager.files)
            if self._registries:
                settings[".npmrc"] = settings.get(".npmrc", "") + self._registries
            tree: Resolved | Failure = Resolved(stubs.for_own_manager(workspace, settings), ())
        else:
            tree = resolve(self._provisioner, base, self._npm_request(wish), workspace.root, wish.before)
        if isinstance(tree, Failure):
            return tree
        program = self._program(manager, base) if manager else Resolved({}, ())
        if isinstance(program, Failure):
            return program
        own = {**tree.files, **stubs.applied_by_patch_package(workspace)}
        files = {
            "install.json": json.dumps({"root": workspace.root, "manager": installer}),
            **{f"tree/{path}": text for path, text in own.items()},
            **{f"manager/{path}": text for path, text in program.files.items()},
        }
        return Resolved(files, tree.warnings)

    def _npm_request(self, wish: Wish) -> dict[str, str]:
        workspace, own = self._workspace, {}
        # Older releases of npm, and yarn, leave peer dependencies out. A lock file shows which was used.
        if self.locked_by(wish):
            own["package-lock.json"] = lockfiles.npm_lock(managers.npm_lock(workspace))
            has_peers = '"peer":true' in own["package-lock.json"]
        else:
            is_yarn = self._manager is not None and self._manager.name != "pnpm"
            has_peers = self._date >= PEERS_BY_DEFAULT and not is_yarn
        if settings := ("" if has_peers else "legacy-peer-deps=true\n") + self._registries:
            own[".npmrc"] = settings
        placed = {posixpath.join(workspace.root, path): text for path, text in own.items()}
        return {**stubs.for_npm(workspace, wish.extras), **placed}

    def _program(self, manager: managers.Manager, base: Lock) -> Resolved | Failure:
        """The manager is itself a locked package of the environment, as the project's scripts call it."""
        for version in manager.versions:
            request = {"package.json": json.dumps({"dependencies": {manager.package: version}})}
            if self._registries:
                request[".npmrc"] = self._registries
            found = resolve(self._provisioner, base, request, "", None)
            if not isinstance(found, Failure):
                break
        return found
