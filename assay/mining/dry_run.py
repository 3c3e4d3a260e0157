"""Counting a history's candidates without running anything."""

from assay.cache import Cache
from assay.history import open_repository, walk
from assay.mining.request import MineRequest, config_of, selection_of, source_of
from assay.mining.tally import count
from assay.mining.triage import Triage
from assay.records.suite import WalkCounts
from assay.records.verdict import Outcome


def count_candidates(request: MineRequest, cache: Cache) -> WalkCounts:
    with open_repository(request.repo, cache) as repository:
        source = source_of(repository, request.rev)
        triage = Triage(repository, source.revision, config_of(request, repository, source.revision))
        changes = walk(
            repository.store.git, source.revision, selection_of(request, repository, source.revision)
        )
        skips = list(map(triage.skip, changes))
    skipped = count(filter(None, skips), Outcome.SKIPPED)
    return WalkCounts(source=source, examined=len(skips), candidates=skips.count(None), skipped=skipped)
