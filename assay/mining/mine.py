"""The coordinator of a mine: it walks, hands out candidates, and alone writes the suite."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from assay.cache import Cache
from assay.history import Repository, open_repository, walk
from assay.history.extract import extract
from assay.jobs import Team, together_then_alone
from assay.jobs.progress import Progress
from assay.machines import Placement, open_machines
from assay.mining import resume
from assay.mining.candidate import Candidate
from assay.mining.kit import Examined, MiningKit, open_kit
from assay.mining.request import MineRequest, config_of, selection_of, source_of
from assay.mining.split import split, task_files
from assay.mining.tally import Walked, tally
from assay.mining.triage import Triage
from assay.records.suite import Manifest, MineSettings, Yield
from assay.records.task import Task
from assay.records.verdict import Outcome, Reason, Verdict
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
        kind = earlier.settings.sandbox.kind if earlier and request.sandbox == "auto" else request.sandbox
        placement = Placement(kind, jobs=request.jobs, scheduler=request.scheduler)
        with open_machines(placement, cache, progress) as machines:
            settings = MineSettings(
                selection=selection,
                regression=request.regression,
                limits=config.limits.resolve(request.timeout),
                sandbox=machines.sandbox,
                overrides=config.overrides_hash,
            )
            if earlier:
                resume.check_settings(earlier.settings, settings, unfinished)
            manifest = Manifest(source=source, settings=settings)
            progress.stage("Walking the history")
            walked, candidates = _walk(repository, manifest, Triage(repository, source.revision, config))
            verdicts = {
                c.change.commit: found for c in candidates if (found := _saved(writer, c, request.retry))
            }
            waiting = [candidate for candidate in candidates if candidate.change.commit not in verdicts]
            with (
                _git_folder(repository, waiting, cache, request.scheduler) as git_folder,
                machines.team(partial(open_kit, git_folder)) as team,
            ):
                verdicts |= _examine(team, waiting, manifest, writer, progress)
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
    team: Team[MiningKit],
    candidates: list[Candidate],
    manifest: Manifest,
    writer: SuiteWriter,
    progress: Progress,
) -> dict[str, Verdict]:
    for root in {candidate.environment.root for candidate in candidates}:
        team.everywhere(MiningKit.make_root, root)  # one that cannot be had stops the mine here
    writer.begin(manifest)
    verdicts = {}
    for examined, _ in together_then_alone(
        team,
        MiningKit.examine,
        candidates,
        lambda examined: examined.verdict.reason in LOAD_SENSITIVE,
        progress,
        ("Examining candidates", "Repeating doubtful rejections alone"),
        _label,
    ):
        writer.save_verdict(*examined)
        verdicts[examined.verdict.commit] = examined.verdict
    return verdicts


def _label(examined: Examined) -> tuple[str, str]:
    reason = examined.verdict.reason
    outcome = reason.outcome if reason else Outcome.KEPT
    return outcome.replace("_", " "), f"{examined.verdict.commit[:12]} {reason or outcome}"


def _restore(repository: Repository, verdicts: Mapping[str, Verdict], task: Task) -> TaskFiles:
    halves = split(repository, task.protected, task.base_commit, task.commit)
    return task_files(repository, halves, verdicts[task.commit].statement)
