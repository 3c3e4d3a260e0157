"""Which package manager a workspace uses, and the files that its frozen install reads.

Lock files lose registries' addresses, and the noise that would keep neighbouring commits apart. An address
stays only where it is the dependency itself: a git repository, or a tarball of no registry.
"""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from assay.ecosystems.javascript.halves import Json, parse, table
from assay.ecosystems.javascript.packages import NodeWorkspace, read_yaml

# The major version that writes each format of lock file.
PNPM_BY_FORMAT = {
    "5": "5",
    "5.1": "5",
    "5.2": "5",
    "5.3": "6",
    "5.4": "7",
    "6.0": "8",
    "6.1": "8",
    "9.0": "9",
}
BERRY_BY_FORMAT = {"4": "2", "5": "3.1", "6": "3"}
# Settings that shape the installed tree. The others may hold addresses and tokens.
NPMRC_KEPT = re.compile(
    r"^(?:[\w-]*(?:hoist|peer|workspace|dedupe)[\w-]*|node-linker|resolution-mode)(?:\[\])?\s*=.*\n", re.M
)
YARNRC_KEPT = ("packageExtensions", "compressionLevel", "nmHoistingLimits", "catalog", "catalogs")
PNPM_DROPPED = re.compile(r"registr|nodeVersion|Dir$|auth|proxy|minimumReleaseAge|trustPolicy", re.I)
REGISTRY = "<registry>"  # inside/registries.js puts the user's in its place
IN_REGISTRY = re.compile(r"""https?://[^\s"']*?/((?:@[^/\s]+(?:/|%2[fF]))?[^/\s]+/-/[^\s"'},]+)""")
NPM_NOISE = ("funding", "deprecated", "license")


@dataclass(frozen=True)
class Manager:
    name: str  # yarn, berry or pnpm
    package: str  # as the registry calls it
    versions: tuple[str, ...]  # ranges, the best first
    files: dict[str, str]  # for a frozen install, by path from the workspace's root; empty with no lock


@lru_cache(maxsize=2)  # a lock file can be megabytes
def manager(workspace: NodeWorkspace) -> Manager | None:
    """None for npm, which comes with Node."""
    top, declared = workspace.top, str(workspace.manifests.get(workspace.root, {}).get("packageManager", ""))
    name, _, version = declared.partition("+")[0].partition("@")
    has_npm_lock = bool(npm_lock(workspace))
    if name == "pnpm" or (not name and {"pnpm-lock.yaml", "pnpm-workspace.yaml"} & top.files.keys()):
        return _pnpm(workspace, version)
    if name == "yarn" or (not name and "yarn.lock" in top.files and not has_npm_lock):
        return _yarn(workspace, version)
    return None


def has_lock(workspace: NodeWorkspace) -> bool:
    found = manager(workspace)
    return bool(found.files if found else npm_lock(workspace))


def npm_lock(workspace: NodeWorkspace) -> str:
    return workspace.top.text("npm-shrinkwrap.json") or workspace.top.text("package-lock.json")


def npmrc(workspace: NodeWorkspace) -> dict[str, str]:
    kept = "".join(NPMRC_KEPT.findall(workspace.top.text(".npmrc") + "\n"))
    return {".npmrc": kept} if kept else {}


def _pnpm(workspace: NodeWorkspace, version: str) -> Manager:
    lock = workspace.top.text("pnpm-lock.yaml")
    written = re.search(r"^lockfileVersion: '?([\d.]+)", lock, re.M)
    major = PNPM_BY_FORMAT.get(written[1] if written else "", "10")
    if workspace.pnpm_settings.keys() - {"packages", "catalog", "catalogs"}:
        major = "10"  # the first to read its settings from there
    files = {"pnpm-lock.yaml": clean_pnpm_lock(lock), **npmrc(workspace)}
    if settings := {k: v for k, v in workspace.pnpm_settings.items() if not PNPM_DROPPED.search(str(k))}:
        files["pnpm-workspace.yaml"] = _dump(settings)
    if hooks := workspace.top.text(".pnpmfile.cjs"):
        files[".pnpmfile.cjs"] = hooks
    return Manager("pnpm", "pnpm", _ranges(version, major), files if lock else {})


def _yarn(workspace: NodeWorkspace, version: str) -> Manager:
    lock, settings = workspace.top.text("yarn.lock"), read_yaml(workspace.top.text(".yarnrc.yml"))
    files = {"yarn.lock": clean_yarn_lock(lock)} if lock else {}
    written = re.search(r"^__metadata:\n  version: (\d+)", lock, re.M)
    if not written and (lock or version.startswith("1.")):
        return Manager("yarn", "yarn", ("1.22.22",), files if _covers(lock, workspace) else {})
    if lock:
        files[".yarnrc.yml"] = _dump({key: settings[key] for key in YARNRC_KEPT if key in settings})
    checked_in = re.search(r"\d+\.\d+\.\d+", str(settings.get("yarnPath")))
    major = BERRY_BY_FORMAT.get(written[1] if written else "", "4")
    return Manager("berry", "@yarnpkg/cli-dist", _ranges(version or (checked_in or [""])[0], major), files)


def _covers(lock: str, workspace: NodeWorkspace) -> bool:
    """In a workspace, yarn classic's frozen install takes today's version of whatever the lock lacks."""
    return all(
        f"{name}@{spec}" in lock or name in workspace.folders_by_name or "/" in str(spec)
        for package in workspace.manifests.values()
        for kind in ("dependencies", "devDependencies")
        for name, spec in table(package, kind).items()
    )


def _ranges(version: str, major: str) -> tuple[str, ...]:
    return (version, version.partition(".")[0]) if re.match(r"\d", version) else (major,)


def _dump(settings: Json) -> str:
    return yaml.safe_dump(settings, sort_keys=False)


def clean_npm_lock(text: str) -> str:
    lock = {key: value for key, value in parse(text).items() if key not in ("name", "version")}
    if packages := table(lock, "packages"):
        lock.pop("dependencies", None)  # version 2 says everything twice
        lock["lockfileVersion"] = 3
        for key in ("name", "version", "bin", "engines", "hasInstallScript"):
            table(packages, "").pop(key, None)
    _clean(packages or table(lock, "dependencies"))
    return json.dumps(lock, separators=(",", ":"))


def _clean(entries: Json) -> None:
    entry: Any
    for entry in entries.values():
        if isinstance(entry, dict):
            for key in NPM_NOISE:
                entry.pop(key, None)
            if IN_REGISTRY.match(str(entry.get("resolved"))):
                del entry["resolved"]
            _clean(table(entry, "dependencies"))


def clean_yarn_lock(text: str) -> str:
    text = re.sub(r"""::__archiveUrl=[^\s"]*|%3A%3A__archiveUrl=[^\s"#]*""", "", text)
    return re.sub(rf"""(?m)^(  resolved )"?{IN_REGISTRY.pattern}"?""", rf'\1"{REGISTRY}/\2"', text)


def clean_pnpm_lock(text: str) -> str:
    text = re.sub(r"(?m)^    deprecated: .*\n(?:(?:      .*)?\n(?=      |\n      )|      .*\n)*", "", text)
    text = re.sub(r"(?m), registry: [^,}]+|^ +registry: '?http.*\n", "", text)
    return re.sub(
        rf"(?m), tarball: '?{IN_REGISTRY.pattern}'?|^ +tarball: '?{IN_REGISTRY.pattern}'?\n", "", text
    )
