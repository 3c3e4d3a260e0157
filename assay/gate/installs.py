"""Installing a project from a tree: running the step, and keeping its products and its compiler's cache."""

import io
import tarfile
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from assay.cache import Cache
from assay.ecosystems.base import ONLY_THIS_TREE, PRODUCTS, WARM
from assay.history import ObjectStore
from assay.records.base import digest
from assay.sandbox import Archive, Finished, Job, Sandbox, unpack

LARGEST_STORED = 4 * 1024 * 1024  # compiled projects would fill the cache, a copy for each commit
PRODUCTS_MEMORY_BYTES = 512 * 1024 * 1024
MOST_COMPILER_CACHES = 8
COMPILER_CACHES_MEMORY_BYTES = 1024 * 1024 * 1024
LARGEST_PRODUCTS_MB = 2048
LARGEST_WARM_MB = 2048
# A tight limit on the tests is no limit on building them.
INSTALL_FLOORS = {"seconds": 120}
COMPILE_FLOORS = {"seconds": 1800, "memory_mb": 8192, "disk_mb": 6144}
COLLECT_PRODUCTS = f"[ -f {PRODUCTS} ] && tar -c -b 1 -C / --null -T {PRODUCTS}"
# The POSIX format keeps fractions of a second, which build tools compare.
COLLECT_WARM = (
    f'{{ [ "$(du -sm {WARM} | cut -f 1)" -gt {LARGEST_WARM_MB} ] || tar -c --format=posix -C {WARM} .; }}'
)


@dataclass(frozen=True)
class InstallResult:
    finished: Finished
    products: bytes = b""  # a tar file from /
    warm: bytes = b""  # a tar file of WARM


def run_install(sandbox: Sandbox, job: Job, compiles: bool, warm: bytes) -> InstallResult:
    floors = COMPILE_FLOORS if compiles else INSTALL_FLOORS
    limits = job.limits.model_copy(
        update={name: max(getattr(job.limits, name), floor) for name, floor in floors.items()}
    )
    job = replace(job, limits=limits, collect=COLLECT_PRODUCTS, collect_mb=LARGEST_PRODUCTS_MB)
    if compiles:
        job = replace(
            job,
            command=f"mkdir -p {WARM} && : >{PRODUCTS}\n{job.command}",
            inputs=(*job.inputs, Archive(WARM, warm)),
            collect=f"{COLLECT_PRODUCTS} && {COLLECT_WARM}",
            collect_mb=LARGEST_PRODUCTS_MB + LARGEST_WARM_MB,
        )
    output = io.BytesIO()
    finished = sandbox.run(job, output)
    if not finished.collected or finished.ceiling:
        return InstallResult(finished)
    both, end = output.getbuffer(), _end_of_first_archive(output)
    return InstallResult(finished, bytes(both[:end]), bytes(both[end:]))


def _end_of_first_archive(output: io.BytesIO) -> int:
    output.seek(0)
    try:
        with tarfile.open(fileobj=output, mode="r:") as archive:
            archive.getmembers()
            return archive.offset + 2 * tarfile.BLOCKSIZE
    except tarfile.TarError:
        return len(output.getbuffer())


class InstallCache:
    """What installing produced, kept so that trees with the same build inputs install once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, key: str, tree: str) -> bytes | None:
        with self._lock:
            if products := self._recent.get(key) or self._recent.get(digest(key, tree)):
                return products
        stored = self._cache.find("installs", key)
        return (stored / "products.tar").read_bytes() if stored else None

    def keep(self, key: str, tree: str, products: bytes, lasting: bool) -> None:
        reusable = lasting and ONLY_THIS_TREE.lstrip("/") not in unpack(products)
        if reusable and len(products) <= LARGEST_STORED:
            self._cache.entry("installs", key, lambda folder: (folder / "products.tar").write_bytes(products))
            return
        with self._lock:
            self._recent[key if reusable else digest(key, tree)] = products
            while len(self._recent) > 2 and sum(map(len, self._recent.values())) > PRODUCTS_MEMORY_BYTES:
                self._recent.popitem(last=False)


class _CompilerCache(NamedTuple):
    project: Hashable
    tree: str
    archive: bytes


class CompilerCaches:
    """Those that recent builds left, so that the next build compiles only what differs."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._kept: list[_CompilerCache] = []  # newest first
        self._lock = threading.Lock()

    def nearest(self, project: Hashable, tree: str) -> bytes:
        """From the build whose tree differs least, as jobs that run side by side may be years apart."""
        candidates = [kept for kept in self._kept if kept.project == project]
        if len(candidates) > 1:
            candidates.sort(key=lambda kept: len(self._store.compare(kept.tree, tree)))
        return candidates[0].archive if candidates else b""

    def keep(self, project: Hashable, tree: str, archive: bytes) -> None:
        with self._lock:
            kept = [_CompilerCache(project, tree, archive), *self._kept][:MOST_COMPILER_CACHES]
            while len(kept) > 1 and sum(len(each.archive) for each in kept) > COMPILER_CACHES_MEMORY_BYTES:
                kept.pop()
            self._kept = kept
