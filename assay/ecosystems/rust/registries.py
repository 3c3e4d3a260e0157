"""What a project's own .cargo/config.toml says about where crates come from."""

import json
import posixpath
from typing import NamedTuple

from assay.ecosystems.paths import ancestors
from assay.ecosystems.rust.manifests import Table, parse, table
from assay.history import Snapshot

SETTINGS_FILES = (".cargo/config", ".cargo/config.toml")


class Registries(NamedTuple):
    vendored: bool  # the crates are in the repository
    mirror: str  # the name of the source that stands in for the default registry
    private: str  # settings that name the other registries, by which cargo finds their tokens


def registries(snapshot: Snapshot, project: str) -> Registries:
    sources: Table = {}
    others: Table = {}
    for folder in reversed((project, *ancestors(project))):
        for name in SETTINGS_FILES:
            document = parse(snapshot.text(posixpath.join(folder, name)))
            sources |= table(document, "source")
            others |= table(document, "registries")
    replacement = str(table(sources, "crates-io").get("replace-with", ""))
    indexes = {name: table(others, name).get("index") for name in sorted(others)}
    return Registries(
        vendored=not {"directory", "local-registry"}.isdisjoint(table(sources, replacement)),
        mirror=replacement if "registry" in table(sources, replacement) else "",
        private="".join(
            f"registries.{json.dumps(name)}.index = {json.dumps(index)}\n"
            for name, index in indexes.items()
            if isinstance(index, str)
        ),
    )
