"""The coordinator of a mine: it walks, hands out candidates, and alone writes the suite."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from assay.cache import Cache
from assay.errors import GitError, InputError
from assay.history import Repository, open_repository, walk
from assay.history.extract import extract
from assay.mining import resume
from assay.mining.candidate import Candidate
from assay.mining.earlier import EarlierWork
from assay.mining.kit import Examined, MiningKit, open_kit
from assay.mining.request import MineRequest, config_of, selection_of, source_of
from assay.mining.split import split, task_files
from assay.mining.tally import Walked
from assay.mining.triage import Triage
from assay.progress import Progress
from assay.records.suite import Manifest, MineSettings, Source, Yield
from assay.records.task import Task
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite.tasks import TaskFiles, content_hash
from assay.suite.writing import SuiteWriter, claim
from assay.workers import JobExecutor, Placement, open_backend, together_then_alone

LOAD_SENSITIVE = (Reason.TIMED_OUT, Reason.STILL_RED, Reason.UNSTABLE)


def mine(
    request: MineRequest, cache: Cache, progress: Progress, draw: Callable[[Yield], Mapping[str, str]]
) -> Yield:
    """`draw` gives the yield report's files, by extension."""
    progress.stage("Opening the repository")
    with open_repository(request.repo, cache) as repository, claim(request.out, request.force) as writer:
        if earlier := writer.earlier():
            resume.check_source(earlier, repository)
        writer.check_edits()
        source = source_of(
            repository, request.rev, resume.revision(writer.interrupted, request.rev, repository)
        )
        try:
            return _mine(request, repository, source, writer, cache, progress, draw)
        except (GitError, InputError):
            resume.check_history(repository, source.revision)
            raise


def _mine(
    request: MineRequest,
    repository: Repository,
    source: Source,
    writer: SuiteWriter,
    cache: Cache,
    progress: Progress,
    draw: Callable[[Yield], Mapping[str, str]],
) -> Yield:
    earlier, work = writer.earlier(), EarlierWork(writer, repository, request)
    config = config_of(request, repository, source.revision)
    selection = selection_of(request, repository, source.revision)
    if earlier and selection.commits:  # naming commits walks nothing, so the suite keeps its walk
        selection = selection.model_copy(update={"walk": earlier.settings.selection.walk})
    kind = earlier.settings.sandbox.kind if earlier and request.sandbox == "auto" else request.sandbox
    placement = Placement(kind, jobs=request.jobs, scheduler=request.scheduler)
    with open_backend(placement, cache, progress) as machines:
        settings = MineSettings(
            selection=selection,
            regression=request.regression,
            limits=config.limits.resolve(request.timeout),
            sandbox=machines.sandbox,
            overrides=config.overrides_hash,
        )
        if earlier:
            resume.check_settings(earlier.settings, settings, writer.interrupted is not None)
        manifest = Manifest(source=source, settings=settings)
        progress.stage("Walking the history")
        walked, candidates = _walk(repository, manifest, Triage(repository, source.revision, config))
        work.check_overlap(selection, walked)
        verdicts = {c.change.commit: found for c in candidates if (found := work.saved(c))}
        waiting = {c.change.commit: c for c in candidates if c.change.commit not in verdicts}
        with (
            _git_folder(repository, list(waiting.values()), cache, request.scheduler) as git_folder,
            machines.executor(partial(open_kit, git_folder)) as team,
        ):
            for root in {candidate.environment.root for candidate in waiting.values()}:
                team.everywhere(MiningKit.make_root, root)  # one that cannot be had stops the mine here
            writer.begin(manifest)
            for verdict, lock, image in _examine(team, list(waiting.values()), progress):
                if verdict.reason:  # a commit that has vanished has no verdict
                    resume.check_history(repository, source.revision)
                verdicts[verdict.commit] = settled = work.settle(waiting[verdict.commit], verdict)
                is_used = lock and settled.task and settled.task.environment == lock.key
                writer.save_verdict(settled, lock if is_used else None, image)
    progress.stage("Writing the suite")
    report, standing = work.tally(manifest, walked, verdicts), work.standing(verdicts)
    kept = [task for commit in report.commits if commit.task and (task := standing[commit.commit].task)]
    writer.publish(manifest, kept, repository.store, partial(_restore, repository, standing), draw(report))
    return report


def _walk(repository: Repository, manifest: Manifest, triage: Triage) -> tuple[list[Walked], list[Candidate]]:
    walked, candidates = [], []
    for change in walk(repository.store.git, manifest.source.revision, manifest.settings.selection):
        walked.append(Walked(change.commit, change.date, change.subject, triage.skip(change)))
        if walked[-1].skip is None:
            environment = triage.settings(change)
            protected = triage.protected(environment)
            candidates.append(
                Candidate(change, environment, protected, manifest.settings, manifest.source.revision)
            )
    return walked, candidates


@contextmanager
def _git_folder(
    repository: Repository, candidates: list[Candidate], cache: Cache, scheduler: str | None
) -> Iterator[Path]:
    """What the jobs read. Workers get no more of the user's clone than these candidates need."""
    if scheduler is None:
        yield repository.git_folder
        return
    with cache.temporary() as folder:
        extract(repository, [candidate.change for candidate in candidates], folder)
        yield folder


def _examine(
    team: JobExecutor[MiningKit], candidates: list[Candidate], progress: Progress
) -> Iterator[Examined]:
    for examined, _ in together_then_alone(
        team,
        MiningKit.examine,
        candidates,
        lambda examined: examined.verdict.reason in LOAD_SENSITIVE,
        progress,
        ("Examining candidates", "Repeating doubtful rejections alone"),
        _label,
    ):
        yield examined


def _label(examined: Examined) -> tuple[str, str]:
    reason = examined.verdict.reason
    outcome = reason.outcome if reason else Outcome.KEPT
    return outcome.replace("_", " "), f"{examined.verdict.commit[:12]} {reason or outcome}"


def _restore(repository: Repository, verdicts: Mapping[str, Verdict], task: Task) -> TaskFiles:
    remedy = "Restore the suite from a copy, mine from a clone that has its commit, or give `--prune`."
    if not (resume.holds(repository, task.commit) and resume.holds(repository, task.base_commit)):
        raise InputError(
            f"The files or trees of task {task.id} are damaged, and this clone lacks them.", remedy
        )
    halves = split(repository, task.protected, task.base_commit, task.commit)
    files = task_files(repository, halves, verdicts[task.commit].statement)
    if content_hash(task, files) != task.content_hash:
        raise InputError(
            f"Task {task.id} cannot be written as its verdict records it.",
            f"Delete verdicts/{task.commit}.json, so that the commit is examined again.",
        )
    return files
