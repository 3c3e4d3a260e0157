"""The job that a mine hands out: whatever a commit holds, it ends in a verdict. It writes no suite."""

import traceback
from dataclasses import dataclass

from assay.environments import Environments
from assay.errors import AssayError
from assay.gate import Checker
from assay.history import Change, MissingObjectError, Repository
from assay.history.store import SUBMODULE
from assay.mining.candidate import Candidate, Examination
from assay.mining.case import Case
from assay.mining.findings import tail
from assay.records.verdict import Reason

MOST_CHANGED_FILES = 10_000
LARGEST_DIFF_MB = 100  # both versions of every changed file


@dataclass(frozen=True)
class Examiner:
    repository: Repository
    environments: Environments
    checker: Checker

    def examine(self, candidate: Candidate) -> Examination:
        try:
            if excess := self._excess(candidate.change):
                return Examination(candidate.verdict(reason=Reason.TOO_LARGE, detail=excess))
            return Case(self.repository, candidate).decide(self.environments, self.checker)
        except MissingObjectError as error:
            detail = "git cannot read its tree"
            return Examination(
                candidate.verdict(reason=Reason.MISSING_CONTENT, detail=detail, evidence=str(error))
            )
        except (AssayError, OSError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 - one odd commit must not stop a night's mining for good
            detail, evidence = type(error).__name__, tail(traceback.format_exc())
            return Examination(
                candidate.verdict(reason=Reason.INTERNAL_ERROR, detail=detail, evidence=evidence)
            )

    def _excess(self, change: Change) -> str | None:
        if len(change.paths) > MOST_CHANGED_FILES:
            return f"it changes over {MOST_CHANGED_FILES:,} files"
        store = self.repository.store
        deltas = store.compare(change.parent or store.empty_tree, change.commit)
        blobs = [
            entry.oid
            for delta in deltas
            for entry in (delta.old, delta.new)
            if entry and entry.mode != SUBMODULE
        ]
        if sum(size or 0 for size in store.sizes(blobs)) > LARGEST_DIFF_MB * 1024 * 1024:
            return f"its changed files are over {LARGEST_DIFF_MB} MB"
        return None
