"""Telling candidates from the rest by their paths alone, so that it costs no more than the walk."""

from assay.config import EnvironmentSettings, MiningConfig
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.paths import is_inert, matcher
from assay.history import Change, Repository, Snapshot
from assay.records.task import Protected
from assay.records.verdict import Reason

DEFAULT_ECOSYSTEM = "python"


class Triage:
    def __init__(self, repository: Repository, revision: str, config: MiningConfig) -> None:
        self._shallow, self._config = repository.shallow, config
        self._tip = Snapshot(repository.store, repository.store.tree_of(revision))
        self._protected: dict[tuple[str | None, tuple[str, ...]], Protected] = {}
        self._everywhere = None if config.override else matcher(self.protected(config.environment).paths)

    def settings(self, change: Change) -> EnvironmentSettings:
        return self._config.for_change(change.date, change.paths)

    def protected(self, settings: EnvironmentSettings) -> Protected:
        key = (settings.ecosystem, settings.test_globs)
        if key not in self._protected:
            usual = ECOSYSTEMS[settings.ecosystem or DEFAULT_ECOSYSTEM].protected(self._tip)
            self._protected[key] = usual.model_copy(update={"paths": (*usual.paths, *settings.test_globs)})
        return self._protected[key]

    def skip(self, change: Change) -> Reason | None:
        if change.parent is None:
            return Reason.SHALLOW_BOUNDARY if change.commit in self._shallow else Reason.ROOT_COMMIT
        is_test = self._everywhere or matcher(self.protected(self.settings(change)).paths)
        if not any(map(is_test, change.paths)):
            return Reason.NO_TEST_CHANGES
        if all(is_test(path) or is_inert(path) for path in change.paths):
            return Reason.NO_SOURCE_CHANGES
        return None
