"""The files of a lock: what to install in a workspace, and with which package manager."""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from assay.ecosystems.base import ChangeView, Failure, Provisioner, Step
from assay.ecosystems.javascript import managers, prisma, registries, steps, stubs
from assay.ecosystems.javascript.halves import parse, table
from assay.ecosystems.javascript.packages import NodeWorkspace
from assay.ecosystems.scripts import LOCKED, locked_files
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT

PEERS_BY_DEFAULT = "2021-10-26"  # Node 16, with npm 8, got long-term support
UNDATED = "The registry gives no publication times, so the dependencies are today's, not the commit's."
CULPRIT = re.compile(
    r"No matching version found for (\S+?)\.?\s|'(\S+)' is not in this registry|No versions .* (\S+)"
)


@dataclass(frozen=True)
class NodeChoice:
    node: int
    before: str | None  # the date to resolve as of
    locked: bool = True  # follow the project's lock file, if it has one
    extras: Mapping[str, str] = field(default_factory=dict)  # more dependencies
    builds: tuple[str, ...] = ()
    compilers: bool = False
    from_root: bool = False  # the runner starts at the top of the workspace
    with_outer: bool = False  # the packages of the workspace's `outer` are installed too


class LockFiles(NamedTuple):
    files: dict[str, str]
    warnings: tuple[str, ...] = ()


def locked_by(workspace: NodeWorkspace, choice: NodeChoice) -> str | None:
    """The manager whose lock file is followed. Only npm can add to one as of a date."""
    if not (choice.locked and managers.has_lock(workspace)):
        return None
    if (manager := managers.manager(workspace)) is None:
        return "npm"
    return None if choice.extras else manager.name


def lock_files(
    change: ChangeView, provisioner: Provisioner, workspace: NodeWorkspace, choice: NodeChoice, base: Lock
) -> LockFiles | Failure:
    manager = managers.manager(workspace)
    tree = _tree_files(change, provisioner, workspace, choice, base)
    if isinstance(tree, Failure):
        return tree
    install: dict[str, object] = {"root": workspace.root, "manager": locked_by(workspace, choice) or "npm"}
    if choice.with_outer and (outer := workspace.outer):
        # An environment has one manager besides npm.
        theirs = managers.manager(outer)
        is_at_hand = not theirs or (
            manager and (manager.name, manager.versions) == (theirs.name, theirs.versions)
        )
        for_outer = replace(choice, extras={}, locked=choice.locked and bool(is_at_hand))
        around = _tree_files(change, provisioner, outer, for_outer, base)
        if isinstance(around, Failure):
            return around
        tree = LockFiles(around.files | tree.files, tuple(dict.fromkeys(around.warnings + tree.warnings)))
        install["outer"] = {"root": outer.root, "manager": locked_by(outer, for_outer) or "npm"}
    if prisma.steps(workspace):
        install["prisma"] = True
    npmrc = registries.named_by(workspace, change.settings.replace_indexes)
    program = _lock_manager(provisioner, base, manager, npmrc) if manager else LockFiles({})
    if isinstance(program, Failure):
        return program
    files = {
        "install.json": json.dumps(install),
        **{f"tree/{path}": text for path, text in tree.files.items()},
        **{f"manager/{path}": text for path, text in program.files.items()},
    }
    return LockFiles(files, tree.warnings)


def _tree_files(
    change: ChangeView, provisioner: Provisioner, workspace: NodeWorkspace, choice: NodeChoice, base: Lock
) -> LockFiles | Failure:
    manager, installer = managers.manager(workspace), locked_by(workspace, choice) or "npm"
    npmrc = registries.named_by(workspace, change.settings.replace_indexes)
    if manager and installer != "npm":
        settings = dict(manager.files)
        if npmrc:
            settings[".npmrc"] = settings.get(".npmrc", "") + npmrc
        tree: LockFiles | Failure = LockFiles(stubs.for_own_manager(workspace, settings))
    else:
        request = _npm_request(workspace, choice, change.date, npmrc)
        tree = _resolve(provisioner, base, request, workspace.root, choice.before)
    if isinstance(tree, Failure):
        return tree
    return LockFiles(tree.files | stubs.applied_by_patch_package(workspace), tree.warnings)


