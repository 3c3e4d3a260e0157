"""Opening a finished suite."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from assay.cache import Cache
from assay.errors import InputError
from assay.history import ObjectStore
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.review import Review, ReviewCounts
from assay.records.run import SuiteInfo
from assay.records.sandbox import Image
from assay.records.suite import Examined, Manifest, Yield
from assay.records.task import CheckPlan, Task
from assay.records.verdict import Outcome
from assay.suite import packs, tasks
from assay.suite.damage import DamagedError, read
from assay.suite.layout import Layout
from assay.suite.review import read_review
from assay.suite.tasks import TaskFiles

TASK_ID = re.compile(r"\w[\w.-]*")  # it becomes a folder's name, and a suite may come from anyone

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Suite:
    folder: Path
    manifest: Manifest
    review: Review = field(default_factory=Review)

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    @property
    def tasks(self) -> tuple[Task, ...]:
        """Newest first."""
        return tuple(map(self.task, self.manifest.tasks))

    def task(self, task_id: str) -> Task:
        """Raises InputError if its files were edited."""
        return tasks.load(Layout(self.folder).tasks / task_id, self.manifest.tasks[task_id])[0]

    def files(self, task: Task) -> TaskFiles:
        """As they were mined."""
        return tasks.load(Layout(self.folder).tasks / task.id, task.content_hash)[1]

    def statement(self, task: Task) -> str:
        """The one that tools are given, which a review may have reworded."""
        rewording = self.review.of(task.id).rewording
        return rewording.text if rewording else self.files(task).statement.decode()

    def review_counts(self) -> ReviewCounts:
        return ReviewCounts.of([self.review.of(task_id) for task_id in self.manifest.tasks])

    def identity(self, task: Task) -> str:
        """What makes two tasks the same question, however each was mined. `content_hash` only seals files."""
        return tasks.identity(task, self.statement(task))

    def select(self, names: Sequence[str]) -> list[str]:
        """The ids that these names find, in the suite's order; every id if there are none."""
        chosen = set(map(self.find, names))
        return [task_id for task_id in self.manifest.tasks if task_id in chosen or not names]

    def find(self, name: str) -> str:
        """The task with this id, prefix of an id, or commit; or the problem with this name or function."""
        if name in self.manifest.tasks:
            return name
        problems, is_commit = self.manifest.problems, re.fullmatch(r"[0-9a-f]{12,}", name)
        found = [task_id for task_id, each in problems.items() if name in (each.name, each.function)] or [
            task_id
            for task_id in self.manifest.tasks
            if (name and task_id.startswith(name)) or (is_commit and name[:12] == task_id[:12])
        ]
        if len(found) == 1:
            return found[0]
        known = found or list(self.manifest.tasks)
        if problems:
            labels = (f"{problems[each].name} {problems[each].function or ''}".strip() for each in known)
            remedy = f"{'They' if found else 'Its problems'} are: {', '.join(labels)}."
        else:
            remedy = f"Tasks include: {', '.join(known[:10]) or 'none'}."
        raise InputError(
            f"{name!r} names {'several tasks' if found else 'no task'} in {self.folder}.", remedy
        )

    def lock(self, task: CheckPlan) -> Lock:
        path = Layout(self.folder).lock(task.environment)
        lock = read(Lock, path)
        if lock.key != task.environment:
            raise DamagedError(f"{path} was edited after it was locked.")
        return lock

    def image(self, task: CheckPlan) -> Image | None:
        """The root image that it was mined on, if it was mined in Docker."""
        path = Layout(self.folder).image(task.environment)
        return read(Image, path) if path.exists() else None

    def yield_report(self) -> Yield:
        return read(Yield, Layout(self.folder).yield_report())

    def info(self) -> SuiteInfo:
        manifest = self.manifest
        mined = None if manifest.benchmark else self.yield_report()
        others = _other_changes(mined.commits if mined else ())
        return SuiteInfo(
            name=manifest.source.name,
            content_hash=manifest.content_hash,
            regression=manifest.settings.regression,
            examined=mined.examined if mined else len(manifest.tasks),
            candidates=mined.candidates if mined else len(manifest.tasks),
            kept=len(manifest.tasks),
            environment_failures=sum(mined.environment_failures.values()) if mined else 0,
            benchmark=manifest.benchmark,
            other_sizes=_weighed((row.size.lines, weight) for row, weight in others if row.size),
            other_directories=_weighed((row.directory or "", weight) for row, weight in others),
            skips_measured=sum(row.is_ordinary_skip for row, _ in others),
        )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep mines and imports out of a suite that is whole, and still the one that was opened."""
        layout = Layout(self.folder)
        with layout.locked_for_reading():
            # A worker's copy has no manifest.
            if layout.manifest.exists() and read_manifest(layout).content_hash != self.manifest.content_hash:
                raise InputError(f"{self.folder} has changed since it was opened.", "Repeat the command.")
            if self.manifest.tasks and (
                file := packs.damaged(layout.objects, self.manifest.source.object_format)
            ):
                raise DamagedError(
                    f"{file} is missing or damaged.", "Repeat `assay mine` or `assay import` to rebuild it."
                )
            yield

    @contextmanager
    def objects(self, cache: Cache) -> Iterator[ObjectStore]:
        """A scratch store that can read every task's trees. The suite is held meanwhile."""
        with self.held(), cache.temporary() as folder, closing(self._store(folder)) as store:
            yield store

    def _store(self, folder: Path) -> ObjectStore:
        borrowed = [Layout(self.folder.resolve()).objects]
        if self.manifest.is_of_repositories:
            return ObjectStore(folder, borrowed, self.manifest.source.object_format)
        from assay.history.in_process import InProcessStore  # slow to import

        return InProcessStore(folder, borrowed)


def _other_changes(rows: Sequence[Examined]) -> list[tuple[Examined, float]]:
    """Those that gave no task and were measured, each with the number of changes that it stands for."""
    measured = [row for row in rows if row.outcome is not Outcome.KEPT and row.size]
    skipped, sampled = (sum(row.is_ordinary_skip for row in each) for each in (rows, measured))
    return [(row, skipped / sampled if row.is_ordinary_skip else 1) for row in measured]


def _weighed(entries: Iterable[tuple[_Key, float]]) -> dict[_Key, int]:
    totals: dict[_Key, float] = defaultdict(float)
    for key, weight in entries:
        totals[key] += weight
    return {key: round(total) for key, total in totals.items()}


def suite_hash(task_hashes: dict[str, str]) -> str:
    return digest(task_hashes)


def load_suite(folder: str | os.PathLike[str]) -> Suite:
    layout = Layout(Path(folder))
    if not layout.manifest.exists():
        if layout.unfinished.exists():
            raise InputError(
                f"{folder} holds an unfinished mine or import.", "Repeat that command to finish it."
            )
        raise InputError(
            f"{folder} is not a suite: it has no suite.json.", "Make one with `assay mine` or `assay import`."
        )
    return Suite(layout.folder, read_manifest(layout), read_review(layout))


def read_manifest(layout: Layout) -> Manifest:
    manifest = read(Manifest, layout.manifest)
    if (
        suite_hash(manifest.tasks) != manifest.content_hash
        or not all(map(TASK_ID.fullmatch, manifest.tasks))
        or manifest.problems.keys() != (manifest.tasks.keys() if manifest.benchmark else set())
    ):
        raise DamagedError(f"The list of tasks in {layout.manifest} was edited.")
    return manifest
