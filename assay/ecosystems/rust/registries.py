"""What a project's own .cargo/config.toml says about where crates come from."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from assay.ecosystems.base import Index, replacement
from assay.ecosystems.paths import ancestors
from assay.ecosystems.rust.manifests import Table, parse, table
from assay.history import Snapshot

SETTINGS_FILES = (".cargo/config", ".cargo/config.toml")


class CargoRegistries(NamedTuple):
    vendored: bool  # the crates are in the repository
    mirror: str  # the name of the source that stands in for the default registry
    private: str  # settings that name the other registries, by which cargo finds their tokens
    replacement: str  # settings that send the default registry's crates through another
    is_moved: bool  # the user's `replace_indexes` gives the mirror another address, or none


def registries(snapshot: Snapshot, project: str, replaced: Mapping[str, str]) -> CargoRegistries:
    sources: Table = {}
    others: Table = {}
    for folder in reversed((project, *ancestors(project))):
        for file in SETTINGS_FILES:
            document = parse(snapshot.text(posixpath.join(folder, file)))
            sources |= table(document, "source")
            others |= table(document, "registries")
    name = str(table(sources, "crates-io").get("replace-with", ""))
    indexes = {each: table(others, each).get("index") for each in sorted(others)}
    named = str(table(sources, name).get("registry") or indexes.get(name) or "")
    mirror, settings = replacement(named, replaced) if named else "", ""
    if mirror:
        is_registry = "registry" not in table(sources, name) and mirror == named
        settings = f"source.crates-io.replace-with = {json.dumps(name)}\n"
        settings += "" if is_registry else f"source.{json.dumps(name)}.registry = {_address(mirror)}\n"
    return CargoRegistries(
        vendored=not {"directory", "local-registry"}.isdisjoint(table(sources, name)),
        mirror=name if named else "",
        replacement=settings,
        is_moved=mirror != named,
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
