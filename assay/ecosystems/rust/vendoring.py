"""Building an environment: a folder with the sources of the locked crates, which stands in for registries."""

import json
from collections.abc import Sequence
from urllib.parse import parse_qsl, urlsplit

from assay.ecosystems.base import ENVIRONMENT, HELPERS, SCRIPTS, TOOLCHAIN, Step
from assay.ecosystems.rust.registries import CargoRegistries, indexes
from assay.ecosystems.rust.releases import minor_of
from assay.ecosystems.scripts import user_setup
from assay.ecosystems.search import version_of
from assay.records.lock import Lock, Package
from assay.sandbox import STATE

NEW_CARGO = "rust 1.95.*"  # it resolves by date, and fetches for the toolchains that are too old to
OLDEST_THAT_FETCHES = 74  # an older cargo cannot log in to a registry, or clones its whole index
GO_ONLINE = f"""\
export CARGO_HOME=/tmp/cargo RUSTC_WRAPPER=
export CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS=cargo:token  # no key ring or helper reaches a sandbox
mkdir "$CARGO_HOME"
[ ! -f {SCRIPTS}/cargo-config.toml ] || cp {SCRIPTS}/cargo-config.toml "$CARGO_HOME/config.toml\""""
NO_CRATES = f"""\
[source.crates-io]
replace-with = "vendored-sources"
[source.vendored-sources]
directory = "{STATE}/crates"
"""
PARENTS, PRIVATE, MIRROR, REPLACEMENT = "parent.jsonl", "registries.toml", "mirror", "replacement.toml"
# A source needs an address. Where the project gives this one none, it is the name of a registry.
SENT_ON = '[source.{name}]\nregistry = "https://mirror.invalid/"\nreplace-with = "vendored-sources"\n'
DEFAULT_REGISTRY = "@default-registry@"
HEAD = '[package]\nname = "{name}"\nversion = "0.0.0"\n[lib]\npath = "none.rs"\n[workspace]\n[dependencies]\n'


def lock_fields(
    commit: tuple[Package, ...], parent: tuple[Package, ...], own: CargoRegistries
) -> dict[str, object]:
    """The parent's crates stand apart, as one build cannot hold two releases of one series."""
    listed = "\n".join(package.model_dump_json(exclude_defaults=True) for package in parent)
    files = {
        PARENTS: "" if set(parent) <= set(commit) else listed,
        PRIVATE: own.private if any(p.url or own.replacement for p in (*commit, *parent)) else "",
        MIRROR: own.mirror,
        REPLACEMENT: own.replacement if commit or parent else "",
    }
    return {"packages": commit, "files": {name: text for name, text in files.items() if text}}


def build(lock: Lock) -> Step:
    parents = tuple(map(Package.model_validate_json, lock.files.get(PARENTS, "").splitlines()))
    sides = {"commit": lock.packages, "parent": parents}
    mirror = lock.files.get(MIRROR)
    files = {
        "probe/Cargo.toml": HEAD.format(name="probe") + 'any = "1"\n',  # shows how cargo names its registry
        ".cargo/config.toml": lock.files.get(PRIVATE, "") + lock.files.get(REPLACEMENT, ""),
        "no-crates.toml": NO_CRATES,
        # The work tree's settings outrank ours, so the mirror that they name is sent on to the crates.
        "mirror.toml": SENT_ON.format(name=json.dumps(mirror)) if mirror else "",
    }
    for side, packages in sides.items():
        files[f"{side}/Cargo.toml"] = HEAD.format(name=f"assay-{side}") + _dependencies(packages)
        files[f"{side}/Cargo.lock"] = "version = 3\n" + "".join(map(_lock_entry, packages))
    locked = (*lock.packages, *parents)
    files["wanted"] = "".join(f"{package.name}-{package.version}\n" for package in locked)
    borrows = bool(locked) and minor_of(version_of(lock.toolchain, "rust")) < OLDEST_THAT_FETCHES
    programs = f"{HELPERS if borrows else TOOLCHAIN}/bin"
    fetch = f"""{GO_ONLINE}
        cd {SCRIPTS}/probe && export PATH={programs}:$PATH
        registry=$(cargo metadata --no-deps --format-version 1 | grep -o 'registry+[^"]*')
        cd ../commit && sed -i "s|{DEFAULT_REGISTRY}|$registry|" Cargo.lock ../parent/Cargo.lock
        vendor() {{ cargo vendor --respect-source-config --versioned-dirs "$@" {STATE}/crates >/tmp/config; }}
        vendor --sync ../parent/Cargo.toml || {{ echo "Trying without the parent's crates."; vendor; }}
        # Where the project patches a crate, cargo has added that crate's newest release: it may hold the fix.
        cd {STATE}/crates && ls | grep -vxFf {SCRIPTS}/wanted | xargs rm -rf"""
    script = f"""set -e
        mkdir {STATE}/crates && cp {SCRIPTS}/no-crates.toml /tmp/config
        ( {fetch if locked else ":"} )
        sed 's|{STATE}|{ENVIRONMENT}|' /tmp/config {SCRIPTS}/mirror.toml >{STATE}/cargo-config.toml
        {user_setup(lock)}"""
    encoded = {path: text.encode() for path, text in files.items()}
    named = indexes(files[".cargo/config.toml"])
    return Step(script, encoded, helpers=(NEW_CARGO,) if borrows else (), indexes=named)


def _dependencies(packages: Sequence[Package]) -> str:
    lines = []
    for number, package in enumerate(packages):
        spec = {
            "package": package.name,
            "version": f"={package.version.partition('+')[0]}",
            **_origin(package),
        }
        pairs = ", ".join(f"{key} = {json.dumps(value)}" for key, value in spec.items())
        lines.append(f"crate{number} = {{ {pairs}, default-features = false }}\n")
    return "".join(lines)


def _origin(package: Package) -> dict[str, str]:
    if not package.url:
        return {}
    if not package.url.startswith("git+"):
        return {"registry-index": package.url.removeprefix("registry+")}
    address = urlsplit(package.url.removeprefix("git+"))
    return {"git": address._replace(query="", fragment="").geturl(), **dict(parse_qsl(address.query))}


def _lock_entry(package: Package) -> str:
    """With it cargo checks the hash, keeps to a git revision, and accepts a version that was yanked since."""
    fields = {"name": package.name, "version": package.version, "source": package.url or DEFAULT_REGISTRY}
    if package.hashes:
        fields["checksum"] = package.hashes[0].removeprefix("sha256:")
    return "[[package]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
