"""A repository from before modules: where in GOPATH it belongs, and what else it needs there."""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from assay.ecosystems.base import ChangeView
from assay.ecosystems.needs import Need
from assay.history import Snapshot
from assay.records.verdict import Reason

ROOT = "ASSAY_GO_ROOT"  # a variable of such a repository's tasks: its import path
UNNAMED = "project.invalid/root"  # for one that never imports itself
NOT_OWN = re.compile(r"(^|/)(vendor/|testdata/|Godeps/|[._])")
VENDOR_FOLDERS = ("vendor", "Godeps/_workspace/src")
IMPORTS = re.compile(r"^import\s*(\([^)]*\)|.*)", re.M)
REMOTE = r"\w[\w-]*\.[\w.-]+(?:/\w[\w.~+-]*)+"
PACKAGE = re.compile(rf'^package (\w+)(?:\s*// import "({REMOTE})")?', re.M)
DECLARATIONS = {
    ".travis.yml": r"^go_import_path:",
    "glide.yaml": r"^package:",
    "Godeps/Godeps.json": r'\A\s*\{\s*"ImportPath":',
    "vendor/vendor.json": r'"rootPath":',
}
# Each gives a package and its revision.
PINS = {
    "Gopkg.lock": r'^\s*name = "(\S+)"\n(?:.+\n)*?\s*revision = "(\w+)"',
    "glide.lock": r"^- name: (\S+)\n\s+version: (\w+)$",
    "Godeps/Godeps.json": r'"ImportPath": "(\S+)",[^{}]*?"Rev": "(\w+)"',
    "vendor/vendor.json": r'"path": "(\S+)",[^{}]*?"revision": "(\w+)"',
    "vendor.conf": rf"^({REMOTE})[ \t]+([\w.-]+)",
}


@functools.lru_cache(maxsize=8)
def import_root(snapshot: Snapshot) -> str:
    """As a file declares it; otherwise by how its packages import each other."""
    for path, key in DECLARATIONS.items():
        if declared := re.search(rf"""{key} *["']?({REMOTE})""", snapshot.text(path), re.M):
            return declared[1]
    sources = _sources(snapshot)
    clauses = {path: clause for path, text in sources.items() if (clause := PACKAGE.search(text))}
    for path, clause in clauses.items():
        if clause[2] and (root := _without_folder(clause[2], posixpath.dirname(path))):
            return root
    folders = {posixpath.dirname(path) for path in sources} - {""}
    top = {clause[1].removesuffix("_test") for path, clause in clauses.items() if "/" not in path}
    imports = {path: set(_imports(sources[path])) for path in clauses}
    signs = {(_without_folder(name, f), f) for name in set[str]().union(*imports.values()) for f in folders}
    for path, names in imports.items():
        if "/" in path or clauses[path][1].endswith("_test"):  # no package imports itself
            signs |= {(name, "") for name in names if _package_name(name) in top}
    counts = Counter(root for root, _ in signs if _may_be_repository(root))
    return max(sorted(counts), key=counts.__getitem__, default=UNNAMED)


def has_a_place(snapshot: Snapshot) -> bool:
    """Whether the repository belongs in GOPATH, unlike another language's with a stray folder of Go."""
    return import_root(snapshot) != UNNAMED or any("/" not in path for path in _sources(snapshot))


def third_party(snapshot: Snapshot, root: str) -> set[str]:
    """The imports that it holds no copy of."""
    folders = {posixpath.dirname(path) for path in snapshot.files}
    return {
        name
        for text in _sources(snapshot).values()
        for name in _imports(text)
        if not f"{name}/".startswith(f"{root}/")
        and folders.isdisjoint(f"{vendor}/{name}" for vendor in VENDOR_FOLDERS)
    }


def pins(snapshot: Snapshot) -> dict[str, str]:
    found = (re.findall(pattern, snapshot.text(path), re.M) for path, pattern in PINS.items())
    return {name: revision for pairs in found for name, revision in pairs}


def need(message: str, change: ChangeView) -> Need | None:
    """A package of the project's own may be one that the fix has yet to write."""
    for name in re.findall(rf'cannot find package "({REMOTE})" in any of', message):
        if not f"{name}/".startswith(f"{import_root(change.commit)}/"):
            return Need(Reason.MISSING_DEPENDENCY, f"the package {name}")
    return None


@functools.lru_cache(maxsize=4)
def _sources(snapshot: Snapshot) -> dict[str, str]:
    """Each up to its first declaration."""
    paths = sorted(path for path in snapshot.files if path.endswith(".go") and not NOT_OWN.search(path))
    contents = snapshot.store.read_many([snapshot.files[path].oid for path in paths])
    heads = (re.split(rb"(?m)^(?:func|var|const|type) ", content, maxsplit=1)[0] for content in contents)
    return {path: head.decode(errors="replace") for path, head in zip(paths, heads, strict=True)}


def _imports(source: str) -> Iterator[str]:
    for block in IMPORTS.findall(re.sub(r"//.*", "", source)):
        yield from re.findall(f'"({REMOTE})"', block)


def _without_folder(name: str, folder: str) -> str:
    return name.removesuffix(f"/{folder}") if not folder or name.endswith(f"/{folder}") else ""


def _package_name(name: str) -> str:
    return re.sub(r"^go[-.]|[-.]go$|\.v\d+$|-", "", posixpath.basename(name)).lower()


def _may_be_repository(root: str) -> bool:
    """A folder may only share its name with another project's package, such as x/net's `context`."""
    host, *rest = root.split("/")
    return host != "golang.org" and len(rest) >= (2 if host in ("github.com", "bitbucket.org") else 1)
