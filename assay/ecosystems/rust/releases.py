"""Which Rust a commit gets. A release is known by the N of 1.N."""

import posixpath
import re
from datetime import date

from assay.ecosystems.base import ChangeView
from assay.ecosystems.calendars import calendar
from assay.ecosystems.paths import ancestors
from assay.ecosystems.rust import manifests
from assay.ecosystems.search import commit_day
from assay.history import Snapshot

OLDEST = 55  # Rust's stability promise lets it build older code
# Each release is a large download, so only every fourth is used. A package that declares the oldest one
# that it supports will do with every eighth.
STRIDE, STRIDE_IF_DECLARED = 4, 8
NIGHTLY_LEAD = 2
EDITIONS = {"2021": 56, "2024": 85}
LOCK_VERSIONS = {"4": 78}
PINNING_FILES = ("rust-toolchain", "rust-toolchain.toml")


def minor_of(version: str) -> int:
    found = re.match(r"1\.(\d+)", version)
    return int(found[1]) if found else 0


def channel(snapshot: Snapshot, project: str) -> str:
    """What rustup would be asked for, such as "1.70.0" or "nightly-2024-01-01"."""
    paths = (
        posixpath.join(folder, name) for folder in (project, *ancestors(project)) for name in PINNING_FILES
    )
    text = next(filter(None, map(snapshot.text, paths)), "")
    return str(manifests.table(manifests.parse(text), "toolchain").get("channel", text.strip()))


def wants_nightly(snapshot: Snapshot, project: str) -> bool:
    package = snapshot.within(project)
    roots = (package.text(target.root) for target in manifests.targets(package)[:1])
    return channel(snapshot, project).startswith("nightly") or any(
        re.search(r"^#!\[feature\(", text, re.M) for text in roots
    )


def choices(change: ChangeView, project: str) -> tuple[int, int, int]:
    """The first to try, a newer one, and the newest of the commit's day."""
    commit, day = change.commit, commit_day(change)
    named, newest = channel(commit, project), calendar("rust").newest_on(day)
    if pinned := minor_of(named):
        return max(OLDEST, pinned), max(OLDEST, pinned), newest
    if wants_nightly(commit, project):
        dated = re.search(r"20\d\d-(0[1-9]|1[0-2])", named)
        nightly = NIGHTLY_LEAD + (
            calendar("rust").newest_on(date.fromisoformat(f"{dated[0]}-15")) if dated else newest
        )
        return nightly, nightly, nightly - 1
    declared = minor_of(manifests.package_setting(commit, project, "rust-version"))
    stride = STRIDE_IF_DECLARED if declared else STRIDE
    first = max(newest - (newest - OLDEST) % stride, declared, _oldest_that_reads(commit, project))
    return first, at_least(first + 1, stride), newest


def at_least(minor: int, stride: int = STRIDE) -> int:
    return minor + (OLDEST - minor) % stride


def _oldest_that_reads(snapshot: Snapshot, project: str) -> int:
    lock = snapshot.text(posixpath.join(manifests.workspace_of(snapshot, project), "Cargo.lock"))
    return max(
        EDITIONS.get(manifests.package_setting(snapshot, project, "edition"), 0),
        LOCK_VERSIONS.get(str(manifests.parse(lock).get("version")), 0),
    )
