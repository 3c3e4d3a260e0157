"""Exact crates for a tree: those of its Cargo.lock, or those that cargo would have chosen on some day."""

import posixpath
import shlex
from datetime import date
from typing import NamedTuple

from assay.ecosystems.base import HELPERS, ChangeView, Failure, Index, Provisioner, Step
from assay.ecosystems.rust import manifests
from assay.ecosystems.rust.manifests import MANIFEST, Table
from assay.ecosystems.rust.registries import CargoRegistries, indexes, registries
from assay.ecosystems.rust.vendoring import GO_ONLINE, NEW_CARGO
from assay.ecosystems.search import new_lock, resolve_once
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Package
from assay.sandbox import OUT

UNDATED_MARK = "# The registry gives no dates."
# cargo prefers crates that suit the oldest Rust that a manifest supports, or else the compiler that it finds.
AS_IF_ON_RELEASE = f"""\
find . -name {MANIFEST} -type f -exec sed -i '/^[[:space:]]*rust-version[ .=]/d' {{}} +
cat >/tmp/rustc <<END
#!/bin/sh
{HELPERS}/bin/rustc "\\$@" | sed 's/^release: .*/release: 1.$minor.99/'
END
chmod +x /tmp/rustc
export RUSTC=/tmp/rustc CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback"""
WITHOUT_MIRROR = "find . -path '*/.cargo/config*' -type f -exec sed -i '/^[[:space:]]*replace-with/d' {} +"
DECIDING_TABLES = (*manifests.DEPENDENCY_TABLES, "target", "features", "patch", "replace")


class Crates(NamedTuple):
    packages: tuple[Package, ...] = ()
    warning: str = ""


def has_lock(tree: Snapshot, project: str) -> bool:
    return posixpath.join(manifests.workspace_of(tree, project), "Cargo.lock") in tree.files


def resolve(
    change: ChangeView,
    project: str,
    provisioner: Provisioner,
    minor: int,
    day: date | None,
    update_lock: bool,
    tree: Snapshot,
) -> Crates | Failure:
    """`update_lock` brings a Cargo.lock in line with the manifests. No `day` means today's crates."""
    own = registries(tree, project, change.settings.replace_indexes)
    if own.vendored:
        return Crates()
    workspace = manifests.workspace_of(tree, project)
    lock = tree.text(posixpath.join(workspace, "Cargo.lock"))
    if lock and not update_lock:
        return Crates(read_lock(lock))
    paths = (path for path in tree.files if posixpath.basename(path) == MANIFEST)
    documents = {path: manifests.parse(tree.text(path)) for path in paths}
    specs = [spec for document in documents.values() for _, spec in manifests.dependencies(document)]
    if not specs:
        return Crates()
    request = {path: _deciding(document) for path, document in documents.items()}
    key = digest("cargo", workspace, repr(request), lock, minor, str(day), own)
    dated = f"-Zunstable-options --publish-time {day}T00:00:00Z" if day else ""
    clones = {str(spec.get("git")) for spec in specs if isinstance(spec, dict)}
    step = _cargo(
        "update --workspace" if lock else f"generate-lockfile {dated}", workspace, minor, own, clones
    )
    bare = new_lock("rust", change, ())
    answer = resolve_once(provisioner, key, step, bare, tree, output="Cargo.lock", cause=_first_error)
    if isinstance(answer, Failure):
        return answer
    packages = read_lock(answer.decode())
    if lock:
        return Crates(packages, "Its Cargo.lock is out of date, so what that lacks is as of today.")
    undated = not day or (UNDATED_MARK.encode() in answer and packages)
    return Crates(packages, "Its crates could not be dated, so they are today's." if undated else "")


def _cargo(command: str, workspace: str, minor: int, own: CargoRegistries, clones: set[str]) -> Step:
    if own.is_moved:
        options = (word for line in own.replacement.splitlines() for word in ("--config", line))
        command += f" {shlex.join(options)}"
    script = f"""set -e
            {GO_ONLINE}
            minor={minor}
            {AS_IF_ON_RELEASE}
            {WITHOUT_MIRROR if own.is_moved else ""}
            cd {shlex.quote(f"./{workspace}")}
            RUSTC_BOOTSTRAP=1 {HELPERS}/bin/cargo {command}
            cp Cargo.lock {OUT}
            for index in "$CARGO_HOME"/registry/index/*/; do
              grep -rqs '"pubtime"' "$index" || echo '{UNDATED_MARK}' >>{OUT}/Cargo.lock
            done"""
    sources = indexes(own.private + own.replacement)
    sources += tuple(Index(url, sole=False) for url in sorted(clones) if url.startswith("http"))
    return Step(script, helpers=(NEW_CARGO,), indexes=sources)


def _first_error(log: str) -> str:
    errors = (line.removeprefix("error: ") for line in log.splitlines() if line.startswith("error: "))
    return next(errors, "cargo could not resolve")[:200]


def read_lock(text: str) -> tuple[Package, ...]:
    """Without the work tree's own crates, and without the address of the default registry."""
    document, packages = manifests.parse(text), []
    for entry in manifests.listed(document, "package", dict):
        name, version, source = (str(entry.get(key, "")) for key in ("name", "version", "source"))
        old_style = manifests.table(document, "metadata").get(f"checksum {name} {version} ({source})")
        checksum = str(entry.get("checksum") or old_style or "")
        hashes = (f"sha256:{checksum}",) if checksum.isalnum() else ()
        is_default = source.startswith("registry+") and "/rust-lang/" in source
        if source:
            packages.append(
                Package(name=name, version=version, hashes=hashes, url=None if is_default else source)
            )
    return tuple(packages)


def _deciding(document: Table) -> list[object]:
    workspace = manifests.table(document, "workspace")
    return [
        *(document.get(name) for name in DECIDING_TABLES),
        *(workspace.get(name) for name in ("members", "exclude", "dependencies")),
    ]
