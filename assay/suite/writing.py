"""The folder of a mine. Verdicts are saved as they come; `suite.json` is written last."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.errors import InputError
from assay.history import ObjectStore
from assay.records.base import PARTIAL_SUFFIX, digest, write_atomically
from assay.records.lock import Lock
from assay.records.sandbox import Image
from assay.records.suite import Manifest
from assay.records.task import Task
from assay.records.verdict import Verdict
from assay.suite import tasks
from assay.suite.layout import Layout
from assay.suite.reading import suite_hash


@dataclass(frozen=True)
class SuiteWriter:
    layout: Layout

    def earlier(self) -> Manifest | None:
        """The mine that this folder already holds, unfinished or finished."""
        for path in (self.layout.unfinished, self.layout.manifest):
            if path.exists():
                return Manifest.load(path)
        return None

    def begin(self, manifest: Manifest) -> None:
        manifest.save(self.layout.unfinished)
        for leftover in list(self.layout.folder.rglob(f".*{PARTIAL_SUFFIX}")):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)

    def verdict(self, commit: str) -> Verdict | None:
        """None also for one that is damaged, or whose lock is: it is then reached again."""
        try:
            verdict = Verdict.load(self.layout.verdict(commit))
            key = verdict.task.environment if verdict.task else None
            return verdict if key is None or Lock.load(self.layout.lock(key)).key == key else None
        except InputError:
            return None

    def save_verdict(self, verdict: Verdict, lock: Lock | None, image: Image | None) -> None:
        if lock:
            self.save_lock(lock, image)
        verdict.save(self.layout.verdict(verdict.commit))

    def save_lock(self, lock: Lock, image: Image | None) -> None:
        lock.save(self.layout.lock(lock.key))
        if image:
            image.save(self.layout.image(lock.key))

    def publish(
        self,
        manifest: Manifest,
        kept: Sequence[Task],
        store: ObjectStore,
        restore: Callable[[Task], tasks.TaskFiles],
    ) -> None:
        """`restore` gives a task's files and puts its trees in the store. Stale files are removed last."""
        for task in kept:
            try:
                tasks.load(self.layout.tasks / task.id, task.content_hash)
            except InputError:
                tasks.save(self.layout.tasks / task.id, task, restore(task))
        pack = self._pack(kept, store, restore)
        replaces_import = manifest.benchmark and self.layout.manifest.exists()
        imported = Manifest.load(self.layout.manifest).problems if replaces_import else {}
        hashes = {task.id: task.content_hash for task in kept}
        manifest.model_copy(update={"tasks": hashes, "content_hash": suite_hash(hashes)}).save(
            self.layout.manifest
        )
        for stale in self.layout.objects.glob("pack/*"):
            if stale.stem != pack:
                stale.unlink()
        for folder in self.layout.tasks.glob("*/"):
            if folder.name not in hashes and (folder.name in imported or self._was_mined(folder)):
                shutil.rmtree(folder)
        self.layout.unfinished.unlink()

    def save_report(self, extension: str, text: str) -> None:
        write_atomically(self.layout.yield_report(extension), text.encode(errors="replace"))

    def _was_mined(self, folder: Path) -> bool:
        return any(self.layout.verdicts.glob(f"{folder.name[:12]}*"))

    def _pack(self, kept: Sequence[Task], store: ObjectStore, restore: Callable[[Task], object]) -> str:
        """One pack holds every tree once. Its name comes from them, so it is never made twice."""
        trees = sorted(
            {tree for task in kept for tree in (task.base_tree, task.test_tree, task.solution_tree)}
        )
        packs, name = self.layout.objects / "pack", f"pack-{digest(trees)[:40]}"
        if not all((packs / f"{name}{suffix}").exists() for suffix in (".pack", ".idx")):
            absent = {tree for tree, size in zip(trees, store.sizes(trees), strict=True) if size is None}
            for task in kept:
                if absent & {task.base_tree, task.test_tree, task.solution_tree}:
                    restore(task)
            packs.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", self.layout.objects.resolve()) as staging:
                store.pack(trees, Path(staging))
                for suffix in (".pack", ".idx"):  # git ignores a pack until it has an index
                    next(Path(staging).glob(f"*{suffix}")).replace(packs / f"{name}{suffix}")
        return name


@contextmanager
def claim(folder: Path) -> Iterator[SuiteWriter]:
    """Hold the folder against other mines. It must be new, empty or an earlier mine's."""
    layout, created = Layout(folder), not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{folder} cannot be the output folder: {error.strerror}.", "Choose another `--out`."
        ) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # on the folder, so that it leaves no file
        except BlockingIOError:
            created = False
            raise InputError(
                f"Another `assay mine` or `assay import` is writing to {folder}.",
                "Wait for it, or choose another `--out`.",
            ) from None
        others = [
            path.name for path in folder.iterdir() if not path.name.endswith((PARTIAL_SUFFIX, ".DS_Store"))
        ]
        if others and not (layout.manifest.exists() or layout.unfinished.exists()):
            raise InputError(
                f"{folder} holds something other than a suite, such as {min(others)}.",
                "Choose another `--out`.",
            )
        yield SuiteWriter(layout)
    finally:
        if created and not any(folder.iterdir()):
            folder.rmdir()
        os.close(descriptor)
