"""Which crate a file is part of, and under what name. It reads text, so it sees into macros too."""

import posixpath
import re
from typing import NamedTuple

from assay.ecosystems.rust.conditions import needs_test
from assay.ecosystems.rust.manifests import CargoTarget
from assay.history import MissingObjectError, Snapshot
from assay.history.store import SUBMODULE

MODULE = r"(?:pub(?:\([^)]*\))?\s+)?mod\s+(?:r#)?"
OUT_OF_LINE = re.compile(rf"^((?:#\[.*\]\s*(?://.*\n)*)+){MODULE}(\w+)\s*;", re.M)
FILE_CONDITION = re.compile(r"^#!\[cfg\([^]]*", re.M)
DECLARES_ALL = r"\bautomod::dir!"
MENTIONS_TEST_CONDITION = r"^#\[cfg\(.*test"


class ModuleLocation(NamedTuple):
    target: CargoTarget
    module: str  # as `a::b`; empty for the crate's root
    declared: bool  # whether `mod` lines lead to it from the root
    attributes: str  # on those lines, and on the files that hold them


def places(package: Snapshot, targets: list[CargoTarget], path: str) -> list[ModuleLocation]:
    """Where the file is; failing that, where it would be if it were declared."""
    if roots := [ModuleLocation(target, "", True, "") for target in targets if target.root == path]:
        return roots
    above = [target for target in targets if path.startswith(_folder(target.root))]
    above.sort(key=lambda target: -len(_folder(target.root)))
    possible = [_place(package, target, path) for target in above]
    return [place for place in possible if place.declared] or possible


def _place(package: Snapshot, target: CargoTarget, path: str) -> ModuleLocation:
    folder, text = _folder(target.root), package.text(target.root)
    names = path.removeprefix(folder).removesuffix(".rs").removesuffix("/mod").split("/")
    attributes = []
    for name in names:
        if not (line := re.search(rf"\b{MODULE}{re.escape(name)}\s*[;{{]|{DECLARES_ALL}", text)):
            break
        on_line = re.split(r"[;}]\s*\n", text[: line.start()])[-1]
        attributes.append("\n".join([*FILE_CONDITION.findall(text), on_line]))
        text = package.text(f"{folder}{name}.rs") or package.text(f"{folder}{name}/mod.rs") or text
        folder += f"{name}/"
    return ModuleLocation(target, "::".join(names), len(attributes) == len(names), "\n".join(attributes))


def _folder(root: str) -> str:
    return posixpath.join(posixpath.dirname(root), "")


def sources_matching(snapshot: Snapshot, pattern: str) -> list[str]:
    paths = [
        path for path, entry in snapshot.files.items() if path.endswith(".rs") and entry.mode != SUBMODULE
    ]
    try:
        contents = snapshot.store.read_many([snapshot.files[path].oid for path in paths])
    except MissingObjectError:
        return []  # examining a commit names what the clone lacks
    search = re.compile(pattern.encode(), re.M).search
    return [path for path, content in zip(paths, contents, strict=True) if search(content)]


def test_only_paths(snapshot: Snapshot) -> list[str]:
    """The files and folders that `#[cfg(test)] mod name;` brings in."""
    found = set()
    for path in sources_matching(snapshot, MENTIONS_TEST_CONDITION):
        for attributes, name in OUT_OF_LINE.findall(snapshot.text(path)):
            if not any(map(needs_test, re.findall(r"#\[(cfg\(.*)", attributes))):
                continue
            if named := re.search(r'#\[path\s*=\s*"([^"]+)"', attributes):
                found.add(posixpath.normpath(_folder(path) + named[1]))
                continue
            is_root = posixpath.basename(path) in ("lib.rs", "main.rs", "mod.rs")
            stem = (_folder(path) if is_root else f"{path.removesuffix('.rs')}/") + name
            found |= {f"{stem}.rs", f"{stem}/mod.rs"} & snapshot.files.keys()
    return sorted(path.removesuffix("mod.rs") if path.endswith("/mod.rs") else path for path in found)
