"""A change as three trees: the parent, the parent with the test half, and the commit."""

from dataclasses import dataclass

from assay.ecosystems.paths import is_data
from assay.gate import lay_tests
from assay.history import ObjectStore, Repository
from assay.history.fill import fill
from assay.history.store import SUBMODULE
from assay.records.task import Protected
from assay.suite.tasks import TaskFiles


@dataclass(frozen=True)
class Trees:
    base: str
    tests: str
    solution: str


@dataclass(frozen=True)
class Split:
    stored: Trees  # as git has them, less the data that it lacks; the patches are between these
    filled: Trees  # with submodules and LFS files; these are what runs
    missing: tuple[str, ...]


def split(repository: Repository, protected: Protected, parent: str, commit: str) -> Split:
    store = repository.store

    def halve(base: str, solution: str) -> Trees:
        return Trees(base, lay_tests(store, protected, tests_from=solution, onto=base), solution)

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


def task_files(repository: Repository, halves: Split, text: str) -> TaskFiles:
    trees, patch = halves.stored, repository.store.patch
    return TaskFiles(
        text.encode(errors="replace"), patch(trees.base, trees.tests), patch(trees.tests, trees.solution)
    )
