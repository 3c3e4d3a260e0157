"""A change, read as a test half and a fix."""

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView
from assay.ecosystems.paths import is_inert, matcher
from assay.gate import holds_inline_tests
from assay.history import Change, Repository, Snapshot
from assay.history.hunks import changed_lines
from assay.mining.packages import packages_among
from assay.mining.read_by_tests import of_change, with_test_data
from assay.mining.split import split
from assay.records.task import Protected


class Halves:
    def __init__(
        self,
        repository: Repository,
        change: Change,
        protected: Protected,
        settings: EnvironmentSettings,
        tip: str = "",
    ) -> None:
        assert change.parent
        store = repository.store
        commit = Snapshot(store, store.tree_of(change.commit))
        packages = packages_among(commit, change.paths, matcher(protected.paths))
        self.test_data = of_change(commit, change.paths, protected, packages)
        self.protected = protected = with_test_data(protected, self.test_data, settings)
        self.split = split(repository, protected, change.parent, change.commit)
        is_test, trees = matcher(protected.paths), self.split.stored
        tests, fix = store.compare(trees.base, trees.tests), store.compare(trees.tests, trees.solution)
        self.tests = changed_lines(
            store, [d for d in tests if is_test(d.path) or holds_inline_tests(protected, d.path)]
        )
        self.fix = changed_lines(store, [delta for delta in fix if not is_inert(delta.path, packages)])
        self.messages = repository.messages(change.commit, change.parent)
        self.subject = ChangeView(
            parent=Snapshot(store, self.split.filled.base),
            commit=Snapshot(store, self.split.filled.solution),
            date=change.date,
            message="\n".join(self.messages),
            version=repository.version_at(change.parent),
            test_paths=tuple(self.tests),
            source_paths=tuple(self.fix),
            source_lines=tuple(line for lines in self.fix.values() for side in lines for line in side),
            is_test=is_test,
            settings=settings,
            tip=tip,
        )
