"""Projects that Meson, autotools or a plain Makefile builds: where they are, and what they need."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.cpp import libraries
from assay.ecosystems.cpp.names import HEADERS, LISTS, MAKEFILES, MESON, SOURCES, is_third_party
from assay.ecosystems.paths import ancestors
from assay.history import Snapshot

AUTOCONF = ("configure.ac", "configure.in")
# In order of preference, where a folder has several.
SYSTEMS = {"meson": (MESON,), "autotools": AUTOCONF, "make": (*MAKEFILES, "Makefile.in")}
COMPILES = re.compile(r"\$[({](CC|CXX)[)}]|\bC(XX|PP)?FLAGS\b|\b(gcc|cc|clang) |[gc]\+\+ |\w\.o\b")
MODULES = re.compile(
    r"\bdependency\(\s*'([\w.+-]+)'|PKG_CHECK_MODULES\([^,]*,\s*\[?([\w.+-]+)"
    r"|pkg-config(?: --\S+)+ ([\w.+-]+)"
)
CHECKED_HEADERS = re.compile(r"AC_CHECK_HEADERS?\(([^,)]*)")
NEWER_AUTOCONF = "2024-06"  # by when projects had caught up with 2.72


class OwnBuild(NamedTuple):
    folder: str
    system: str


def around(snapshot: Snapshot, test_paths: Sequence[str]) -> OwnBuild | None:
    """The outermost above the first test. Another language's project keeps its own scripts and data."""
    sources = [path for path in test_paths if path.endswith(SOURCES)]
    for path in sources or test_paths:
        for folder in reversed([*ancestors(path)]):
            if (system := _system(snapshot, folder)) and (sources or not _is_foreign(snapshot, folder)):
                return OwnBuild(folder, system)
    return None


def outermost(tip: Snapshot) -> list[str]:
    """The folders of those that lie in no other, in no CMake project and in no other language's."""
    if not any(path.endswith(SOURCES) for path in tip.files):
        return []
    names = {name for each in SYSTEMS.values() for name in each}
    files = (path for path in tip.files if posixpath.basename(path) in names and not is_third_party(path))
    found: list[str] = []
    for folder in sorted({posixpath.dirname(path) for path in files}):
        above = [folder, *ancestors(folder)]
        if not any(f in found or _is_foreign(tip, f) or posixpath.join(f, LISTS) in tip.files for f in above):
            found += [folder] if _system(tip, folder) else []
    return found


def tools(change: ChangeView, build: OwnBuild) -> list[str]:
    """conda specs."""
    project = change.commit.within(build.folder)
    specs = ["perl"]
    if any(path.endswith((".y", ".yy", ".l", ".ll")) for path in project.files):
        specs += ["bison", "flex"]
    if build.system == "meson":
        specs.append("meson")
    if build.system == "autotools":
        is_old = (change.settings.cutoff or change.date) < NEWER_AUTOCONF
        specs += ["autoconf 2.71.*", "automake 1.16.*"] if is_old else ["autoconf", "automake"]
        specs.append("libtool")
    if re.search(r"AM_GNU_GETTEXT|AM_ICONV|'i18n'", _build_text(project)):
        specs.append("gettext")
    return specs


def named_libraries(snapshot: Snapshot, build: OwnBuild) -> Iterator[str]:
    """The well-known ones that it looks for, as a build that misses one may go on without it."""
    project = snapshot.within(build.folder)
    text = _build_text(project)
    modules = ("".join(groups) for groups in MODULES.findall(text))
    headers = re.findall(r"[\w/.+-]+", " ".join(CHECKED_HEADERS.findall(text)))
    named = {libraries.by_name(libraries.package_of_module(module)) for module in modules}
    own = [path.removesuffix(".in") for path in project.files if path.removesuffix(".in").endswith(HEADERS)]
    for library in sorted(filter(None, named | set(map(libraries.by_header, headers)))):
        if not (library.header and any(re.search(f"(^|/)({library.header})", path) for path in own)):
            yield library.package


def _build_text(project: Snapshot) -> str:
    return "\n".join(project.text(name) for names in SYSTEMS.values() for name in names)


@functools.lru_cache(maxsize=256)
def _system(snapshot: Snapshot, folder: str) -> str | None:
    present = (
        s for s, names in SYSTEMS.items() if any(posixpath.join(folder, n) in snapshot.files for n in names)
    )
    system = next(present, None)
    project = snapshot.within(folder)
    if system == "meson":
        return system if re.search(r"^\s*project\s*\(", project.text(MESON), re.M) else None
    if system == "make":  # many a Makefile only starts other tools, or hands over to one further down
        makefiles = (
            p for p in project.files if posixpath.basename(p) in SYSTEMS[system] or p.endswith(".mk")
        )
        return (
            system if any(COMPILES.search(project.text(p)) for p in makefiles if p.count("/") < 2) else None
        )
    return system


def _is_foreign(snapshot: Snapshot, folder: str) -> bool:
    names = (name for each in ECOSYSTEMS.values() for name in each.manifests)
    return any(posixpath.join(folder, name) in snapshot.files for name in names)
