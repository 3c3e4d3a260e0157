"""Reading go.mod and go.work."""

import posixpath
import re

from assay.ecosystems.paths import nearest
from assay.history import Snapshot

USED = re.compile(r'^\s*use\s+"?([^\s("]+)|^\s*use\s*\((.*?)\)', re.M | re.S)


def module_path(snapshot: Snapshot, project: str) -> str:
    declared = re.search(r'^\s*module\s+"?([^\s"]+)', snapshot.within(project).text("go.mod"), re.M)
    return declared[1] if declared else ""


def oldest_go(snapshot: Snapshot, project: str) -> int:
    """The N of the Go 1.N that a module demands."""
    text = "\n".join(manifests(snapshot, project).values())
    return max(map(int, re.findall(r"^go\s+1\.(\d+)", text, re.M)), default=0)


def manifests(snapshot: Snapshot, project: str) -> dict[str, str]:
    """By path: all that decides a module's dependencies, with the siblings that it replaces or works with."""
    found: dict[str, str] = {}
    waiting = [posixpath.join(project, "go.mod")]
    if (workspace := nearest(snapshot.files, waiting[0], "go.work")) is not None:
        waiting.append(posixpath.join(workspace, "go.work"))
    while waiting:
        path = waiting.pop()
        if path in found or path not in snapshot.files:
            continue
        text = found[path] = snapshot.text(path)
        home = snapshot.within(posixpath.dirname(path))
        if not path.endswith(".sum"):
            waiting.append(home.locate("go.sum" if path.endswith(".mod") else "go.work.sum"))
            waiting += [home.locate(f"{folder}/go.mod") for folder in _local_folders(text)]
    return found


def _local_folders(text: str) -> list[str]:
    text = re.sub(r"//.*", "", text)
    used = [folder.strip('"') for one, block in USED.findall(text) for folder in (one or block).split()]
    return [*used, *re.findall(r'=>\s*"?(\.[^\s"]*)', text)]
