"""Reading source code as text. It only steers and explains, so it need not be exact; no grade rests on it."""

import functools
import posixpath
import re
from collections.abc import Callable, Iterable

from assay.ecosystems.base import ChangeView
from assay.ecosystems.paths import ancestors
from assay.history import Snapshot

CONTROL_FILES = 3


def blocks(source: str, start: re.Pattern[str]) -> dict[tuple[str, str], None]:
    """Names and texts, without spaces. A block runs from one match to the next; group 1 is its name."""
    found = list(start.finditer(source))
    ends = [*(match.start() for match in found[1:]), len(source)]
    return {
        (match[1] or "", "".join(source[match.start() : end].split())): None
        for match, end in zip(found, ends, strict=False)
    }


def edited_blocks(change: ChangeView, path: str, start: re.Pattern[str]) -> set[str]:
    """The names of the blocks that the change wrote or altered."""
    old = blocks(change.parent.text(path), start)
    return {name for name, text in blocks(change.commit.text(path), start) if (name, text) not in old}


def users(
    snapshot: Snapshot, test_files: Iterable[str], helpers: Iterable[str], surely: bool = True
) -> set[str]:
    """The test files near a helper or a data file that name it. Where none does: `surely`, all of those
    near it; otherwise those that name its folder."""
    test_files, helpers = list(test_files), list(helpers)
    oids = [snapshot.files[path].oid for path in test_files] if helpers else []
    texts = {
        path: f"{path} {content.decode(errors='replace')}"
        for path, content in zip(test_files, snapshot.store.read_many(oids), strict=False)
    }

    @functools.cache
    def naming(name: str) -> set[str]:
        word = re.compile(rf"\b{re.escape(name)}\b")
        return {path for path, text in texts.items() if word.search(text)}

    @functools.cache
    def under(folder: str) -> set[str]:
        return {path for path in test_files if path.startswith(f"{folder}/" if folder else "")}

    chosen: set[str] = set()
    for helper in helpers:
        folders = list(ancestors(helper))
        home = next(filter(under, folders), "")
        names = [posixpath.basename(helper).partition(".")[0]]
        names += [posixpath.basename(folder) for folder in folders if not surely and len(folder) > len(home)]
        found = (naming(name) & under(home) for name in names if name)
        chosen |= next(filter(None, found), under(home) if surely else set())
    return chosen


def control_files(
    change: ChangeView, selection: list[str], parent_test_files: Callable[[], Iterable[str]]
) -> list[str]:
    """The selected files that the parent has; failing that, its test files that lie nearest to them."""
    known = [path for path in selection if path in change.parent.files]
    if known or not selection:
        return known
    nearest_first = sorted(
        parent_test_files(), key=lambda path: -len(posixpath.commonpath([path, selection[0]]))
    )
    return nearest_first[:CONTROL_FILES]
