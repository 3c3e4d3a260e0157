"""Reading source code as text. It only steers and explains, so it need not be exact; no grade rests on it."""

import posixpath
import re
from collections.abc import Callable, Iterable

from assay.ecosystems.paths import ancestors
from assay.ecosystems.protocol import Subject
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


def edited_blocks(subject: Subject, path: str, start: re.Pattern[str]) -> set[str]:
    """The names of the blocks that the change wrote or altered."""
    old = blocks(subject.parent.text(path), start)
    return {name for name, text in blocks(subject.commit.text(path), start) if (name, text) not in old}


def new_declarations(
    before: bytes | None, after: bytes, tests: str, declaration: re.Pattern[str]
) -> list[str]:
    """Declarations that a fix adds or alters, of names that the tests use. Group 1 is the name."""
    old, new = (
        {
            " ".join(match[0].split()): match[1]
            for match in declaration.finditer(text.decode(errors="replace"))
        }
        for text in (before or b"", after)
    )
    used = set(re.findall(r"\w+", tests))
    return [text for text, name in new.items() if text not in old and name in used]


def users(snapshot: Snapshot, test_files: Iterable[str], helpers: Iterable[str]) -> set[str]:
    """The test files near a helper or a data file that name it or its folder; failing that, all near it."""
    test_files, chosen = list(test_files), set()
    for helper in helpers:
        folders = list(ancestors(helper))
        groups = ((f, [t for t in test_files if t.startswith(f"{f}/" if f else "")]) for f in folders)
        home, near = next(((folder, files) for folder, files in groups if files), ("", []))
        names = [posixpath.basename(helper).partition(".")[0]]
        names += [posixpath.basename(folder) for folder in folders if len(folder) > len(home)]
        contents = snapshot.store.read_many([snapshot.files[path].oid for path in near])
        naming = (
            [path for path, content in zip(near, contents, strict=True) if word in content]
            for word in (name.encode(errors="replace") for name in names if name)
        )
        chosen.update(next(filter(None, naming), near))
    return chosen


def control_files(
    subject: Subject, selection: list[str], parent_test_files: Callable[[], Iterable[str]]
) -> list[str]:
    """The selected files that the parent has; failing that, its test files that lie nearest to them."""
    known = [path for path in selection if path in subject.parent.files]
    if known or not selection:
        return known
    nearest_first = sorted(
        parent_test_files(), key=lambda path: -len(posixpath.commonpath([path, selection[0]]))
    )
    return nearest_first[:CONTROL_FILES]
