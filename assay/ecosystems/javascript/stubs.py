"""Manifests cut down to what decides the dependencies, so that an environment holds none of the project."""

import json
import posixpath
import re
from collections.abc import Mapping

from assay.ecosystems.javascript.halves import Json, table
from assay.ecosystems.javascript.packages import DEPENDENCY_KINDS, NodeWorkspace, dependencies

KEPT = (
    *DEPENDENCY_KINDS,
    *("peerDependenciesMeta", "dependenciesMeta", "installConfig", "resolutions", "overrides", "pnpm"),
)
ANY_VERSION = re.compile(r"workspace:[*^~]")
PATCH = re.compile(r"[\w.@/+-]+\.patch")


def for_own_manager(workspace: NodeWorkspace, settings: Mapping[str, str]) -> dict[str, str]:
    """By path from the repository's root, with the manager's own files and the patches that they apply."""
    stubs = {folder: _stub(workspace, folder, named=True) for folder in workspace.manifests}
    files = _serialised(stubs) | {workspace.top.locate(path): text for path, text in settings.items()}
    mentions = "\n".join(text for path, text in files.items() if not path.endswith("lock.yaml"))
    named = {posixpath.basename(path) for path in PATCH.findall(mentions)}
    patches = (path for path in workspace.snapshot.files if posixpath.basename(path) in named)
    return files | {path: workspace.snapshot.text(path) for path in patches}


def for_npm(workspace: NodeWorkspace, extras: Mapping[str, str]) -> dict[str, str]:
    """In npm's terms, whichever manager they were written for. The root also depends on `extras`."""
    alone = len(workspace.manifests) <= 1
    stubs = {folder: _stub(workspace, folder, not alone) for folder in (workspace.root, *workspace.manifests)}
    if extras:
        stubs[workspace.root]["devDependencies"] = {
            **extras,
            **table(stubs[workspace.root], "devDependencies"),
        }
    for stub in stubs.values():
        for kind in stub.keys() & DEPENDENCY_KINDS:
            stub[kind] = {name: _npm_range(workspace, name, str(r)) for name, r in table(stub, kind).items()}
    if "workspaces" in stubs[workspace.root]:
        stubs[workspace.root]["workspaces"] = _members(workspace)
    return _serialised(stubs)


def applied_by_patch_package(workspace: NodeWorkspace) -> dict[str, str]:
    if "patch-package" not in dependencies(workspace.manifests.get(workspace.root, {})):
        return {}
    patches = (path for path in workspace.top.files if re.fullmatch(r"patches/.*\.patch", path))
    return {workspace.top.locate(path): workspace.top.text(path) for path in patches}


def _stub(workspace: NodeWorkspace, folder: str, named: bool) -> Json:
    package = workspace.manifests.get(folder, {})
    stub = {key: package[key] for key in (*KEPT, *(("name", "bin") if named else ())) if package.get(key)}
    wanted = (dependencies(each).get(str(package.get("name"))) for each in workspace.manifests.values())
    if named:
        matters = any(spec and not ANY_VERSION.fullmatch(spec) for spec in wanted)
        stub["version"] = package.get("version", "0.0.0") if matters else "0.0.0"
    if folder == workspace.root and workspace.members:
        stub["workspaces"] = package.get("workspaces") or _members(workspace)
    # The mark tells the install which of the installed packages stand for folders of the work tree.
    return {**stub, "private": True, "assayFolder": folder}


def _members(workspace: NodeWorkspace) -> list[str]:
    return [posixpath.relpath(f"/{folder}", f"/{workspace.root}") for folder in workspace.members]


def _npm_range(workspace: NodeWorkspace, name: str, spec: str) -> str:
    protocol, _, rest = spec.partition(":")
    if protocol == "catalog":
        settings = workspace.pnpm_settings
        catalog = table(table(settings, "catalogs"), rest or "default") or table(settings, "catalog")
        return str(catalog.get(name, spec))
    return {"workspace": "*", "link": f"file:{rest}", "portal": f"file:{rest}"}.get(protocol, spec)


def _serialised(stubs: dict[str, Json]) -> dict[str, str]:
    return {posixpath.join(f, "package.json"): json.dumps(stub, sort_keys=True) for f, stub in stubs.items()}
