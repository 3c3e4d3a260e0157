"""Telling candidates from the rest. Paths decide, so that it costs no more than the walk, but for the
source files that can have tests inside them, and the few paths whose names mislead."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from assay.config import EnvironmentSettings, MiningConfig
from assay.ecosystems.file_kinds import is_inert
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import test_half
from assay.gate import holds_inline_tests, splitter_of
from assay.history import Change, MissingObjectError, Repository, Snapshot, walk
from assay.history.git import decode
from assay.mining.mentions import is_code
from assay.mining.packages import doubtful_folders, is_package, with_package_tests
from assay.mining.read_by_tests import read_by_tests
from assay.records.base import digest
from assay.records.suite import Manifest, MineSettings
from assay.records.task import Protected
from assay.records.verdict import Reason


class Walked(NamedTuple):
    commit: str
    date: str
    subject: str
    skip: Reason | None


@dataclass(frozen=True)
class Candidate:
    """One job of a mine."""

    change: Change
    environment: EnvironmentSettings
    protected: Protected
    settings: MineSettings

    @property
    def settings_hash(self) -> str:
        """Of all that could change its verdict."""
        return digest(
            self.environment, self.settings.regression, self.settings.limits, self.settings.sandbox.kind
        )[:16]


def find_candidates(
    repository: Repository, manifest: Manifest, config: MiningConfig
) -> tuple[list[Walked], dict[str, Candidate]]:
    """Every change of the selection, and those of them that are worth examining, by commit."""
    tip, settings = manifest.source.revision, manifest.settings
    triage = Triage(repository, tip, config)
    walked, candidates = [], {}
    for change in walk(repository.store.git, tip, settings.selection):
        skip = triage.skip(change)
        walked.append(Walked(change.commit, change.date, change.subject, skip))
        if skip is None:
            environment = triage.settings(change)
            protected = triage.protected(environment)
            candidates[change.commit] = Candidate(change, environment, protected, settings)
    return walked, candidates


class Triage:
    def __init__(self, repository: Repository, revision: str, config: MiningConfig) -> None:
        self._store, self._shallow, self._config = repository.store, repository.shallow, config
        self._tip = Snapshot(self._store, self._store.tree_of(revision))
        self._usual = with_package_tests(self._tip, test_half(self._tip))
        self._is_package_at_tip = lru_cache(partial(is_package, self._tip, matcher(self._usual.paths)))
        self._is_inline = lru_cache(maxsize=1 << 17)(partial(holds_inline_tests, self._usual))
        self._everywhere = None if config.override else self._matcher(config.environment)

    @property
    def usual_tests(self) -> Callable[[str], bool]:
        """Whether a path is a test's, where no override applies."""
        return self._matcher(self._config.environment)

    def settings(self, change: Change) -> EnvironmentSettings:
        return self._config.for_change(change.date, change.paths)

    def protected(self, settings: EnvironmentSettings) -> Protected:
        mixed = self._usual.mixed | dict.fromkeys(settings.runner_globs, "custom")
        return Protected(
            paths=(*self._usual.paths, *settings.test_globs), sections=self._usual.sections, mixed=mixed
        )

    def skip(self, change: Change) -> Reason | None:
        if change.parent is None:
            return Reason.SHALLOW_BOUNDARY if change.commit in self._shallow else Reason.ROOT_COMMIT
        is_test = self._everywhere or self._matcher(self.settings(change))
        source = [path for path in change.paths if not (is_test(path) or is_inert(path))]
        has_tests = any(map(is_test, change.paths))
        if has_tests and not source:
            source = self._in_packages(change, is_test)
        elif not has_tests and any(map(is_code, source)) and not all(map(is_code, change.paths)):
            has_tests = any(map(self._is_test_data, change.paths))
        inline = set(filter(self._is_inline, source))
        has_fix = len(source) > len(inline)
        if inline and not (has_tests and has_fix):
            tests_inside, fix_inside = self._look_inside(change.parent, change.commit, inline)
            has_tests, has_fix = has_tests or tests_inside, has_fix or fix_inside
        if not has_tests:
            return Reason.NO_TEST_CHANGES
        return None if has_fix else Reason.NO_SOURCE_CHANGES

    @cached_property
    def _is_test_data(self) -> Callable[[str], bool]:
        """By the tip, which is read once. Examining the change then goes by its own tree."""
        return matcher(read_by_tests(self._tip, self._usual))

    @cached_property
    def _folders_at_tip(self) -> set[str]:
        return {path.partition("/")[0] for path in self._tip.files}

    def _in_packages(self, change: Change, is_test: Callable[[str], bool]) -> list[str]:
        """Its source in folders whose names suggest that they hold none."""
        paths = [path for path in change.paths if not is_test(path)]
        packages = frozenset(
            folder
            for folder in doubtful_folders(paths)
            if (
                self._is_package_at_tip(folder)
                if folder in self._folders_at_tip
                else is_package(Snapshot(self._store, change.commit), is_test, folder)
            )
        )
        return [path for path in paths if not is_inert(path, packages)]

    def _matcher(self, settings: EnvironmentSettings) -> Callable[[str], bool]:
        return matcher((*self._usual.paths, *settings.test_globs))

    def _look_inside(self, parent: str, commit: str, paths: set[str]) -> tuple[bool, bool]:
        """Whether the tests in these files changed, and whether the rest of them did."""
        try:
            deltas = [delta for delta in self._store.compare(parent, commit) if delta.path in paths]
            oids = [entry.oid for delta in deltas for entry in (delta.old, delta.new) if entry]
            texts = dict(zip(oids, map(decode, self._store.read_many(oids)), strict=True))
        except MissingObjectError:
            return True, True  # examining it names what the clone lacks
        has_tests = has_fix = False
        for delta in deltas:
            splitter = splitter_of(self._usual, delta.path)
            assert splitter
            old, new = (texts[entry.oid] if entry else None for entry in (delta.old, delta.new))
            halfway = splitter.splice(delta.path, old, new)
            has_tests |= halfway != old
            has_fix |= (halfway or "").split() != (new or "").split()
        return has_tests, has_fix
