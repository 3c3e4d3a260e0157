"""Telling a package that the environment lacks from a module that the fix has yet to write."""

import re

from assay.ecosystems.base import ChangeView
from assay.ecosystems.javascript.halves import is_manifest, parse
from assay.ecosystems.javascript.packages import dependencies
from assay.ecosystems.needs import Need
from assay.records.verdict import Reason

MISSING = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ["']?"""
    r"""((?:@[\w.-]+/)?\w[\w.-]*)(/[^\s"']*)?["' ]"""
)
WANTS_COMPILER = re.compile(
    r"""Could not locate the bindings|No native build|find module '[^']*(\.node'|/Release/)|native addon"""
)
REFUSES_SETTINGS = re.compile(r"Startup Error|Validation Error|failed to load config")
PROGRAM = re.compile(r"\bspawn(?:Sync)? ([\w.+-]+) ENOENT")
CULPRITS = {
    r"frozen-lockfile|lockfile would have been modified|needs to be updated": "its lock file is out of step",
    r"EINTEGRITY|[Ii]ntegrity check failed|TARBALL_INTEGRITY|YN0018": "a package does not match its hash",
    r"E40[34]|FETCH_40[34]|40[34] \(?(Not Found|Forbidden)": "the registry lacks a locked package",
    r"git ls-remote|codeload": "a git dependency could not be fetched",
}


def need(message: str, change: ChangeView) -> Need | None:
    if WANTS_COMPILER.search(message):
        return Need(Reason.MISSING_DEPENDENCY, "a native addon", kind="native addon")
    if (missing := MISSING.search(message)) and _is_third_party(missing[1], missing[2] or "", change):
        return Need(Reason.MISSING_DEPENDENCY, f"the package {missing[1]}", missing[1])
    if program := PROGRAM.search(message):
        return Need(Reason.MISSING_DEPENDENCY, f"the program {program[1]}")
    return None


def _is_third_party(name: str, inner_path: str, change: ChangeView) -> bool:
    sides = (change.commit, change.parent)
    oids = {entry.oid for side in sides for path, entry in side.files.items() if is_manifest(path)}
    packages = [parse(text.decode(errors="replace")) for text in change.commit.store.read_many(sorted(oids))]
    if any(package.get("name") == name for package in packages):
        return False
    if any(name in dependencies(package) for package in packages):
        return True
    # An alias, such as `@app/utils`, looks like a package but ends in the name of a file or a folder.
    ending = f"{name}{inner_path}".rpartition("/")[2].partition(".")[0]
    return not any(f"/{ending}." in f"/{path}" or f"/{ending}/" in f"/{path}" for path in change.commit.files)
