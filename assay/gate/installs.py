"""Installing a project from a tree: running the step, and keeping its products and its compiler's cache."""

import os
import re
import shutil
import tarfile
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

from assay.cache import Cache
from assay.ecosystems.base import ONLY_THIS_TREE, PRODUCTS, WARM, Step
from assay.history import ObjectStore
from assay.records.base import digest
from assay.sandbox import Archive, ArchiveFile, Finished, Job, Sandbox

LARGEST_STORED = 4 * 1024 * 1024  # compiled projects would fill the cache, a copy for each commit
PRODUCTS_DISK_BYTES = 512 * 1024 * 1024
MOST_COMPILER_CACHES = 8
COMPILER_CACHES_DISK_BYTES = 2048 * 1024 * 1024
LARGEST_PRODUCTS_MB = 2048
LARGEST_WARM_MB = 2048
# A tight limit on the tests is no limit on building them.
INSTALL_FLOORS = {"seconds": 120}
COMPILE_FLOORS = {"seconds": 1800, "memory_mb": 8192, "disk_mb": 6144}
RECORD_BLOCKS = 20  # tar pads an archive to whole records
COLLECT_PRODUCTS = f"[ -f {PRODUCTS} ] && tar -c -b {RECORD_BLOCKS} -C / --null -T {PRODUCTS}"
# The POSIX format keeps fractions of a second, which build tools compare.
COLLECT_WARM = (
    f'{{ [ "$(du -sm {WARM} | cut -f 1)" -gt {LARGEST_WARM_MB} ] || tar -c --format=posix -C {WARM} .; }}'
)


@dataclass(frozen=True)
class InstallResult:
    finished: Finished
    products: ArchiveFile  # from /
    warm: ArchiveFile  # of WARM
    only_this_tree: bool = False


def run_install(
    cache: Cache, sandbox: Sandbox, job: Job, step: Step, warm: ArchiveFile | None
) -> InstallResult:
    floors = COMPILE_FLOORS if step.compiles or step.builds_native_code else INSTALL_FLOORS
    limits = job.limits.model_copy(
        update={name: max(getattr(job.limits, name), floor) for name, floor in floors.items()}
    )
    job = replace(job, limits=limits, collect=COLLECT_PRODUCTS, collect_mb=LARGEST_PRODUCTS_MB)
    if step.compiles:
        job = replace(
            job,
            command=f"mkdir -p {WARM} && : >{PRODUCTS}\n{job.command}",
            inputs=(*job.inputs, Archive(WARM, warm or b"")),
            collect=f"{COLLECT_PRODUCTS} && {COLLECT_WARM}",
            collect_mb=LARGEST_PRODUCTS_MB + LARGEST_WARM_MB,
        )
    products, left_warm = ArchiveFile.empty(cache), ArchiveFile.empty(cache)
    with products.path.open("r+b") as output, left_warm.path.open("wb") as rest:
        finished = sandbox.run(job, output)
        if not finished.collected or finished.ceiling:
            output.truncate(0)
        end, names = _first_archive(output)
        output.seek(end)
        shutil.copyfileobj(output, rest)
        output.truncate(end)
    return InstallResult(finished, products, left_warm, ONLY_THIS_TREE.lstrip("/") in names)


def _first_archive(output: IO[bytes]) -> tuple[int, list[str]]:
    """Where it ends, and what it holds."""
    output.seek(0)
    try:
        with tarfile.open(fileobj=output, mode="r:") as archive:
            names = archive.getnames()
            end, record = archive.offset + 2 * tarfile.BLOCKSIZE, RECORD_BLOCKS * tarfile.BLOCKSIZE
            return min(end + -end % record, output.seek(0, os.SEEK_END)), names
    except tarfile.TarError:
        return output.seek(0, os.SEEK_END), []


class InstallCache:
    """What installing produced, kept so that trees with the same build inputs install once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._recent: OrderedDict[str, ArchiveFile] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, key: str, tree: str) -> ArchiveFile | None:
        with self._lock:
            if products := self._recent.get(key) or self._recent.get(digest(key, tree)):
                return products
        stored = self._cache.find("installs", key)
        return ArchiveFile(stored / "products.tar") if stored else None

    def keep(self, key: str, tree: str, built: InstallResult, lasting: bool) -> None:
        reusable, products = lasting and not built.only_this_tree, built.products
        if reusable and len(products) <= LARGEST_STORED:
            self._cache.entry(
                "installs", key, lambda folder: shutil.copyfile(products.path, folder / "products.tar")
            )
            return
        with self._lock:
            self._recent[key if reusable else digest(key, tree)] = products
            while len(self._recent) > 2 and sum(map(len, self._recent.values())) > PRODUCTS_DISK_BYTES:
                self._recent.popitem(last=False)


class FailedInstalls:
    """Those whose cause lies in the build's inputs, so that not every commit of an era meets it anew."""

    def __init__(self) -> None:
        self._by_key: dict[str, dict[str, Finished]] = {}  # and by tree

    def find(self, key: str) -> Finished | None:
        """One tree is not enough: its fix may be what mends the build, in a file that the key leaves out."""
        failures = list(self._by_key.get(key, {}).values())
        return failures[0] if len(failures) > 1 else None

    def note(self, key: str, tree: str, finished: Finished, sign: re.Pattern[str] | None) -> None:
        if sign and finished.exit_code and not finished.ceiling and sign.search(finished.log):
            self._by_key.setdefault(key, {})[tree] = finished


class _CompilerCache(NamedTuple):
    project: Hashable
    tree: str
    archive: ArchiveFile


class CompilerCaches:
    """Those that recent builds left, so that the next build compiles only what differs."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._kept: list[_CompilerCache] = []  # newest first
        self._lock = threading.Lock()

    def nearest(self, project: Hashable, tree: str) -> ArchiveFile | None:
        """From the build whose tree differs least, as jobs that run side by side may be years apart."""
        candidates = [kept for kept in self._kept if kept.project == project]
        if len(candidates) > 1:
            candidates.sort(key=lambda kept: len(self._store.compare(kept.tree, tree)))
        return candidates[0].archive if candidates else None

    def keep(self, project: Hashable, tree: str, archive: ArchiveFile) -> None:
        with self._lock:
            kept = [_CompilerCache(project, tree, archive), *self._kept][:MOST_COMPILER_CACHES]
            while len(kept) > 1 and sum(len(each.archive) for each in kept) > COMPILER_CACHES_DISK_BYTES:
                kept.pop()
            self._kept = kept
