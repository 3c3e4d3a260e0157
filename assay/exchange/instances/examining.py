"""The rows of one clone through the gate. Verdicts are saved as they come, so an import can be resumed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from assay.cache import Cache
from assay.errors import InputError
from assay.exchange.instances.commits import RowCommit
from assay.exchange.instances.targets import compare_targets
from assay.history import Repository, Snapshot
from assay.mining.jobs import examine_all, start_workers
from assay.mining.mine import rebuild_files
from assay.mining.request import MineRequest, config_of, settings_of, source_of
from assay.mining.triage import Candidate
from assay.progress import Progress
from assay.records.benchmark import Listing, RowOutcome
from assay.records.suite import Manifest, Selection, Source
from assay.records.task import Task
from assay.records.verdict import MINING_RULES, Outcome, Reason, Verdict
from assay.suite.tasks import TaskFiles, content_hash
from assay.suite.writing import SuiteWriter
from assay.workers import Placement, open_backend


@dataclass(frozen=True)
class RowTask:
    task: Task
    files: TaskFiles
    listing: Listing


@dataclass(frozen=True)
class ExaminedRow:
    outcome: RowOutcome
    kept: RowTask | None = None


@dataclass(frozen=True)
class RowGate:
    request: MineRequest  # the options that an import shares with a mine
    placement: Placement
    manifest: Manifest
    writer: SuiteWriter
    cache: Cache
    progress: Progress

    def examine(self, repository: Repository, rows: Sequence[RowCommit]) -> Iterator[tuple[str, ExaminedRow]]:
        """By instance_id."""
        source, sandbox = _source(repository, rows[0]), self.manifest.settings.sandbox
        config = config_of(replace(self.request, repo=repository.location), repository, source.revision)
        settings = settings_of(self.request, config, Selection(), sandbox)
        candidates = {row.change.commit: row.candidate(repository, config, settings) for row in rows}
        verdicts = {commit: saved for commit, each in candidates.items() if (saved := self._saved(each))}
        if waiting := [candidate for commit, candidate in candidates.items() if commit not in verdicts]:
            with (
                open_backend(self.placement, self.cache, self.progress) as backend,
                start_workers(
                    backend, repository, source, waiting, self.cache, self.placement.scheduler
                ) as executor,
            ):
                for result in examine_all(executor, waiting, self.progress):
                    verdicts[result.commit] = result.to_verdict(candidates[result.commit].settings_hash)
                    self.writer.save_verdict(verdicts[result.commit], result.lock, result.image)
        for row in rows:
            file = self.manifest.source.location
            yield row.instance.id, _examined(repository, row, file, verdicts[row.change.commit])

    def _saved(self, candidate: Candidate) -> Verdict | None:
        verdict = self.writer.verdict(candidate.change.commit)
        if verdict is None or verdict.settings != candidate.settings_hash:
            return None
        if verdict.task:
            return verdict if self.writer.lock(verdict.task.environment) else None
        assert verdict.reason
        retried = self.request.retry and verdict.reason.outcome is Outcome.ENVIRONMENT_FAILURE
        is_stale = retried or verdict.rules < MINING_RULES or verdict.reason is Reason.INTERNAL_ERROR
        return None if is_stale else verdict


def _source(repository: Repository, row: RowCommit) -> Source:
    """The clone's tip has its settings, and the history in which undeclared packages are looked for."""
    try:
        return source_of(repository, "HEAD")
    except InputError:  # a clone that was made by fetching single commits
        return source_of(repository, row.instance.base_commit)


def _examined(repository: Repository, row: RowCommit, file: str, verdict: Verdict) -> ExaminedRow:
    instance, commit = row.instance, row.change.commit
    if not verdict.task:
        lost = RowOutcome(
            commit=commit, file=file, clone=repository.location, reason=verdict.reason, detail=verdict.detail
        )
        return ExaminedRow(lost)
    files = rebuild_files(repository, verdict.task, verdict.statement)
    files = files._replace(statement=instance.statement.encode())
    # The audit's flags were for the commit's message. `assay audit` reads the row's statement.
    own = {"id": instance.id, "subject": row.change.subject, "directory": verdict.ecosystem, "flags": ()}
    task = verdict.task.model_copy(update=own)
    task = task.model_copy(update={"content_hash": content_hash(task, files)})
    listing = Listing(
        name=instance.id, language=verdict.ecosystem, editable=(), repository=instance.repository
    )
    tests = Snapshot(repository.store, task.test_tree)
    differences = compare_targets(instance, task, tests) if instance.fail_to_pass else None
    return ExaminedRow(RowOutcome(commit=commit, targets=differences), RowTask(task, files, listing))
