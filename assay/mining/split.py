"""A change as a test half and a fix, and so as three trees: the parent, that with the tests, the commit."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView
from assay.ecosystems.file_kinds import is_data, is_inert
from assay.ecosystems.paths import matcher
from assay.gate import holds_inline_tests, lay_tests
from assay.history import Change, ObjectStore, Repository, Snapshot
from assay.history.checkout import converted_files
from assay.history.fill import fill
from assay.history.hunks import Lines, changed_lines
from assay.history.search import HistorySearch
from assay.history.store import SUBMODULE
from assay.mining.packages import packages_among
from assay.mining.read_by_tests import test_data_of_change
from assay.records.base import digest
from assay.records.task import Protected, Size
from assay.records.verdict import Reason
from assay.suite.tasks import TaskFiles

DIRECTORY_DEPTH = 3
WINDOWS_FILE = re.compile(r"\.(bat|cmd|ps1|sln|\w+proj|filters)$", re.I)


@dataclass(frozen=True)
class SplitTrees:
    base: str
    tests: str
    solution: str


@dataclass(frozen=True)
class Split:
    stored: SplitTrees  # as git has them, less the data that it lacks; the patches are between these
    filled: SplitTrees  # with submodules and LFS files; these are what runs
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Halves:
    parent: str
    split: Split
    tests: Mapping[str, Lines]  # the changed lines, by path
    fix: Mapping[str, Lines]  # the same, of code that runs
    test_data: tuple[str, ...]  # patterns for the files that only tests read
    protected: Protected  # with those patterns
    messages: list[str]
    view: ChangeView

    @property
    def directory(self) -> str:
        """Where most of the fix lies."""
        return main_directory(
            {path: len(lines.added) + len(lines.removed) for path, lines in self.fix.items()}
        )

    @property
    def size(self) -> Size:
        return Size(files=len(self.fix), lines=len(self.view.source_lines))

    @property
    def fingerprint(self) -> str:
        """The changed lines without their places, so that a cherry-pick matches; a binary by its content."""
        files = self.view.commit.files
        changes = [
            (path, [list(filter(None, side)) for side in lines] if any(lines) else files.get(path))
            for half in (self.tests, self.fix)
            for path, lines in half.items()
        ]
        return digest(changes)[:24]


def main_directory(lines: Mapping[str, int]) -> str:
    """Where most of these changed lines lie. They are given by path."""
    by_folder: Counter[str] = Counter()
    for path, count in lines.items():
        by_folder["/".join(posixpath.dirname(path).split("/")[:DIRECTORY_DEPTH]) or "."] += count
    return max(by_folder, key=by_folder.__getitem__, default=".")


def split_change(
    repository: Repository,
    change: Change,
    protected: Protected,
    settings: EnvironmentSettings,
    history: HistorySearch | None = None,
) -> Halves:
    assert change.parent
    store = repository.store
    commit = Snapshot(store, store.tree_of(change.commit))
    packages = packages_among(commit, change.paths, matcher(protected.paths))
    if test_data := test_data_of_change(commit, change.paths, protected, packages):
        denials = (glob for glob in settings.test_globs if glob.startswith("!"))  # the user has the last word
        protected = protected.model_copy(update={"paths": (*protected.paths, *test_data, *denials)})
    split = split_trees(repository, protected, change.parent, change.commit)
    is_test, trees = matcher(protected.paths), split.stored
    in_tests, in_fix = store.compare(trees.base, trees.tests), store.compare(trees.tests, trees.solution)
    tests = changed_lines(
        store, [d for d in in_tests if is_test(d.path) or holds_inline_tests(protected, d.path)]
    )
    fix = changed_lines(store, [d for d in in_fix if not is_inert(d.path, packages)])
    messages = repository.messages(change.commit, change.parent)
    view = ChangeView(
        parent=Snapshot(store, split.filled.base),
        commit=Snapshot(store, split.filled.solution),
        date=change.date,
        message="\n".join(messages),
        version=repository.version_at(change.parent),
        test_paths=tuple(tests),
        source_paths=tuple(fix),
        source_lines=tuple(line for lines in fix.values() for side in lines for line in side),
        is_test=is_test,
        settings=settings,
        history=history,
    )
    return Halves(change.parent, split, tests, fix, test_data, protected, messages, view)


def as_checked_out(halves: Halves, lost: Reason | None) -> Halves | None:
    """With the CRLF and encodings that every clone has, if their lack could be why it was lost."""
    if lost not in (Reason.ALREADY_GREEN, Reason.STILL_RED, Reason.CONTROL_FAILED):
        return None
    view, store = halves.view, halves.view.commit.store
    suspects = [path for path in converted_files(store, view.commit.tree) if not WINDOWS_FILE.search(path)]
    if lost is Reason.ALREADY_GREEN:  # the commonest loss, so it takes a sign that the tests read one
        text = " ".join((*view.test_paths, *map(view.commit.text, view.test_paths)))
        suspects = [path for path in suspects if posixpath.basename(path).partition(".")[0] in text]
    if not suspects:
        return None
    filled = checked_out_trees(store, halves.protected, halves.split.filled)
    view = replace(view, parent=Snapshot(store, filled.base), commit=Snapshot(store, filled.solution))
    return replace(halves, split=replace(halves.split, filled=filled), view=view)


def checked_out_trees(store: ObjectStore, protected: Protected, trees: SplitTrees) -> SplitTrees:
    base, solution = (store.edit(tree, converted_files(store, tree)) for tree in (trees.base, trees.solution))
    return SplitTrees(base, lay_tests(store, protected, tests_from=solution, onto=base), solution)


def split_trees(repository: Repository, protected: Protected, parent: str, commit: str) -> Split:
    store = repository.store

    def halve(base: str, solution: str) -> SplitTrees:
        return SplitTrees(base, lay_tests(store, protected, tests_from=solution, onto=base), solution)

    sides = (store.tree_of(parent), store.tree_of(commit))
    absent = _absent_data(store, *sides)
    stored = halve(*(store.edit(tree, dict.fromkeys(absent)) for tree in sides))
    base, solution = (fill(store, repository.git_folder, tree) for tree in (stored.base, stored.solution))
    unchanged = (base.tree, solution.tree) == (stored.base, stored.solution)
    missing = tuple(sorted({*base.missing, *solution.missing, *(f"the file {path}" for path in absent)}))
    return Split(stored, stored if unchanged else halve(base.tree, solution.tree), missing)


def _absent_data(store: ObjectStore, base: str, solution: str) -> list[str]:
    """What a partial clone lacks and a task may do without: untouched files that are not code."""
    before = store.entries(base)
    data = {
        path: entry.oid
        for path, entry in store.entries(solution).items()
        if entry == before.get(path) and entry.mode != SUBMODULE and is_data(path)
    }
    return [path for path, size in zip(data, store.sizes(list(data.values())), strict=True) if size is None]


def task_files(repository: Repository, split: Split, statement: str) -> TaskFiles:
    trees, patch = split.stored, repository.store.patch
    return TaskFiles(
        statement.encode(errors="replace"), patch(trees.base, trees.tests), patch(trees.tests, trees.solution)
    )
