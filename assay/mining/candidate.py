"""One job of a mine, and its result: plain data both ways."""

from dataclasses import dataclass

from assay.config import EnvironmentSettings
from assay.history import Change
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.suite import MineSettings
from assay.records.task import Protected
from assay.records.verdict import MINING_RULES, Verdict


@dataclass(frozen=True)
class Candidate:
    change: Change
    environment: EnvironmentSettings
    protected: Protected
    settings: MineSettings
    tip: str  # the commit that the mine walks from

    @property
    def settings_hash(self) -> str:
        """Of all that could change its verdict."""
        return digest(
            self.environment, self.settings.regression, self.settings.limits, self.settings.sandbox.kind
        )[:16]

    def verdict(self, **fields: object) -> Verdict:
        return Verdict.model_validate(
            {"commit": self.change.commit, "settings": self.settings_hash, "rules": MINING_RULES, **fields}
        )


@dataclass(frozen=True)
class Examination:
    verdict: Verdict
    lock: Lock | None = None  # of a kept task
