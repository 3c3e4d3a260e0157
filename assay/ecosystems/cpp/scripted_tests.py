"""The tests of a Meson or Make project that are no C or C++: scripts, and the data that they read."""

import posixpath
import re
from collections.abc import Iterator

from assay.ecosystems.base import ChangeView
from assay.ecosystems.cpp.inside.cases import SCRIPT_SUFFIXES
from assay.ecosystems.cpp.names import HEADERS, MAKE_SOURCES, MESON, SOURCES, is_cmake
from assay.ecosystems.cpp.vendored import is_vendored
from assay.ecosystems.file_kinds import is_inert
from assay.ecosystems.paths import ancestors
from assay.ecosystems.selection import users
from assay.history import Snapshot
from assay.history.store import EXECUTABLE

HELPERS = re.compile(r"(^|/)(support|helpers?|assets|fixtures|data|testdata|lib|common|utils?)(/|\.\w+$)")
NAME = re.compile(r""""([^"\n]+)"|'([^'\n]+)'|\{([^{}\n]+)\}|\b(\w*[Tt]est\w+)""")


def scripts(change: ChangeView, snapshot: Snapshot, project: str) -> list[str]:
    return [
        path
        for path, entry in snapshot.files.items()
        if (path.endswith(SCRIPT_SUFFIXES) or (entry.mode == EXECUTABLE and not path.endswith(SOURCES)))
        and change.is_test(path)
        and project in ancestors(path)
        and not (HELPERS.search(path.removeprefix(project)) or is_vendored(snapshot, path) or is_inert(path))
    ]


def affected(change: ChangeView, changed: list[str], tests: list[str]) -> list[str]:
    """The changed tests, and those that name another changed file or that a build file newly names.

    Failing that, one changed file stands for the rest, and the build says what runs it.
    """
    commit, chosen = change.commit, {path for path in changed if path in tests}
    build_files = [p for p in changed if posixpath.basename(p) in (*MAKE_SOURCES, MESON) or is_cmake(p)]
    others = [path for path in changed if path not in (*chosen, *build_files) and not is_inert(path)]
    headers = [path for path in others if path.endswith(HEADERS)]
    if data := [posixpath.basename(path) for path in others if path not in headers]:
        chosen.update(set(commit.holding_words(data, [""])).intersection(tests))
    if not chosen:
        new = {word for path in build_files for word in _words(commit, path) - _words(change.parent, path)}
        named = {path for path in tests if posixpath.basename(path).partition(".")[0] in new}
        chosen = named | users(commit, tests, headers)
    return sorted(chosen) or others[:1]


def new_names(change: ChangeView, path: str) -> Iterator[str]:
    """What could be a test's name on the lines that the change wrote."""
    old = set(change.parent.text(path).splitlines())
    for line in set(change.commit.text(path).splitlines()) - old:
        yield from map("".join, NAME.findall(line))


def _words(snapshot: Snapshot, path: str) -> set[str]:
    return set(re.findall(r"[\w-]+", snapshot.text(path)))
