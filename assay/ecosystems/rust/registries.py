"""What a project's own .cargo/config.toml says about where crates come from."""

import json
import posixpath
import re
from typing import NamedTuple

from assay.ecosystems.paths import ancestors
from assay.ecosystems.protocol import Index
from assay.ecosystems.rust.manifests import Table, parse, table
from assay.history import Snapshot

SETTINGS_FILES = (".cargo/config", ".cargo/config.toml")


class Registries(NamedTuple):
    vendored: bool  # the crates are in the repository
    mirror: str  # the name of the source that stands in for the default registry
    private: str  # settings that name the other registries, by which cargo finds their tokens
    replacement: str  # settings that send the default registry's crates through another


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
    mirror = table(sources, replacement).get("registry")
    replacing = f"source.crates-io.replace-with = {json.dumps(replacement)}\n"
    if isinstance(mirror, str):
        replacing += f"source.{json.dumps(replacement)}.registry = {_address(mirror)}\n"
    return Registries(
        replacement=replacing if isinstance(mirror, str) or indexes.get(replacement) else "",
        vendored=not {"directory", "local-registry"}.isdisjoint(table(sources, replacement)),
        mirror=replacement if mirror or indexes.get(replacement) else "",
        private="".join(
            f"registries.{json.dumps(name)}.index = {_address(index)}\n"
            for name, index in indexes.items()
            if isinstance(index, str)
        ),
    )


def indexes(settings: str) -> tuple[Index, ...]:
    """Those that `private` and `replacement` name."""
    document = parse(settings)
    named = [
        Index(each[key], name)
        for kind, key in (("registries", "index"), ("source", "registry"))
        for name, each in table(document, kind).items()
        if key in each
    ]
    return tuple(index for index in named if re.match(r"(sparse\+)?https?:", index.url))


def _address(url: str) -> str:
    return json.dumps(re.sub(r"(?<=http://)[^/]+@|(?<=https://)[^/]+@", "", url))
