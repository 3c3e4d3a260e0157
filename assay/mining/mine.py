"""The coordinator of a mine: it walks, hands out candidates, and alone writes the suite."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from assay.cache import Cache
from assay.environments import Environments
from assay.gate import Checker
from assay.history import Repository, open_repository, walk
from assay.jobs import open_pool, retrying
from assay.jobs.progress import Progress
from assay.mining import resume
from assay.mining.candidate import Candidate, Examination
from assay.mining.examine import Examiner
from assay.mining.request import MineRequest, config_of, selection_of, source_of
from assay.mining.split import split, task_files
from assay.mining.tally import Walked, tally
from assay.mining.triage import Triage
from assay.records.suite import Manifest, MineSettings, Yield
from assay.records.task import Task
from assay.records.verdict import Outcome, Reason, Verdict
from assay.sandbox import Sandbox, open_sandbox
from assay.suite.tasks import TaskFiles
from assay.suite.writing import SuiteWriter, claim

LOAD_SENSITIVE = (Reason.TIMED_OUT, Reason.STILL_RED, Reason.UNSTABLE)


def mine(
    request: MineRequest, cache: Cache, progress: Progress, draw: Callable[[Yield], Mapping[str, str]]
) -> Yield:
    """`draw` gives the yield report's files, by extension."""
    progress.stage("Opening the repository")
    with open_repository(request.repo, cache) as repository, claim(request.out) as writer:
        earlier, unfinished = writer.earlier(), writer.layout.unfinished.exists()
        if earlier:
            resume.check_source(earlier, repository)
        resumed = (
            earlier.source.revision if earlier and unfinished and earlier.source.rev == request.rev else None
        )
        source = source_of(repository, request.rev, resumed)
        config = config_of(request, repository, source.revision)
        selection = selection_of(request, repository, source.revision)
        progress.stage("Starting the sandbox")
        kind = earlier.settings.sandbox.kind if earlier and request.sandbox == "auto" else request.sandbox
        with open_sandbox(cache, kind) as sandbox:
            settings = MineSettings(
                selection=selection,
                regression=request.regression,
                limits=config.limits.resolve(request.timeout),
                sandbox=sandbox.info,
                overrides=config.overrides_hash,
            )
            if earlier:
                resume.check_settings(earlier.settings, settings, unfinished)
            manifest = Manifest(source=source, settings=settings)
            progress.stage("Walking the history")
            walked, candidates = _walk(repository, manifest, Triage(repository, source.revision, config))
            for root in {candidate.environment.root for candidate in candidates}:
                sandbox.image(root)  # a root that cannot be had stops the mine before it has begun
            writer.begin(manifest)
            verdicts = {
                c.change.commit: found for c in candidates if (found := _saved(writer, c, request.retry))
            }
            waiting = [candidate for candidate in candidates if candidate.change.commit not in verdicts]
            for examination in _examine(waiting, repository, cache, sandbox, request.jobs, progress):
                verdict, lock = examination.verdict, examination.lock
                writer.save_verdict(verdict, lock, sandbox.image(lock.root) if lock else None)
                verdicts[verdict.commit] = verdict
        progress.stage("Writing the suite")
        report = tally(manifest, walked, verdicts)
        for extension, text in draw(report).items():
            writer.save_report(extension, text)
        kept = [task for commit in report.commits if commit.task and (task := verdicts[commit.commit].task)]
        writer.publish(manifest, kept, repository.store, partial(_restore, repository, verdicts))
        return report


def _walk(repository: Repository, manifest: Manifest, triage: Triage) -> tuple[list[Walked], list[Candidate]]:
    walked, candidates = [], []
    for change in walk(repository.store.git, manifest.source.revision, manifest.settings.selection):
        walked.append(Walked(change.commit, change.date, change.subject, triage.skip(change)))
        if walked[-1].skip is None:
            environment = triage.settings(change)
            candidates.append(
                Candidate(change, environment, triage.protected(environment), manifest.settings)
            )
    return walked, candidates


def _saved(writer: SuiteWriter, candidate: Candidate, retry: bool) -> Verdict | None:
    verdict = writer.verdict(candidate.change.commit)
    if (
        verdict is None
        or verdict.settings != candidate.settings_hash
        or verdict.reason is Reason.INTERNAL_ERROR
    ):
        return None
    ours = verdict.reason is not None and verdict.reason.outcome is Outcome.ENVIRONMENT_FAILURE
    return None if retry and ours else verdict


def _examine(
    candidates: list[Candidate],
    repository: Repository,
    cache: Cache,
    sandbox: Sandbox,
    jobs: int | None,
    progress: Progress,
) -> Iterator[Examination]:
    """A rejection that a busy machine could have caused counts only once it has happened alone."""
    examiner = Examiner(repository, Environments(cache, sandbox), Checker(cache, sandbox, repository.store))

    def examine(candidate: Candidate) -> Examination:
        return retrying(partial(examiner.examine, candidate), cache.cancellation)

    for description, width in (("Examining candidates", jobs), ("Repeating doubtful rejections alone", 1)):
        if not candidates:
            return
        progress.stage(description, len(candidates))
        alone, doubtful = width == 1 or len(candidates) == 1, []
        with open_pool(width, cache.cancellation) as pool:
            for candidate, examination in pool.map(examine, candidates):
                reason = examination.verdict.reason
                if reason in LOAD_SENSITIVE and not alone:
                    doubtful.append(candidate)
                else:
                    yield examination
                outcome = reason.outcome if reason else Outcome.KEPT
                progress.advance(
                    outcome.replace("_", " "), f"{candidate.change.commit[:12]} {reason or outcome}"
                )
        candidates = doubtful


def _restore(repository: Repository, verdicts: Mapping[str, Verdict], task: Task) -> TaskFiles:
    halves = split(repository, task.protected, task.base_commit, task.commit)
    return task_files(repository, halves, verdicts[task.commit].statement)