def _npm_request(workspace: NodeWorkspace, choice: NodeChoice, day: str, npmrc: str) -> dict[str, str]:
    own, manager = {}, managers.manager(workspace)
    # Older releases of npm, and yarn, leave peer dependencies out. A lock file shows which was used.
    if locked_by(workspace, choice):
        own["package-lock.json"] = managers.clean_npm_lock(managers.npm_lock(workspace))
        has_peers = '"peer":true' in own["package-lock.json"]
    else:
        has_peers = day >= PEERS_BY_DEFAULT and (manager is None or manager.name == "pnpm")
    if settings := ("" if has_peers else "legacy-peer-deps=true\n") + npmrc:
        own[".npmrc"] = settings
    placed = {posixpath.join(workspace.root, path): text for path, text in own.items()}
    return {**stubs.for_npm(workspace, choice.extras), **placed}


def _lock_manager(
    provisioner: Provisioner, base: Lock, manager: managers.Manager, npmrc: str
) -> LockFiles | Failure:
    """The manager is itself a locked package of the environment, as the project's scripts call it."""
    for version in manager.versions:
        request = {"package.json": json.dumps({"dependencies": {manager.package: version}})}
        if npmrc:
            request[".npmrc"] = npmrc
        found = _resolve(provisioner, base, request, "", None)
        if not isinstance(found, Failure):
            break
    return found


def _resolve(
    provisioner: Provisioner, base: Lock, files: Mapping[str, str], root: str, before: str | None
) -> LockFiles | Failure:
    """Has npm complete a lock file, or write one. What one among `files` already pins stays pinned."""
    path = posixpath.join(root, "package-lock.json")
    dated = f"--before={before}" if before else ""
    script = f"""set -e
        {steps.ONLINE}
        cd {shlex.quote(f"{LOCKED}/{root}")}
        modern npm install --package-lock-only --package-lock --lockfile-version=3 \
          --ignore-scripts --force {dated}
        cp package-lock.json {OUT}"""
    if before and path not in files and (sample := _any_dependency(files)):
        script += f"\nmodern npm view {shlex.quote(sample)} time --json >{OUT}/times || :"
    given = locked_files(base.model_copy(update={"files": files}))
    step = Step(script, given, steps.helpers(base), indexes=registries.indexes(files))

    def work() -> bytes | Failure:
        answer = provisioner.ask(step, base, online=True)
        if not answer.succeeded:
            return Failure(Reason.RESOLVE_FAILED, _cause(answer.log), answer.log)
        lock = managers.clean_npm_lock(answer.files["package-lock.json"].decode(errors="replace"))
        undated = "times" in answer.files and not re.search(rb'"\d+\.\d+\.\d+[^"]*":', answer.files["times"])
        return json.dumps([lock, [UNDATED] if undated else []]).encode()

    found = provisioner.remember(digest("npm", script, dict(files), base.platform), work)
    if isinstance(found, Failure):
        return found
    lock, warnings = json.loads(found)
    return LockFiles({**files, path: lock}, tuple(warnings))


def _any_dependency(files: Mapping[str, str]) -> str | None:
    stubs = [parse(text) for path, text in sorted(files.items()) if path.endswith("package.json")]
    own = {stub.get("name") for stub in stubs}
    wanted = (
        item for s in stubs for kind in ("devDependencies", "dependencies") for item in table(s, kind).items()
    )
    return next((name for name, spec in wanted if name not in own and not re.search("[:/]", spec)), None)


def _cause(log: str) -> str:
    culprit = CULPRIT.search(log)
    return (
        f"could not resolve {next(filter(None, culprit.groups()))}"
        if culprit
        else "npm could not resolve them"
    )
