"""Exact crates for a tree: those of its Cargo.lock, or those that cargo would have chosen on some day."""

import posixpath
import shlex
from dataclasses import dataclass
from datetime import date

from assay.ecosystems.base import HELPERS, ChangeView, Failure, Index, Provisioner, Step
from assay.ecosystems.rust import manifests
from assay.ecosystems.rust.manifests import MANIFEST, Table
from assay.ecosystems.rust.registries import Registries, indexes, registries
from assay.ecosystems.rust.vendoring import GO_ONLINE, NEW_CARGO
from assay.ecosystems.search import new_lock
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Package
from assay.records.verdict import Reason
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


@dataclass(frozen=True)
class Resolved:
    packages: tuple[Package, ...] = ()
    warning: str = ""


@dataclass(frozen=True)
class Resolver:
    change: ChangeView
    project: str
    provisioner: Provisioner

    def has_lock(self, tree: Snapshot) -> bool:
        return posixpath.join(manifests.workspace_of(tree, self.project), "Cargo.lock") in tree.files

    def resolve(self, tree: Snapshot, minor: int, day: date | None, mend: bool) -> Resolved | Failure:
        """`mend` brings a Cargo.lock in line with the manifests. No `day` means today's crates."""
        own = registries(tree, self.project, self.change.settings.replace_indexes)
        if own.vendored:
            return Resolved()
        workspace = manifests.workspace_of(tree, self.project)
        lock = tree.text(posixpath.join(workspace, "Cargo.lock"))
        if lock and not mend:
            return Resolved(read_lock(lock))
        paths = (path for path in tree.files if posixpath.basename(path) == MANIFEST)
        documents = {path: manifests.parse(tree.text(path)) for path in paths}
        if not any(any(manifests.dependencies(document)) for document in documents.values()):
            return Resolved()
        request = {path: _deciding(document) for path, document in documents.items()}
        key = digest("cargo", workspace, repr(request), lock, minor, str(day), own)
        specs = (spec for document in documents.values() for _, spec in manifests.dependencies(document))
        clones = {str(spec.get("git")) for spec in specs if isinstance(spec, dict)}
        sources = indexes(own.private + own.replacement)
        sources += tuple(Index(url, sole=False) for url in sorted(clones) if url.startswith("http"))
        dated = f"-Zunstable-options --publish-time {day}T00:00:00Z" if day else ""
        command = "update --workspace" if lock else f"generate-lockfile {dated}"
        if own.is_moved:
            options = (word for line in own.replacement.splitlines() for word in ("--config", line))
            command += f" {shlex.join(options)}"
        answer = self.provisioner.remember(
            key, lambda: self._ask(tree, workspace, minor, command, sources, own)
        )
        if isinstance(answer, Failure):
            return answer
        packages = read_lock(answer.decode())
        if lock:
            return Resolved(packages, "Its Cargo.lock is out of date, so what that lacks is as of today.")
        undated = not day or (UNDATED_MARK.encode() in answer and packages)
        return Resolved(packages, "Its crates could not be dated, so they are today's." if undated else "")

    def _ask(
        self,
        tree: Snapshot,
        workspace: str,
        minor: int,
        command: str,
        sources: tuple[Index, ...],
        own: Registries,
    ) -> bytes | Failure:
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
        lock = new_lock("rust", self.change, ())
        answer = self.provisioner.ask(
            Step(script, helpers=(NEW_CARGO,), indexes=sources), lock, tree, online=True
        )
        if answer.succeeded:
            return answer.files["Cargo.lock"]
        errors = (
            line.removeprefix("error: ") for line in answer.log.splitlines() if line.startswith("error: ")
        )
        return Failure(Reason.RESOLVE_FAILED, next(errors, "cargo could not resolve")[:200], answer.log)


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
