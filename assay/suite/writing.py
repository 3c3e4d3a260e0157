"""The folder of a mine. Verdicts are saved as they come; `suite.json` is written last."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from assay.errors import DiskFullError, InputError
from assay.history import ObjectStore
from assay.records.base import PARTIAL_SUFFIX, digest, write_atomically
from assay.records.lock import Lock
from assay.records.sandbox import Image
from assay.records.suite import Manifest, Yield
from assay.records.task import Task
from assay.records.verdict import Verdict
from assay.suite import packs, tasks
from assay.suite.damage import DamagedError, read_if_sound
from assay.suite.layout import Layout
from assay.suite.reading import read_manifest, suite_hash

ATTRIBUTES = b"# These files are checked by their hashes, so git must not convert their line ends.\n* -text\n"
SHOWN_PATHS = 5


@dataclass(frozen=True)
class SuiteWriter:
    layout: Layout
    force: bool = False  # replace what was edited, or is not Assay's

    def earlier(self) -> Manifest | None:
        """The mine that this folder already holds, unfinished or finished."""
        if manifest := self.interrupted or self._finished:
            return manifest
        report = self.earlier_yield()
        return Manifest(source=report.source, settings=report.settings) if report else None

    def earlier_yield(self) -> Yield | None:
        return read_if_sound(Yield, self.layout.yield_report())

    @cached_property
    def interrupted(self) -> Manifest | None:
        return read_if_sound(Manifest, self.layout.unfinished)

    @cached_property
    def _finished(self) -> Manifest | None:
        try:
            return read_manifest(self.layout)
        except DamagedError:
            if self.layout.manifest.exists() and not self.force:
                raise
            return None

    @cached_property
    def published(self) -> Mapping[str, str]:
        """The hashes of the tasks that the suite holds, by id. With no `suite.json`, the mined tasks say."""
        if self._finished:
            return self._finished.tasks
        found = (read_if_sound(Task, path) for path in sorted(self.layout.tasks.glob(f"*/{tasks.RECORD}")))
        return {t.id: t.content_hash for t in found if t and self.layout.verdict(t.commit).exists()}

    def check_edits(self) -> None:
        """Before any work: refuse a suite whose tasks, locks or reports were edited."""
        edited = set()
        for task_id, recorded in self.published.items():
            folder = self.layout.tasks / task_id
            try:
                key = tasks.load(folder, recorded)[0].environment
            except DamagedError:
                if tasks.is_complete(folder) and not self._was_being_replaced(task_id):
                    edited.add(folder)
            else:
                if self.layout.lock(key).exists() and not self.lock(key):
                    edited.add(self.layout.lock(key))
        if self._finished and not (self.interrupted and self.interrupted.reports):
            for extension, recorded in self._finished.reports.items():
                path = self.layout.yield_report(extension)
                if path.exists() and recorded not in map(digest, tasks.before_checkout(path.read_bytes())):
                    edited.add(path)
        self._refuse(sorted(edited))

    def begin(self, manifest: Manifest) -> None:
        self.check_edits()
        half_written = self.interrupted or manifest
        manifest.model_copy(update={"tasks": half_written.tasks, "reports": half_written.reports}).save(
            self.layout.unfinished
        )
        for leftover in list(self.layout.folder.rglob(f".*{PARTIAL_SUFFIX}")):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)

    def verdict(self, commit: str) -> Verdict | None:
        """None also for one that is damaged: it is then reached again."""
        return read_if_sound(Verdict, self.layout.verdict(commit))

    def lock(self, key: str) -> Lock | None:
        """None also for one that is damaged."""
        lock = read_if_sound(Lock, self.layout.lock(key))
        return lock if lock and lock.key == key else None

    def save_verdict(self, verdict: Verdict, lock: Lock | None, image: Image | None) -> None:
        if lock:
            self.save_lock(lock, image)
        verdict.save(self.layout.verdict(verdict.commit))

    def save_lock(self, lock: Lock, image: Image | None) -> None:
        lock.save(self.layout.lock(lock.key))
        if image:
            image.save(self.layout.image(lock.key))

    def incomplete(self, kept: Sequence[Task], store: ObjectStore) -> list[Task]:
        """The tasks whose files or trees the suite lacks."""
        no_trees = {task.id for task in packs.lacking(self.layout.objects, kept, store)}
        return [task for task in kept if task.id in no_trees or not self._is_intact(task)]

    def publish(
        self,
        manifest: Manifest,
        kept: Sequence[Task],
        store: ObjectStore,
        files: Mapping[str, tasks.TaskFiles],
        reports: Mapping[str, str] | None = None,
    ) -> None:
        """`files`, by id, and `store` hold what the `incomplete` tasks lack. Stale files are removed last.

        `reports` are the yield report's files, by extension.
        """
        self.check_edits()
        new = [task for task in kept if task.id in files and not self._is_intact(task)]
        self._refuse(
            [self.layout.tasks / task.id for task in new if self._is_in_the_way(task, files[task.id])]
        )
        pack = packs.write(self.layout.objects, kept, store)
        pages = {extension: text.encode(errors="replace") for extension, text in (reports or {}).items()}
        hashes = {task.id: task.content_hash for task in kept}
        seals = {extension: digest(page) for extension, page in pages.items()}
        manifest = manifest.model_copy(
            update={"tasks": hashes, "content_hash": suite_hash(hashes), "reports": seals}
        )
        manifest.save(self.layout.unfinished)  # so that what a crash leaves half written is known to be ours
        for task in new:
            tasks.save(self.layout.tasks / task.id, task, files[task.id])
        for extension, page in pages.items():
            write_atomically(self.layout.yield_report(extension), page)
        if not self.layout.attributes.exists():
            write_atomically(self.layout.attributes, ATTRIBUTES)
        manifest.save(self.layout.manifest)
        packs.remove_others(self.layout.objects, pack)
        for task_id in self.published.keys() - hashes.keys():
            tasks.remove(self.layout.tasks / task_id)
        self.layout.unfinished.unlink()

    def _is_intact(self, task: Task) -> bool:
        return tasks.is_intact(self.layout.tasks / task.id, task.content_hash)

    def _was_being_replaced(self, task_id: str) -> bool:
        before = self.published.get(task_id)
        return self.interrupted is not None and self.interrupted.tasks.get(task_id, before) != before

    def _is_in_the_way(self, task: Task, files: tasks.TaskFiles) -> bool:
        folder = self.layout.tasks / task.id
        is_ours = tasks.is_intact(folder, self.published.get(task.id, "")) or self._was_being_replaced(
            task.id
        )
        return not is_ours and tasks.differs(folder, task, files)

    def _refuse(self, paths: Sequence[Path]) -> None:
        if paths and not self.force:
            more = f" and {len(paths) - SHOWN_PATHS} more" if len(paths) > SHOWN_PATHS else ""
            raise InputError(
                f"Edited or damaged since Assay wrote it: {', '.join(map(str, paths[:SHOWN_PATHS]))}{more}.",
                "Move it away, or give `--force` to replace it.",
            )


@contextmanager
def claim(folder: Path, force: bool = False) -> Iterator[SuiteWriter]:
    """Hold the folder against other commands. Unless forced, it must be new, empty or an earlier mine's."""
    created = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if DiskFullError.explains(error):
            raise
        raise InputError(
            f"{folder} cannot be the output folder: {error.strerror}.", "Choose another `--out`."
        ) from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(
            f"{folder} cannot be the output folder: it is not writable.", "Choose another `--out`."
        )
    with Layout(folder).locked_for_writing():
        try:
            writer = SuiteWriter(Layout(folder), force)
            others = [p.name for p in folder.iterdir() if not p.name.endswith((PARTIAL_SUFFIX, ".DS_Store"))]
            if others and not (force or writer.earlier()):
                raise InputError(
                    f"{folder} holds something other than a suite, such as {min(others)}.",
                    "Choose another `--out`, or give `--force` to write a suite beside it.",
                )
            yield writer
        finally:
            if created and not any(folder.iterdir()):
                folder.rmdir()
